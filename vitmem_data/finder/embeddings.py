"""Describing images: all that retrieval and the first check of a pair need, from one decoding."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cache, partial
from pathlib import Path
from typing import Any, NamedTuple, Self

import cv2
import imagehash
import numpy as np
from PIL import Image
from threadpoolctl import threadpool_limits

from vitmem_data.compute.batches import map_batches, resumable
from vitmem_data.compute.cache import Cache, open_cache
from vitmem_data.compute.parallel import Work, opencv_on_one_thread
from vitmem_data.finder import DESCRIPTION
from vitmem_data.finder.alignment import view_transform, warped
from vitmem_data.finder.content import Layout, find_content
from vitmem_data.finder.views import (
    DIMENSIONS,
    LARGE_INPUT,
    ROTATED,
    SMALL_INPUT,
    THUMBNAIL,
    TILTED,
    VECTOR_LENGTH,
    resized,
)
from vitmem_data.io.errors import UnreadableImageError
from vitmem_data.io.files import digest_of
from vitmem_data.workspace import cache_folder

Network = Callable[[np.ndarray, np.ndarray], np.ndarray]

BATCH = 16
GPU_WORTHWHILE = 10_000  # fewer images are done on the CPU by the time that torch and CUDA have started


class Description(NamedTuple):
    layout: Layout
    hash: str
    thumbnail: bytes
    vectors: bytes

    @classmethod
    def of(cls, saved: tuple[Any, ...]) -> Self:
        """From the plain values that the cache holds."""
        return cls(Layout(*saved[0]), *saved[1:])

    def views(self) -> np.ndarray:
        return np.frombuffer(self.vectors, np.int8).reshape(-1, DIMENSIONS)

    def pixels(self) -> np.ndarray:
        return np.frombuffer(self.thumbnail, np.uint8).reshape(THUMBNAIL, THUMBNAIL)


@contextmanager
def finder_cache(folder: Path) -> Iterator[Cache]:
    """The finder's work is spread over threads, so meanwhile the libraries' own are kept from fighting with them."""
    for outdated in range(1, DESCRIPTION):
        (folder / f"finder-{outdated}.sqlite").unlink(missing_ok=True)
    with (
        open_cache(folder / f"finder-{DESCRIPTION}.sqlite") as cache,
        threadpool_limits(1, "blas"),
        opencv_on_one_thread(),
    ):
        yield cache


def descriptions(
    paths: Mapping[str, str], cache: Cache, device: str | None, ray: str | None = None
) -> Iterator[tuple[int, Description | UnreadableImageError]]:
    """Each image's place in `paths`, which has a file for each digest, and its description. Cached ones come first."""

    def compute(lacking: Sequence[str]) -> Iterator[Any]:
        return map_batches(partial(describer, device, len(lacking)), lacking, BATCH, "Describing images", ray)

    for place, result in resumable(cache, list(paths), list(paths.values()), compute, BATCH):
        yield place, result if isinstance(result, UnreadableImageError) else Description.of(result)


def load_network(device: str | None, images: int) -> Network:
    if device != "cpu" and (device or images >= GPU_WORTHWHILE):
        from vitmem_data.compute.device import pick_device
        from vitmem_data.finder.network import Describer

        if (picked := pick_device(device)).type != "cpu":
            return Describer().to(picked).run
    return _cpu_network()


@cache
def _cpu_network() -> Network:
    import onnxruntime

    onnxruntime.disable_telemetry_events()  # for the Windows builds that ignore ORT_DISABLE_TELEMETRY
    path = cache_folder() / f"finder-{DESCRIPTION}.onnx"
    checksum = path.with_suffix(".sha256")
    if not (path.exists() and checksum.exists() and checksum.read_bytes() == digest_of(path).encode()):
        from vitmem_data.finder.network import export

        export(path)
        checksum.write_text(digest_of(path))
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1  # each decoding thread runs its own batch
    session = onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])

    def run(small: np.ndarray, large: np.ndarray) -> np.ndarray:
        # One image's feature maps fit in the processor's cache; a batch's don't.
        inputs = ({"small": turns[None], "large": whole[None]} for turns, whole in zip(small, large, strict=True))
        return np.concatenate([session.run(None, one)[0] for one in inputs])

    return run


def describer(device: str | None, images: int) -> Work:
    return partial(describe, load_network(device, images))


def standardised(grey: np.ndarray) -> np.ndarray:
    mean, spread = (value.item() for value in cv2.meanStdDev(grey))
    return (grey.astype(np.float32) - mean) / (spread + 5)


def _tilted(square: np.ndarray, aspect: float) -> list[np.ndarray]:
    soft = cv2.GaussianBlur(square, (3, 3), 0.6)  # or reducing it would alias
    shape = SMALL_INPUT, SMALL_INPUT
    return [standardised(warped(soft, view_transform(view, aspect), shape, cv2.BORDER_REFLECT)) for view in TILTED]


def describe(network: Network, paths: Sequence[str]) -> list[tuple[object, ...] | UnreadableImageError]:
    """The fields of a Description, or an error, for each path, so that a bad file can't shift names against vectors."""
    small = np.zeros((len(paths), len(ROTATED), SMALL_INPUT, SMALL_INPUT), np.float32)
    large = np.zeros((len(paths), LARGE_INPUT, LARGE_INPUT), np.float32)
    results: list[Description | UnreadableImageError] = []
    for index, path in enumerate(paths):
        try:
            grey, layout = find_content(path)
        except UnreadableImageError as error:
            results.append(error)
            continue
        square = resized(grey, LARGE_INPUT, LARGE_INPUT)
        large[index] = standardised(square)
        upright = standardised(resized(square, SMALL_INPUT, SMALL_INPUT))
        small[index] = [np.rot90(upright, turns) for turns in range(4)] + _tilted(square, layout.aspect)
        thumbnail = resized(square, THUMBNAIL, THUMBNAIL)
        bits = np.packbits(imagehash.dhash(Image.fromarray(thumbnail)).hash)
        results.append(Description(layout, bits.tobytes().hex(), thumbnail.tobytes(), b""))
    vectors = network(small, large)
    vectors = (vectors * (VECTOR_LENGTH / np.linalg.norm(vectors, axis=2, keepdims=True))).round().clip(-127, 127)
    return [
        (tuple(result.layout), result.hash, result.thumbnail, own.tobytes())
        if isinstance(result, Description)
        else result
        for result, own in zip(results, vectors.astype(np.int8), strict=True)
    ]
