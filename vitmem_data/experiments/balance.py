"""The balance table: how the high and the low set differ, as a whole and in each list."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from vitmem_data.experiments.matching import Sets, joined
from vitmem_data.experiments.problem import pooled_spread
from vitmem_data.experiments.variables import Variable
from vitmem_data.io.headers import spelling
from vitmem_data.io.rows import COUNTS, SCORE_LIKE

MOST_LEVELS = 20  # of a column that is not matched. With more it holds names or remarks
WHOLE = "all"
CLEAR_DIFFERENCE = 0.5


class Comparison(NamedTuple):
    """For a category, `high` and `low` are its counts, and else means."""

    variable: str
    level: str
    list: str
    matched: bool
    high: float
    low: float
    high_sd: float | None
    low_sd: float | None
    cohens_d: float
    difference_in_pool_sd: float


def balance_table(variables: Sequence[Variable], lists: Sequence[Sets]) -> pd.DataFrame:
    """A list's effect sizes are in the whole sets' standard deviations, so that all rows have one unit."""
    sets = joined(lists)
    parts = {WHOLE: sets} | ({str(number): own for number, own in enumerate(lists, 1)} if len(lists) > 1 else {})
    rows = [
        _compared(variable, level, values, name, part, sets)
        for name, part in parts.items()
        for variable in variables
        for level, values in _measures(variable, np.concatenate(sets))
    ]
    return pd.DataFrame(rows, columns=Comparison._fields).round(6)


def confounds(balance: pd.DataFrame) -> list[str]:
    """The columns that weren't matched and differ clearly, other than measures of memory themselves."""
    differing = balance[(balance.list == WHOLE) & ~balance.matched & (balance.cohens_d.abs() >= CLEAR_DIFFERENCE)]
    of_memory = {*SCORE_LIKE, *map(spelling, COUNTS), "falsealarmrate"}
    return [name for name in differing.variable.unique() if spelling(name.removeprefix("own_")) not in of_memory]


def _measures(variable: Variable, chosen: np.ndarray) -> Iterator[tuple[str, np.ndarray]]:
    """Its numbers, or for each category whether an image has it."""
    if variable.is_numeric:
        if not np.isnan(variable.values[chosen]).any():
            yield "", variable.values
    elif (count := len({*variable.values})) > 1 and (variable.is_matched or count <= MOST_LEVELS):
        for level in np.unique(variable.values[chosen]).tolist():
            yield level, (variable.values == level).astype(float)


def _compared(variable: Variable, level: str, values: np.ndarray, name: str, part: Sets, sets: Sets) -> Comparison:
    high, low = values[part.high], values[part.low]
    difference = 0 if np.isclose(high.mean(), low.mean(), rtol=1e-12, atol=0) else high.mean() - low.mean()
    spreads = pooled_spread(values[sets.high], values[sets.low]), np.nanstd(values)
    with np.errstate(divide="ignore"):
        cohens_d, in_pool_sd = (difference / spread if difference else 0.0 for spread in spreads)
    start = variable.name, level, name, variable.is_matched
    if not variable.is_numeric:
        return Comparison(*start, high.sum(), low.sum(), None, None, cohens_d, in_pool_sd)
    high_sd, low_sd = (own.std(ddof=1) if len(own) > 1 else None for own in (high, low))
    return Comparison(*start, high.mean(), low.mean(), high_sd, low_sd, cohens_d, in_pool_sd)
