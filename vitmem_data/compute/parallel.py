"""Threaded work with a progress bar. Process pools would break scripts and notebooks on Windows and macOS."""

import os
import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any, TypeVar

from tqdm import tqdm

Item = TypeVar("Item")
Items = TypeVar("Items", bound=Any)  # a sequence or an array
Result = TypeVar("Result")
Work = Callable[[Sequence[Any]], list[Any]]  # one result, or one UnreadableImageError, for each item


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def worker_threads() -> int:
    return min(cores(), 8)  # more only queue for the interpreter lock


@contextmanager
def opencv_on_one_thread() -> Iterator[None]:
    """For work that we spread over threads, which OpenCV's own would only fight with."""
    import cv2

    earlier = cv2.getNumThreads()
    cv2.setNumThreads(1)
    try:
        yield
    finally:
        cv2.setNumThreads(earlier)


def progress(label: str | None, total: int, initial: int = 0) -> Any:
    """A bar that appears once the work has taken a second, and is sparing when it goes to a log."""
    interval = 0.1 if sys.stderr.isatty() else 5
    return tqdm(desc=label, total=total, initial=initial, unit="", delay=1, mininterval=interval, disable=not label)


def chunks(items: Items, size: int) -> list[Items]:
    return [items[start : start + size] for start in range(0, len(items), size)]


def run_ahead(work: Callable[[Item], Result], items: Iterable[Item], threads: int | None = None) -> Iterator[Result]:
    """Like `map`, in threads that stay only a few items ahead of the consumer, which bounds memory."""
    threads = threads or worker_threads()
    pending: deque[Future[Result]] = deque()
    pool = ThreadPoolExecutor(threads)
    try:
        for item in items:
            pending.append(pool.submit(work, item))
            if len(pending) > 2 * threads:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)


def in_batches(
    work: Callable[[Items], Result], items: Items, size: int, label: str, threads: int | None = None
) -> Iterator[Result]:
    """The results of `work` on each batch of `items`, in order."""
    batches = chunks(items, size)
    with progress(label, len(items)) as bar:
        for batch, result in zip(batches, run_ahead(work, batches, threads), strict=True):
            bar.update(len(batch))
            yield result
