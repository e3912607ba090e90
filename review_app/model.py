"""What the app needs of a memorability model. The `vitmem` package hands it one."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol


@dataclass(frozen=True)
class Prediction:
    """None is what the model can't tell."""

    mem: float
    scale: str
    low: float | None = None  # the 90% interval
    high: float | None = None
    percentile: float | None = None
    trained_on: bool | None = None
    unlike_training: bool | None = None


@dataclass(frozen=True)
class DrawnMap:
    jpeg: bytes
    limit: float  # the change in score that the fullest colour stands for


class Model(Protocol):
    """Its methods raise VitmemError, and nothing is loaded before the first is called."""

    name: str
    is_named: bool  # by the user. The default is not run on a whole corpus

    def load(self) -> str:
        """Gives a sentence on what its scores are."""

    def score(self, image: bytes) -> tuple[Prediction, bytes]:
        """With a small JPEG of the image, whose own format a browser may not know."""

    def map(self, image: bytes) -> DrawnMap: ...

    def predictions(self, cache: Path, paths: Mapping[str, str]) -> Iterator[tuple[str, Prediction]]:
        """By digest, for `paths` that has a file for each. Unreadable ones are left out."""
