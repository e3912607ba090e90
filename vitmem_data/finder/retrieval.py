"""Retrieval: the images that have a view like each image's whole."""

import pickle
import subprocess
import sys
import threading
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any, Self

import numpy as np

from vitmem_data.compute.batches import resumable
from vitmem_data.compute.cache import Cache
from vitmem_data.compute.parallel import chunks, in_batches, run_ahead
from vitmem_data.finder.neighbours import Neighbours, recalled
from vitmem_data.finder.views import DIMENSIONS, VECTOR_LENGTH, VIEWS
from vitmem_data.io.errors import VitmemError
from vitmem_data.io.files import short_hash

EXACT_UP_TO = 20_000  # images against as many; there, exact search costs half as much as describing them
BLOCK = 4096  # queries that are searched, and saved, together
TILE = 384  # queries and images whose products fit in the processor's cache
SHORTLIST = 8  # views for each neighbour that is asked for are ranked by their exact products


class Faiss:
    """The process of search.py, which starts with the first request."""

    def __init__(self) -> None:
        self._process: subprocess.Popen[bytes] | None = None
        self._turn = threading.Lock()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._process:
            self._process.kill()
            self._process.communicate()

    def ask(self, *request: object) -> Any:
        program = [sys.executable, "-P", str(Path(__file__).with_name("search.py"))]
        try:
            with self._turn:
                process = self._process = self._process or subprocess.Popen(
                    program, stdin=subprocess.PIPE, stdout=subprocess.PIPE, start_new_session=True
                )
                assert process.stdin and process.stdout
                pickle.dump(request, process.stdin)
                process.stdin.flush()
                return pickle.load(process.stdout)
        except (EOFError, BrokenPipeError, pickle.UnpicklingError) as error:
            raise VitmemError("The FAISS search stopped, perhaps for lack of memory. Run the command again.") from error


class Retriever:
    """Searches among `vectors`, which has each view of each of `digests`."""

    def __init__(self, cache: Cache, digests: list[str], vectors: np.ndarray) -> None:
        self.cache, self.digests, self.vectors = cache, digests, vectors
        self.everyone = np.arange(len(digests), dtype=np.int32)

    def nearest(self, count: int) -> Neighbours:
        """Every image's neighbours. Only what the last run's answer lacks is searched for."""
        name, everyone = f"{count} neighbours", self.everyone
        found, known, complete = recalled(self.cache.get(name), self.digests, count)
        for queries, targets in ((everyone[complete], everyone[~known]), (everyone[~complete], everyone)):
            found.improve(queries, self.search(queries, targets, count))
        self.cache.put([(name, found.saved(self.digests))])
        self.cache.forget("block ")
        return found

    def search(self, queries: np.ndarray, targets: np.ndarray, count: int) -> Neighbours:
        """The neighbours that the images `queries` have among the images `targets`."""
        found = Neighbours.none(len(queries), count)
        if not (len(queries) and len(targets)):
            return found
        exact = len(queries) * len(targets) <= EXACT_UP_TO**2

        def compute(faiss: Faiss, blocks: Sequence[np.ndarray]) -> Iterator[tuple[bytes, ...]]:
            if blocks and not exact:
                self._index(faiss, targets, clusters=int(4 * min(len(queries), len(targets)) ** 0.5))
            work = partial(self._exact if exact else partial(self._approximate, faiss), targets, count)
            rest = np.concatenate([queries[:0], *blocks])
            for block in in_batches(work, rest, BLOCK, "Searching", threads=2):  # one asks while the other ranks
                yield tuple(array.tobytes() for array in block)

        task = short_hash("".join(self.digests), queries.tobytes(), targets.tobytes(), count)
        blocks = chunks(queries, BLOCK)
        names = [f"block {task} {number}" for number in range(len(blocks))]
        with Faiss() as faiss:  # only for the search, as its index takes much memory
            for number, saved in resumable(self.cache, names, blocks, partial(compute, faiss), 1):
                for array, content in zip(found, saved, strict=True):
                    array[number * BLOCK :][:BLOCK] = np.frombuffer(content, array.dtype).reshape(-1, count)
        return found

    def _exact(self, targets: np.ndarray, count: int, queries: np.ndarray) -> Neighbours:
        parts = run_ahead(partial(self._exact_part, targets, count), chunks(queries, TILE))
        return Neighbours(*map(np.concatenate, zip(*parts, strict=True)))

    def _exact_part(self, targets: np.ndarray, count: int, queries: np.ndarray) -> Neighbours:
        """Taking each image's best view first leaves one ranking to do, where FAISS would do one for each view."""
        wholes = self.vectors[queries, 0].astype(np.float32)
        found = Neighbours.none(len(queries), count)
        for stretch in chunks(targets, 16 * TILE):
            products = np.hstack([self._best_products(wholes, tile) for tile in chunks(stretch, TILE)])
            kept = min(count + 1, len(stretch))  # a query may find itself
            best = np.argpartition(-products, kept - 1)[:, :kept]
            found = found.merged(_hits(queries, stretch[best], 0, np.take_along_axis(products, best, 1)))
        views = [np.einsum("qvd,qd->qv", self.vectors[images], wholes).argmax(1) for images in found.images.T]
        return found._replace(views=np.transpose(views).astype(np.int8))

    def _best_products(self, wholes: np.ndarray, images: np.ndarray) -> np.ndarray:
        first, *others = (self.vectors[images, view].astype(np.float32).T for view in range(len(VIEWS)))
        products = wholes @ first
        for view in others:
            np.maximum(products, wholes @ view, out=products)
        return products

    def _index(self, faiss: Faiss, targets: np.ndarray, clusters: int) -> None:
        """One index of all views. Images are in the order of their digests, so the first are a random sample."""
        faiss.ask("start_index", self.vectors[targets[: 2 * clusters]].reshape(-1, DIMENSIONS), clusters)

        def add(images: np.ndarray) -> None:
            faiss.ask("add", self.vectors[images].reshape(-1, DIMENSIONS))

        list(in_batches(add, targets, BLOCK, "Indexing", threads=1))

    def _approximate(self, faiss: Faiss, targets: np.ndarray, count: int, queries: np.ndarray) -> Neighbours:
        wholes = self.vectors[queries, 0]
        listed = faiss.ask("shortlist", wholes, SHORTLIST * count + len(VIEWS))  # its own views come first
        places, views = np.divmod(listed, len(VIEWS))
        images = np.where(listed < 0, queries[:, None], targets[places])
        ranks = zip(images.T, views.T, strict=True)
        products = [np.einsum("qd,qd->q", self.vectors[rank], wholes, dtype=np.int32) for rank in ranks]
        return Neighbours.none(len(queries), count).merged(_hits(queries, images, views, np.transpose(products)))


def _hits(queries: np.ndarray, images: np.ndarray, views: np.ndarray | int, products: np.ndarray) -> Neighbours:
    similarities = np.where(images == queries[:, None], 0, products).astype(np.float32) / VECTOR_LENGTH**2
    return Neighbours(images, similarities, np.broadcast_to(views, images.shape).astype(np.int8))
