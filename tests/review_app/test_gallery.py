"""The Images view without a browser."""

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
from review_app.gallery.listing import Browsing, histogram
from review_app.model import Prediction
from review_app.queue import ReviewQueue
from review_app.screens import Place
from review_app.uploads import LIMITS, Uploads
from vitmem.example import drawing
from vitmem_data.corpus.own import own_corpus
from vitmem_data.verdicts.log import VERDICTS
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
            removed = {tile.file: tile.fate for tile in after.screen.tiles if tile.fate != "kept"}
            assert removed == {removal.entry.file: removal.kind for removal in own_corpus(ws, Recipe()).removed}
        queue.close()


@given(st.lists(st.floats(-5, 120), min_size=1, max_size=50))
def test_each_bar_counts_the_scores_that_its_range_chooses(scores):
    shown = np.round(scores, 2)
    bars = histogram(shown, 2)
    assert [bar.count for bar in bars] == [((shown >= bar.low) & (shown <= bar.high)).sum() for bar in bars]
    assert sum(bar.count for bar in bars) == len(scores) and len(bars) <= 61


class Constant:
    name, is_named = "constant", True

    def predictions(self, cache, paths):
        return ((digest, Prediction(0.5, "hit-rate")) for digest in paths)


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


def test_a_turned_crop_that_was_missed_is_the_most_alike(tmp_path, ws):
    folder = draw(tmp_path / "photos", range(20))
    drawing(7).crop((0, 0, 300, 225)).rotate(90, expand=True).save(folder / "turned.jpg")
    vitmem.dedup(ws, [folder])
    stored = Workspace(ws)
    sql(ws, "DELETE FROM pairs")
    [digest] = (entry.digest for entry in stored.sources.entries() if entry.file == "7.jpg")
    gallery = ReviewQueue(stored).gallery
    while (similar := gallery.similar(digest)).job:
        assert not similar.job.error
    assert similar.tiles[0].file == "turned.jpg"


def test_the_server_refuses_an_upload_past_the_limit():
    app = Starlette(routes=[Route("/model/{task}", Uploads(Constant()).answer, methods=["POST"])])
    refusal = TestClient(app).post("/model/score", content=bytes(LIMITS["megabytes"] * 10**6 + 1))
    assert (refusal.status_code, refusal.text) == (413, "larger than the limit of 50 MB")
