"""Fit the finder's projection, vitmem_data/finder/projection.npz.

It is a linear discriminant: it shrinks the directions in which a region and an edited copy of it differ. The scenes are
cut and blended from some 270 freely licensed pictures, so no benchmark photo is among them. To get those:

    apt-get download gcompris-qt-data lomiri-wallpapers-16.04 lomiri-wallpapers-20.04 mate-backgrounds \\
        palapeli-data plasma-workspace-wallpapers tuxpaint-data ukui-wallpapers
    for package in *.deb; do dpkg -x $package PACKAGES; done
    python benchmarks/fit_projection.py PACKAGES
"""

import io
import re
import string
import sys
from collections.abc import Iterator
from pathlib import Path

import cv2
import imagehash
import numpy as np
import torch
from PIL import Image

from vitmem_data.compute.parallel import progress
from vitmem_data.finder.embeddings import standardised
from vitmem_data.finder.network import PROJECTION, pooling, trunk
from vitmem_data.finder.views import DIMENSIONS, LARGE_INPUT, REGIONS, SMALL_INPUT, View, resized

SCENES = 8000
COPIES = 4  # of each scene
TOGETHER = 8
SIDE = LARGE_INPUT
rng = np.random.default_rng(0)


def files_in(folder: Path) -> Iterator[bytes]:
    """GCompris keeps its pictures in Qt resource files, each after its length."""
    for path in sorted(path for path in folder.rglob("*") if path.is_file() and not path.is_symlink()):
        if path.suffix == ".rcc":
            content = path.read_bytes()
            for start in (found.start() for found in re.finditer(rb"RIFF....WEBP", content, re.DOTALL)):
                yield content[start : start + int.from_bytes(content[start - 4 : start])]
        elif path.suffix in (".jpg", ".jpeg", ".png") and "screenshot" not in path.name:
            yield path.read_bytes()


def distinct_photos(folder: Path) -> list[list[np.ndarray]]:
    """Each in grey, at several sizes. Icons and plain backdrops are left out."""
    photos, hashes = [], []
    for content in (content for content in files_in(folder) if len(content) > 15_000):
        if min((image := Image.open(io.BytesIO(content))).size) < 250:
            continue
        image.draft("L", (700, 700))
        grey = np.asarray(image.convert("L"))
        small, own = resized(grey, 128, 128).astype(np.float32), imagehash.phash(Image.fromarray(grey))
        is_detailed = (np.abs(small - cv2.GaussianBlur(small, (0, 0), 1.5)) > 0.7).mean() > 0.4
        if is_detailed and ((small < 4) | (small > 251)).mean() < 0.25 and all(own - other >= 12 for other in hashes):
            hashes.append(own)
            scales = (side / min(grey.shape) for side in (200, 280, 400, 560) if side < 1.1 * min(grey.shape))
            photos.append([cv2.resize(grey, None, None, scale, scale, cv2.INTER_AREA) for scale in scales])
    return photos


def cutting(photos: list[list[np.ndarray]]) -> np.ndarray:
    sizes = photos[rng.integers(len(photos))]
    photo = sizes[rng.integers(len(sizes))]
    angle = rng.normal(0, 0.05) if rng.random() < 0.6 else rng.uniform(0, 2 * np.pi)
    linear = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]]) * rng.uniform(0.85, 1.1)
    linear[:, 0] *= rng.choice([-1, 1]) * np.exp(rng.uniform(-0.15, 0.35))
    size = np.array(photo.shape[::-1])
    centre = size / 2 + rng.uniform(-0.5, 0.5, 2) * (size - 0.9 * SIDE).clip(0)
    matrix, flags = np.c_[linear, centre - linear.sum(1) * SIDE / 2], cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return cv2.warpAffine(photo, matrix, (SIDE, SIDE), flags=flags, borderMode=cv2.BORDER_REFLECT)


def scene(photos: list[list[np.ndarray]]) -> np.ndarray:
    """A part of one photo, or two that meet along soft or hard edges."""
    if rng.random() < 0.5:
        return cutting(photos)
    patches = cv2.resize(rng.uniform(-0.5, 0.5, (4, 4)), (SIDE, SIDE), interpolation=cv2.INTER_CUBIC)
    mask = (patches * rng.choice([1, 3, 30]) + 0.5).clip(0, 1).astype(np.float32)
    return cv2.blendLinear(cutting(photos), cutting(photos), mask, 1 - mask)


