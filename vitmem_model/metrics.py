"""Spearman's correlation and the mean squared error, with bootstrap intervals."""

from collections.abc import Iterator
from typing import Any

import numpy as np

RESAMPLES = 1000
FEWEST = 3


def _ranks(levels: np.ndarray) -> np.ndarray:
    """Tied ranks, from each value's place among the distinct values. Counting spares the bootstrap a sort a time."""
    counts = np.bincount(levels)
    return (counts.cumsum() - (counts + len(levels)) / 2)[levels]


def _resampled(scores: np.ndarray, guesses: np.ndarray, samples: Iterator[np.ndarray]) -> np.ndarray:
    """Spearman and MSE for each sample of rows. The correlation of a constant is NaN."""
    levels = [np.unique(values, return_inverse=True)[1] for values in (scores, guesses)]
    errors, results = np.square(scores.astype(float) - guesses), []
    for rows in samples:
        a, b = (_ranks(level[rows]) for level in levels)
        spread = np.sqrt((a @ a) * (b @ b))
        results.append((a @ b / spread if spread and len(rows) >= FEWEST else np.nan, errors[rows].mean()))
    return np.array(results)


def _samples(count: int) -> Iterator[np.ndarray]:
    rng = np.random.default_rng(0)
    return (rng.integers(count, size=count) for _ in range(RESAMPLES))


def _plain(value: float) -> float | None:
    """JSON has no NaN."""
    return round(float(value), 8) if np.isfinite(value) else None


def measures(scores: np.ndarray, guesses: np.ndarray, prefix: str = "") -> dict[str, float]:
    [[spearman, mse]] = _resampled(scores, guesses, iter([np.arange(len(scores))])).tolist()
    return {f"{prefix}spearman": spearman, f"{prefix}mse": mse}


def _with_intervals(values: dict[str, float], resampled: np.ndarray) -> dict[str, Any]:
    result: dict[str, Any] = {name: _plain(value) for name, value in values.items()}
    for name, column in zip(values, resampled.T, strict=True):
        defined = column[np.isfinite(column)]
        result[f"{name}_interval"] = [*map(_plain, np.percentile(defined, [2.5, 97.5]))] if len(defined) else None
    return result


def summary(scores: np.ndarray, guesses: np.ndarray) -> dict[str, Any]:
    """Both measures with their 95% intervals."""
    if not len(scores):
        return {"images": 0, "spearman": None, "mse": None, "spearman_interval": None, "mse_interval": None}
    return {"images": len(scores)} | _with_intervals(
        measures(scores, guesses), _resampled(scores, guesses, _samples(len(scores)))
    )


def difference(scores: np.ndarray, ours: np.ndarray, theirs: np.ndarray) -> dict[str, Any]:
    """Ours minus theirs. Both are measured on the same resamples, which takes out the luck of the images."""
    first, second = measures(scores, ours), measures(scores, theirs)
    resampled = np.subtract(*(_resampled(scores, guesses, _samples(len(scores))) for guesses in (ours, theirs)))
    return {"images": len(scores)} | _with_intervals({name: first[name] - second[name] for name in first}, resampled)
