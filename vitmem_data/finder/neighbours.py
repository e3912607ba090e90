"""Each image's nearest neighbours, and what an earlier run still says about them."""

import io
from typing import NamedTuple, Self

import numpy as np

GONE = -2


class Neighbours(NamedTuple):
    """A row for each query, best first. Image -1 fills the places for which there are too few images."""

    images: np.ndarray
    similarities: np.ndarray
    views: np.ndarray

    @classmethod
    def none(cls, queries: int, count: int) -> Self:
        return cls(
            np.full((queries, count), -1, np.int32),
            np.zeros((queries, count), np.float32),
            np.zeros((queries, count), np.int8),
        )

    def rows(self, chosen: np.ndarray) -> "Neighbours":
        return Neighbours(*(array[chosen] for array in self))

    def assign(self, chosen: np.ndarray, other: "Neighbours") -> None:
        for array, values in zip(self, other, strict=True):
            array[chosen] = values

    def merged(self, other: "Neighbours") -> "Neighbours":
        """As many neighbours as before: the best of both, each image once and with its best view."""
        images, similarities, views = (np.hstack(arrays) for arrays in zip(self, other, strict=True))
        by_image = np.lexsort((-similarities, images))
        images, similarities, views = (
            np.take_along_axis(array, by_image, 1) for array in (images, similarities, views)
        )
        void = (np.diff(images, prepend=-1) == 0) | (similarities <= 0)
        images[void], similarities[void] = -1, 0
        best = np.argsort(-similarities, kind="stable")[:, : self.images.shape[1]]
        return Neighbours(*(np.take_along_axis(array, best, 1) for array in (images, similarities, views)))

    def improve(self, chosen: np.ndarray, more: "Neighbours") -> None:
        """Merge `more` into the rows `chosen`."""
        better = more.similarities.max(1) >= self.similarities[chosen, -1]
        self.assign(chosen[better], self.rows(chosen[better]).merged(more.rows(better)))

    def saved(self, digests: list[str]) -> bytes:
        np.savez(buffer := io.BytesIO(), np.array(digests, "S"), *self)
        return buffer.getvalue()


class Recalled(NamedTuple):
    found: Neighbours
    known: np.ndarray  # which images the earlier run had
    complete: np.ndarray  # and which of those have lost no neighbour since


def recalled(saved: bytes | None, digests: list[str], count: int) -> Recalled:
    """An earlier run's neighbours, renumbered for today's images."""
    found = Neighbours.none(len(digests), count)
    known, complete = np.zeros((2, len(digests)), bool)
    if saved:
        earlier, images, similarities, views = np.load(io.BytesIO(saved)).values()
        places = {digest.encode(): place for place, digest in enumerate(digests)}
        moved = np.array([places.get(digest, GONE) for digest in earlier.tolist()], int)
        old = Neighbours(np.append(moved, -1)[images], similarities, views)
        intact = (moved != GONE) & (old.images != GONE).all(1)
        known[moved[moved != GONE]] = complete[moved[intact]] = True
        found.assign(moved[intact], old.rows(intact))
    return Recalled(found, known, complete)
