"""Deciding about a candidate pair, and saying why."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from vitmem_data.finder import SHARED
from vitmem_data.finder.alignment import (
    align_keypoints,
    align_thumbnails,
    cosine,
    covered_share,
    detail,
    nearest_affine,
    refine,
)
from vitmem_data.finder.comparison import Comparison, compare
from vitmem_data.finder.content import Layout, Picture, grey_of
from vitmem_data.finder.embeddings import Description
from vitmem_data.finder.relation import relation, stretch
from vitmem_data.finder.scrutiny import are_alike_up_close
from vitmem_data.finder.views import SQUARES, STRIPS, TURNED, VIEWS, View
from vitmem_data.io.images import is_cut_short

# These belong to this method. docs/finder.md has the precision and recall that they give.
ACCEPTED_CORRELATION = 0.75
REVIEWED_CORRELATION = 0.5
SAME_SCENE_CORRELATION = 0.1
CERTAIN_CORRELATION = 0.9  # no other lead will fit better
THUMBNAIL_FIT = 0.58
UNMOVED_FIT = 0.35
OBJECT_FIT = 0.85  # objects on a plain ground need more: their silhouettes line up without being the same
OBJECT_CORRELATION = 0.8
DISTORTED_OBJECT_CORRELATION = 0.95
ROUGHLY = "A and B line up only roughly: perhaps two shots of one scene"


class Subject(NamedTuple):
    path: str
    description: Description


class Lead(NamedTuple):
    """Retrieval's guess that one image of a pair looks like a view of the other."""

    part: int  # 0 or 1
    view: int


class Finding(NamedTuple):
    swapped: bool  # whether the second subject is A, the image that shows more
    status: str
    score: float
    overlap: float
    transform: list[float]  # 2×3, from B's unit square to A's
    relation: str


def verify(subjects: list[Subject], leads: list[Lead], prominent: bool) -> Finding | None:
    """Align the thumbnails, and only then the files. A `prominent` pair, a very similar one, gets keypoints too."""
    layouts, thumbnails = zip(*((own.layout, own.pixels()) for _, own in subjects), strict=True)
    are_objects = all(layout.is_object for layout in layouts)
    fit, least = (OBJECT_FIT, OBJECT_CORRELATION) if are_objects else (THUMBNAIL_FIT, REVIEWED_CORRELATION)
    pictures: list[Picture] = []
    findings: list[Finding] = []
    for part, view in _views_to_try(leads, [layout.aspect for layout in layouts]):
        aligned = align_thumbnails(thumbnails[part], thumbnails[1 - part], view, layouts[1 - part].aspect, fit)
        if aligned is not None:
            pictures = pictures or [Picture.read(path, own.layout) for path, own in subjects]
            findings.append(_examine(pictures, part, aligned))
            if findings[-1].status == "duplicate" or findings[-1].score > CERTAIN_CORRELATION:
                break
    if not are_objects and all(finding.score < least for finding in findings) and _agree_unmoved(subjects):
        pictures = pictures or [Picture.read(path, own.layout) for path, own in subjects]
        findings.append(_examine(pictures, 0, np.eye(3)))
    if prominent and not are_objects and all(finding.score < ACCEPTED_CORRELATION for finding in findings):
        pictures = pictures or [Picture.read(path, own.layout) for path, own in subjects]
        if (transform := align_keypoints(*(grey_of(picture.pixels) for picture in pictures))) is not None:
            findings.append(_examine(pictures, 0, transform))
            least = least if all(picture.is_graphic for picture in pictures) else SAME_SCENE_CORRELATION
    best = max(findings, key=lambda finding: (finding.status == "duplicate", finding.score), default=None)
    return best if best and best.score >= least else None


def _agree_unmoved(subjects: list[Subject]) -> bool:
    """Print and stark lettering lead retrieval and alignment astray, where two images may line up as they are."""
    a, b = (subject.description for subject in subjects)
    has_one_shape = math.isclose(a.layout.aspect, b.layout.aspect, rel_tol=0.05)
    return has_one_shape and cosine(detail(a.pixels(), 1.5), detail(b.pixels(), 1.5)) >= UNMOVED_FIT


