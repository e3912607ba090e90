"""Running a network over images. Prediction, evaluation and frozen training share this, on one machine or on Ray."""

import json
import os
import platform
import shutil
import sys
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self
from zipfile import BadZipFile

import numpy as np

from vitmem_data.compute.precision import Precision
from vitmem_data.io.drafts import replacing
from vitmem_data.io.errors import UnreadableImageError, VitmemError
from vitmem_data.io.files import short_hash, stamp
from vitmem_model.network.architecture import Architecture
from vitmem_model.network.head import Head, Kernel
from vitmem_model.network.runtimes import Runtime
from vitmem_model.network.runtimes.onnx_runtime import FLOAT32, INT8, Converted, OnnxRuntime
from vitmem_model.network.store import store_folder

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
        machine = platform.node(), sys.prefix, shutil.which("nvidia-smi"), os.environ.get("CUDA_VISIBLE_DEVICES")
        files = stamp(weights), stamp(weights.with_name("model.json"))
        note = store_folder() / f"{short_hash(files, machine, str(device), precision)}.npz"
        with suppress(OSError, ValueError, KeyError, EOFError, BadZipFile):
            if runner := cls._recalled(note):
                return runner
        from vitmem_model.network.checkpoints import load_network

        network = load_network(weights)
        runner = cls.of(network, device, precision, network.numpy_head())
        if isinstance(runner.runtime, OnnxRuntime):
            runner._record(note)
        return runner

    def _record(self, note: Path) -> None:
        facts = json.dumps([asdict(self.architecture), self.body, self.runtime.name])
        with replacing(note) as draft:
            np.savez(draft, facts, self.head.weight, self.head.bias, *(self.head.kernel or ()))

    @classmethod
    def _recalled(cls, note: Path) -> Self | None:
        with np.load(note) as saved:
            facts, weight, bias, *kernel = saved.values()
        fields, body, name = json.loads(facts.item())
        if name not in (INT8, FLOAT32) or not (converted := Converted(body, name)).is_intact():
            return None
        architecture = Architecture.from_json(fields)
        head = Head(weight, bias, architecture.span, Kernel(*kernel) if kernel else None)
        return cls(architecture, body, OnnxRuntime(converted), head)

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
