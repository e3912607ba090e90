"""Which images of a chain of duplicates show the same thing as one of them.

Being a copy is not transitive: two halves both match their whole, and a pan drifts. So a chain is followed only while
the part of the picture that all of its links share still makes up most of its first or its last image.
"""

from collections import deque

import numpy as np

from vitmem_data.finder import SHARED
from vitmem_data.verdicts.decisions import Decisions
from vitmem_data.workspace.records import Pair, key_of

STEPS = (np.arange(24) + 0.5) / 24
POINTS = np.stack([*np.meshgrid(STEPS, STEPS), np.ones((len(STEPS),) * 2)]).reshape(3, -1)  # spread over an image


def same_as(start: str, decisions: Decisions) -> set[str]:
    """The digests of the images for which `start` can stand."""
    same = {start, *decisions.links[start]}
    queue = deque([(start, np.eye(3), np.ones(POINTS.shape[1], bool))])
    reached = {start}
    while queue:
        current, to_current, shared = queue.popleft()
        for other in decisions.links[current]:
            if other in reached:
                continue
            to_other = _transform(decisions.pairs[key_of(current, other)], source=current) @ to_current
            x, y, _ = to_other @ POINTS
            still_shared = shared & (x >= 0) & (x <= 1) & (y >= 0) & (y <= 1)
            share_of_start = still_shared.mean()
            if other in same or share_of_start * max(1, abs(np.linalg.det(to_other))) >= SHARED:
                reached.add(other)
                queue.append((other, to_other, still_shared))
    # What the finder saw of the two themselves, or a person said, outweighs any chain.
    return {
        digest for digest in same | reached if decisions.status.get(key_of(start, digest), "duplicate") == "duplicate"
    }


def _transform(pair: Pair, source: str) -> np.ndarray:
    """From the unit square of `source` to that of the pair's other image."""
    if not (values := pair.alignment):
        return np.eye(3)
    to_a = np.array([values[:3], values[3:], [0, 0, 1]], float)
    return to_a if source == pair.b else np.linalg.pinv(to_a)
