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
from vitmem_model.training.likeness import Likeness, usual_distance

REFERENCE = "reference.npz"
TAIL = 0.05  # on each side of the interval
MARGIN = 0.01
MOST_SKETCHES = 4096


def sample_of(count: int) -> np.ndarray:
    """The places of the training images that new ones are compared with."""
    return np.linspace(0, count - 1, min(count, MOST_SKETCHES)).round().astype(int)


class Reference(NamedTuple):
    margins: np.ndarray  # from a logit to the ends of its interval; NaN if too few images were held out
    logits: np.ndarray  # of held-out images, in order
    centre: np.ndarray  # these three are the training images' Likeness
    spread: np.ndarray
    sketches: np.ndarray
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
        features, groups = features[sample].astype(np.float32), [trained[place].row.group for place in sample]
        return cls(margins, np.sort(logits[known]), *Likeness.of(features), np.array(usual_distance(features, groups)))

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
        if np.isnan(self.margins).any():
            return None
        low, high = scores_of(logit + self.margins, span).tolist()
        # The errors took all scores within MARGIN of an end for one, such as a hit rate of 1, which no logit reaches.
        near = MARGIN * (span[1] - span[0])
        return (float(span[0]) if low <= span[0] + near else low, float(span[1]) if high >= span[1] - near else high)

    def percentile(self, logit: float) -> int | None:
        return round(100 * self.logits.searchsorted(logit) / len(self.logits)) if len(self.logits) else None

    def is_unlike(self, features: np.ndarray) -> bool:
        [distance] = Likeness(self.centre, self.spread, self.sketches).distances(features[None])
        return bool(distance > self.usual_distance)
