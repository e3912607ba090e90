"""Which images look alike, by what a self-supervised network sees in them."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from vitmem_data.compute.batches import map_batches, resumable
from vitmem_data.compute.cache import open_cache
from vitmem_data.compute.parallel import Work
from vitmem_data.io.errors import UnreadableImageError, downloading
from vitmem_data.io.images import decode

BACKBONE = "vit_small_patch14_dinov2.lvd142m"
CACHE = "likeness-1.sqlite"  # raise its number with any change to the vectors
DIMENSIONS = 384
SIDE = 224
BATCH = 4

ALIKE = 0.3  # two thirds of the pairs from one MemCat subcategory pass it, and 1% of other pairs
COMMONEST = 0.05  # the largest share of a pool's pairs that count as alike
RIVALS = 4  # or fewer, if an image would have more look-alikes than this in a random draw of the wanted size
SAMPLE = 200


def embeddings(paths: Mapping[str, str], cache_folder: Path, device: str | None = None) -> np.ndarray:
    """A unit vector for each digest in `paths`, which has a file for each. Only new images load torch."""

    def compute(lacking: Sequence[str]) -> Iterator[Any]:
        return map_batches(partial(_embedder, device), lacking, BATCH, "Looking for look-alikes")

    vectors = np.empty((len(paths), DIMENSIONS), np.float32)
    with open_cache(cache_folder / CACHE) as saved:
        for place, result in resumable(saved, list(paths), list(paths.values()), compute, 4 * BATCH):
            if isinstance(result, UnreadableImageError):
                raise result
            vectors[place] = np.frombuffer(result, np.float16)
    return vectors


class Likeness:
    """Of a pool of images, each a digest and a file. Only those that are asked about get embedded."""

    def __init__(self, images: Sequence[tuple[str, str]], cache_folder: Path, device: str | None) -> None:
        self._images, self._cache_folder, self._device = images, cache_folder, device
        self._known: dict[str, np.ndarray] = {}

    def vectors(self, places: Iterable[int]) -> np.ndarray:
        asked = [self._images[place] for place in places]
        if lacking := {digest: path for digest, path in sorted(asked) if digest not in self._known}:
            self._known |= zip(lacking, embeddings(lacking, self._cache_folder, self._device), strict=True)
        return np.array([self._known[digest] for digest, _ in asked])

    def threshold(self, wanted: int) -> float:
        """The similarity above which two images look alike, where `wanted` are to be chosen.

        It is higher for hundreds of images, and in a pool where all resemble each other, as faces or rocks do. It
        stays below halfway from the typical pair to a copy, however many look-alikes a mixed pool has.
        """
        sample = self.vectors(sorted(range(len(self._images)), key=self._images.__getitem__)[:SAMPLE])
        similarities = (sample @ sample.T)[np.triu_indices(len(sample), 1)]
        typical, close = np.quantile(similarities, [0.5, 1 - min(COMMONEST, RIVALS / wanted)]).tolist()
        return round(max(ALIKE, min(close, (typical + 1) / 2)), 2)


@cache
def _embedder(device: str | None) -> Work:
    import timm
    import torch

    from vitmem_data.compute.device import pick_device, pick_dtype

    picked = pick_device(device)
    with downloading(BACKBONE):
        network: Any = timm.create_model(BACKBONE, pretrained=True, num_classes=0, img_size=SIDE)
    mean, spread = (np.array(network.pretrained_cfg[name], np.float32) for name in ("mean", "std"))
    dtype = pick_dtype(picked)
    network.eval().to(picked, dtype)

    def embed(paths: Sequence[str]) -> list[bytes | UnreadableImageError]:
        pixels, errors = np.zeros((len(paths), SIDE, SIDE, 3), np.float32), {}
        for place, path in enumerate(paths):
            try:
                pixels[place] = np.asarray(decode(path, at_least=SIDE).resize((SIDE, SIDE), Image.Resampling.BICUBIC))
            except UnreadableImageError as error:
                errors[place] = error
        with torch.inference_mode():
            batch = torch.from_numpy((pixels / 255 - mean) / spread).permute(0, 3, 1, 2).to(picked, dtype)
            vectors = torch.nn.functional.normalize(network(batch).float()).half().cpu().numpy()
        return [errors.get(place) or vector.tobytes() for place, vector in enumerate(vectors)]

    return embed
