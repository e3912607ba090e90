"""From an image's features to its score. The arithmetic takes NumPy's arrays and torch's tensors alike."""

import math
from typing import Any, NamedTuple

import numpy as np


class Kernel(NamedTuple):
    """Adds to a logit according to the image's likeness to each landmark, which is a training image's direction."""

    centre: Any
    spread: Any
    landmarks: Any
    weights: Any

    def directions(self, features: Any) -> Any:
        standard = (features - self.centre) / self.spread
        return standard / ((standard * standard).sum(1)[:, None] + 1e-12) ** 0.5

    def likeness(self, features: Any) -> Any:
        return (1 + self.directions(features) @ self.landmarks.T) ** 2 / 4


class Head(NamedTuple):
    weight: Any
    bias: Any
    span: tuple[float, ...] = (0, 1)
    kernel: Kernel | None = None

    def logits(self, features: Any) -> Any:
        linear = features @ self.weight + self.bias
        return linear + self.kernel.likeness(features) @ self.kernel.weights if self.kernel else linear

    def __call__(self, features: Any) -> Any:
        return scores_of(self.logits(features), self.span)


def scores_of(logits: Any, span: tuple[float, ...]) -> Any:
    low, high = span
    return low + (high - low) / (1 + math.e ** -logits.clip(-50, 50))


def logits_of(scores: np.ndarray, span: tuple[float, ...], margin: float) -> np.ndarray:
    """The ends of the span have none, so scores are kept a `margin`, as a share of it, away from them."""
    low, high = span
    shares = ((scores - low) / (high - low)).clip(margin, 1 - margin)
    return np.log(shares / (1 - shares))