def _views_to_try(leads: list[Lead], aspects: list[float]) -> Iterator[tuple[int, View]]:
    """Retrieval's own guesses, and then the strip there, where the two shapes suggest one."""
    yield from ((part, VIEWS[view]) for part, view in leads)
    part, lead = leads[0].part, VIEWS[leads[0].view]
    if lead not in (*SQUARES, TURNED[0]):
        return
    if lead.width == 1:  # two wholes, of which the more elongated may be any strip of the other
        part = max((0, 1), key=lambda part: abs(math.log(aspects[part])))
    shape = aspects[part] / aspects[1 - part]
    strips = [strip for strip in STRIPS if (strip.width < strip.height) == (shape < 1)]
    if lead.width == 1 and max(shape, 1 / shape) > 2.3:  # more than between a portrait and a landscape
        yield from ((part, strip) for strip in strips)
    elif lead.width < 1 and max(shape, 1 / shape) > 1.8:
        yield part, min(strips, key=lambda strip: math.dist(strip.centre, lead.centre))


def _examine(pictures: list[Picture], part: int, transform: np.ndarray) -> Finding:
    area = abs(np.linalg.det(nearest_affine(transform)))
    pixel_counts = [math.prod(picture.layout.size) for picture in pictures]
    if area > 1.05 or (area > 0.95 and pixel_counts[part] > pixel_counts[1 - part]):
        part, transform = 1 - part, np.linalg.inv(transform)
    a, b = pictures[1 - part], pictures[part]
    pixels, transform = _fitted(b.pixels, a.pixels, transform)
    if pixels.retouched and any(is_cut_short(picture.path) for picture in pictures):
        pixels = pixels._replace(retouched=False)  # the spot is what the file lacks
    transform = nearest_affine(transform)
    overlap = covered_share(transform)
    shares = overlap, overlap / abs(np.linalg.det(transform))  # of A, and of B
    full = a.layout.frame @ transform @ np.linalg.inv(b.layout.frame)
    is_sure = _is_same_photo(a.layout, b.layout, pixels, shares)
    if is_sure and a.is_graphic and b.is_graphic:
        # Among graphics, a part or an addition is another stimulus: "louse" is a crop of "house".
        is_sure = not pixels.lettered and min(shares) >= 0.93 and _is_in_place(a.layout, b.layout, full)
        if is_sure and not are_alike_up_close(b.path, a.path, full):
            is_sure, pixels = False, pixels._replace(changed=1)
    score = pixels.correlation * min(1, pixels.detailed / 0.03)
    if a.layout.is_object and b.layout.is_object and score < DISTORTED_OBJECT_CORRELATION:
        is_distorted = stretch(a.layout, b.layout, full) > 1.1 or min(shares) < 0.6
        score *= is_sure or not is_distorted  # any stick can be stretched or cut to fit any other
    return Finding(
        part == 0,
        "duplicate" if is_sure else "review",
        round(float(score), 4),
        round(min(float(overlap), 1.0), 3),
        full[:2].round(4).ravel().tolist(),
        relation((a, b), full, shares, pixels) if pixels.correlation >= ACCEPTED_CORRELATION else ROUGHLY,
    )


def _is_same_photo(a: Layout, b: Layout, pixels: Comparison, shares: tuple[float, float]) -> bool:
    return (
        pixels.correlation >= ACCEPTED_CORRELATION
        and not (pixels.differs or pixels.recoloured)
        and pixels.detailed >= (0.25 if pixels.lettered else 0.03)  # on a slide, the lettering is the picture
        and max(shares) >= SHARED
        and not any(layout.is_inset or layout.is_animated for layout in (a, b))  # the rest hasn't been compared
    )


def _is_in_place(a: Layout, b: Layout, transform: np.ndarray) -> bool:
    """A mark that is turned, or moved or scaled on the same canvas, is another stimulus, as "b" is to "d"."""
    (xx, xy), (yx, yy) = transform[:2, :2]
    is_upright = min(xx, yy) > 50 * max(abs(xy), abs(yx))
    return bool(is_upright and (a.size != b.size or np.abs(transform - np.eye(3)).max() < 0.02))


def _fitted(part: np.ndarray, whole: np.ndarray, transform: np.ndarray) -> tuple[Comparison, np.ndarray]:
    """Refine the transform for as long as that may still change the outcome."""
    greys = grey_of(part), grey_of(whole)
    fit, transform = refine(*greys, transform, side=64, steps=6, slanted=bool(transform[2, :2].any()))
    if fit <= 0.2:
        return Comparison(0, 1, 0), transform
    pixels = compare(part, whole, transform)
    for side in (64, 128):  # a photo of a print is slanted, and fine detail needs a finer alignment
        if 0.25 < pixels.correlation < 0.85:
            _, finer = refine(*greys, transform, side, steps=6, slanted=True)
            if (closer := compare(part, whole, finer)).correlation > pixels.correlation:
                pixels, transform = closer, finer
    return pixels, transform
