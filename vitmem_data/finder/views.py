"""The views of an image that the finder compares: its regions, and the whole turned and tilted."""

from typing import NamedTuple

import cv2
import numpy as np

# The network is not scale-invariant, so a region of the large input and a whole small one are about equal in size.
LARGE_INPUT = 192
SMALL_INPUT = 96
THUMBNAIL = 64
DIMENSIONS = 128
VECTOR_LENGTH = 400  # vectors are int8 of about this norm: their products are exact, whatever the thread count


class View(NamedTuple):
    """A box, as shares of the image's sides, after the image has been rotated."""

    left: float = 0
    top: float = 0
    width: float = 1
    height: float = 1
    degrees: int = 0  # anticlockwise

    @property
    def is_whole(self) -> bool:
        return self.width == self.height == 1

    @property
    def centre(self) -> tuple[float, float]:
        return self.left + self.width / 2, self.top + self.height / 2


def _spread(width: float, height: float, across: int, down: int, margin: float = 0) -> list[View]:
    lefts = np.linspace(margin, 1 - width - margin, across).tolist()
    tops = np.linspace(margin, 1 - height - margin, down).tolist()
    return [View(left, top, width, height) for top in tops for left in lefts]


TURNED = [View(degrees=degrees) for degrees in (0, 90, 180, 270)]
TILTED = [View(0.16, 0.16, 0.68, 0.68, degrees) for degrees in (27, -27)]  # each serves for some 18° on either side
# A vector has horizontal bands, so it bears a shift across better than one down.
SQUARES = [View(), *_spread(0.72, 0.72, 2, 2), *_spread(0.46, 0.46, 3, 4, margin=0.04)]
STRIPS = [*_spread(0.4, 1, 3, 1), *_spread(1, 0.4, 1, 3)]
REGIONS = SQUARES + STRIPS  # these come from one pass over the large input
ROTATED = TURNED + TILTED  # and each of these from a small input of its own
VIEWS = ROTATED + REGIONS


def cell_weights(start: float, length: float, cells: int, size: int) -> np.ndarray:
    """A matrix that averages `size` pixels into `cells` equal parts of an interval. Edge pixels extend outwards."""
    cuts = (start + length * np.arange(cells + 1) / cells) * size
    edges = np.r_[-np.inf, 1:size, np.inf]
    shared = (np.minimum(cuts[1:, None], edges[1:]) - np.maximum(cuts[:-1, None], edges[:-1])).clip(0)
    return (shared / shared.sum(1, keepdims=True)).astype(np.float32)


def resized(pixels: np.ndarray, width: int, height: int) -> np.ndarray:
    """Area averaging, through a whole multiple of the size: OpenCV is several times faster at whole factors."""
    across, down = (max(1, round(old / new)) for old, new in zip(pixels.shape[1::-1], (width, height), strict=True))
    return cv2.resize(
        cv2.resize(pixels, (width * across, height * down)), (width, height), interpolation=cv2.INTER_AREA
    )
