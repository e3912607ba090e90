"""Nearest neighbours with FAISS, as a program of its own: on macOS, FAISS and torch crash in one process.

It reads one pickled request a time from its standard input and answers on its standard output.
"""

import pickle
import sys
from collections.abc import Iterator

import faiss
import numpy as np

PROBES = 48


def index_for(targets: np.ndarray, exact: bool) -> faiss.Index:
    index = faiss.IndexFlatIP(targets.shape[1])
    if not exact:
        index = faiss.IndexIVFFlat(index, targets.shape[1], int(2 * len(targets) ** 0.5), faiss.METRIC_INNER_PRODUCT)
        index.cp.niter, index.cp.max_points_per_centroid, index.nprobe = 5, 40, PROBES
        index.train(targets)
    index.add(targets)
    return index


def requests() -> Iterator[tuple[np.ndarray, np.ndarray, int, bool]]:
    while sys.stdin.buffer.peek(1):
        yield pickle.load(sys.stdin.buffer)


if __name__ == "__main__":
    faiss.cvar.distance_compute_blas_threshold = 8
    for queries, targets, count, exact in requests():
        index = index_for(targets.astype(np.float32), exact)
        pickle.dump(index.search(queries.astype(np.float32), count), sys.stdout.buffer)
        sys.stdout.buffer.flush()
