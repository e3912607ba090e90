"""What a selection is asked for, in numbers."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from vitmem_data.io.errors import VitmemError, command_line, counted

LARGEST_SET = 2000
MOST_LISTS = 50


class Request(NamedTuple):
    high: int
    low: int
    lists: int
    tolerance: float
    alike: float | None
    seed: int

    def check(self) -> None:
        if min(self.high, self.low) < 2 or max(self.high, self.low) > LARGEST_SET:
            raise VitmemError(f"Can't make sets of {self.high} and {self.low}. Ask for 2 to {LARGEST_SET:,} in each.")
        if not 1 <= self.lists <= MOST_LISTS or self.high % self.lists or self.low % self.lists:
            raise VitmemError(
                f"Can't divide sets of {self.high} and {self.low} into {self.lists} equal lists. "
                f"Ask for 1 to {MOST_LISTS} lists, and make --high and --low multiples of that."
            )
        if not 0.001 <= self.tolerance <= 10:
            raise VitmemError(f"Can't match to {self.tolerance:g} SD. Choose a --tolerance from 0.001 to 10.")
        if self.alike is not None and not 0 < self.alike <= 1:
            raise VitmemError(f"--alike is {self.alike:g}. Give a similarity above 0, or 1 to allow look-alikes.")
        if self.seed < 0:
            raise VitmemError(f"The seed is {self.seed}. Choose one of 0 or more.")

    def check_proportions(self, columns: list[str]) -> None:
        """Sets of 25 and 24 have the same shares of each category only if they have a single one."""
        if math.gcd(self.high, self.low) == self.lists:
            raise VitmemError(
                f"{counted(self.lists, 'list')} of {self.high // self.lists} high and {self.low // self.lists} low "
                f"images can match exactly on {', '.join(columns)} only if all images are of one kind. Choose sizes "
                f"with a common factor, such as equal ones, or add {command_line('--ignore', ','.join(columns))}."
            )


@dataclass(frozen=True)
class Problem:
    """Each array has an element for each candidate. The keys of `numeric` and `categorical` are columns' names."""

    mem: np.ndarray
    numeric: dict[str, np.ndarray]
    categorical: dict[str, np.ndarray]
    groups: np.ndarray  # of copies and views of one scene
    vectors: Callable[[np.ndarray], np.ndarray]  # the embeddings of some candidates, which may take time
    alike: float  # the similarity above which two are look-alikes
    high: int
    low: int
    lists: int
    tolerance: float

    @cached_property
    def covariates(self) -> np.ndarray:
        """Candidates × the numeric columns that vary, in standard deviations of the candidates."""
        varying = [standardised(values) for values in self.numeric.values() if np.ptp(values)]
        return np.reshape(varying, (len(varying), len(self.mem))).T

    @cached_property
    def strata(self) -> np.ndarray:
        """A number for each combination of categories."""
        codes = [np.unique(values, return_inverse=True)[1] for values in self.categorical.values()]
        return np.unique([np.zeros(len(self.mem), int), *codes], axis=1, return_inverse=True)[1].ravel()

    @property
    def blocks(self) -> int:
        """A block is the fewest images of one stratum that keep both sets, and all lists, in proportion."""
        return math.gcd(self.high, self.low) // self.lists

    def conflicts(self, some: np.ndarray, others: np.ndarray) -> np.ndarray:
        """Which of `some` can't be chosen beside which of the `others`. That holds for an image and itself."""
        is_related = self.groups[some, None] == self.groups[others]
        return is_related | (self.vectors(some) @ self.vectors(others).T > self.alike) if self.alike < 1 else is_related


def standardised(values: np.ndarray) -> np.ndarray:
    return (values - values.mean()) / values.std()


def pooled_spread(high: np.ndarray, low: np.ndarray) -> np.ndarray:
    """The standard deviation within two sets, by which Cohen's d divides. Rows are images."""
    squares = sum(np.square(own - own.mean(0)).sum(0) for own in (high, low))
    return np.sqrt(squares / max(len(high) + len(low) - 2, 1))
