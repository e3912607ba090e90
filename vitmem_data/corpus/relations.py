"""Which of a split's images are related, by all that is known about them."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from vitmem_data.compute.groups import Groups
from vitmem_data.corpus.deduplication import NEIGHBOURS
from vitmem_data.io.rows import Row
from vitmem_data.sources.joining import ImageFile
from vitmem_data.sources.library import Library
from vitmem_data.sources.names import sun_name
from vitmem_data.verdicts.decisions import Decisions
from vitmem_data.workspace import Workspace, cache_folder

Basis = Literal["pixels", "fingerprint", "sha256", "name"]


class SplitImage(NamedTuple):
    """A row, with whatever there is to compare it by: its file, or else a fingerprint, a digest or only a name."""

    row: Row
    location: str | None = None
    fingerprint: bytes | None = None

    @property
    def basis(self) -> Basis:
        if self.location:
            return "pixels"
        if self.fingerprint:
            return "fingerprint"
        return "sha256" if self.row.digest else "name"


def with_files(images: Sequence[SplitImage], files: Sequence[ImageFile | None], library: Library) -> list[SplitImage]:
    """Give each image its file in the library, where it has one, and the digest of that."""
    examples = library.identified([image.row for image in images], files)
    return [SplitImage(*example) if example else image for image, example in zip(images, examples, strict=True)]


def decisions_about(images: Sequence[SplitImage], ws: Workspace | None, device: str | None = None) -> Decisions:
    """The finder's pairs under the workspace's verdicts. It runs unless the workspace has searched all the files."""
    paths = {image.row.digest: image.location for image in images if image.location}
    pairs, log = (ws.pairs.all(), ws.verdicts.log()) if ws else ({}, [])
    if len(paths) > 1 and not (ws and paths.keys() <= ws.pairs.searched_digests()):
        from vitmem_data.finder.pipeline import find_pairs

        found = find_pairs(paths, cache_folder(ws), (ws and ws.pairs.neighbours()) or NEIGHBOURS, device)
        pairs |= {pair.key: pair for pair in found.pairs}
    return Decisions(pairs, log)


def group_names(images: Sequence[SplitImage], decisions: Decisions) -> list[str]:
    """For each image, the group that no split may divide: by content, by its table's groups and by its SUN name."""
    names = [decisions.group(image.row.digest) for image in images]
    groups = Groups()
    for image, name in zip(images, names, strict=True):
        for other in filter(None, (image.row.group, image.row.details.group, sun_name(image.row.file))):
            groups.join(name, other)
    return [groups[name] for name in names]
