"""The Images view without a browser."""

import shutil
import tempfile
from dataclasses import replace
from itertools import count
from pathlib import Path

import numpy as np
import pytest
from conftest import draw, sql, write_scores
from hypothesis import given, settings
from hypothesis import strategies as st
from starlette.applications import Starlette
from starlette.routing import Route
from starlette.testclient import TestClient
from test_queue import ANNA, BEN, synthetic

import vitmem
from review_app.actions import Excluding, Judging, Mark, Pairing, Restoring, Undoing
from review_app.gallery.catalogue import SUCCESSOR
from review_app.gallery.listing import Browsing, histogram
from review_app.model import Prediction
from review_app.queue import ReviewQueue
from review_app.screens import Place
from review_app.uploads import LIMITS, Uploads
from vitmem.example import drawing
from vitmem_data.corpus.image_statistics import known_statistics
from vitmem_data.corpus.own import own_corpus
from vitmem_data.io.files import digest_of
from vitmem_data.verdicts.log import VERDICTS, exclude
from vitmem_data.workspace import Workspace
from vitmem_data.workspace.records import Recipe

LETTERS = st.sampled_from("abcdfyz")
STEPS = st.tuples(st.sampled_from([ANNA, BEN]), st.sampled_from([*VERDICTS, "exclude", "undo"]), LETTERS, LETTERS)


def at(reviewer=ANNA, **browsing):
    return Place("tab", reviewer, "images", browsing=Browsing(size=100, **browsing))


@settings(max_examples=15)
@given(st.lists(STEPS, max_size=12))
def test_the_view_always_says_what_a_build_would_do(steps):
    with tempfile.TemporaryDirectory() as folder:
        ws, ids = synthetic(Path(folder)), (f"v{number}" for number in count())
        queue = ReviewQueue(ws)
        for reviewer, kind, first, second in steps:
            place = at(reviewer, opened=("set", first), compared=("set", second))
            reply = queue.look(place)
            opened, seen = reply.screen.opened, {first: reply.screen.opened.seen}
            if kind == "undo":
                action = Undoing(reply.undoable.id if reply.undoable else "")
            elif kind == "exclude":
                action = Restoring(next(ids), seen) if opened.exclusions else Excluding(next(ids), seen, "dull")
            elif opened.pair:
                action = Judging(next(ids), [Mark(opened.pair.key, opened.pair.seen, kind)])
            else:
                action = Pairing(next(ids), [first, second], kind)
            after = queue.act(place, action)
            is_void = not reply.undoable if kind == "undo" else kind in VERDICTS and first == second
            assert after.outcome.is_refused == is_void
            if kind == "exclude":
                assert (after.screen.opened.tile.fate == "excluded") == (not opened.exclusions)
            removed, corpus = (
                {tile.file: tile.fate for tile in after.screen.tiles if tile.fate != "kept"},
                own_corpus(ws, Recipe()),
            )
            assert removed == {removal.entry.file: removal.kind for removal in corpus.removed}
            successors = queue.look(at(filters={"fate": SUCCESSOR})).screen.total
            assert [note.split()[1] for note in corpus.notes if "in place of" in note] == [str(successors)][:successors]
        queue.close()


def listed(queue, **browsing):
    return [tile.file for tile in queue.look(at(**browsing)).screen.tiles]


def test_each_reason_for_an_exclusion_is_a_filter_and_so_are_the_copies_that_stay(tmp_path):
    queue = ReviewQueue(ws := synthetic(tmp_path))
    exclude(ws, "b", "Watermark: large", "Anna")
    exclude(ws, "gh", "Dull", "Anna")
    screen = queue.look(at()).screen
    fates = {label: value for value, label in screen.facets[-1].options}
    assert listed(queue, filters={"fate": fates["Removed: excluded"]}, sort="fate") == ["g", "h", "b"]
    assert listed(queue, filters={"fate": fates["Removed: excluded: Watermark: large"]}) == ["b"]
    assert listed(queue, filters={"fate": fates["Kept: in place of an excluded copy"]}) == ["d"]
    assert "d" in listed(queue, filters={"fate": "kept"}) and "d" not in listed(queue, filters={"fate": "removed"})
    assert "Kept in place of an excluded copy: 1 image." in screen.remarks


@given(st.lists(st.floats(-5, 120), min_size=1, max_size=50))
def test_each_bar_counts_the_scores_that_its_range_chooses(scores):
    shown = np.round(scores, 2)
    bars = histogram(shown, 2)
    assert [bar.count for bar in bars] == [((shown >= bar.low) & (shown <= bar.high)).sum() for bar in bars]
    assert sum(bar.count for bar in bars) == len(scores) and len(bars) <= 61


class Constant:
    name, is_named = "constant", True

    def __init__(self, trained_on=()):
        self.trained_on = trained_on

    def predictions(self, cache, paths):
        return ((digest, Prediction(0.5, "hit-rate", trained_on=digest in self.trained_on or None)) for digest in paths)


def settled(queue, place):
    while (screen := queue.look(place).screen).jobs:
        assert not screen.jobs[0].error
    return screen


