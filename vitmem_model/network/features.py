"""Images' features, cached by content, so that further heads, splits and evaluations cost almost nothing."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path

import numpy as np

from vitmem_data.compute.batches import map_batches, resumable
from vitmem_data.compute.cache import open_cache
from vitmem_data.io.errors import UnreadableImageError
from vitmem_data.sources.library import Example
from vitmem_model.network.runner import Runner


def cached_features(
    runner: Runner, paths: Mapping[str, str], cache: Path
) -> Iterator[tuple[str, np.ndarray | UnreadableImageError]]:
    """For `paths`, which has a file for each digest, each digest with its features. Cached ones come first."""
    dtype = np.float16 if runner.architecture.layers else np.float32  # four layers' features are long

    def describe(files: Sequence[str]) -> list[bytes | UnreadableImageError]:
        return [row.astype(dtype).tobytes() if isinstance(row, np.ndarray) else row for row in runner.features(files)]

    digests, size = list(paths), runner.runtime.batch
    compute = partial(map_batches, lambda: describe, size=size, label="Running the model")
    with open_cache(cache / f"features-{runner.name}.sqlite") as saved:
        for place, found in resumable(saved, digests, list(paths.values()), compute, size):
            yield digests[place], np.frombuffer(found, dtype) if isinstance(found, bytes) else found


def each_features(runner: Runner, examples: Sequence[Example], cache: Path) -> Iterator[tuple[str, np.ndarray]]:
    """For work that must not go on without an image."""
    for digest, found in cached_features(runner, {row.digest: location for row, location in examples}, cache):
        if isinstance(found, UnreadableImageError):
            raise found
        yield digest, found


def features_of(runner: Runner, examples: Sequence[Example], cache: Path) -> np.ndarray:
    found = dict(each_features(runner, examples, cache))
    return np.stack([found[example.row.digest] for example in examples])
