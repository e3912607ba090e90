"""The review app's model, kept out of the process that serves reviewers. Its other end is model_process.py."""

import os
import pickle
import subprocess
import sys
from collections.abc import Iterator, Mapping
from contextlib import closing
from pathlib import Path
from typing import Any

from review_app.model import DrawnMap, Prediction
from vitmem_data.io.errors import VitmemError
from vitmem_model.network.weights import RELEASED, model_name

LOWEST_PRIORITY = 19


def _start_in_background(program: list[str]) -> subprocess.Popen[bytes]:
    """With a low priority, and out of reach of Ctrl+C: the app ends it."""
    pipes: dict[str, Any] = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    if sys.platform == "win32":
        flags = subprocess.BELOW_NORMAL_PRIORITY_CLASS | subprocess.CREATE_NEW_PROCESS_GROUP
        return subprocess.Popen(program, creationflags=flags, **pipes)
    process = subprocess.Popen(program, process_group=0, **pipes)
    os.setpriority(os.PRIO_PROCESS, process.pid, LOWEST_PRIORITY)
    return process


class ModelProcess:
    """The process of model_process.py, which starts with the first request. One thread uses it at a time."""

    def __init__(self, weights: Path | None, device: str | None) -> None:
        self._settings = weights, device
        self._process: subprocess.Popen[bytes] | None = None

    def ask(self, *request: object) -> Iterator[Any]:
        if not self._process or self._process.poll() is not None:
            self._process = _start_in_background([sys.executable, "-P", "-m", "vitmem.model_process"])
        requests, answers = self._process.stdin, self._process.stdout
        assert requests and answers
        try:
            pickle.dump((self._settings, *request), requests)
            requests.flush()
            while (answer := pickle.load(answers)) is not None:
                if isinstance(answer, VitmemError):
                    raise answer
                yield answer
        except (EOFError, OSError, pickle.UnpicklingError) as error:
            self.close()
            raise VitmemError(
                "The model stopped, perhaps for lack of memory. The terminal of vitmem review may say more."
            ) from error

    def close(self) -> None:
        if self._process:
            self._process.kill()
            self._process.wait()


class BackgroundModel:
    """Uploads and the corpus have a process each, so that neither waits for the other, nor a reviewer for them."""

    def __init__(self, weights: Path | None, device: str | None, is_named: bool) -> None:
        self.name, self.is_named = model_name(weights) if weights else RELEASED, is_named
        self._uploads, self._corpus = ModelProcess(weights, device), ModelProcess(weights, device)

    def load(self) -> str:
        [about] = self._uploads.ask("about")
        return about

    def score(self, image: bytes) -> tuple[Prediction, bytes]:
        [scored] = self._uploads.ask("score", image)
        return scored

    def map(self, image: bytes) -> DrawnMap:
        [drawn] = self._uploads.ask("map", image)
        return drawn

    def predictions(self, cache: Path, paths: Mapping[str, str]) -> Iterator[tuple[str, Prediction]]:
        with closing(self._corpus):
            yield from self._corpus.ask("predictions", cache, paths)

    def close(self) -> None:
        self._uploads.close()
        self._corpus.close()
