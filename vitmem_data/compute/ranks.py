"""Tied ranks, for correlations that are computed many times over."""

import numpy as np


def centred_ranks(levels: np.ndarray) -> np.ndarray:
    """From each value's place among the distinct values, with a mean of 0. Counting is faster than sorting."""
    counts = np.bincount(levels)
    return (counts.cumsum() - (counts + len(levels)) / 2)[levels]
