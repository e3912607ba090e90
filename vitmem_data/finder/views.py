"""The views of an image that the finder compares: its regions, and the whole at each quarter turn."""

from typing import NamedTuple

import cv2
import numpy as np

# The network is not scale-invariant, so a region of the large input and a whole small one are about equal in size.
LARGE_INPUT = 192
SMALL_INPUT = 96
THUMBNAIL = 64
DECODED = 128
DIMENSIONS = 128
VECTOR_LENGTH = 400  # vectors are int8 of about this norm: their products are exact, whatever the thread count


class View(NamedTuple):
    left: float = 0
    top: float = 0
    side: float = 1
    turns: int = 0


TURNED = [View(turns=turns) for turns in range(4)]
REGIONS = [
    View(left, top, side)
    for side, steps in ((1, 1), (0.72, 2), (0.48, 3))
    for top in np.linspace(0, 1 - side, steps).tolist()
    for left in np.linspace(0, 1 - side, steps).tolist()
]
VIEWS = TURNED + REGIONS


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


def content_box(grey: np.ndarray) -> tuple[int, int, int, int]:
    """Left, top, right and bottom of the picture inside a plain frame or letterbox, or of the ink on a blank page."""
    (top, bottom), (left, right) = _inside_bars(grey), _inside_bars(grey.T)
    if not (top and left) and np.ptp(np.concatenate([grey[0], grey[-1], grey[:, 0], grey[:, -1]])) <= 2:
        x, y, width, height = cv2.boundingRect((np.abs(grey.astype(np.int16) - int(grey[0, 0])) > 24).astype(np.uint8))
        if min(width, height) >= 8:
            return max(x - 2, 0), max(y - 2, 0), min(x + width + 2, grey.shape[1]), min(y + height + 2, len(grey))
    return left, top, right, bottom


def _inside_bars(lines: np.ndarray) -> tuple[int, int]:
    """Only a pair of bars in one shade counts: a single one is usually sky."""
    outer = np.sort(lines[[0, -1]], axis=None)
    shade = int(outer[len(outer) // 2])
    if int(outer[-1 - len(outer) // 10]) - int(outer[len(outer) // 10]) > 8:
        return 0, len(lines)
    plain = (np.abs(lines.astype(np.int16) - shade) <= 6).mean(1)
    # Lettering may run over a bar, so first look for the lines at which most of the pixels turn into picture.
    for least in (0.3, 0.9):
        first, last = (_bar_width(side, least) for side in (plain, plain[::-1]))
        if first and last and len(lines) - first - last >= 16:
            return first + 2, len(lines) - last - 2  # compression smears a bar's edge inwards
    return 0, len(lines)


def _bar_width(plain: np.ndarray, least: float) -> int:
    """A bar ends abruptly; haze and shadow fade."""
    end = int(np.argmax(plain < least))
    return end if plain[max(end - 4, 0) : end + 1].max() - plain[end : end + 3].min() > 0.5 else 0
