"""Finding where one image lies in another, by comparing pixels from coarse to fine.

Keypoints come last: they fail on the soft, small and featureless photos of these data sets, and cost more.
A transform is a 3×3 matrix from the part's unit square to the whole's.
"""

from functools import cache

import cv2
import numpy as np

from vitmem_data.finder.views import THUMBNAIL, View, cell_weights, resized

CELLS = 8
KEYPOINTS = 10
MIRROR = np.array([[-1, 0, 1], [0, 1, 0], [0, 0, 1]], float)
TURN = np.array([[0, -1, 1], [1, 0, 0], [0, 0, 1]], float)  # from an np.rot90 of an image back to the image


def box_transform(left: float, top: float, width: float, height: float) -> np.ndarray:
    return np.array([[width, 0, left], [0, height, top], [0, 0, 1]])


def to_pixels(shape: tuple[int, ...]) -> np.ndarray:
    return box_transform(-0.5, -0.5, shape[1], shape[0])


def detail(grey: np.ndarray, scale: float, floor: float = 3) -> np.ndarray:
    """Local contrast at unit strength, so that neither a tone curve nor stark lettering dominates a comparison."""
    levels = grey.astype(np.float32)
    edges = levels - cv2.GaussianBlur(levels, (0, 0), scale)
    return edges / np.sqrt(cv2.GaussianBlur(edges * edges, (0, 0), scale) + floor**2)


def warped(
    whole: np.ndarray, transform: np.ndarray, shape: tuple[int, ...], border: int = cv2.BORDER_REPLICATE
) -> np.ndarray:
    """The whole, seen through the frame of the part."""
    matrix = (to_pixels(whole.shape) @ transform @ np.linalg.inv(to_pixels(shape)))[:2]
    return cv2.warpAffine(whole, matrix, shape[1::-1], flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP, borderMode=border)


@cache
def _intervals(start: float, side: float) -> tuple[np.ndarray, np.ndarray]:
    """The intervals near a view's along one axis, and the matrix that cuts each into cells."""
    spans = [
        (start + (side - length) / 2 + shift * length / 12, length)
        for length in (side * 1.14 ** np.arange(-3, 3)).tolist()
        for shift in range(-4, 5)
    ]
    spans = [(low, length) for low, length in spans if low > -0.1 * length and low + 0.9 * length < 1.01]
    return np.array(spans), np.concatenate([cell_weights(*span, CELLS, THUMBNAIL) for span in spans])


@cache
def _sharpening() -> np.ndarray:
    """Takes from each cell its surroundings and half its row's mean: nearly every landscape has a horizon."""
    near = np.exp(-0.5 * (np.subtract.outer(range(CELLS), range(CELLS)) / 1.2) ** 2)
    near /= near.sum(1, keepdims=True)
    rows = np.kron(np.eye(CELLS), np.eye(CELLS) - 0.5 / CELLS)
    return (rows @ (np.eye(CELLS**2) - np.kron(near, near))).T.astype(np.float32)


def locate(part: np.ndarray, whole: np.ndarray, view: View) -> list[tuple[float, np.ndarray]]:
    """Try some thousand boxes around `view` on two thumbnails. Gives the best for the part and for its mirror image."""
    (columns, across), (rows, down) = _intervals(view.left, view.side), _intervals(view.top, view.side)
    windows = down @ np.rot90(whole, view.turns).astype(np.float32)
    windows = (windows @ across.T).reshape(len(rows), CELLS, len(columns), CELLS).swapaxes(1, 2)
    windows = windows.reshape(-1, CELLS**2) @ _sharpening()
    cells = resized(part.astype(np.float32), CELLS, CELLS)
    patterns = np.stack([cells, cells[:, ::-1]]).reshape(2, -1) @ _sharpening()
    fits = patterns @ windows.T / (np.sqrt(np.einsum("ij,ij->i", windows, windows)) * np.linalg.norm(patterns[0]) + 1)
    guesses = []
    for fit, flip in zip(fits, (np.eye(3), MIRROR), strict=True):
        row, column = divmod(int(fit.argmax()), len(columns))
        (left, width), (top, height) = columns[column], rows[row]
        transform = np.linalg.matrix_power(TURN, view.turns) @ box_transform(left, top, width, height) @ flip
        guesses.append((float(fit.max()), transform))
    return sorted(guesses, key=lambda guess: -guess[0])


