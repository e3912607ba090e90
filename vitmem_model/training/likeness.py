"""How far an image is from a run's training images, and how far is usual."""

import math
from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

SKETCH = 768  # longer features are folded to this length, which keeps their distances to a few percent
UNUSUAL = 0.005  # the share of ordinary new images that are called unlike the training images
FOLDS = 10


def rarely_exceeded(values: np.ndarray) -> float:
    """What a further one of these values exceeds with the chance UNUSUAL.

    The largest of 20 is exceeded one time in 21, so from the nearest rank the tail is continued as an exponential one.
    """
    falling, tail = np.sort(values)[::-1], round(math.sqrt(len(values)))
    rank = max(math.floor((len(values) + 1) * UNUSUAL), 1)
    reach = (rank / (len(values) + 1) / UNUSUAL) ** (1 / tail) - 1
    return float(falling[rank - 1] + reach * (falling[:tail] - falling[tail]).sum())


class Likeness(NamedTuple):
    """Some images' standardised features, by which to tell how far others are from them."""

    centre: np.ndarray
    spread: np.ndarray
    sketches: np.ndarray

    @classmethod
    def of(cls, features: np.ndarray) -> Self:
        blank = cls(features.mean(0), features.std(0) + 1e-4, np.empty(0))
        return blank._replace(sketches=blank._sketched(features))

    def distances(self, features: np.ndarray) -> np.ndarray:
        """Squared, from each row to its nearest sketch."""
        own, others = self._sketched(features), self.sketches
        lengths = np.einsum("ij,ij->i", own, own)[:, None] + np.einsum("ij,ij->i", others, others)
        return (lengths - 2 * own @ others.T).min(1)

    def _sketched(self, features: np.ndarray) -> np.ndarray:
        standard = (features - self.centre) / self.spread
        sketches = np.zeros((len(features), SKETCH), np.float32)
        for turn, start in enumerate(range(0, standard.shape[1], SKETCH)):
            part = standard[:, start : start + SKETCH]
            sketches[:, : part.shape[1]] += np.roll(part, turn, 1)  # or one channel's pools would pile up in one place
        return sketches


def usual_distance(features: np.ndarray, groups: Sequence[str]) -> float:
    """Each image is measured as a new one would be: neither it nor a relative has a say in the standardisation."""
    fold = np.unique(groups, return_inverse=True)[1] % FOLDS
    if not fold.any():
        return math.inf
    folds = (fold == number for number in np.unique(fold))
    return rarely_exceeded(np.concatenate([Likeness.of(features[~held]).distances(features[held]) for held in folds]))
