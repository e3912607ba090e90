"""Work on every image, done in the background while the pages show what there is so far."""

import threading
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

from review_app.gallery.catalogue import Catalogue
from vitmem_data.io.errors import VitmemError, explained

Result = TypeVar("Result")

RETRY_SECONDS = 10  # so long, a failure is shown and not tried again
MOMENT = 0.05  # seconds: enough for a small corpus to show no progress bar


@dataclass(frozen=True)
class JobProgress:
    label: str
    done: int
    total: int
    error: str = ""


class Job(Generic[Result]):
    def __init__(
        self,
        label: str,
        compute: Callable[[Mapping[str, str]], Iterable[tuple[str, Result]]],
        recall: Callable[[Sequence[str]], Iterable[tuple[str, Result]]] = lambda digests: (),
    ) -> None:
        """Both give results by digest: `compute` from a file for each, and `recall` as far as a cache has them."""
        self._label, self._compute, self._recall = label, compute, recall
        self._results: dict[str, Result] = {}
        self._lock, self._closed = threading.Lock(), threading.Event()
        self._thread: threading.Thread | None = None
        self._catalogue: Catalogue | None = None
        self._computes, self._error, self._failed_at = False, "", 0.0

    def results(self) -> dict[str, Result]:
        return self._results.copy()

    def cover(self, catalogue: Catalogue, *, computes: bool = True, patience: float = 0) -> JobProgress | None:
        """Start on the images that have no result yet. Gives None once all have been tried."""
        with self._lock:
            if self._is_due(catalogue, computes) and not self._is_running():
                self._catalogue, self._computes, self._error = catalogue, computes, ""
                self._thread = threading.Thread(target=self._run, args=[catalogue], daemon=True)
                self._thread.start()
                patience = max(patience, MOMENT)
        self._wait(patience)
        if not (self._is_running() or self._error or self._is_due(catalogue, computes)):
            return None
        total = len(catalogue.rows_with)
        return JobProgress(self._label, min(len(self._results), total), total, self._error)

    def close(self) -> None:
        self._closed.set()
        self._wait(1)

    def _wait(self, seconds: float) -> None:
        if self._thread:
            self._thread.join(seconds)

    def _is_due(self, catalogue: Catalogue, computes: bool) -> bool:
        retries = bool(self._error) and time.monotonic() - self._failed_at > RETRY_SECONDS
        return retries or catalogue is not self._catalogue or (computes and not self._computes)

    def _is_running(self) -> bool:
        return bool(self._thread and self._thread.is_alive())

    def _run(self, catalogue: Catalogue) -> None:
        try:
            for digest, result in self._found(catalogue):
                self._results[digest] = result
                if self._closed.is_set():
                    return
        except Exception as error:  # or the page would pass off a part of the results as all
            self._failed_at = time.monotonic()
            self._error = explained(error) if isinstance(error, VitmemError | OSError) else repr(error)

    def _found(self, catalogue: Catalogue) -> Iterator[tuple[str, Result]]:
        def lacking() -> list[str]:
            return [digest for digest in catalogue.rows_with if digest not in self._results]

        if not self._computes:  # nobody waits for it, and in a large corpus it would hold up the page's images
            self._closed.wait(min(len(catalogue.rows_with) / 100_000, 1))
        if digests := lacking():
            yield from self._recall(digests)
        if self._computes and (paths := catalogue.paths(lacking())):
            yield from self._compute(paths)
