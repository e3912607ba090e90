"""Writing CSV that a spreadsheet opens as text and numbers, never as formulas."""

import csv
import os
import re
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, TextIO

from vitmem_data.io.drafts import Draft
from vitmem_data.io.errors import VitmemError
from vitmem_data.io.files import StrPath

if TYPE_CHECKING:
    import pandas as pd

SPREADSHEETS = (".xlsx", ".xlsm", ".xls", ".ods")
TABLES = (".csv", ".tsv", ".txt", ".parquet", *SPREADSHEETS)
FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
NEGATIVE_NUMBER = re.compile(r"-[0-9]*[.,]?[0-9]+([eE][-+]?[0-9]+)?")  # we hold the user's columns as text
PATH_COLUMNS = ("file", "path", "image_a", "image_b", "kept_file", "test_file", "train_file")


def guard_for(column: str) -> str:
    """`./` leaves a path valid for every other program. `read_table` takes both guards off again."""
    return "./" if column in PATH_COLUMNS else "'"


def guarded(columns: Sequence[str], row: Iterable[object]) -> list[object]:
    return [
        guard_for(column) + cell
        if isinstance(cell, str) and cell.startswith(FORMULA_STARTS) and not NEGATIVE_NUMBER.fullmatch(cell)
        else cell
        for column, cell in zip(columns, row, strict=True)
    ]


def unguarded(column: str, cells: list[str]) -> list[str]:
    guard = guard_for(column)
    starts = tuple(guard + start for start in FORMULA_STARTS)
    if guard not in "".join(cells):  # nearly always, and much faster to find out
        return cells
    return [cell[len(guard) :] if cell.startswith(starts) else cell for cell in cells]


def csv_path(path: StrPath | None) -> StrPath | None:
    if path and os.fspath(path).lower().endswith((*SPREADSHEETS, ".parquet")):
        raise VitmemError(f"{path} would hold CSV, which its name hides. Name a .csv file.")
    return path


def write_csv(draft: Draft, columns: Sequence[str], rows: Iterable[Iterable[object]]) -> None:
    with draft.open("w", encoding="utf-8", errors="surrogateescape", newline="") as stream:
        stream_csv(stream, columns, rows)


def stream_csv(stream: TextIO, columns: Sequence[str], rows: Iterable[Iterable[object]]) -> None:
    """None becomes an empty cell."""
    writer = csv.writer(stream, lineterminator="\n")
    writer.writerow(guarded(columns, columns))
    writer.writerows(guarded(columns, row) for row in rows)


def write_frame(draft: Draft, frame: "pd.DataFrame") -> None:
    write_csv(draft, list(frame), frame.to_numpy(object, na_value=None).tolist())
