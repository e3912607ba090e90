"""Retrieval: the images that have a view like each image's whole."""

import io
import pickle
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np

from vitmem_data.cache import Cache
from vitmem_data.errors import VitmemError
from vitmem_data.finder.views import VECTOR_LENGTH
from vitmem_data.parallel import progress

EXACT_UP_TO = 20_000  # images; past this, exact search costs over half as much as describing them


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


class Searcher(subprocess.Popen[bytes]):
    """The FAISS process. Start it early, so that it loads while images are described."""

    def __init__(self) -> None:
        program = [sys.executable, "-P", str(Path(__file__).with_name("search.py"))]
        super().__init__(program, stdin=subprocess.PIPE, stdout=subprocess.PIPE, start_new_session=True)

    def __exit__(self, *_: object) -> None:
        self.kill()
        self.communicate()

    def improve(self, found: Neighbours, vectors: np.ndarray, queries: np.ndarray, targets: np.ndarray) -> Neighbours:
        """Merge into `found` the neighbours that the images `queries` have among the images `targets`."""
        if not (len(queries) and len(targets)):
            return found
        assert self.stdin and self.stdout
        count = min(found.images.shape[1] + 1, len(targets))
        exact = min(len(queries), len(targets)) <= EXACT_UP_TO
        with progress("Searching", vectors.shape[1]) as bar:
            for view in range(vectors.shape[1]):
                try:
                    pickle.dump((vectors[queries, 0], vectors[targets, view], count, exact), self.stdin)
                    self.stdin.flush()
                    products, places = pickle.load(self.stdout)
                except (EOFError, BrokenPipeError, pickle.UnpicklingError) as error:
                    raise VitmemError(
                        "The FAISS search stopped, perhaps for lack of memory. Run the command again."
                    ) from error
                images = targets[places].astype(np.int32)
                products[(places < 0) | (images == queries[:, None])] = 0
                more = Neighbours(images, products / VECTOR_LENGTH**2, np.full(images.shape, view, np.int8))
                better = more.similarities.max(1) >= found.similarities[:, -1]
                found.assign(better, found.rows(better).merged(more.rows(better)))
                bar.update()
        return found


def nearest(searcher: Searcher, cache: Cache, digests: list[str], vectors: np.ndarray, count: int) -> Neighbours:
    """Every image's neighbours. Only what the last run's answer lacks is searched for."""
    name, everyone = f"{count} neighbours", np.arange(len(digests))
    found, known, complete = (
        Neighbours.none(len(digests), count),
        np.zeros(len(digests), bool),
        np.zeros(len(digests), bool),
    )
    if saved := cache.get(name):
        earlier, *arrays = np.load(io.BytesIO(saved)).values()
        places = {digest.encode(): place for place, digest in enumerate(digests)}
        moved = np.array([places.get(digest, -2) for digest in earlier.tolist()] + [-1])
        old = Neighbours(moved[arrays[0]], *arrays[1:])
        known[moved[moved >= 0]] = True
        intact = (moved[:-1] >= 0) & (old.images != -2).all(1)
        complete[moved[:-1][intact]] = True
        found.assign(moved[:-1][intact], old.rows(intact))
    for queries, targets in ((everyone[complete], everyone[~known]), (everyone[~complete], everyone)):
        found.assign(queries, searcher.improve(found.rows(queries), vectors, queries, targets))
    np.savez(buffer := io.BytesIO(), np.array(digests, "S"), *found)
    cache.put([(name, buffer.getvalue())])
    return found
