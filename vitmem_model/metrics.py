"""Spearman's correlation and the mean squared error, with bootstrap intervals."""

from collections.abc import Iterator
from typing import TypedDict

import numpy as np

from vitmem_data.compute.ranks import centred_ranks

RESAMPLES = 1000
FEWEST = 3


class Summary(TypedDict):
    """The intervals are 95% ones. What is undefined is None."""

    images: int
    spearman: float | None
    mse: float | None
    spearman_interval: list[float | None] | None
    mse_interval: list[float | None] | None


def _resampled(scores: np.ndarray, guesses: np.ndarray, samples: Iterator[np.ndarray]) -> np.ndarray:
    """Spearman and MSE for each sample of rows. The correlation of a constant is NaN."""
    levels = [np.unique(values, return_inverse=True)[1] for values in (scores, guesses)]
    errors, results = np.square(scores.astype(float) - guesses), []
    for rows in samples:
        a, b = (centred_ranks(level[rows]) for level in levels)
        spread = np.sqrt((a @ a) * (b @ b))
        results.append((a @ b / spread if spread and len(rows) >= FEWEST else np.nan, errors[rows].mean()))
    return np.array(results)


def _samples(count: int) -> Iterator[np.ndarray]:
    rng = np.random.default_rng(0)
    return (rng.integers(count, size=count) for _ in range(RESAMPLES))


def plain(value: float) -> float | None:
    """JSON has no NaN."""
    return round(float(value), 8) if np.isfinite(value) else None


def measures(scores: np.ndarray, guesses: np.ndarray) -> tuple[float, float]:
    """Spearman and MSE."""
    [[spearman, mse]] = _resampled(scores, guesses, iter([np.arange(len(scores))])).tolist()
    return spearman, mse


def _interval(resampled: np.ndarray) -> list[float | None] | None:
    defined = resampled[np.isfinite(resampled)]
    return [*map(plain, np.percentile(defined, [2.5, 97.5]))] if len(defined) else None


def _with_intervals(images: int, spearman: float, mse: float, resampled: np.ndarray) -> Summary:
    return {
        "images": images,
        "spearman": plain(spearman),
        "mse": plain(mse),
        "spearman_interval": _interval(resampled[:, 0]),
        "mse_interval": _interval(resampled[:, 1]),
    }


def summary(scores: np.ndarray, guesses: np.ndarray) -> Summary:
    if not len(scores):
        return _with_intervals(0, np.nan, np.nan, np.empty((0, 2)))
    return _with_intervals(len(scores), *measures(scores, guesses), _resampled(scores, guesses, _samples(len(scores))))


def difference(scores: np.ndarray, ours: np.ndarray, theirs: np.ndarray) -> Summary:
    """Ours minus theirs. Both are measured on the same resamples, so that the choice of images cancels out."""
    spearman, mse = np.subtract(measures(scores, ours), measures(scores, theirs))
    resampled = np.subtract(*(_resampled(scores, guesses, _samples(len(scores))) for guesses in (ours, theirs)))
    return _with_intervals(len(scores), spearman, mse, resampled)
