"""Running a network over images. Prediction, evaluation and frozen training share this, on one machine or on Ray."""

import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from vitmem_data.compute.precision import Precision
from vitmem_data.io.errors import UnreadableImageError, VitmemError
from vitmem_model.network.architecture import Architecture
from vitmem_model.network.head import Head
from vitmem_model.network.notes import Note, note_file
from vitmem_model.network.runtimes import Runtime
from vitmem_model.network.runtimes.onnx_runtime import Converted, OnnxRuntime

if TYPE_CHECKING:
    from vitmem_model.network.modules import Network

ModelInput = Any  # a Photo, or a tensor from `transform`


def is_tensor(value: object) -> bool:
    """Without importing torch, which takes longer than scoring an image."""
    return "torch" in sys.modules and sys.modules["torch"].is_tensor(value)


@dataclass
class Runner:
    architecture: Architecture
    body: str  # names the weights before the head
    runtime: Runtime
    head: Head

    @classmethod
    def of(cls, network: "Network", device: str | None, precision: Precision, head: Head | None) -> Self:
        """A fast runtime must agree with the exact one under the network's `head` or, without one, in its features."""
        from vitmem_model.network.runtimes.choice import Choice

        body = network.body_name()
        runtime = Choice(network, body, device).runtime(precision, head)
        return cls(network.architecture, body, runtime, head or network.numpy_head())

    @classmethod
    def load(cls, weights: Path, device: str | None, precision: Precision) -> Self:
        """Where ONNX Runtime was chosen for this file before, torch is not needed again."""
        path = note_file(weights, device, precision)
        if (note := Note.read(path)) and (converted := Converted(note.body, note.runtime)).is_intact():
            return cls(note.architecture, note.body, OnnxRuntime(converted), note.head)
        from vitmem_model.network.checkpoints import load_network

        network = load_network(weights)
        runner = cls.of(network, device, precision, network.numpy_head())
        Note(runner.architecture, runner.body, runner.runtime.name, runner.head).write(path)
        return runner

    @property
    def name(self) -> str:
        """Of its features, in caches."""
        return f"{self.body}-{self.runtime.name}"

    def scores(self, images: Sequence[ModelInput]) -> list[float | UnreadableImageError]:
        return [self.score(row) if isinstance(row, np.ndarray) else row for row in self.features(images)]

    def score(self, features: np.ndarray) -> float:
        """By itself, as a product's rounding depends on the other rows."""
        return self.head(features[None].astype(np.float32)).item()

    def features(self, images: Sequence[ModelInput]) -> list[np.ndarray | UnreadableImageError]:
        inputs = [self._levels(image) for image in images]
        readable = [levels for levels in inputs if isinstance(levels, np.ndarray)]
        rows = iter(self.runtime(np.stack(readable)) if readable else ())
        return [next(rows) if isinstance(levels, np.ndarray) else levels for levels in inputs]

    def _levels(self, image: ModelInput) -> np.ndarray | UnreadableImageError:
        preprocessing = self.architecture.preprocessing
        if is_tensor(image):
            if image.shape != (3, preprocessing.crop, preprocessing.crop) or not image.is_floating_point():
                raise VitmemError(
                    f"Got a {image.dtype} tensor of shape {tuple(image.shape)}. Make it with the model's transform."
                )
            return image.detach().float().cpu().numpy()
        try:
            return preprocessing.levels(image)
        except UnreadableImageError as error:
            return error