def at_scale_of(whole: np.ndarray, transform: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """The whole, reduced to the resolution that the part has in `shape`, so that warping it doesn't alias."""
    width, height = np.linalg.norm(np.linalg.inv(transform)[:2, :2] * np.array(shape[1::-1])[:, None], axis=0)
    return resized(whole, int(np.clip(width, 8, whole.shape[1])), int(np.clip(height, 8, whole.shape[0])))


def refine(
    part: np.ndarray, whole: np.ndarray, transform: np.ndarray, side: int, steps: int
) -> tuple[float, np.ndarray]:
    """Improve a transform at `side` pixels. Gives the correlation that it reaches, which is 0 if it runs astray."""
    frame = (side, side)
    seen = warped(at_scale_of(whole, transform, frame), transform, frame)
    stop = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, steps, 0.002)
    details = detail(resized(part, side, side), 2), detail(seen, 2)
    try:
        fit, nudge = cv2.findTransformECC(*details, np.eye(2, 3, dtype=np.float32), cv2.MOTION_AFFINE, stop, None, 3)  # type: ignore[call-overload]
    except cv2.error:  # how OpenCV says that the two are unrelated
        return 0, transform
    nudge = np.linalg.inv(to_pixels(frame)) @ np.vstack([nudge, [0, 0, 1]]) @ to_pixels(frame)
    return (fit, transform @ nudge) if np.abs(nudge - np.eye(3)).max() < 0.45 else (0, transform)


def align_thumbnails(part: np.ndarray, whole: np.ndarray, view: View) -> np.ndarray | None:
    """The cheap check, which ends most candidates in half a millisecond."""
    guesses = locate(part, whole, view)
    for fit, transform in guesses:
        if fit >= max(0.55, guesses[0][0] - 0.05):
            fit, transform = refine(part, whole, transform, side=16, steps=6)
            if fit >= 0.65:
                fit, transform = refine(part, whole, transform, side=32, steps=6)
                if fit >= 0.58:
                    return transform
    return None


def align_keypoints(part: np.ndarray, whole: np.ndarray) -> np.ndarray | None:
    """The costly last resort, for any rotation and for two shots of one scene, which no single transform fits."""
    sift = cv2.SIFT.create(nfeatures=400, contrastThreshold=0.02)
    part, whole = (
        resized(grey, *(round(side * 224 / max(grey.shape)) or 1 for side in grey.shape[::-1]))
        for grey in (part, whole)
    )
    (points, features), (targets, known) = (sift.detectAndCompute(grey, None) for grey in (part, whole))  # type: ignore[call-overload]
    if min(len(points), len(targets)) < KEYPOINTS:
        return None
    nearest = cv2.BFMatcher().knnMatch(features, known, k=2)
    # One match for each target: letters and tiles would otherwise vouch many times over.
    matches = {
        targets[best.trainIdx].pt: points[best.queryIdx].pt
        for best, rival in nearest
        if best.distance < 0.75 * rival.distance
    }
    if len(matches) < KEYPOINTS:
        return None
    matrix, agreeing = cv2.estimateAffine2D(
        np.array([*matches.values()]), np.array([*matches]), ransacReprojThreshold=3
    )
    if matrix is None or agreeing.sum() < max(KEYPOINTS, 0.4 * len(matches)):
        return None
    areas = (
        cv2.contourArea(cv2.convexHull(np.array(ends, np.float32)[agreeing[:, 0] > 0])) / grey.size
        for ends, grey in (([*matches.values()], part), ([*matches], whole))
    )
    if max(areas) < 0.15:
        return None  # only a logo or a heading is shared
    transform = np.linalg.inv(to_pixels(whole.shape)) @ np.vstack([matrix, [0, 0, 1]]) @ to_pixels(part.shape)
    longest, shortest = np.linalg.svd(transform[:2, :2], compute_uv=False)
    return transform if 0.15 < shortest <= longest < min(6, 3 * shortest) else None
