"""The columns of the candidates as variables: which are numbers, which are categories, and which are matched."""

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from vitmem_data.corpus.image_statistics import DEFINITIONS
from vitmem_data.io.errors import VitmemError, some
from vitmem_data.io.headers import spelling
from vitmem_data.io.rows import USERS_GROUP
from vitmem_data.io.tables import NO_VALUE, as_number
from vitmem_data.sources.names import folded

NO_VARIABLES = ("file", "mem", "sha256", "flags", USERS_GROUP)
CATEGORIES = ("category", "set", "folder")  # even where they are numbered
MATCHED = (*DEFINITIONS, "category", "set")
OTHER_NAMES = {"colorfulness": "colourfulness"}
NO_CATEGORY = "(none)"
CODE = re.compile(r"0\d+|\d{16,}")


class Variable(NamedTuple):
    name: str
    values: np.ndarray  # floats with NaN where one is lacking, or else text
    is_matched: bool

    @property
    def is_numeric(self) -> bool:
        return self.values.dtype == float

    def of(self, places: np.ndarray) -> "Variable":
        return self._replace(values=self.values[places])


class Wishes(NamedTuple):
    """Columns by the names that the user typed."""

    match: Sequence[str]
    exact: Sequence[str]
    ignore: Sequence[str]


def listed_names(given: str | Sequence[str] | None) -> list[str]:
    texts = [given] if isinstance(given, str) else given or []
    return [name.strip() for text in texts for name in text.split(",") if name.strip()]


def variables_of(frame: pd.DataFrame, wishes: Wishes, headers: Mapping[str, str], table: str) -> list[Variable]:
    """`headers` has what the table calls our columns, such as `source` for `set`."""
    columns = [column for column in frame if column not in NO_VARIABLES]
    match, exact, ignore = (
        {column for name in names for column in _columns_named(name, columns, headers, table)} for names in wishes
    )
    if both := (match | exact) & ignore:
        raise VitmemError(f"{some(sorted(both))} can't be both matched and ignored. Leave out one or the other.")
    exact -= {name for name in DEFINITIONS if f"own_{name}" in exact}
    variables = []
    for column in columns:
        is_matched = column in {*MATCHED, *match, *exact} - ignore
        cells = ["" if cell is None else str(cell) for cell in frame[column].tolist()]
        numbers = None if column in {*CATEGORIES, *exact} else _numbers(cells, frame.file, column, table, is_matched)
        variables.append(Variable(column, _categories(cells) if numbers is None else numbers, is_matched))
    return variables


def with_numbers(frame: pd.DataFrame, variables: Sequence[Variable]) -> pd.DataFrame:
    """The user's columns were read as text. Those with codes that a number would spoil stay so."""
    numeric = [variable for variable in variables if variable.is_numeric and frame[variable.name].dtype == object]
    plain = [own for own in numeric if not any(CODE.fullmatch(str(cell)) for cell in {*frame[own.name]})]
    return frame.assign(**{own.name: pd.Series(own.values).convert_dtypes() for own in plain})


def _columns_named(name: str, columns: Sequence[str], headers: Mapping[str, str], table: str) -> list[str]:
    """A name that is both a statistic's and a column's of the user means both."""
    exact = [column for column in columns if name in (column.removeprefix("own_"), headers.get(column, column))]
    wanted = spelling(name)
    alike = [
        column
        for column in columns
        if {spelling(column.removeprefix("own_")), spelling(headers.get(column, column))}
        & {wanted, OTHER_NAMES.get(wanted, wanted)}
    ]
    if not (exact or alike):
        raise VitmemError(f"{table} has no column {name} to match on. Choose from {some(columns, 30)}.")
    return exact or alike


def _numbers(cells: list[str], files: pd.Series, column: str, table: str, is_matched: bool) -> np.ndarray | None:
    """None for categories. A few words among numbers are likelier slips."""
    numbers, words = np.full(len(cells), np.nan), []
    for place, cell in enumerate(cells):
        try:
            if (number := as_number(cell)) is not None:
                numbers[place] = number
        except ValueError:
            words.append(place)
    if words and is_matched and len(words) < np.isfinite(numbers).sum():
        raise VitmemError(
            f"{table}: {column} is {cells[words[0]]!r} for {files.iloc[words[0]]}, and mostly a number. Correct or "
            f"empty it, or match on it as a category with --exact {column}."
        )
    return None if words else numbers


def _categories(cells: list[str]) -> np.ndarray:
    """Spellings that differ only in letter case are one category."""
    spellings = {folded(cell): cell for cell in sorted({*cells})} | dict.fromkeys(NO_VALUE, NO_CATEGORY)
    return np.array([spellings[folded(cell)] for cell in cells], str)
