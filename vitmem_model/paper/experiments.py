"""The data of each experiment in the paper."""

from pathlib import Path
from typing import NamedTuple

from vitmem_data.io.cells import GivenTable
from vitmem_data.io.errors import VitmemError
from vitmem_data.io.files import StrPath
from vitmem_data.io.rows import BOX, Row, read_score_table, scored_rows
from vitmem_data.io.tables import as_number
from vitmem_data.sources.download import Download
from vitmem_data.sources.library import Library
from vitmem_data.sources.published import FINAL, read_published
from vitmem_data.sources.readers import read_lamem, read_things

EXPERIMENTS = ("table1", "table2", "table3", "things", "pascal")
PUBLISHED_SPLITS = {
    "table2": "splits_lamem_memcat/vitmem_lamem_memcat_{side}_split_{number:02}.csv",
    "table3": "splits/vitmem_{side}_split_{number:02}.csv",
}


class Split(NamedTuple):
    name: str
    train: list[Row]
    test: list[Row]


def experiment_name(given: str | int) -> str:
    plain = "".join(filter(str.isalnum, str(given).lower()))
    name = {"pascals": "pascal"}.get(plain, f"table{plain}" if plain.isdigit() else plain)
    if name not in EXPERIMENTS:
        raise VitmemError(f"The paper has no experiment {given}. Name one of {', '.join(EXPERIMENTS)}.")
    return name


def _source(kind: str, library: Library) -> list[Row]:
    if not library.ws:
        return {"lamem": read_lamem, "things": read_things}[kind](Download(Path(library.name)))
    if not (entries := library.ws.sources.entries(kind)):
        raise VitmemError(
            f"{library.name} has no source named {kind}. Add it: vitmem ingest {kind} PATH -w {library.name}"
        )
    return [Row(entry.file, entry.listing.mem, details=entry.listing.details) for entry in entries if entry.listing]


def training_splits(name: str, library: Library, published: StrPath | None) -> list[Split]:
    sides = ("train", "test")
    if name == "table1":
        scores = {row.file: row.details.extras["splits"] for row in _source("lamem", library)}

        def labelled(split: str) -> list[Row]:
            """The benchmark uses each split's own scores, not their mean."""
            return [Row(file, scores[file][split], "lamem") for file in sorted(scores) if split in scores[file]]

        return [
            Split(f"split_{number:02}", *(labelled(f"{side}_{number}") for side in sides)) for number in range(1, 6)
        ]
    files = {
        f"split_{number:02}": [PUBLISHED_SPLITS[name].format(side=side, number=number) for side in sides]
        for number in range(1, 11)
    }
    files |= {"final": list(FINAL.values())} if name == "table3" else {}
    return [Split(split, *(read_published(file, published) for file in pair)) for split, pair in files.items()]


def validation_rows(name: str, library: Library, scores: GivenTable | None, column: str | None) -> list[Row]:
    if name == "things":
        return [Row(row.file, row.mem, name) for row in _source(name, library) if row.mem is not None]
    if scores is None:
        raise VitmemError(
            f"PASCAL-S needs --scores, a table with file and mem, and {', '.join(BOX)} in the rows of objects."
        )
    table = read_score_table(scores, column, BOX)
    for row, left, top, right, bottom in zip(table.row_numbers, *(table.numbers(side, 0) for side in BOX), strict=True):
        is_box = left is not None and top is not None and left < (right or 0) and top < (bottom or 0)
        if not is_box and {left, top, right, bottom} != {None}:
            raise VitmemError(
                f"{table.name}, row {row}: a box needs left < right and top < bottom, in pixels. Correct or empty it."
            )
    return [row._replace(source=name) for row in scored_rows(table) if row.mem is not None]


def box_of(row: Row) -> list[float]:
    """Empty in the row of a whole image."""
    sides = (as_number(row.details.columns.get(side, "")) for side in BOX)
    return [side for side in sides if side is not None]
