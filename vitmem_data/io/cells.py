"""The cells of a table, as text: from CSV, a spreadsheet, Parquet, JSON or a DataFrame."""

import csv
import io
import json
import os
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, TypeAlias, Union

from vitmem_data.io.csv_writer import SPREADSHEETS
from vitmem_data.io.errors import VitmemError
from vitmem_data.io.files import StrPath, given_path

if TYPE_CHECKING:
    import pandas as pd

GivenTable: TypeAlias = Union[StrPath, "pd.DataFrame"]
Cells = list[list[str]]

SEPARATORS = ",;\t| "
LARGEST_FILE = 2 * 10**9

csv.field_size_limit(LARGEST_FILE)  # jsPsych writes whole pages and drawings into cells


class Sheet(NamedTuple):
    name: str
    cells: Cells


def table_path(table: GivenTable) -> Path | None:
    """None for a DataFrame."""
    return Path(given_path(table)) if isinstance(table, str | os.PathLike) else None


def table_name(table: GivenTable) -> str:
    """What messages call it."""
    return str(table_path(table) or "the DataFrame")


def is_text(path: Path) -> bool:
    return path.suffix.lower() not in (".parquet", ".json", *SPREADSHEETS)


def check_size(path: Path) -> None:
    if not path.is_file():
        raise VitmemError(f"{path} is not a file. Check the path of the table.")
    if path.stat().st_size > LARGEST_FILE:
        raise VitmemError(f"{path} is larger than the limit of 2 GB for a table. Split it.")


def frame_cells(frame: "pd.DataFrame") -> Cells:
    """An index that says more than the row's number is a column too."""
    import pandas as pd

    if not isinstance(frame, pd.DataFrame):
        raise VitmemError(f"Got a {type(frame).__name__} in place of a table. Give a DataFrame or a file's path.")
    if any(frame.index.names) or not pd.api.types.is_integer_dtype(frame.index):
        frame = frame.rename_axis([name or "" for name in frame.index.names]).reset_index(allow_duplicates=True)
    rows = frame.to_numpy(object, na_value="").tolist()
    return [[str(cell) for cell in row] for row in (frame.columns, *rows)]


def read_sheets(path: Path) -> list[Sheet]:
    """Of a spreadsheet, or a Parquet or JSON file."""
    import pandas as pd
    from python_calamine import CalamineError

    try:
        if path.suffix.lower() == ".parquet":
            return [Sheet(path.name, frame_cells(pd.read_parquet(path)))]
        if path.suffix.lower() == ".json":
            return [Sheet(path.name, _record_cells(json.loads(path.read_bytes())))]
        book = pd.read_excel(path, sheet_name=None, header=None, dtype=str, na_filter=False, engine="calamine")
    except (CalamineError, ValueError) as error:
        raise VitmemError(f"{path} can't be read as a table: {error}. Save it again as CSV or .xlsx.") from error
    return [Sheet(str(name), sheet.to_numpy().tolist()) for name, sheet in book.items()]


def _record_cells(records: object) -> Cells:
    """From a list of objects, as jsPsych saves its data. Any other JSON has no cells."""
    rows = [row for row in records if isinstance(row, dict)] if isinstance(records, list) else []
    names = list(dict.fromkeys(name for row in rows for name in row))
    return [names, *([str(row.get(name, "")) for name in names] for row in rows)]


def read_lines(path: Path) -> list[str]:
    """From UTF-8, or from the UTF-16 and Windows-1252 that Excel writes."""
    from bs4.dammit import UnicodeDammit

    text = UnicodeDammit(path.read_bytes(), user_encodings=["utf-8", "windows-1252"]).unicode_markup
    return io.StringIO(text, newline=None).readlines()


def first_cells(lines: list[str], separator: str, count: int) -> Cells:
    """Line by line, so that a stray quote can't hide the header."""
    try:
        return [next(_reader([line], separator), []) for line in islice(lines, count)]
    except csv.Error:
        return []


def split_cells(path: Path, lines: list[str], separator: str, is_padded: bool = True) -> Cells:
    """In a table that `is_padded`, spaces after a separator mean nothing."""
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=is_padded)
    cells: Cells = []
    start = 0
    try:
        for row in reader:
            if reader.line_num > start + 1:  # a note with line breaks, or a stray quote that took in later rows
                list(_reader(lines[start : reader.line_num], separator, strict=True))
            cells.append(row)
            start = reader.line_num
    except csv.Error as error:
        raise VitmemError(
            f"{path}, row {len(cells) + 1} opens a quote that is never closed. Close it or remove it."
        ) from error
    return cells


def _reader(lines: list[str], separator: str, strict: bool = False) -> Iterator[list[str]]:
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)
