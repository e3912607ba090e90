"""What an experiment needs of a selection: its images, and their lists for PsychoPy and jsPsych."""

import json
from collections.abc import Sequence
from pathlib import Path, PurePosixPath

import pandas as pd
from PIL import ExifTags
from PIL.PngImagePlugin import PngImageFile

from vitmem_data.compute.parallel import progress
from vitmem_data.corpus.copies import copy_image, made_distinct, names_of_copies
from vitmem_data.experiments.candidates import Candidate
from vitmem_data.io.csv_writer import write_frame
from vitmem_data.io.drafts import write_text
from vitmem_data.io.images import decode, is_cut_short, opened
from vitmem_data.io.outputs import Outputs


def list_files(lists: int) -> list[str]:
    return [
        "conditions.csv",
        "stimuli.js",
        "stimuli.json",
        *map(_conditions_file, range(1, lists + 1) if lists > 1 else ()),
    ]


def _conditions_file(number: int) -> str:
    return f"conditions_list_{number}.csv"


def write_images(outputs: Outputs, out: Path, chosen: Sequence[Candidate]) -> list[str]:
    """Gives their paths below `out`. One that a browser or PsychoPy might show wrongly becomes a PNG."""
    are_plain = [_is_plain(candidate.image.location) for candidate in chosen]
    names = made_distinct(
        [
            name if is_plain else str(PurePosixPath(name).with_suffix(".png"))
            for name, is_plain in zip(names_of_copies([own.image for own in chosen]), are_plain, strict=True)
        ]
    )
    with progress("Copying", len(chosen)) as bar:
        for (row, image, _), name, is_plain in zip(chosen, names, are_plain, strict=True):
            if is_plain:
                copy_image(outputs, image.location, row.digest, out / name)
            else:
                decode(image.location).save(outputs.draft(out / name), "PNG")
            bar.update()
    return names


def _is_plain(location: str) -> bool:
    """PsychoPy stops at a JPEG that lacks its last bytes, and a browser plays an animated PNG."""
    with opened(location) as image:
        is_upright = image.getexif().get(ExifTags.Base.Orientation, 1) == 1
        is_common = image.format in ("JPEG", "MPO", "PNG") and image.mode in ("1", "L", "LA", "P", "RGB", "RGBA")
        is_still = not (isinstance(image, PngImageFile) and image.is_animated)
    return is_upright and is_common and is_still and not is_cut_short(location)


def write_lists(outputs: Outputs, out: Path, selection: pd.DataFrame) -> None:
    """PsychoPy makes a variable of each column, so none is called `list` or, like its components, `image`."""
    conditions = selection[["stimulus", "condition", "list", "mem"]].rename(columns={"list": "list_number"})
    write_frame(outputs.draft(out / "conditions.csv"), conditions)
    if conditions.list_number.max() > 1:
        for number, own in conditions.groupby("list_number"):
            write_frame(outputs.draft(out / _conditions_file(number)), own)
    records = json.dumps(conditions.to_dict("records"), indent=2)
    write_text(outputs.draft(out / "stimuli.json"), f"{records}\n")
    write_text(outputs.draft(out / "stimuli.js"), f"const stimuli = {records};\n")
