"""The ways to run a network's body, behind one interface."""

from typing import Protocol

import numpy as np


class Runtime(Protocol):
    """From N×3×H×W levels to N rows of features. Several threads may call it at once."""

    name: str  # part of every cache key, as no two runtimes give quite the same numbers
    batch: int

    def __call__(self, images: np.ndarray) -> np.ndarray: ...
