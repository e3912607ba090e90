"""The graph of which images can't be chosen together, as a square matrix of booleans."""

from collections.abc import Iterator

import numpy as np


def has_room(conflicts: np.ndarray, wanted: int) -> bool:
    """Whether taking the image with the fewest conflicts, again and again, gives enough."""
    is_free, counts = np.ones(len(conflicts), bool), conflicts.sum(0)
    for _ in range(wanted):
        if not len(free := np.flatnonzero(is_free)):
            return False
        lost = conflicts[free[counts[free].argmin()]] & is_free
        is_free &= ~lost
        counts -= conflicts[lost].sum(0)
    return True


def covering_cliques(conflicts: np.ndarray) -> Iterator[np.ndarray]:
    """Groups whose members all conflict, and which together hold every conflict."""
    conflicts = conflicts | conflicts.T
    np.fill_diagonal(conflicts, False)
    uncovered = conflicts.copy()
    for first in np.argsort(-conflicts.sum(1), kind="stable"):
        while uncovered[first].any():
            members, joinable = [first], np.flatnonzero(conflicts[first])
            gains = uncovered[first, joinable].astype(int)
            while len(joinable):
                members.append(newest := joinable[gains.argmax()])
                fits = conflicts[newest, joinable]
                joinable, gains = joinable[fits], (gains + uncovered[newest, joinable])[fits]
            uncovered[np.ix_(members, members)] = False
            yield np.array(members)
