"""Finding where one image lies in another, by comparing pixels from coarse to fine.

Keypoints come last: they fail on the soft, small and featureless photos of these data sets, and cost more.
A transform is a 3×3 matrix from the part's unit square to the whole's.
"""

import math
from functools import cache

import cv2
import numpy as np

from vitmem_data.finder.views import STRIPS, THUMBNAIL, TILTED, View, cell_weights, resized

CELLS = 8
KEYPOINTS = 10
KEYPOINT_SIDE = 224  # 160 saves 6% of a run, but loses one small crop in forty
CORNERS = np.array([[0, 0], [1, 0], [1, 1], [0, 1]], np.float32)
MIRROR = np.array([[-1, 0, 1], [0, 1, 0], [0, 0, 1]], float)


def box_transform(left: float, top: float, width: float, height: float) -> np.ndarray:
    return np.array([[width, 0, left], [0, height, top], [0, 0, 1]])


def rotation(degrees: int, aspect: float) -> np.ndarray:
    """From a rotated image back to the image, whose width is `aspect` times its height. A quarter turn swaps them."""
    cos, sin = (round(function(math.radians(degrees)), 12) for function in (math.cos, math.sin))
    xy, yx = (-sin / aspect, sin * aspect) if degrees % 90 else (-sin, sin)
    return np.array([[cos, xy, (1 - cos - xy) / 2], [yx, cos, (1 - cos - yx) / 2], [0, 0, 1]])


def view_transform(view: View, aspect: float) -> np.ndarray:
    return rotation(view.degrees, aspect) @ box_transform(*view[:4])


def to_pixels(shape: tuple[int, ...]) -> np.ndarray:
    return box_transform(-0.5, -0.5, shape[1], shape[0])


def from_pixels(shape: tuple[int, ...]) -> np.ndarray:
    return box_transform(0.5 / shape[1], 0.5 / shape[0], 1 / shape[1], 1 / shape[0])


def detail(grey: np.ndarray, scale: float, floor: float = 3) -> np.ndarray:
    """Local contrast at unit strength, so that neither a tone curve nor stark lettering dominates a comparison."""
    levels = grey.astype(np.float32)
    edges = levels - cv2.GaussianBlur(levels, (0, 0), scale)
    return edges / np.sqrt(cv2.GaussianBlur(edges * edges, (0, 0), scale) + floor**2)


def cosine(a: np.ndarray, b: np.ndarray) -> float:
    return float(np.vdot(a, b) / (np.linalg.norm(a) * np.linalg.norm(b) + 1e-6))


def warped(
    whole: np.ndarray, transform: np.ndarray, shape: tuple[int, ...], border: int = cv2.BORDER_REPLICATE
) -> np.ndarray:
    """The whole, seen through the frame of the part."""
    matrix = to_pixels(whole.shape) @ transform @ from_pixels(shape)
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    if transform[2, :2].any():
        return cv2.warpPerspective(whole, matrix, shape[1::-1], flags=flags, borderMode=border)
    return cv2.warpAffine(whole, matrix[:2], shape[1::-1], flags=flags, borderMode=border)


def corners_of(transform: np.ndarray) -> np.ndarray:
    return cv2.perspectiveTransform(CORNERS[None], transform)[0]


def covered_share(transform: np.ndarray) -> float:
    """Of the whole, by the part. OpenCV's own intersection gives 0 for some squares that nearly coincide."""
    corners = corners_of(transform).tolist()
    for axis, limit, inward in ((0, 0, 1), (0, 1, -1), (1, 0, 1), (1, 1, -1)):
        clipped = []
        for start, end in zip(corners, corners[1:] + corners[:1], strict=True):
            before, after = ((point[axis] - limit) * inward for point in (start, end))
            if before >= 0:
                clipped.append(start)
            if before * after < 0:
                clipped.append([a + (b - a) * before / (before - after) for a, b in zip(start, end, strict=True)])
        corners = clipped
    return cv2.contourArea(np.array(corners, np.float32)) if corners else 0


def nearest_affine(transform: np.ndarray) -> np.ndarray:
    if not transform[2, :2].any():
        return transform
    return np.vstack([np.linalg.lstsq(np.c_[CORNERS, np.ones(4)], corners_of(transform))[0].T, [0, 0, 1]])


