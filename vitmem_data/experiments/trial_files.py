"""Reading trials from one table, or from a file for each participant."""

import os
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from vitmem_data.compute.parallel import progress
from vitmem_data.experiments.criteria import converted, is_blank, plain_value, values_found
from vitmem_data.io.cells import GivenTable, table_path
from vitmem_data.io.csv_writer import TABLES
from vitmem_data.io.errors import MissingColumnError, VitmemError, counted, some
from vitmem_data.io.ownership import Records
from vitmem_data.io.scanning import list_files
from vitmem_data.io.tables import NO_VALUE, Table, read_table

GivenTrials = GivenTable | Iterable[GivenTable]

MOST_ROWS = 20_000_000
FEW_VALUES = 10


class TrialFile(NamedTuple):
    table: GivenTable
    name: str
    was_named: bool  # by the user, and not just found in a folder


class Reading(NamedTuple):
    """`rows` has the cells under our names for their columns, and each row's `file`, `row` and `participant`."""

    rows: pd.DataFrame
    headers: dict[str, str]  # of the columns, as they are written
    notes: list[str]


def trial_files(given: GivenTrials) -> list[TrialFile]:
    """The tables that were named, and those anywhere below the folders, except for our own results."""
    tables = [given] if isinstance(given, str | os.PathLike | pd.DataFrame) else list(given)
    files: dict[object, TrialFile] = {}
    for number, table in enumerate(tables, 1):
        if (path := table_path(table)) is None:
            files[number] = TrialFile(table, f"DataFrame {number}", True)
        elif not path.is_dir():
            files[path.resolve()] = TrialFile(path, str(path), True)
        else:
            for found in _tables_below(path):
                files.setdefault(found.resolve(), TrialFile(found, str(found), False))
    if not files:
        raise VitmemError(f"Found no table of trials in {some(tables) or 'an empty list'}. Name CSV or JSON files.")
    return list(files.values())


def _tables_below(folder: Path) -> list[Path]:
    paths = (folder / name for name in list_files(folder) if name.lower().endswith((*TABLES, ".json")))
    return [path for path in paths if not (Records(path.parent).of(path) or path.name.startswith("~$"))]


def read_trials(files: Sequence[TrialFile], headers: Mapping[str, str], per_file: bool) -> Reading:
    """`headers` has the columns that the user has named. The image's, participant's and time's have usual names too."""
    cells: dict[str, list[str]] = defaultdict(list)
    numbers: list[int] = []
    written: dict[str, str] = {}
    lacking: list[tuple[TrialFile, MissingColumnError]] = []
    with progress("Reading trials", len(files)) as bar:
        for file in files:
            bar.update()
            try:
                table = _read(file, headers)
            except MissingColumnError as error:
                if file.was_named or not _means_no_trials(error, headers):
                    raise
                lacking.append((file, error))
                continue
            for column in {*headers, "stimulus", "rt", "trial"} - {"participant"}:
                cells[column] += table.text(column)
            cells["participant"] += _participants(table, file, per_file, len(files))
            cells["file"] += [file.name] * len(table.row_numbers)
            numbers += table.row_numbers
            written = table.headers | written
            if len(numbers) > MOST_ROWS:
                raise VitmemError(f"These files pass the limit of {MOST_ROWS:,} rows. Score fewer at a time.")
    if not numbers:
        raise (
            lacking[0][1] if lacking else VitmemError(f"{files[0].name} has no rows. Check that it is the right file.")
        )
    notes = [
        f"Left out {counted(len(names), 'file')} without the column {columns}: {some(names)}"
        for columns, names in _by_lack(lacking).items()
    ]
    return Reading(pd.DataFrame(cells, dtype=object).assign(row=numbers), written, notes)


def _read(file: TrialFile, headers: Mapping[str, str]) -> Table:
    required = list(dict.fromkeys(["stimulus", *headers]))
    usual = [column for column in ("participant", "rt", "trial") if column not in headers]
    if "rt" in usual and headers["said_old"].endswith(".keys"):  # PsychoPy's pair of columns
        headers = {**headers, "rt": headers["said_old"].removesuffix("keys") + "rt"}
    return read_table(file.table, required, usual, headers, with_others=False, keys="said_old")


def _means_no_trials(error: MissingColumnError, headers: Mapping[str, str]) -> bool:
    """A session that ended early lacks the columns of the test, as does a list of conditions or participants."""
    return not {*error.columns} <= {headers.get(column) for column in ("participant", "rt")}


def _by_lack(lacking: list[tuple[TrialFile, MissingColumnError]]) -> dict[str, list[str]]:
    names = defaultdict(list)
    for file, error in lacking:
        names[error.columns[0]].append(file.name)
    return names


def _participants(table: Table, file: TrialFile, per_file: bool, files: int) -> list[str]:
    """jsPsych may give the participant on a single row, and PsychoPy on none if the field was left empty."""
    cells = table.text("participant")
    named = {cell for cell in {*cells} if cell.lower() not in NO_VALUE}
    if len(named) > 1 and not per_file:
        return [cell if cell in named else "" for cell in cells]
    if not (per_file or named) and files == 1 and cells:
        raise VitmemError(
            f"{file.name} doesn't say who gave each answer. Name that column with --participant COLUMN, "
            "or add --per-file if it is one person's file."
        )
    return [file.name if per_file or not named else min(named)] * len(cells)


def columns_found(files: Sequence[TrialFile], image: str | None) -> str:
    """The columns with only a few values, among which are those that say what is old, from the largest file."""
    file = max(files, key=lambda file: path.stat().st_size if (path := table_path(file.table)) and path.exists() else 0)
    table = read_table(file.table, ["stimulus"], ["response"], {"stimulus": image} if image else {}, keys="response")
    lines = []
    for header, cells in (table.others | {table.headers[name]: table.columns[name] for name in table.columns}).items():
        if 1 < len({*cells}) <= FEW_VALUES and not is_blank(values := converted(cells, plain_value)).all():
            lines.append(f"\n  {header}: {values_found(values)}")
    return f"{file.name} has these values:{''.join(lines)}" if lines else f"{file.name} has no such column."
