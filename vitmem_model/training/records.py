"""What a run records. model.json holds a `RunDescription`."""

import math
from collections.abc import Sequence
from typing import Any, NotRequired, TypedDict

import numpy as np

from vitmem_model.metrics import measures


class Trial(TypedDict):
    """A row of log.csv: an epoch, or a ridge penalty."""

    epoch: NotRequired[int]
    train_mse: NotRequired[float]
    penalty: NotRequired[float]
    validation_spearman: float | None
    validation_mse: float


class TrainingData(TypedDict):
    split: str
    split_sha256: str | None  # a DataFrame has none
    images: int
    skipped: int


class BaseRecord(TypedDict):
    """The model that a run started from."""

    name: str
    sha256: str
    images: int  # that it is known to have been trained on
    complete: bool  # whether those are all


class Provenance(TypedDict):
    base: BaseRecord | None
    processes: int
    settings: dict[str, Any]
    data: TrainingData
    chosen: Trial
    versions: dict[str, str]


class RunDescription(Provenance):
    format: int
    architecture: dict[str, Any]
    sha256: str


def validation_figures(scores: np.ndarray, guesses: np.ndarray) -> Trial:
    spearman, mse = measures(scores, guesses)
    return {"validation_spearman": spearman if math.isfinite(spearman) else None, "validation_mse": mse}


def best_of(log: Sequence[Trial]) -> Trial:
    return min(log, key=lambda trial: trial["validation_mse"])
