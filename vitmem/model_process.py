"""The review app's model, as a program of its own. Uploads stay in its memory, off any disk.

Each request on its standard input is pickled: the model's settings, and a method name of `Scorer` with its arguments.
Its answers end with None, or with an error.
"""

import hashlib
import io
import os
import pickle
import sys
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from review_app.model import DrawnMap, Prediction
from vitmem_data.io import scales
from vitmem_data.io.errors import UnreadableImageError, VitmemError, explained
from vitmem_data.io.images import decode
from vitmem_model.details import details_of, what_is_unknown
from vitmem_model.explanation import SHOWN, map_of, overlaid
from vitmem_model.network.features import cached_features
from vitmem_model.network.weights import run_of
from vitmem_model.prediction import ViTMem
from vitmem_model.training.history import history_of


class Scorer:
    def __init__(self, weights: Path | None, device: str | None) -> None:
        self.model = ViTMem(weights, device=device)
        trained = history_of(self.model.weights).images if run_of(self.model.weights) else []
        self.trained_on = {image.row.digest for image in trained}

    def about(self) -> Iterator[str]:
        unknown = what_is_unknown(self.model.weights, self.model.reference)
        exact = "A training image is marked only if its file is unchanged." if self.trained_on else ""
        yield " ".join(filter(None, [f"It predicts {scales.meaning(self.model.scale)}.", unknown, exact]))

    def score(self, content: bytes) -> Iterator[tuple[Prediction, bytes]]:
        image = decode(io.BytesIO(content))
        [features] = self.model.runner.features([image])
        assert isinstance(features, np.ndarray)
        image.thumbnail((SHOWN, SHOWN))
        yield self._prediction(hashlib.sha256(content).hexdigest(), features), _jpeg(image)

    def map(self, content: bytes) -> Iterator[DrawnMap]:
        found = map_of(self.model, image := decode(io.BytesIO(content)))
        limit = found.limit(self.model.runner.architecture.span)
        image.thumbnail((SHOWN, SHOWN))
        yield DrawnMap(_jpeg(overlaid(image, found, limit)), limit)

    def predictions(self, cache: Path, paths: Mapping[str, str]) -> Iterator[tuple[str, Prediction]]:
        for digest, features in cached_features(self.model.runner, paths, cache):
            if isinstance(features, np.ndarray):
                yield digest, self._prediction(digest, features.astype(np.float32))

    def _prediction(self, digest: str, features: np.ndarray) -> Prediction:
        """Only the very file counts as trained on: to look for edited copies, the finder would store a thumbnail."""
        details = details_of(features, self.model.runner, self.model.reference)
        known: Any = details._replace(trained_on=digest in self.trained_on or None)._asdict()
        return Prediction(scale=self.model.scale, **known)


def _jpeg(image: Image.Image) -> bytes:
    image.save(buffer := io.BytesIO(), "JPEG", quality=88)
    return buffer.getvalue()


def _answers(settings: tuple[Path | None, str | None], method: str, *arguments: object) -> Iterator[object]:
    try:
        yield from getattr(_scorer(*settings), method)(*arguments)
        yield None
    except UnreadableImageError as error:
        yield UnreadableImageError("The upload", error.reason)  # it named the stream, with all of its bytes
    except (VitmemError, OSError) as error:
        yield VitmemError(explained(error))


_scorer = cache(Scorer)

if __name__ == "__main__":
    app_has_ended = EOFError, BrokenPipeError, pickle.UnpicklingError
    with suppress(*app_has_ended), os.fdopen(os.dup(1), "wb") as pipe:
        os.dup2(2, 1)  # whatever a library prints must not get among the answers
        while True:
            for answer in _answers(*pickle.load(sys.stdin.buffer)):
                pickle.dump(answer, pipe)
                pipe.flush()
