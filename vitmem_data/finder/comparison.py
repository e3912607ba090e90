"""Comparing the pixels of two aligned images."""

from typing import NamedTuple, Self

import cv2
import numpy as np

from vitmem_data.finder.alignment import at_scale_of, cosine, detail, shared_size, warped
from vitmem_data.finder.views import resized

SIDE = 128
BLANK = 0.02
ACCEPTED_CHANGE = 0.004
WITHOUT_GREY = np.eye(3, dtype=np.float32) - 1 / 3


class Comparison(NamedTuple):
    correlation: float  # of the edges, leaving out lettering
    changed: float  # the share of the shared area, leaving out blank parts, that shows something else
    detailed: float  # the share in which both have anything to compare
    lettered: bool = False
    recoloured: bool = False
    retouched: bool = False

    @property
    def differs(self) -> bool:
        return self.changed > ACCEPTED_CHANGE or self.retouched


def aligned(
    part: np.ndarray, whole: np.ndarray, transform: np.ndarray, size: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Both images in the part's frame at `size`, and where they overlap."""
    width, height = size.astype(int).tolist()
    whole = at_scale_of(whole, transform, (height, width))
    inside = warped(np.ones(whole.shape[:2], np.uint8), transform, (height, width), cv2.BORDER_CONSTANT)
    shared = cv2.erode(inside, np.ones((5, 5)), borderValue=(0,)) > 0
    return resized(part, width, height), warped(whole, transform, (height, width)), shared


class Edges(NamedTuple):
    """Of two aligned grey images."""

    details: list[np.ndarray]
    strengths: list[np.ndarray]
    differing: np.ndarray

    @classmethod
    def of(cls, greys: list[np.ndarray]) -> Self:
        a, b = (detail(cv2.GaussianBlur(grey.astype(np.float32), (5, 5), 0.9), 2) for grey in greys)
        *strengths, difference = (cv2.blur(values * values, (7, 7)) for values in (a, b, a - b))
        return cls([a, b], strengths, difference > 0.4 * (strengths[0] + strengths[1]) + 0.15)


def hues(a: np.ndarray, b: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Which pixels are colourful in both, and which of those have changed their hue."""
    a, b = (pixels @ WITHOUT_GREY for pixels in (a, b))
    strength_a, strength_b = np.sqrt(np.vecdot(a, a)), np.sqrt(np.vecdot(b, b))
    colourful = np.minimum(strength_a, strength_b) > 20
    return colourful, colourful & (np.vecdot(a, b) < 0.5 * strength_a * strength_b)


def compare(part: np.ndarray, whole: np.ndarray, transform: np.ndarray) -> Comparison:
    """Compare two RGB images at the finest resolution that both have, up to SIDE."""
    *colours, shared = aligned(part, whole, transform, shared_size(part, whole, transform).clip(16, SIDE))
    greys = [cv2.cvtColor(colour, cv2.COLOR_RGB2GRAY) for colour in colours]
    (a, b), strengths, differing = Edges.of(greys)
    differs = shared & differing
    lettering = _lettering(differs, *greys)
    compared = shared & ~lettering
    if (area := np.count_nonzero(compared)) < 0.1 * compared.size:
        return Comparison(0, 1, 0)
    # The weaker direction counts: horizons and lines of text agree in one direction without being the same.
    edges = ([cv2.Sobel(values, -1, dx, 1 - dx, ksize=1) * compared for values in (a, b)] for dx in (0, 1))
    in_a, in_b = (compared & (strength > BLANK) for strength in strengths)
    return Comparison(
        correlation=min(cosine(*pair) for pair in edges),
        changed=int(np.count_nonzero(differs & compared)) / max(int(np.count_nonzero(in_a | in_b)), 1),
        detailed=float(np.count_nonzero(in_a & in_b) / area),
        lettered=bool(lettering.any()),
        recoloured=_recoloured(*(colour[::4, ::4][compared[::4, ::4]] for colour in colours)),
        retouched=bool(retouched_spots(colours[0], colours[1], compared).any()),
    )


def retouched_spots(a: np.ndarray, b: np.ndarray, compared: np.ndarray) -> np.ndarray:
    """Small changes that stand out where the rest agrees closely, as in the pairs of a change-detection task."""
    red, green, blue = cv2.split(cv2.absdiff(*(cv2.GaussianBlur(pixels, (3, 3), 0.8) for pixels in (a, b))))
    levels = cv2.max(cv2.max(red, green), blue) * compared
    counts = cv2.calcHist([levels], [0], compared.view(np.uint8), [256], [0, 256]).cumsum()
    usual = np.searchsorted(counts, 0.98 * counts[-1])  # what compression, resizing and toning have done
    return levels > 8 + 4 * usual


def _lettering(differs: np.ndarray, a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Captions and watermarks: low, wide patches of difference in which one image has far more upright strokes."""
    mask = np.zeros_like(differs)
    if not differs.any():
        return mask
    lines = cv2.morphologyEx(differs.astype(np.uint8), cv2.MORPH_CLOSE, np.ones((1, 21)))
    strokes = [np.abs(cv2.Sobel(grey, cv2.CV_32F, 1, 0, ksize=1, scale=0.5)) for grey in (a, b)]
    for left, top, width, height, _ in cv2.connectedComponentsWithStats(lines)[2][1:].tolist():
        weak, strong = sorted(values[top : top + height, left : left + width].mean() for values in strokes)
        if width >= 2.5 * height and height <= 0.22 * len(mask) and strong > 1.3 * weak + 2:
            mask[max(top - 3, 0) : top + height + 3, max(left - 4, 0) : left + width + 4] = True
    return mask


def _recoloured(a: np.ndarray, b: np.ndarray) -> bool:
    """Whether colourful pixels have changed their hue. A red and a blue version of a stimulus are two stimuli."""
    colourful, other_hue = hues(a, b)
    return bool(other_hue.sum() > max(0.01 * len(a), 0.15 * colourful.sum()))
