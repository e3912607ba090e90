"""A close look at two graphics. In text, drawings and objects, a change of one word or shade makes another stimulus."""

import cv2
import numpy as np

from vitmem_data.finder.alignment import refine, shared_size
from vitmem_data.finder.comparison import aligned
from vitmem_data.finder.content import grey_of
from vitmem_data.io.images import decode

FINEST = 1000
CONTRAST = 1.12  # resizing softens fine print by less
LEVELS = 40  # compression's ripples stay below this
SHADES = 10  # and its shifts of colour below this, on average


def are_alike_up_close(path_b: str, path_a: str, transform: np.ndarray) -> bool:
    """With what was trimmed, at the finest resolution that both have. `transform` is from B's file to A's."""
    part, whole = (np.asarray(decode(path, at_least=FINEST)) for path in (path_b, path_a))
    size = shared_size(part, whole, transform)
    size = (size * min(1, 1.5 * FINEST / size.max())).clip(16)
    _, transform = refine(grey_of(part), grey_of(whole), transform, side=min(256, int(size.max())), steps=8)
    own, seen, shared = aligned(part, whole, transform, size)
    seen = np.where(shared[..., None], seen, own)
    first, second = (cv2.GaussianBlur(pixels, (0, 0), 0.8) for pixels in (own, seen))
    greys = grey_of(first), grey_of(second)
    weaker, stronger = sorted(grey.std() for grey in greys)
    has_other_marks = np.count_nonzero(other_marks(*greys)[2:-2, 2:-2]) > 3
    return not (stronger > CONTRAST * weaker or has_other_marks or _has_other_shades(first, second))


def other_marks(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Where either has levels that the other has nowhere within a pixel."""
    near = np.ones((3, 3), np.uint8)
    beyond = [
        cv2.max(cv2.subtract(own, cv2.dilate(other, near)), cv2.subtract(cv2.erode(other, near), own))
        for own, other in ((a, b), (b, a))
    ]
    return cv2.max(*beyond) > LEVELS


def _has_other_shades(a: np.ndarray, b: np.ndarray) -> bool:
    """In any patch, whatever its size: a changed lamp counts as much as a changed case."""
    cells = max(a.shape[1] // 12, 1), max(a.shape[0] // 12, 1)
    first, second = (cv2.resize(pixels.astype(np.float32), cells, interpolation=cv2.INTER_AREA) for pixels in (a, b))
    differences = np.abs(first - second).max(2)
    marked = np.abs(first - np.median(first, (0, 1))).max(2) > LEVELS
    return bool(differences.max() > 1.5 * LEVELS or (marked.any() and differences[marked].mean() > SHADES))
