"""Work on every image, done in the background while the pages show what there is so far."""

import threading
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Generic, TypeVar

from vitmem_data.compute.parallel import chunks
from vitmem_data.corpus.image_statistics import known_statistics, statistics_of
from vitmem_data.io.errors import VitmemError, explained

Result = TypeVar("Result")

RETRY_SECONDS = 10  # so long, a failure is shown and not tried again
MEASURED_TOGETHER = 256


@dataclass(frozen=True)
class JobProgress:
    label: str
    done: int
    total: int
    error: str = ""


class Job(Generic[Result]):
    def __init__(self, label: str, work: Callable[[Mapping[str, str]], Iterable[tuple[str, Result]]]) -> None:
        """`work` takes a file for each digest."""
        self._label, self._work = label, work
        self._results: dict[str, Result] = {}
        self._lock = threading.Lock()
        self._thread: threading.Thread | None = None
        self._paths: Mapping[str, str] = {}
        self._error, self._failed_at, self._is_closed = "", 0.0, False

    def results(self) -> dict[str, Result]:
        return self._results.copy()

    def cover(self, paths: Mapping[str, str], patience: float = 0) -> JobProgress | None:
        """Start on those that have no result yet. Gives None once all have been tried."""
        with self._lock:
            is_due = paths is not self._paths or (self._error and time.monotonic() - self._failed_at > RETRY_SECONDS)
            if is_due and not self._is_running():
                lacking = {digest: path for digest, path in paths.items() if digest not in self._results}
                self._paths, self._error = paths, ""
                self._thread = threading.Thread(target=self._run, args=[lacking], daemon=True)
                self._thread.start()
        if self._thread and patience:
            self._thread.join(patience)
        if not (self._is_running() or self._error or paths is not self._paths):
            return None
        return JobProgress(self._label, min(len(self._results), len(paths)), len(paths), self._error)

    def close(self) -> None:
        self._is_closed = True

    def _is_running(self) -> bool:
        return bool(self._thread and self._thread.is_alive())

    def _run(self, paths: Mapping[str, str]) -> None:
        try:
            for digest, result in self._work(paths) if paths else ():
                self._results[digest] = result
                if self._is_closed:
                    return
        except Exception as error:  # or the page would pass off a part of the results as all
            cause = explained(error) if isinstance(error, OSError) else str(error)
            self._failed_at = time.monotonic()
            self._error = cause if isinstance(error, VitmemError | OSError) else repr(error)


def known_flags(cache: Path, paths: Mapping[str, str]) -> Iterator[tuple[str, str]]:
    """Of the images that a build has measured."""
    time.sleep(min(len(paths) / 100_000, 1))  # in a large corpus, this would hold up the first page's images
    for digest, statistics in known_statistics(list(paths), cache).items():
        yield digest, " ".join(statistics.flags)


def measured_flags(cache: Path, paths: Mapping[str, str]) -> Iterator[tuple[str, str]]:
    known = dict(known_flags(cache, paths))
    yield from known.items()
    for digests in chunks([digest for digest in paths if digest not in known], MEASURED_TOGETHER):
        for digest, statistics in statistics_of({digest: paths[digest] for digest in digests}, cache).items():
            yield digest, " ".join(statistics.flags)
