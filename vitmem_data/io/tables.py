"""The one table reader: CSV, TSV, spreadsheets, Parquet and DataFrames, as researchers save them."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NoReturn

from vitmem_data.io.cells import (
    SEPARATORS,
    Cells,
    GivenTable,
    check_size,
    first_cells,
    frame_cells,
    is_text,
    read_lines,
    read_sheets,
    split_cells,
    table_name,
    table_path,
)
from vitmem_data.io.csv_writer import unguarded
from vitmem_data.io.errors import MissingColumnError, VitmemError, some
from vitmem_data.io.headers import HEADER_WITHIN, Header, WantedColumns

NO_VALUE = ("", "na", "nan", "n/a", "#n/a", "null", "none")
SPACE_BAR = "space"


@dataclass(frozen=True)
class Table:
    """Columns of text. Those that were asked for go by our names, and the `others` by their headers."""

    name: str
    row_numbers: list[int]  # as a spreadsheet shows them
    columns: dict[str, list[str]]
    others: dict[str, list[str]]
    headers: dict[str, str]  # of `columns`, as they are written
    order: list[str]  # of `columns` and `others` together

    def text(self, column: str) -> list[str]:
        """Empty cells, if the table lacks the column."""
        return self.columns.get(column) or [""] * len(self.row_numbers)

    def numbers(self, column: str, lowest: float = -math.inf) -> list[float | None]:
        values = []
        for row, cell in zip(self.row_numbers, self.text(column), strict=True):
            try:
                value = as_number(cell)
            except ValueError:
                raise self.error(row, column, f"{cell!r}, which is no number. Correct or empty it.") from None
            if value is not None and value < lowest:
                raise self.error(row, column, f"{cell}, which is below {lowest:g}. Correct it.")
            values.append(value)
        return values

    def error(self, row: int, column: str, complaint: str) -> VitmemError:
        return VitmemError(f"{self.name}, row {row}: {self.headers[column]} is {complaint}")


def as_number(cell: str) -> float | None:
    if cell.lower() in NO_VALUE:
        return None
    plain = cell.replace(",", ".").replace("\N{MINUS SIGN}", "-")
    number = float(plain[:-1].strip() + "e-2" if plain.endswith("%") else plain)
    if not math.isfinite(number):  # R writes Inf for the d′ of a perfect hit rate
        raise ValueError(f"{cell} is not finite")
    return number


def read_table(
    given: GivenTable,
    required: Sequence[str],
    optional: Sequence[str] = (),
    headers: Mapping[str, str] | None = None,
    *,
    with_others: bool = True,
    keys: str | None = None,
) -> Table:
    """`headers` says which header a column has, where it is not to be found by its usual spellings.

    The column `keys` holds key presses, so a cell with one space in it is the space bar, and not empty.
    """
    name, wanted = table_name(given), WantedColumns(required, headers or {})
    path = table_path(given)
    cells = _cells_of(path, wanted, keys) if path else frame_cells(given)  # type: ignore[arg-type]
    header = wanted.header_in(cells) or _explain_header(name, cells, wanted)
    body = _body(name, cells, header)

    def cells_at(place: int, column: str) -> list[str]:
        written = [row[place] if place < len(row) else "" for row in body.values()]
        if column == keys:
            written = [SPACE_BAR if cell == " " else cell for cell in written]
        return unguarded(column, list(map(str.strip, written)))

    places = {}
    for column in (*required, *optional):
        if found := wanted.places(header.names, column):
            if any(cells_at(rival, column) != cells_at(found[0], column) for rival in found[1:]):
                _explain_tie(name, column, [header.names[place] for place in found])
            places[column] = found[0]
    others: dict[str, list[str]] = {}
    order = {place: column for column, place in places.items()}
    for place, written in enumerate(unguarded("header", [written.strip() for written in header.names])):
        if with_others and written and place not in order and written not in others:
            others[written], order[place] = cells_at(place, written), written
    columns = {column: cells_at(place, column) for column, place in places.items()}
    written_headers = {column: header.names[place].strip() for column, place in places.items()}
    return Table(name, list(body), columns, others, written_headers, [order[place] for place in sorted(order)])


def _cells_of(path: Path, wanted: WantedColumns, keys: str | None) -> Cells:
    check_size(path)
    if not is_text(path):
        sheets = read_sheets(path)
        fitting = [sheet for sheet in sheets if wanted.header_in(sheet.cells)]
        if len(fitting) > 1:
            names = some(sheet.name for sheet in fitting)
            raise VitmemError(f"{path} has several sheets that fit: {names}. Save the right one by itself.")
        return (fitting or sheets)[0].cells
    lines = read_lines(path)
    # The separator is the one that reveals the header: counting characters is fooled by titles and decimal commas.
    for separator in SEPARATORS:
        if header := wanted.header_in(first_cells(lines, separator, 2 * HEADER_WITHIN)):
            is_padded = not keys or separator == " " or f"{separator} " in lines[header.first_row - 1]
            return split_cells(path, lines, separator, is_padded)
    return split_cells(path, lines, max(SEPARATORS[:-1], key="".join(lines[:HEADER_WITHIN]).count))


def _body(name: str, cells: Cells, header: Header) -> dict[int, list[str]]:
    """The rows by their numbers, without empty ones and repeats of the header."""
    below = enumerate(cells[header.first_row :], header.first_row + 1)
    body = {number: row for number, row in below if "".join(row).strip() and row != header.names}
    named = max(place for place, written in enumerate(header.names) if written.strip()) + 1
    for number, row in body.items():
        spilled = len(row) > named and (len(row) > len(header.names) or (row[named - 1] + row[named]).isdigit())
        if spilled and "".join(row[named:]).strip():
            raise VitmemError(
                f"{name}, row {number} has more cells than the header. Put quotes around values that hold the "
                "separator, such as numbers with a decimal comma."
            )
    return body


def _explain_tie(name: str, column: str, rivals: list[str]) -> NoReturn:
    if len({rival.strip().lower() for rival in rivals}) == 1:
        raise VitmemError(f"{name} has two columns named {rivals[0]}. Rename or remove one.")
    mend = "Name the right one with --column, or rename it to mem" if column == "mem" else "Rename or remove one"
    raise VitmemError(f"{name} has several columns that could be {column}: {some(rivals)}. {mend}.")


def _explain_header(name: str, cells: Cells, wanted: WantedColumns) -> NoReturn:
    filled = [[cell for cell in row if cell.strip()] for row in cells[:HEADER_WITHIN]]
    if not any(filled):
        needed = [wanted.headers.get(column, column) for column in wanted.required]
        raise MissingColumnError(f"{name} is empty. It needs the columns {', '.join(needed)}.", needed)
    likeliest = max(filled, key=lambda row: (-len(wanted.lacking(row)), len(row)))
    missing = [wanted.headers.get(column, column) for column in wanted.lacking(likeliest)]
    raise MissingColumnError(
        f"{name} has no column {' or '.join(missing)}; its header seems to be {some(likeliest, 8)}. "
        "Add or rename the column.",
        missing,
    )
