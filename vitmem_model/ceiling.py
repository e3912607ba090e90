"""The noise ceiling: how well any model could do against scores that come from so few observers."""

from collections.abc import Sequence
from typing import TypedDict, get_args

import numpy as np

from vitmem_data.experiments.consistency import spearman_brown
from vitmem_data.experiments.rates import Counts, Measure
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


def _halves(counts: Counts, rng: np.random.Generator) -> tuple[Counts, Counts]:
    old, new = counts.responses // 2, counts.new_trials // 2
    hits = rng.hypergeometric(counts.hits, counts.responses - counts.hits, old)
    alarms = rng.hypergeometric(counts.false_alarms, counts.new_trials - counts.false_alarms, new)
    first = Counts(hits, old, alarms, new)
    return first, Counts(*np.subtract(counts, first))


def noise_ceiling(rows: Sequence[Row]) -> Ceiling:
    unknown: Ceiling = {"split_half": None, "reliability": None, "noise_ceiling": None}
    if len(rows) < FEWEST or not (counts := _counts(rows)):
        return unknown
    scores, kinds = np.array([row.mem for row in rows]), get_args(Measure)[: 3 if counts.new_trials.min() > 1 else 1]
    fits = {kind: np.nan_to_num(measures(scores, _scored(counts, kind))[0]) for kind in kinds}
    if fits[kind := max(fits, key=fits.__getitem__)] < SAME_MEASURE:
        return unknown
    rng, correlations = np.random.default_rng(0), []
    for _ in range(SPLITS):
        first, second = (_scored(half, kind) for half in _halves(counts, rng))
        correlations.append(np.nan_to_num(measures(first, second)[0]))
    half = float(np.mean(correlations))
    reliability = spearman_brown(half)
    return {
        "split_half": round(half, 4),
        "reliability": round(reliability, 4),
        "noise_ceiling": round(reliability**0.5, 4),
    }


def _scored(counts: Counts, kind: Measure) -> np.ndarray:
    return counts.measure(kind, "loglinear").round(12)  # or 0.3 - 0.1 would not tie with 0.2


def _counts(rows: Sequence[Row]) -> Counts | None:
    listed = []
    for known in (row.details for row in rows):
        if known.hits is None or known.responses is None or known.responses < max(known.hits, 2):
            return None
        # MemCat has as many first showings as repeats, and gives one count for both.
        new = known.responses if known.new_trials is None else known.new_trials
        has_alarms = known.false_alarms is not None and known.false_alarms <= new
        listed.append((known.hits, known.responses, *((known.false_alarms, new) if has_alarms else (0, 0))))
    return Counts(*np.array(listed).T)
