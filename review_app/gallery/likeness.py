"""The images that are most like one, by the finder's vectors. One against all needs no index."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from vitmem_data.compute.cache import open_cache
from vitmem_data.compute.parallel import chunks
from vitmem_data.finder import DESCRIPTION

if TYPE_CHECKING:
    from vitmem_data.finder.embeddings import Description

CACHE = f"turned-{DESCRIPTION}.sqlite"  # the finder's own is 15 times as large, so we read that only once
SAVED_TOGETHER = 5000


def known_vectors(cache: Path, digests: Sequence[str]) -> Iterator[tuple[str, bytes]]:
    """`dedup` has described every image, unless its cache was deleted."""
    with open_cache(cache / CACHE) as saved:
        known = dict(zip(digests, saved.get_each(digests), strict=True))
    yield from ((digest, vectors) for digest, vectors in known.items() if vectors)
    if lacking := [digest for digest, vectors in known.items() if not vectors]:
        yield from _copied_from_the_finder(cache, lacking)


def _copied_from_the_finder(cache: Path, digests: list[str]) -> Iterator[tuple[str, bytes]]:
    from vitmem_data.finder.embeddings import Description, finder_cache

    with finder_cache(cache) as described, open_cache(cache / CACHE) as saved:
        for part in chunks(sorted(digests), SAVED_TOGETHER):
            found = zip(part, described.get_each(part), strict=True)
            saved.put(copied := [(digest, _turned(Description.of(own))) for digest, own in found if own])
            yield from copied


def computed_vectors(cache: Path, paths: Mapping[str, str]) -> Iterator[tuple[str, bytes]]:
    from vitmem_data.finder.embeddings import Description, descriptions, finder_cache

    digests = list(paths)
    with finder_cache(cache) as saved:
        for place, found in descriptions(paths, saved, "cpu"):
            if isinstance(found, Description):
                yield digests[place], _turned(found)


def _turned(description: "Description") -> bytes:
    """The vectors of the whole image: upright, and then turned."""
    from vitmem_data.finder.views import DIMENSIONS, TURNED

    return description.vectors[: len(TURNED) * DIMENSIONS]


def most_like(own: bytes, others: Mapping[str, bytes], count: int) -> dict[str, float]:
    """The similarity of each, the highest first."""
    from vitmem_data.finder.views import DIMENSIONS, VECTOR_LENGTH

    turns = np.frombuffer(own, np.int8).reshape(-1, DIMENSIONS)
    upright = np.frombuffer(b"".join(vectors[:DIMENSIONS] for vectors in others.values()), np.int8)
    products = np.einsum("id,td->it", upright.reshape(-1, DIMENSIONS), turns, dtype=np.int32)
    similarities, digests = products.max(1, initial=0) / VECTOR_LENGTH**2, list(others)
    best = np.argsort(-similarities, kind="stable")[:count]
    return {digests[place]: min(similarities[place].item(), 1) for place in best}
