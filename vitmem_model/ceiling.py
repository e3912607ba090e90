"""The noise ceiling: how well any model could do against scores that come from so few observers."""

from collections.abc import Callable, Sequence
from typing import NamedTuple, TypedDict

import numpy as np
from scipy.special import ndtri

from vitmem_data.io.rows import Row
from vitmem_model.metrics import FEWEST, measures

SPLITS = 100
SAME_MEASURE = 0.99  # the rank correlation at which the counts are taken to be those behind the scores
DEFINITION = (
    "Each image's responses are divided at random into two halves, each of which is scored as the whole is. split_half "
    f"is the mean Spearman correlation of the halves over {SPLITS} divisions, and reliability is its Spearman–Brown "
    "value for all responses, 2r / (1 + r). noise_ceiling is the square root of that: the correlation to expect from a "
    "model that knew every image's true memorability."
)


class Ceiling(TypedDict):
    """None where counts are lacking, or don't give the scores."""

    split_half: float | None
    reliability: float | None
    noise_ceiling: float | None


class Counts(NamedTuple):
    yes: np.ndarray
    trials: np.ndarray

    def rate(self) -> np.ndarray:
        return self.yes / self.trials

    def z(self) -> np.ndarray:
        return ndtri((self.yes + 0.5) / (self.trials + 1))

    def halves(self, rng: np.random.Generator) -> tuple["Counts", "Counts"]:
        trials = self.trials // 2
        yes = rng.hypergeometric(self.yes, self.trials - self.yes, trials)
        return Counts(yes, trials), Counts(self.yes - yes, self.trials - trials)


MEASURES: tuple[Callable[[Counts, Counts], np.ndarray], ...] = (
    lambda old, _: old.rate(),
    lambda old, new: old.rate() - new.rate(),
    lambda old, new: old.z() - new.z(),
)


def noise_ceiling(rows: Sequence[Row]) -> Ceiling:
    unknown: Ceiling = {"split_half": None, "reliability": None, "noise_ceiling": None}
    details = [row.details for row in rows]
    if len(rows) < FEWEST or not (old := _counts([(known.hits, known.responses) for known in details])):
        return unknown
    # MemCat has as many first showings as repeats, and gives one count for both.
    new = _counts([(known.false_alarms, known.new_trials or known.responses) for known in details])
    scores = np.array([row.mem for row in rows])
    fits = {measure: measures(scores, measure(old, new or old))[0] for measure in MEASURES[: 3 if new else 1]}
    if not fits[measure := max(fits, key=lambda measure: np.nan_to_num(fits[measure]))] >= SAME_MEASURE:
        return unknown
    rng, correlations = np.random.default_rng(0), []
    for _ in range(SPLITS):
        first, second = map(measure, old.halves(rng), (new or old).halves(rng))
        correlations.append(np.nan_to_num(measures(first, second)[0]))
    half = float(np.mean(correlations))
    reliability = max(2 * half / (1 + half), 0)
    return {
        "split_half": round(half, 4),
        "reliability": round(reliability, 4),
        "noise_ceiling": round(reliability**0.5, 4),
    }


def _counts(pairs: list[tuple[int | None, int | None]]) -> Counts | None:
    if any(yes is None or trials is None or trials < max(yes, 2) for yes, trials in pairs):
        return None
    return Counts(*np.array(pairs).T)
