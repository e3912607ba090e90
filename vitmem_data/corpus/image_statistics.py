"""What each image looks like, in a few numbers, and flags for those that would make poor stimuli."""

from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from PIL import Image

from vitmem_data.compute.batches import map_batches, resumable
from vitmem_data.compute.cache import open_cache
from vitmem_data.io.errors import UnreadableImageError
from vitmem_data.io.images import as_shown, opened, upright_size

CACHE = "statistics-1.sqlite"  # raise its number with any change to what is measured
SIDE = 256  # longer sides are reduced to this, so that a larger copy of a photo gives the same figures
BATCH = 32
ROUNDING = 2  # what whole levels alone put into a second derivative

BLANK_BELOW = 0.05
DARK_BELOW = 0.25
BLURRED_BELOW = 0.65
TINY_BELOW = 80

DEFINITIONS = {
    "luminance": "The mean grey level, from 0 for black to 1 for white",
    "contrast": "The standard deviation of the grey levels (RMS contrast)",
    "colourfulness": "Hasler and Süsstrunk's measure: 0 for a grey image, and about 100 for a very colourful one",
    "spatial_frequency": "The mean frequency of the grey image's power spectrum, in cycles per image",
    "size": "Width × height, in megapixels",
}
FLAGS = {
    "blank": f"Nearly all pixels are within {BLANK_BELOW:.0%} of one colour",
    "dark": f"99% of the pixels are darker than {DARK_BELOW}",
    "blurred": "Even the sharpest edges are soft",
    "tiny": f"A side is shorter than {TINY_BELOW} pixels",
}
COLUMNS = (*DEFINITIONS, "flags")


class Statistics(NamedTuple):
    luminance: float
    contrast: float
    colourfulness: float
    spatial_frequency: float
    width: int
    height: int
    colour_range: float  # of the channel that varies most, without its extreme pixels
    highlights: float  # the grey level that 1% of the pixels exceed
    sharpness: float

    @property
    def size(self) -> float:
        return self.width * self.height / 1e6

    @property
    def flags(self) -> list[str]:
        is_blank, is_dark = self.colour_range < BLANK_BELOW, self.highlights < DARK_BELOW
        raised = {
            "blank": is_blank,
            "dark": is_dark,
            "blurred": self.sharpness < BLURRED_BELOW and not (is_blank or is_dark),  # those have no edges to go by
            "tiny": min(self.width, self.height) < TINY_BELOW,
        }
        return [flag for flag, is_raised in raised.items() if is_raised]

    def cells(self) -> list[float | str]:
        """Under COLUMNS."""
        return [*(getattr(self, name) for name in DEFINITIONS), " ".join(self.flags)]


def statistics_of(paths: Mapping[str, str], cache: Path) -> dict[str, Statistics]:
    """By digest, for `paths` that has a file for each. Only new images cost time, and unreadable ones are left out."""

    def compute(lacking: Sequence[str]) -> Iterator[Any]:
        return map_batches(lambda: _measure_batch, lacking, BATCH, "Measuring images")

    digests = list(paths)
    with open_cache(cache / CACHE) as saved:
        measured = resumable(saved, digests, list(paths.values()), compute, 8 * BATCH)
        return {digests[place]: Statistics(*values) for place, values in measured if isinstance(values, tuple)}


def known_statistics(digests: Sequence[str], cache: Path) -> dict[str, Statistics]:
    """Of those images that have been measured already. It opens none."""
    with open_cache(cache / CACHE) as saved:
        known = zip(digests, saved.get_each(digests), strict=True)
        return {digest: Statistics(*values) for digest, values in known if values}


def _measure_batch(paths: Sequence[str]) -> list[tuple[float, ...] | UnreadableImageError]:
    results: list[tuple[float, ...] | UnreadableImageError] = []
    for path in paths:
        try:
            results.append(tuple(measure(path)))
        except UnreadableImageError as error:
            results.append(error)
    return results


def measure(path: str) -> Statistics:
    with opened(path) as image:
        width, height = upright_size(image)
        picture = as_shown(image, at_least=SIDE)
    picture = picture.resize((min(width, SIDE), min(height, SIDE)), Image.Resampling.BICUBIC)
    grey_picture = picture.convert("L")
    grey = np.asarray(grey_picture, np.float32) / 255
    darkest, brightest = _levels(picture, [0.001, 0.999])
    return Statistics(
        luminance=round(float(grey.mean()), 4),
        contrast=round(float(grey.std()), 4),
        colourfulness=round(_colourfulness(picture), 2),
        spatial_frequency=round(_mean_frequency(grey), 2),
        width=width,
        height=height,
        colour_range=float((brightest - darkest).max()),
        highlights=_levels(grey_picture, [0.99]).item(),
        sharpness=_sharpness(np.asarray(grey_picture, np.int16)),
    )


def _levels(picture: Image.Image, shares: list[float]) -> np.ndarray:
    """For each share and channel, the level below which that share of the pixels lies."""
    below = np.reshape(picture.histogram(), (-1, 256)).cumsum(1) / (picture.width * picture.height)
    return np.array([(below < share).sum(1) for share in shares]) / 255


def _colourfulness(picture: Image.Image) -> float:
    red, green, blue = (np.asarray(band, np.float32) for band in picture.split())
    red_green, yellow_blue = red - green, (red + green) / 2 - blue
    return float(np.hypot(red_green.std(), yellow_blue.std()) + 0.3 * np.hypot(red_green.mean(), yellow_blue.mean()))


def _mean_frequency(grey: np.ndarray) -> float:
    if grey.min() == grey.max():
        return 0.0
    window, frequencies, weights = _spectrum_layout(*grey.shape)
    power = np.abs(np.fft.rfft2((grey - grey.mean()) * window)) ** 2 * weights
    return float((power * frequencies).sum() / max(power.sum(), 1e-9))


@lru_cache(8)
def _spectrum_layout(height: int, width: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The window keeps the image's own edges out of its spectrum. Most columns stand for their mirror image too."""
    window = np.outer(np.hanning(height), np.hanning(width))
    across = np.fft.rfftfreq(width, 1 / width)
    frequencies = np.hypot(np.fft.fftfreq(height, 1 / height)[:, None], across)
    weights = (frequencies > 0) * np.where((across == 0) | (across == width / 2), 1, 2)
    return window.astype(np.float32), frequencies.astype(np.float32), weights.astype(np.float32)


def _sharpness(grey: np.ndarray) -> float:
    """How abruptly the strongest edges set in: the second derivative over the first, whatever their contrast."""
    if min(grey.shape) < 3:
        return 1.0
    ratios = []
    for lines in (grey, grey.T):
        slopes = np.diff(lines, axis=0)
        ratios.append((_strongest(np.diff(slopes, axis=0)) - ROUNDING) / max(_strongest(slopes), ROUNDING))
    return round(max(ratios), 3)


def _strongest(changes: np.ndarray) -> float:
    """The mean of the largest 0.2%."""
    count = max(changes.size // 500, 1)
    at_least = np.bincount(np.abs(changes).ravel())[:0:-1].cumsum()
    return float(np.minimum(at_least, count).sum() / count)