def edited(image: np.ndarray, view: View) -> np.ndarray:
    """Roughly the part of `image` that `view` names, changed as copies are."""
    planned = np.array(view[2:4])
    size = np.minimum(planned * np.exp(rng.normal(0, 0.09) + rng.normal(0, 0.07, 2)), 1)
    corner = (np.array(view[:2]) + (planned - size) / 2 + rng.uniform(-1, 1, 2) * (0.11, 0.08)).clip(0, 1 - size)
    (left, top), (right, bottom) = (np.array([corner, corner + size]) * SIDE).astype(int)
    if view.width * view.height < 0.3 and rng.random() < 0.6:  # a small part is hard enough to find as it is
        return resized(image[top:bottom, left:right].copy(), SMALL_INPUT, SMALL_INPUT)
    if rng.random() < 0.3:
        tilt = cv2.getRotationMatrix2D((SIDE / 2, SIDE / 2), rng.uniform(-14, 14), 1)
        image = cv2.warpAffine(image, tilt, (SIDE, SIDE), borderMode=cv2.BORDER_REFLECT)
    copy = resized(image[top:bottom, left:right][:, :: rng.choice([1, -1])].copy(), SIDE, SIDE)
    if rng.random() < 0.15:
        corners = np.float32([[0, 0], [SIDE, 0], [SIDE, SIDE], [0, SIDE]])
        slant = cv2.getPerspectiveTransform(corners, np.float32(corners + rng.normal(0, SIDE / 18, (4, 2))))
        copy = cv2.warpPerspective(copy, slant, (SIDE, SIDE), borderValue=int(rng.choice([0, 255])))
    if rng.random() < 0.12:
        cv2.circle(copy, rng.integers(SIDE, size=2).tolist(), int(rng.integers(12, 36)), int(rng.integers(256)), -1)
    if rng.random() < 0.15:
        copy = (copy + rng.normal(0, rng.uniform(3, 16), copy.shape)).clip(0, 255).astype(np.uint8)
    if rng.random() < 0.3:
        copy = ((copy / 255) ** np.exp(rng.normal(0, 0.3)) * 255 * rng.uniform(0.8, 1.4)).clip(0, 255).astype(np.uint8)
    if rng.random() < 0.2:
        copy = cv2.GaussianBlur(copy, (0, 0), rng.uniform(0.5, 1.5))
    for _ in range(rng.choice(3, p=[0.7, 0.15, 0.15])):
        text = "".join(
            rng.choice(list(string.ascii_uppercase * 2 + string.ascii_lowercase + "    "), rng.integers(6, 18))
        )
        x, y, scale = int(rng.integers(50)), int(rng.integers(15, SIDE)), rng.uniform(0.35, 0.7)
        outline = [(-1, -1, 0), (1, 1, 0), (1, -1, 0), (-1, 1, 0)] if rng.random() < 0.7 else []
        for dx, dy, shade in [*outline, (0, 0, 255)]:
            cv2.putText(copy, text, (x + dx, y + dy), cv2.FONT_HERSHEY_SIMPLEX, scale, shade, 1, cv2.LINE_AA)
    return resized(copy, SMALL_INPUT, SMALL_INPUT)


@torch.inference_mode()
def main() -> None:
    net, photos = trunk().to(memory_format=torch.channels_last), distinct_photos(Path(sys.argv[1]))

    def features(images: list[np.ndarray], views: list[View]) -> torch.Tensor:
        """For each image, in each view."""
        maps = net(torch.from_numpy(np.stack([standardised(image) for image in images]))[:, None])
        return (pooling(views, len(images[0])) @ maps.flatten(2).mT).view(len(images), len(views), -1)

    pairs = []
    with progress(f"Sampling from {len(photos)} photos", SCENES) as bar:
        for _ in range(SCENES // TOGETHER):
            scenes = [scene(photos) for _ in range(TOGETHER)]
            views = [REGIONS[index] for index in rng.choice([0] * 6 + [*range(len(REGIONS))], COPIES)]
            copies = [edited(image, view) for image in scenes for view in views]
            pairs.append(torch.stack([features(copies, [View()])[:, 0], features(scenes, views).flatten(0, 1)]))
            bar.update(TOGETHER)
    both = torch.cat(pairs, 1).double()
    means, spread = both.mean(1), both[1].std(0) + 1e-3
    small, large = (both - means[:, None]) / spread
    within = (small - large).T.cov()
    values, axes = torch.linalg.eigh(within + 0.05 * within.diag().mean() * torch.eye(len(within)))
    whitening = axes / values.sqrt()
    values, axes = torch.linalg.eigh(((small + large) @ whitening).T.cov())
    projection = whitening @ (axes / values**0.4)[:, -DIMENSIONS:] / spread[:, None]
    np.savez(PROJECTION, means=means.half().numpy(), projection=(projection / projection.abs().max()).half().numpy())


if __name__ == "__main__":
    main()
