"""An image is removed only for a survivor that shows the same thing."""

from itertools import combinations

import pytest
from conftest import write_scores
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageOps

import vitmem
from vitmem.example import PHOTOS, drawing
from vitmem_data.verdicts.decisions import Decisions
from vitmem_data.verdicts.survivors import duplicate_groups
from vitmem_data.workspace.records import Entry, Pair, key_of

# Left, top, width and height, in one large scene.
WINDOWS = st.lists(
    st.tuples(st.integers(0, 12), st.integers(0, 3), st.integers(4, 12), st.integers(4, 8)),
    min_size=2,
    max_size=12,
    unique=True,
)


def shared(a, b):
    """The larger of the shares that the two have in common."""
    width, height = (max(min(a[i] + a[i + 2], b[i] + b[i + 2]) - max(a[i], b[i]), 0) for i in (0, 1))
    return width * height / min(a[2] * a[3], b[2] * b[3])


@given(WINDOWS, st.randoms(use_true_random=False))
def test_no_chain_removes_an_image_for_one_that_shows_something_else(windows, rng):
    names, pairs = {str(window): window for window in windows}, {}
    for a, b in combinations(windows, 2):
        if shared(a, b) >= 0.6 and rng.random() < 0.8:  # the finder doesn't list every pair
            transform = [b[2] / a[2], 0, (b[0] - a[0]) / a[2], 0, b[3] / a[3], (b[1] - a[1]) / a[3]]
            pair = Pair(str(a), str(b), 0.9, "duplicate", "", transform=str(transform))
            pairs[pair.key] = pair
    entries = [Entry("scene", name, digest=name, width=rng.randrange(1, 9), height=1) for name in names]
    decisions = Decisions(pairs, [])
    groups = duplicate_groups(entries, decisions, [])
    assert sorted(entry for group in groups for entry in group) == sorted(entries)
    assert all(shared(names[kept.file], names[copy.file]) > 0.5 for kept, *copies in groups for copy in copies)
    assert not any(key_of(a.file, b.file) in pairs for (a, *_), (b, *_) in combinations(groups, 2))
    assert all(decisions.group(a) == decisions.group(b) for a, b in pairs)


def test_a_pan_keeps_the_frames_that_show_something_new(tmp_path, ws):
    (folder := tmp_path / "pan").mkdir()
    for step in range(8):
        drawing(0, (960, 640)).crop((step * 80, 100, step * 80 + 400, 500)).save(folder / f"{step}.jpg")
    vitmem.dedup(ws, [folder])
    built = vitmem.build(ws)
    assert 3 <= len(built.manifest) <= 4 and built.manifest.group.nunique() == 1
    assert all(abs(int(row.file[0]) - int(row.kept_file[0])) <= 2 for row in built.removed.itertuples())


def test_scored_halves_dont_merge_through_their_whole(tmp_path, ws):
    (folder := tmp_path / "photos").mkdir()
    for name, (left, right) in {"whole": (0, 600), "left": (0, 300), "right": (300, 600)}.items():
        Image.open(PHOTOS / "coffee.jpg").crop((left, 0, right, 400)).save(folder / f"{name}.jpg")
    vitmem.ingest("folder", folder, ws, scores=write_scores(tmp_path / "s.csv", {"left.jpg": 0.9, "right.jpg": 0.4}))
    manifest = vitmem.build(ws).manifest
    assert manifest.mem.tolist() == [0.9, 0.4] and manifest.group.nunique() == 1


@pytest.mark.parametrize(
    ("border", "plain_width", "survivor"),
    [(40, 600, "plain"), ((0, 100), 600, "plain"), (40, 570, "plain"), (40, 300, "framed"), ((0, 100), 300, "framed")],
)
def test_a_border_doesnt_make_a_copy_the_larger_one(tmp_path, ws, border, plain_width, survivor):
    (folder := tmp_path / "photos").mkdir()
    photo = Image.open(PHOTOS / "coffee.jpg")
    ImageOps.expand(photo, border, "black").save(folder / "framed.jpg")
    photo.resize((plain_width, plain_width * 2 // 3)).save(folder / "plain.jpg")
    vitmem.dedup(ws, [folder])
    assert vitmem.build(ws).manifest.file.tolist() == [f"{survivor}.jpg"]


def test_a_photo_is_no_border_around_its_crop(tmp_path, ws):
    (folder := tmp_path / "photos").mkdir()
    photo = Image.open(PHOTOS / "coffee.jpg")
    photo.save(folder / "whole.jpg")
    for margin in (4, 8, 12, 16, 30, 60):
        ImageOps.crop(photo, margin).save(folder / f"{margin}.jpg")
    vitmem.dedup(ws, [folder])
    assert vitmem.build(ws).manifest.file.tolist() == ["whole.jpg"]
