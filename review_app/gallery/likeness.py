"""The images that are most like one, by the finder's vectors. One against all needs no index."""

from collections.abc import Iterator, Mapping
from pathlib import Path

import numpy as np


def finder_vectors(cache: Path, paths: Mapping[str, str]) -> Iterator[tuple[str, bytes]]:
    """Of each whole image: upright, and then turned. `dedup` has them in the cache, unless that was deleted."""
    from vitmem_data.finder.embeddings import Description, descriptions, finder_cache
    from vitmem_data.finder.views import TURNED

    digests = list(paths)
    with finder_cache(cache) as saved:
        for place, found in descriptions(paths, saved, "cpu"):
            if isinstance(found, Description):
                yield digests[place], found.views()[: len(TURNED)].tobytes()


def most_like(own: bytes, others: Mapping[str, bytes], count: int) -> dict[str, float]:
    """The similarity of each, the highest first."""
    from vitmem_data.finder.views import DIMENSIONS, VECTOR_LENGTH

    turns = np.frombuffer(own, np.int8).reshape(-1, DIMENSIONS)
    upright = np.frombuffer(b"".join(vectors[:DIMENSIONS] for vectors in others.values()), np.int8)
    products = np.einsum("id,td->it", upright.reshape(-1, DIMENSIONS), turns, dtype=np.int32)
    similarities, digests = products.max(1, initial=0) / VECTOR_LENGTH**2, list(others)
    best = np.argsort(-similarities, kind="stable")[:count]
    return {digests[place]: min(similarities[place].item(), 1) for place in best}