@cache
def _intervals(start: float, side: float, reach: int) -> tuple[np.ndarray, np.ndarray]:
    """The intervals near a view's along one axis, and the matrix that cuts each into cells."""
    spans = [
        (start + (side - length) / 2 + shift * length / 12, length)
        for length in (side * 1.14 ** np.arange(-3, 3)).tolist()
        for shift in range(-reach, reach + 1)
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


def locate(part: np.ndarray, whole: np.ndarray, view: View, aspect: float) -> list[tuple[float, np.ndarray]]:
    """Try some thousand boxes around `view` on two thumbnails. Gives the best for the part and for its mirror image."""
    reach = 6 if view in STRIPS else 4  # strips lie further apart
    (columns, across), (rows, down) = _intervals(view.left, view.width, reach), _intervals(view.top, view.height, reach)
    turn = rotation(view.degrees, aspect)
    windows = down @ (warped(whole, turn, whole.shape) if view.degrees else whole).astype(np.float32)
    windows = (windows @ across.T).reshape(len(rows), CELLS, len(columns), CELLS).swapaxes(1, 2)
    windows = windows.reshape(-1, CELLS**2) @ _sharpening()
    cells = resized(part.astype(np.float32), CELLS, CELLS)
    patterns = np.stack([cells, cells[:, ::-1]]).reshape(2, -1) @ _sharpening()
    fits = patterns @ windows.T / (np.sqrt(np.einsum("ij,ij->i", windows, windows)) * np.linalg.norm(patterns[0]) + 1)
    guesses = []
    for fit, flip in zip(fits, (np.eye(3), MIRROR), strict=True):
        row, column = divmod(int(fit.argmax()), len(columns))
        (left, width), (top, height) = columns[column], rows[row]
        transform = turn @ box_transform(left, top, width, height) @ flip
        guesses.append((float(fit.max()), transform))
    return sorted(guesses, key=lambda guess: -guess[0])


def shared_size(part: np.ndarray, whole: np.ndarray, transform: np.ndarray) -> np.ndarray:
    """The part's width and height at the finest resolution that both have."""
    available = np.linalg.norm(nearest_affine(transform)[:2, :2] * np.array(whole.shape[1::-1])[:, None], axis=0)
    return np.minimum(available, part.shape[1::-1])


def at_scale_of(whole: np.ndarray, transform: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """The whole, reduced to the resolution that the part has in `shape`, so that warping it doesn't alias."""
    (xx, xy), (yx, yy) = nearest_affine(transform)[:2, :2].tolist()  # plain numbers: NumPy is slow on so few
    (down, across), area = shape[:2], abs(xx * yy - xy * yx)
    width, height = math.hypot(yy * across, yx * down) / area, math.hypot(xy * across, xx * down) / area
    return resized(whole, int(min(max(width, 8), whole.shape[1])), int(min(max(height, 8), whole.shape[0])))


def refine(
    part: np.ndarray, whole: np.ndarray, transform: np.ndarray, side: int, steps: int, slanted: bool = False
) -> tuple[float, np.ndarray]:
    """Improve a transform at `side` pixels. Gives the correlation that it reaches, which is 0 if it runs astray.

    A `slanted` one may change the perspective too.
    """
    frame = (side, side)
    seen = warped(at_scale_of(whole, transform, frame), transform, frame)
    stop = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, steps, 0.002)
    details = detail(resized(part, side, side), 2), detail(seen, 2)
    motion, start = (cv2.MOTION_HOMOGRAPHY, np.eye(3)) if slanted else (cv2.MOTION_AFFINE, np.eye(2, 3))
    try:
        fit, nudge = cv2.findTransformECC(*details, start.astype(np.float32), motion, stop, None, 3)  # type: ignore[call-overload]
    except cv2.error:  # how OpenCV says that the two are unrelated
        return 0, transform
    nudge = from_pixels(frame) @ np.vstack([nudge, [0, 0, 1]])[:3] @ to_pixels(frame)
    return (fit, transform @ nudge) if np.abs(nudge - np.eye(3)).max() < 0.45 else (0, transform)


def align_thumbnails(part: np.ndarray, whole: np.ndarray, view: View, aspect: float, least: float) -> np.ndarray | None:
    """The cheap check, which ends most candidates in half a millisecond. `aspect` is the whole's.

    The transform must reach a correlation of `least`.
    """
    if view.is_whole:  # most copies are whole, and need no search
        transform = view_transform(view, aspect)
        a, b = (detail(resized(grey, 32, 32), 2) for grey in (part, warped(whole, transform, whole.shape)))
        if cosine(a, b) >= 0.9:
            return transform
    guesses = locate(part, whole, view, aspect)
    if view in TILTED:  # its angle is only roughly the copy's
        angles = (view.degrees + step for step in (-12, 12))
        guesses += [
            guess for degrees in angles for guess in locate(part, whole, view._replace(degrees=degrees), aspect)
        ]
        guesses = sorted(guesses, key=lambda guess: -guess[0])[:2]
    for fit, transform in guesses:
        if fit >= max(least - 0.03, guesses[0][0] - 0.05):
            fit, transform = refine(part, whole, transform, side=16, steps=6)
            if fit >= least + 0.04:
                fit, transform = refine(part, whole, transform, side=32, steps=6)
                if least - 0.18 <= fit < 0.8:
                    slanted = refine(part, whole, transform, side=32, steps=6, slanted=True)
                    fit, transform = slanted if slanted[0] > fit + 0.05 else (fit, transform)
                if fit >= least:
                    return transform
    return None


def align_keypoints(part: np.ndarray, whole: np.ndarray) -> np.ndarray | None:
    """The costly last resort, for any rotation and for two shots of one scene, which no single transform fits."""
    sift = cv2.SIFT.create(nfeatures=400, contrastThreshold=0.02)
    part, whole = (
        resized(grey, *(round(side * KEYPOINT_SIDE / max(grey.shape)) or 1 for side in grey.shape[::-1]))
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
    ends = np.array([*matches.values()]), np.array([*matches])
    matrix, agreeing = cv2.estimateAffine2D(*ends, ransacReprojThreshold=3)
    if matrix is None:
        return None
    slanted, more = cv2.findHomography(*ends, cv2.RANSAC, 2, maxIters=300)
    if slanted is not None and more.sum() > max(agreeing.sum(), 1.5 * KEYPOINTS):
        matrix, agreeing = slanted, more
    if agreeing.sum() < max(KEYPOINTS, 0.4 * len(matches)):
        return None
    areas = (
        cv2.contourArea(cv2.convexHull(points[agreeing[:, 0] > 0].astype(np.float32))) / grey.size
        for points, grey in zip(ends, (part, whole), strict=True)
    )
    if max(areas) < 0.15:
        return None  # only a logo or a heading is shared
    transform = from_pixels(whole.shape) @ np.vstack([matrix, [0, 0, 1]])[:3] @ to_pixels(part.shape)
    longest, shortest = np.linalg.svd(nearest_affine(transform)[:2, :2], compute_uv=False)
    return transform if 0.15 < shortest <= longest < min(6, 3 * shortest) else None