@pytest.fixture
def two_scales(tmp_path, ws):
    """Searched but not built. 2.jpg is dark."""
    rates, percents = draw(tmp_path / "rates", range(3)), draw(tmp_path / "percents", range(3, 5))
    drawing(2).point(lambda level: level // 8).save(rates / "2.jpg")
    for folder, scale, scores in ((rates, None, [0.4, 0.9, 0.3]), (percents, "percent", [20, 70])):
        table = write_scores(tmp_path / f"{folder.name}.csv", dict(zip(sorted(folder.iterdir()), scores, strict=True)))
        vitmem.ingest("folder", folder, ws, scores=table, scale=scale)
    vitmem.dedup(ws)
    return ReviewQueue(Workspace(ws), model=Constant())


def test_scores_on_two_scales_are_not_pooled(two_scales):
    screen = two_scales.look(at()).screen
    assert [tile.score for tile in screen.tiles] == ["0.90", "0.40", "0.30", "70.00", "20.00"] and not screen.histogram
    bars = two_scales.look(at(filters={"scale": "percent"})).screen.histogram
    assert (bars[0].low, bars[-1].low, sum(bar.count for bar in bars)) == (20, 70, 2)
    screen = settled(two_scales, at(sort="error"))
    assert [tile.error and round(tile.error, 1) for tile in screen.tiles] == [-0.4, 0.2, 0.1, None, None]
    assert "No error is given for 2 scores on another scale" in screen.remarks[-1]


def test_flags_need_no_build_and_new_images_appear(two_scales, tmp_path):
    place = at(filters={"flags": "any"})
    assert [tile.file for tile in settled(two_scales, place).tiles] == ["2.jpg"]
    drawing(1).rotate(90, expand=True).resize((60, 80)).save(tmp_path / "rates/tiny.jpg")
    vitmem.dedup(two_scales.ws)
    assert [tile.flags for tile in settled(two_scales, place).tiles] == [["dark"], ["tiny"]]
    assert two_scales.look(replace(place, browsing=Browsing(start=999, size=4))).screen.start == 4


def test_files_that_swapped_names_give_no_result_to_each_other(two_scales, tmp_path):
    """The caches are those of `build` and `train`, where a wrong entry would stay."""
    bright, dark = tmp_path / "rates/1.jpg", tmp_path / "rates/2.jpg"
    swapped = {path: other.read_bytes() for path, other in ((bright, dark), (dark, bright))}
    for path, content in swapped.items():
        path.write_bytes(content)
    screen = settled(two_scales, at(sort="error", filters={"flags": "any"}, opened=("rates", "1.jpg")))
    assert not screen.tiles and not screen.opened.tile.prediction and "Luminance" not in dict(screen.opened.facts)
    assert not known_statistics([*map(digest_of, swapped)], two_scales.ws.cache)


def test_a_copy_of_a_training_image_counts_as_trained_on(tmp_path, ws):
    folder = draw(tmp_path / "photos", range(2))
    drawing(0).resize((240, 180)).save(folder / "small.jpg")
    vitmem.dedup(ws, [folder])
    queue = ReviewQueue(Workspace(ws), model=Constant(trained_on=[digest_of(folder / "small.jpg")]))
    tiles = settled(queue, at(sort="highest prediction")).tiles
    assert {tile.file for tile in tiles if tile.prediction.trained_on} == {"0.jpg", "small.jpg"}


def test_reading_ahead_opens_no_image_and_likeness_outlasts_a_deleted_cache(two_scales):
    shutil.rmtree(two_scales.ws.cache)
    two_scales.gallery.read_ahead()
    tiles = settled(two_scales, at()).tiles
    assert not known_statistics([tile.digest for tile in tiles], two_scales.ws.cache)
    assert len(most_similar(two_scales.gallery, tiles[0].digest)) == 4


def most_similar(gallery, digest):
    while (similar := gallery.similar(digest)).job:
        assert not similar.job.error
    return similar.tiles


def test_a_turned_crop_that_was_missed_is_the_most_alike(tmp_path, ws):
    folder = draw(tmp_path / "photos", range(20))
    drawing(7).crop((0, 0, 300, 225)).rotate(90, expand=True).save(folder / "turned.jpg")
    vitmem.dedup(ws, [folder])
    stored = Workspace(ws)
    sql(ws, "DELETE FROM pairs")
    [digest] = (entry.digest for entry in stored.sources.entries() if entry.file == "7.jpg")
    for _ in range(2):  # the second start has its own copy of the vectors
        assert most_similar(ReviewQueue(stored).gallery, digest)[0].file == "turned.jpg"
        shutil.rmtree(folder, ignore_errors=True)
        for cache in stored.cache.glob("finder-*"):
            cache.unlink()


def test_the_server_refuses_an_upload_past_the_limit():
    app = Starlette(routes=[Route("/model/{task}", Uploads(Constant()).answer, methods=["POST"])])
    refusal = TestClient(app).post("/model/score", content=bytes(LIMITS["megabytes"] * 10**6 + 1))
    assert (refusal.status_code, refusal.text) == (413, "larger than the limit of 50 MB")
