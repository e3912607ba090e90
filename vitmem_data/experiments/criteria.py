"""COLUMN=VALUE, as users name the rows of a table of trials."""

import re
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from vitmem_data.io.errors import VitmemError, some
from vitmem_data.io.tables import NO_VALUE, SPACE_BAR
from vitmem_data.sources.names import folded

NOTHING = "none"  # written out, as for a trial without a key press. An empty cell may be no trial at all
LIST_OF_KEYS = re.compile(r"""\[\s*u?['"](.*?)['"].*\]""")


class Criterion(NamedTuple):
    option: str
    column: str
    values: list[str]
    is_negated: bool = False

    @classmethod
    def parse(cls, option: str, text: str) -> Self:
        """Commas separate several values. Without any, `fits` will show those that the column has."""
        column, _, listed = text.partition("=")
        values = [SPACE_BAR if value == " " else value for value in listed.split(",") if value] or [listed]
        if not column.removesuffix("!").strip():
            raise VitmemError(f"{option} {text} names no column. Write {option} COLUMN=VALUE.")
        plain = [plain_value(value) for value in values] if "=" in text else []
        return cls(option, column.removesuffix("!").strip(), plain, column.endswith("!"))

    def fits(self, cells: pd.Series) -> np.ndarray:
        """For cells that hold plain values. A value that none has is likelier a slip than meant."""
        wanted = {*self.values, *(("", NOTHING) if {"", NOTHING} & {*self.values} else ())}
        fitting = cells.isin(wanted).to_numpy()
        if not fitting.any():
            lack = f"No trial has {self.column}={','.join(self.values)}. " if self.values else ""
            raise VitmemError(
                f"{lack}The values of {self.column} are {values_found(cells)}. "
                f"Choose from them: {self.option} {self.column}=VALUE."
            )
        return ~fitting if self.is_negated else fitting


def plain_value(cell: str) -> str:
    """One spelling for what programs and spreadsheets write in several: L and l, 1.0 and 1, ['space'] and space."""
    if keys := LIST_OF_KEYS.fullmatch(cell):
        cell = keys[1] if keys[1].strip() else SPACE_BAR
    cell = folded(cell.strip().rstrip(".\0") or cell.strip())
    if cell and cell in (*NO_VALUE, "[]", "undefined"):
        return NOTHING
    with suppress(ValueError):
        if (number := float(cell.replace(",", "."))).is_integer() and abs(number) < 1e15:
            return str(int(number))
    return cell


def converted(cells: list[str] | pd.Series, convert: Callable[[str], object]) -> pd.Series:
    """A million cells have few distinct values, so each is converted once."""
    codes, distinct = pd.factorize(np.asarray(cells, object))
    return pd.Series(np.array([convert(cell) for cell in distinct], object)[codes], dtype=object)


def is_blank(cells: pd.Series) -> np.ndarray:
    return cells.isin(("", NOTHING)).to_numpy()


def values_found(cells: pd.Series) -> str:
    return some((f"{value[:40] or 'empty'} ({count:,})" for value, count in cells.value_counts().items()), 10)
