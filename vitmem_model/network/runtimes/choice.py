"""Choosing the fastest runtime that proves, on the very weights at hand, to agree with torch in float32."""

import platform
from collections.abc import Iterator
from functools import cached_property

import numpy as np
import torch
from filelock import FileLock
from PIL import ImageOps

from vitmem_data.compute.cache import open_cache
from vitmem_data.compute.device import Precision, pick_device, pick_dtype
from vitmem_data.compute.parallel import in_batches
from vitmem_data.io.errors import mention
from vitmem_data.io.files import short_hash
from vitmem_data.io.images import decode
from vitmem_model import PHOTOS
from vitmem_model.network.head import Head
from vitmem_model.network.modules import Network
from vitmem_model.network.runtimes import Runtime
from vitmem_model.network.runtimes.onnx_runtime import FLOAT32, INT8, Converted, OnnxRuntime
from vitmem_model.network.runtimes.torch_runtime import TorchRuntime
from vitmem_model.network.store import make_room, store_folder

Way = str | torch.dtype  # to run a network: the name of a graph for ONNX Runtime, or the precision for torch

PARTS = ((0, 0, 1, 1), (0, 0, 0.55, 0.55), (0.45, 0.45, 1, 1))  # of each photo
CENTRE = ((0.15, 0.15, 0.85, 0.85),)
# Root mean squares over the samples. Among hundreds of photos, the largest error is about three times that.
SCORE_ERROR = 0.003  # as a share of the scores' span
RANKING_ERROR = 0.04  # in standard deviations of the scores, which keeps a rank correlation of 0.999
FEATURE_ERROR = 0.05  # in standard deviations of the features, for a head that is still to be fitted
EXACT_ERROR = 0.001  # the same, for float32


def agrees(features: np.ndarray, exact: np.ndarray, head: Head | None, most: float) -> bool:
    if not head:
        return bool(np.sqrt(np.mean((features - exact) ** 2 / (exact.var(0) + 1e-8))) <= most)
    errors, (low, high) = head(features) - head(exact), head.span
    is_close = np.sqrt(np.mean(errors**2)) <= SCORE_ERROR * (high - low)
    return bool(is_close and errors.std() <= RANKING_ERROR * head(exact).std())


class Choice:
    """Each way's features of the samples are kept, so another head on the same body is judged without running it."""

    def __init__(self, network: Network, body: str, device: str | None) -> None:
        self.network, self.body, self.device = network, body, pick_device(device)

    def runtime(self, precision: Precision, head: Head | None) -> Runtime:
        return next(filter(None, map(self._open, self.ways(precision, head))))

    def ways(self, precision: Precision, head: Head | None) -> Iterator[Way]:
        """Those that are accurate enough, the fastest first. 16 bits that were asked for are not checked."""
        dtype, is_cpu = pick_dtype(self.device, precision), self.device.type == "cpu"
        if is_cpu and precision == "auto" and self._agrees(INT8, head):
            yield INT8
        if dtype != torch.float32 and (precision != "auto" or self._agrees(dtype, head)):
            yield dtype
        if is_cpu and self._agrees(FLOAT32, None, EXACT_ERROR):
            yield FLOAT32
        yield torch.float32

    def _agrees(self, way: Way, head: Head | None, most: float = FEATURE_ERROR) -> bool:
        features = self._features(way)
        return features is not None and agrees(features, self._exact, head, most)

    def _open(self, way: Way) -> Runtime | None:
        return TorchRuntime(self.network, self.device, way) if isinstance(way, torch.dtype) else self._onnx(way)

    def _onnx(self, name: str) -> Runtime | None:
        converted = Converted(self.body, name)
        try:
            with FileLock(store_folder() / ".converting"):
                if not converted.is_intact():
                    from vitmem_model.network.runtimes.conversion import convert, is_convertible

                    if not is_convertible(self.network):
                        return None
                    make_room()
                    convert(self.network, converted, self._samples(CENTRE))
                return OnnxRuntime(converted)
        except Exception as error:  # a full disk, or a variant of the transformer that the graph doesn't know
            cause = str(error).strip().partition("\n")[0]
            mention(f"Could not convert {self.network.architecture.backbone}, so it runs slower: {cause}")
            return None

    @cached_property
    def _exact(self) -> np.ndarray:
        features = self._features(torch.float32)
        assert features is not None
        return features

    def _features(self, way: Way) -> np.ndarray | None:
        """Of the samples, if the network can be run that way."""
        machine = short_hash(platform.node(), sorted(torch.cpu.get_capabilities().items()))
        name, path = f"{self.body} {self.device.type} {way} {machine}", store_folder() / "samples.sqlite"
        with open_cache(path) as cache:
            saved = cache.get(name)
        if saved is None:
            if not (runtime := self._open(way)):
                return None
            saved = np.concatenate([*in_batches(runtime, self._samples(PARTS), 3, "Checking the model")]).tobytes()
            with open_cache(path) as cache:
                cache.put([(name, saved)])
        return np.frombuffer(saved, np.float32).reshape(-1, self.network.output.weight.shape[1])

    def _samples(self, parts: tuple[tuple[float, ...], ...]) -> np.ndarray:
        """From the photos that come with the package, so that the choice doesn't depend on what is to be scored."""
        photos = [decode(str(path)) for path in sorted(PHOTOS.glob("*.jpg"))]
        crops = [photo.crop(tuple(np.multiply(part, photo.size * 2))) for photo in photos for part in parts]
        crops[2::3] = map(ImageOps.mirror, crops[2::3])
        return np.stack([*map(self.network.architecture.preprocessing.levels, crops)])
