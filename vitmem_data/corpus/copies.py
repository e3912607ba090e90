"""Copying images into a folder of results, under names that any system can hold."""

import re
import shutil
from collections.abc import Sequence
from pathlib import Path, PurePosixPath

from vitmem_data.io.errors import VitmemError
from vitmem_data.io.outputs import Outputs
from vitmem_data.sources.joining import ImageFile
from vitmem_data.sources.names import folded
from vitmem_data.workspace import Workspace

IMAGES = "images"
UNSAFE = re.compile(r'[\x00-\x1f<>:"\\|?*#%]')  # on Windows, or in a web address


def names_of_copies(images: Sequence[ImageFile]) -> list[str]:
    """Each keeps its folders and name. With several sources, each source gets a folder."""
    has_several = len({image.folder.source for image in images}) > 1
    return [
        UNSAFE.sub("_", f"{IMAGES}/{_folder_name(image.folder.source) * has_several}{image.name}") for image in images
    ]


def _folder_name(source: str) -> str:
    return re.sub(r"/|^\.", "_", source) + "/"


def made_distinct(names: Sequence[str]) -> list[str]:
    """Numbered where they would be one file, as on systems that ignore letter case."""
    taken, used, distinct = {folded(name) for name in names}, set(), []
    for name in names:
        if folded(name) in used:
            path, number = PurePosixPath(name), 2
            while folded(name := str(path.with_stem(f"{path.stem}_{number}"))) in taken:
                number += 1
            taken.add(folded(name))
        used.add(folded(name))
        distinct.append(name)
    return distinct


def check_outside_sources(out: Path, ws: Workspace) -> None:
    """Copies inside a source would become its images. A workspace inside one is not searched."""
    place = out.resolve()
    for source in ws.sources.all().values():
        root = source.root.resolve()
        is_hidden = ws.folder != root and ws.folder.is_relative_to(root) and place.is_relative_to(ws.folder)
        if (place.is_relative_to(root) and not is_hidden) or root.is_relative_to(place / IMAGES):
            raise VitmemError(
                f"Copies in {out} would change the source {source.name}, which is {root}. Name a folder outside it."
            )


def copy_image(outputs: Outputs, location: str, digest: str, path: Path) -> None:
    if not outputs.spare(path, digest):
        shutil.copyfile(location, outputs.draft(path))
