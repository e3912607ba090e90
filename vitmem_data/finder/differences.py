"""Where two aligned images differ, by the finder's tests: other edges, other hues and, in graphics, other marks."""

import cv2
import numpy as np

from vitmem_data.finder.alignment import at_scale_of, detail, refine, shared_size, warped
from vitmem_data.finder.comparison import SIDE
from vitmem_data.finder.content import Picture, find_content, grey_of
from vitmem_data.finder.scrutiny import FINEST, LEVELS
from vitmem_data.finder.views import resized
from vitmem_data.io.images import decode

MOST = 12
LEAST_PIXELS = 4

Box = tuple[float, float, float, float]  # left, top, width and height


def differences(path_a: str, path_b: str, transform: list[float]) -> list[Box]:
    """Boxes in B's unit square, the largest first. `transform` is a pair's, from there to A's."""
    are_graphics = all(Picture.read(path, find_content(path)[1]).is_graphic for path in (path_a, path_b))
    part, whole = (np.asarray(decode(path, at_least=FINEST if are_graphics else SIDE)) for path in (path_b, path_a))
    to_a = np.array([transform[:3], transform[3:], [0, 0, 1]], float)
    _, to_a = refine(grey_of(part), grey_of(whole), to_a, side=SIDE, steps=6, slanted=not are_graphics)
    size = shared_size(part, whole, to_a)
    own, seen, shared = _aligned(part, whole, to_a, size.clip(16, SIDE))
    differing = shared & (_other_edges(own, seen) | _other_hues(own, seen))
    if are_graphics:
        own, seen, shared = _aligned(part, whole, to_a, (size * min(1, FINEST / size.max())).clip(16))
        coarse = cv2.resize(differing.view(np.uint8), shared.shape[::-1], interpolation=cv2.INTER_NEAREST)
        differing = shared & (_other_marks(own, seen) | (coarse > 0))
    return _boxes(differing)


def _aligned(
    part: np.ndarray, whole: np.ndarray, transform: np.ndarray, size: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Both images in the part's frame, and where they overlap."""
    width, height = size.astype(int).tolist()
    whole = at_scale_of(whole, transform, (height, width))
    inside = warped(np.ones(whole.shape[:2], np.uint8), transform, (height, width), cv2.BORDER_CONSTANT)
    shared = cv2.erode(inside, np.ones((5, 5)), borderValue=(0,)) > 0
    return resized(part, width, height), warped(whole, transform, (height, width)), shared


def _other_edges(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    a, b = (detail(cv2.GaussianBlur(grey_of(own).astype(np.float32), (5, 5), 0.9), 2) for own in (first, second))
    strength_a, strength_b, difference = (cv2.blur(values * values, (7, 7)) for values in (a, b, a - b))
    return difference > 0.4 * (strength_a + strength_b) + 0.15


def _other_hues(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """In patches: single pixels change their hue along every edge."""
    a, b = (pixels - pixels.mean(2, keepdims=True) for pixels in (first, second))
    strength_a, strength_b = np.linalg.norm(a, axis=2), np.linalg.norm(b, axis=2)
    other_hue = (np.minimum(strength_a, strength_b) > 20) & ((a * b).sum(2) < 0.5 * strength_a * strength_b)
    return cv2.morphologyEx(other_hue.view(np.uint8), cv2.MORPH_OPEN, np.ones((3, 3))) > 0


def _other_marks(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Where either has levels, in any channel, that the other has nowhere within a pixel."""
    a, b = (cv2.GaussianBlur(pixels, (0, 0), 0.8) for pixels in (first, second))
    near = np.ones((3, 3), np.uint8)
    beyond = [
        cv2.max(cv2.subtract(own, cv2.dilate(other, near)), cv2.subtract(cv2.erode(other, near), own))
        for own, other in ((a, b), (b, a))
    ]
    return np.max(beyond, axis=(0, 3)) > LEVELS


def _boxes(differing: np.ndarray) -> list[Box]:
    """Patches that lie close together share a box, which leaves a margin around them."""
    reach = np.ones([2 * max(2, length // 50) + 1 for length in differing.shape])
    count, labels, stats, _ = cv2.connectedComponentsWithStats(cv2.dilate(differing.view(np.uint8), reach))
    pixels = np.bincount(labels[differing], minlength=count)
    largest = [label for label in np.argsort(-pixels, kind="stable")[:MOST] if pixels[label] >= LEAST_PIXELS]
    shares = stats[largest, :4] / (differing.shape[::-1] * 2)
    return [tuple(box) for box in shares.round(4).tolist()]
