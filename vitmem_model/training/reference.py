"""What a run keeps to say how far its scores can be trusted."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple, Self
from zipfile import BadZipFile

import numpy as np

from vitmem_data.io.drafts import Draft
from vitmem_data.io.errors import VitmemError
from vitmem_data.sources.library import Example
from vitmem_model.network.head import logits_of, scores_of

REFERENCE = "reference.npz"
TAIL = 0.05  # on each side of the interval
MARGIN = 0.01
MOST_SKETCHES = 4096
SKETCH = 768  # longer features are folded to this length, which keeps their distances to a few percent
USUAL = 99.5  # the percentile of training images whose distance to another still counts as usual


def sample_of(count: int) -> np.ndarray:
    """The places of the training images that new ones are compared with."""
    return np.linspace(0, count - 1, min(count, MOST_SKETCHES)).round().astype(int)


class Reference(NamedTuple):
    margins: np.ndarray  # from a logit to the ends of its interval; NaN if too few images were held out
    logits: np.ndarray  # of held-out images, in order
    centre: np.ndarray
    spread: np.ndarray
    sketches: np.ndarray  # of training images' features
    usual_distance: np.ndarray

    @classmethod
    def of(
        cls,
        held: Sequence[Example],
        logits: np.ndarray,
        span: tuple[float, ...],
        trained: Sequence[Example],
        features: np.ndarray,
    ) -> Self:
        """From the `logits` for images that were `held` out, which may be NaN, and the `features` of `trained` ones."""
        scores, known = np.array([example.mem for example in held]), np.isfinite(logits)
        errors = np.sort(logits_of(scores, span, MARGIN)[known] - logits[known])
        outside = math.floor((len(errors) + 1) * TAIL)  # split conformal prediction
        margins = errors[[outside - 1, -outside]] if outside else np.full(2, np.nan)

        sample = sample_of(len(trained))
        features, groups = features[sample].astype(np.float32), np.array([trained[place].row.group for place in sample])
        blank = cls(margins, np.sort(logits[known]), features.mean(0), features.std(0) + 1e-4, *np.empty((2, 0)))
        reference = blank._replace(sketches=blank._sketched(features))
        distances = np.where(groups[:, None] == groups, np.inf, reference._distances(features)).min(1)
        return reference._replace(usual_distance=np.percentile(distances, USUAL))

    @classmethod
    def read(cls, run: Path | None) -> Self | None:
        if not (run and (run / REFERENCE).exists()):
            return None
        try:
            with np.load(run / REFERENCE) as saved:
                return cls(**saved)._replace(sketches=saved["sketches"].astype(np.float32))
        except (ValueError, TypeError, EOFError, BadZipFile) as error:
            raise VitmemError(f"{run / REFERENCE} is damaged. Restore it, or delete it to do without.") from error

    def write(self, draft: Draft) -> None:
        np.savez(draft, **self._replace(sketches=self.sketches.astype(np.float16))._asdict())

    def interval(self, logit: float, span: tuple[float, ...]) -> tuple[float, float] | None:
        """It holds the measured score of nine new images in ten."""
        low, high = scores_of(logit + self.margins, span).tolist()
        return (low, high) if math.isfinite(low) else None

    def percentile(self, logit: float) -> int | None:
        return round(100 * self.logits.searchsorted(logit) / len(self.logits)) if len(self.logits) else None

    def is_unlike(self, features: np.ndarray) -> bool:
        return bool(self._distances(features[None]).min() > self.usual_distance)

    def _sketched(self, features: np.ndarray) -> np.ndarray:
        standard = (features - self.centre) / self.spread
        sketches = np.zeros((len(features), SKETCH), np.float32)
        for turn, start in enumerate(range(0, standard.shape[1], SKETCH)):
            part = standard[:, start : start + SKETCH]
            sketches[:, : part.shape[1]] += np.roll(part, turn, 1)  # or one channel's pools would pile up in one place
        return sketches

    def _distances(self, features: np.ndarray) -> np.ndarray:
        """Squared, to each sketch."""
        own, others = self._sketched(features), self.sketches
        return np.einsum("ij,ij->i", own, own)[:, None] + np.einsum("ij,ij->i", others, others) - 2 * own @ others.T
