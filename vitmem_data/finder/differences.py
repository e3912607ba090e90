"""Where two aligned images differ, by the finder's tests: other edges, hues or spots and, in graphics, other marks."""

import cv2
import numpy as np

from vitmem_data.finder.alignment import refine, shared_size
from vitmem_data.finder.comparison import SIDE, Edges, aligned, hues, retouched_spots
from vitmem_data.finder.content import Picture, find_content, grey_of
from vitmem_data.finder.scrutiny import FINEST, other_marks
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
    own, seen, shared = aligned(part, whole, to_a, size.clip(16, SIDE))
    differing = shared & (Edges.of([grey_of(own), grey_of(seen)]).differing | _other_hues(own, seen))
    differing |= cv2.dilate(retouched_spots(own, seen, shared).view(np.uint8), np.ones((2, 2))) > 0
    if are_graphics:
        own, seen, shared = aligned(part, whole, to_a, (size * min(1, FINEST / size.max())).clip(16))
        coarse = cv2.resize(differing.view(np.uint8), shared.shape[::-1], interpolation=cv2.INTER_NEAREST)
        marks = other_marks(*(cv2.GaussianBlur(pixels, (0, 0), 0.8) for pixels in (own, seen))).any(2)
        differing = shared & (marks | (coarse > 0))
    return _boxes(differing)


def _other_hues(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """In patches: single pixels change their hue along every edge."""
    return cv2.morphologyEx(hues(first, second)[1].view(np.uint8), cv2.MORPH_OPEN, np.ones((3, 3))) > 0


def _boxes(differing: np.ndarray) -> list[Box]:
    """Patches that lie close together share a box, which leaves a margin around them."""
    reach = np.ones([2 * max(2, length // 50) + 1 for length in differing.shape])
    count, labels, stats, _ = cv2.connectedComponentsWithStats(cv2.dilate(differing.view(np.uint8), reach))
    pixels = np.bincount(labels[differing], minlength=count)
    largest = [label for label in np.argsort(-pixels, kind="stable")[:MOST] if pixels[label] >= LEAST_PIXELS]
    shares = stats[largest, :4] / (differing.shape[::-1] * 2)
    return [tuple(box) for box in shares.round(4).tolist()]
