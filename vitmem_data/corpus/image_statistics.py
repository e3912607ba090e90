"""What each image looks like, in a few numbers, and flags for those that would make poor stimuli."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from vitmem_data.compute.batches import map_batches, resumable
from vitmem_data.compute.cache import open_cache
from vitmem_data.compute.parallel import opencv_on_one_thread
from vitmem_data.io.errors import UnreadableImageError
from vitmem_data.io.images import as_shown, opened, upright_size

CACHE = "statistics-2.sqlite"  # raise its number with any change to what is measured
SIDE = 256  # longer sides are reduced to this, so that a larger copy of a photo gives the same figures
BATCH = 32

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
        if lacking:  # or OpenCV would load for nothing
            with opencv_on_one_thread():
                yield from map_batches(lambda: _measure_batch, lacking, BATCH, "Measuring images")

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
    from vitmem_data.corpus import measuring  # OpenCV and SciPy load only where there is something to measure
    from vitmem_data.finder.content import grey_of

    with opened(path) as image:
        width, height = upright_size(image)
        pixels = measuring.reduced(as_shown(image, at_least=SIDE), SIDE)
    grey = grey_of(pixels)
    mean, spread = measuring.mean_and_spread(grey)
    ranges = (measuring.levels_below([0.001, 0.999], pixels, channel) for channel in range(3))
    return Statistics(
        luminance=round(mean / 255, 4),
        contrast=round(spread / 255, 4),
        colourfulness=round(measuring.colourfulness(pixels), 2),
        spatial_frequency=round(measuring.mean_frequency(grey), 2),
        width=width,
        height=height,
        colour_range=max(float(brightest - darkest) for darkest, brightest in ranges),
        highlights=measuring.levels_below([0.99], grey).item(),
        sharpness=round(measuring.sharpness(grey), 3),
    )
