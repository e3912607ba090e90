"""Nearest neighbours with FAISS, as a program of its own: on macOS, FAISS and torch crash in one process.

It reads one pickled request a time from its standard input and answers on its standard output.
"""

import pickle
import sys
from contextlib import suppress

import faiss
import numpy as np

PROBES = 96
SHORTLIST = 4  # times as many as are asked for are ranked by their exact products


def approximate_index(targets: np.ndarray) -> faiss.Index:
    """Looks in the nearest clusters only, and there at 4-bit codes first."""
    dimensions, clusters = targets.shape[1], int(len(targets) ** 0.5)
    codes = faiss.IndexIVFPQFastScan(
        faiss.IndexFlatIP(dimensions), dimensions, clusters, dimensions // 2, 4, faiss.METRIC_INNER_PRODUCT
    )
    codes.cp.niter, codes.cp.min_points_per_centroid, codes.pq.cp.min_points_per_centroid, codes.nprobe = (
        6,
        1,
        1,
        PROBES,
    )
    codes.train(targets[: 40 * clusters])  # they are in the order of their digests, which is random
    index = faiss.IndexRefineFlat(codes)
    index.k_factor = SHORTLIST
    return index


def search(queries: np.ndarray, targets: np.ndarray, count: int, exact: bool) -> tuple[np.ndarray, np.ndarray]:
    targets = targets.astype(np.float32)
    index = faiss.IndexFlatIP(targets.shape[1]) if exact else approximate_index(targets)
    index.add(targets)
    batches = [
        index.search(queries[start : start + 8192].astype(np.float32), count) for start in range(0, len(queries), 8192)
    ]
    return np.concatenate([products for products, _ in batches]), np.concatenate([places for _, places in batches])


if __name__ == "__main__":
    faiss.cvar.distance_compute_blas_threshold = 8
    with suppress(EOFError, BrokenPipeError, pickle.UnpicklingError):  # the caller has ended
        while True:
            pickle.dump(search(*pickle.load(sys.stdin.buffer)), sys.stdout.buffer)
            sys.stdout.buffer.flush()
