"""Which pairs are worth aligning."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from vitmem_data.finder.neighbours import Neighbours
from vitmem_data.finder.verification import Lead

MARGINS = (0.045, 0.06, 0.075)  # that the nearest three need among a few thousand images
NEAREST = len(MARGINS)
PROMINENT_MARGIN = 0.15
ORDINARY = 0.64  # a crowd of neighbours above this similarity is a group of copies, not a common subject


class Candidate(NamedTuple):
    pair: tuple[int, int]
    leads: list[Lead]
    prominent: bool


def retrieved(queries: np.ndarray, found: Neighbours, images: int) -> Iterator[Candidate]:
    """Neighbours that stand out from the query's further ones: every picture of sky is like every other."""
    background = np.minimum(found.similarities[:, NEAREST:].mean(1, keepdims=True), ORDINARY)
    margins = found.similarities - background
    near = np.arange(margins.shape[1]) < NEAREST
    crowding = np.clip((3000 / max(images, 1)) ** 0.2, 0.5, 1)  # among more images, a true neighbour stands out less
    needed = np.r_[np.multiply(MARGINS, crowding), [PROMINENT_MARGIN] * (margins.shape[1] - NEAREST)]
    rows, ranks = np.nonzero((found.images >= 0) & (margins > needed))
    prominent = near & (margins > PROMINENT_MARGIN) & (found.similarities > 0.45)
    columns = (
        queries[rows],
        *(array[rows, ranks] for array in (found.images, found.similarities, found.views, prominent)),
    )
    leads = defaultdict(list)
    for query, target, similarity, view, stands_out in zip(*(column.tolist() for column in columns), strict=True):
        leads[min(query, target), max(query, target)].append((-similarity, Lead(int(query > target), view), stands_out))
    for pair, both in leads.items():
        yield Candidate(pair, [lead for _, lead, _ in sorted(both)], any(stands_out for *_, stands_out in both))


def hashed_alike(hashes: Sequence[str]) -> Iterator[Candidate]:
    """A chain through the images that share a perceptual hash."""
    for a, b in pairwise(sorted(range(len(hashes)), key=hashes.__getitem__)):
        if hashes[a] == hashes[b]:
            yield Candidate((a, b), [Lead(0, 0)], False)
