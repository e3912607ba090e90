"""Counts of answers, and the measures of memory that follow from them."""

from typing import Literal, NamedTuple, Self

import numpy as np
from scipy.special import ndtri

from vitmem_data.experiments.trials import Trials

Measure = Literal["hit_rate", "corrected", "dprime"]
Correction = Literal["loglinear", "half"]

CORRECTIONS = {
    "loglinear": "the log-linear correction: 0.5 is added to each count, and 1 to its number of trials",
    "half": "the 1/(2N) correction: a rate of 0 or 1 is moved by half a trial",
}


class Counts(NamedTuple):
    """Arrays of one shape. A measure is NaN where it lacks trials."""

    hits: np.ndarray
    responses: np.ndarray  # the old trials
    false_alarms: np.ndarray
    new_trials: np.ndarray

    @classmethod
    def of(cls, trials: Trials) -> Self:
        """What each trial adds."""
        return cls(trials.is_old & trials.said_old, trials.is_old, trials.is_new & trials.said_old, trials.is_new)

    def summed(self, places: np.ndarray, size: int) -> "Counts":
        return Counts(*(np.bincount(places, own, size).astype(int) for own in self))

    @property
    def hit_rate(self) -> np.ndarray:
        return rate(self.hits, self.responses)

    @property
    def false_alarm_rate(self) -> np.ndarray:
        return rate(self.false_alarms, self.new_trials)

    def measure(self, name: Measure, correction: Correction) -> np.ndarray:
        if name == "dprime":
            return _z(self.hits, self.responses, correction) - _z(self.false_alarms, self.new_trials, correction)
        return self.hit_rate if name == "hit_rate" else self.hit_rate - self.false_alarm_rate


def rate(count: np.ndarray, trials: np.ndarray) -> np.ndarray:
    return count / np.where(trials > 0, trials, np.nan)


def _z(count: np.ndarray, trials: np.ndarray, correction: Correction) -> np.ndarray:
    if correction == "half":
        return ndtri(rate(np.clip(count, 0.5, trials - 0.5), trials))
    return ndtri(rate(count + 0.5, trials + (trials > 0)))
