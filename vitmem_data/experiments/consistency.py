"""How well two halves of the participants agree about the images."""

import math
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from vitmem_data.compute.parallel import in_batches
from vitmem_data.compute.ranks import centred_ranks
from vitmem_data.experiments.rates import Correction, Counts, Measure, rate

FEWEST_IMAGES = 3
SPLITS_AT_ONCE = 20


def spearman_brown(split_half: float) -> float:
    """The reliability of all the participants' scores. Halves that disagree have none."""
    return 2 * split_half / (1 + split_half) if split_half > 0 else 0.0


class Consistency(NamedTuple):
    split_half: float  # the mean of Spearman's correlation over the splits
    interval: tuple[float, float]  # that holds 95% of them
    splits: int
    participants: int

    @property
    def spearman_brown(self) -> float:
        return spearman_brown(self.split_half)

    def more_participants(self, target: float) -> int | None:
        """To reach that reliability, each with as many trials as these. None if no number would."""
        if not (present := self.spearman_brown):
            return None
        needed = self.participants * target * (1 - present) / (present * (1 - target))
        return max(math.ceil(round(needed, 6)) - self.participants, 0)


def consistency(
    added: Counts,
    image: np.ndarray,
    participant: np.ndarray,
    measure: Measure,
    correction: Correction,
    splits: int,
    seed: int,
) -> Consistency | None:
    """`added` has what each trial adds to the counts. None where the halves share too few images to correlate."""
    has_trials = added.responses if measure == "hit_rate" else added.responses | added.new_trials
    image, participant = (np.unique(own[has_trials], return_inverse=True)[1] for own in (image, participant))
    size = int(participant.max()) + 1
    needed = added[:2] if measure == "hit_rate" else added
    tallies = [sparse.csr_array((own[has_trials].astype(float), (image, participant))) for own in needed]
    for tally in tallies:
        tally.eliminate_zeros()
    totals = [tally.sum(axis=1) for tally in tallies]

    def scores(half: list[np.ndarray]) -> np.ndarray:
        return rate(*half) if measure == "hit_rate" else Counts(*half).measure(measure, correction)

    def correlations(numbers: range) -> list[float]:
        is_first = np.array([np.random.default_rng([seed, number]).permutation(size) < size // 2 for number in numbers])
        firsts = [np.ascontiguousarray((tally @ is_first.T).T) for tally in tallies]
        seconds = [total - first for total, first in zip(totals, firsts, strict=True)]
        return list(map(_spearman, scores(firsts), scores(seconds)))

    batches = in_batches(correlations, range(splits), SPLITS_AT_ONCE, "Splitting participants")
    if not (defined := [value for batch in batches for value in batch if not math.isnan(value)]):
        return None
    low, high = np.percentile(defined, [2.5, 97.5]).tolist()
    return Consistency(float(np.mean(defined)), (low, high), len(defined), size)


def _spearman(first: np.ndarray, second: np.ndarray) -> float:
    """Over the images that both halves have a score for."""
    shared = ~np.isnan(first + second)
    if shared.sum() < FEWEST_IMAGES:
        return math.nan
    a, b = (centred_ranks(_levels(half[shared])) for half in (first, second))
    spread = math.sqrt((a * a).sum() * (b * b).sum())
    return (a * b).sum() / spread if spread else math.nan


def _levels(scores: np.ndarray) -> np.ndarray:
    """Each one's place among the distinct scores, of which rates have few. Rounding ties 0.3 - 0.1 with 0.2."""
    return pd.factorize(scores.round(12), sort=True)[0]
