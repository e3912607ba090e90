import shutil

import numpy as np
import pandas as pd
import pytest
from bs4 import BeautifulSoup
from conftest import draw, scored
from PIL import Image, ImageDraw, ImageFilter

import vitmem
from vitmem import VitmemError
from vitmem.example import drawing
from vitmem_data.corpus import building
from vitmem_data.corpus.image_statistics import known_statistics, measure
from vitmem_data.io.files import digest_of
from vitmem_data.verdicts.log import record
from vitmem_data.workspace import Workspace

SPOILERS = {
    "blank": lambda photo: Image.blend(Image.new("RGB", photo.size, "tan"), photo, 0.02),
    "dark": lambda photo: Image.blend(Image.new("RGB", photo.size), photo, 0.15),
    "blurred": lambda photo: photo.filter(ImageFilter.GaussianBlur(photo.width / 100)),
    "tiny": lambda photo: photo.resize((48, 36)),
}


@pytest.fixture
def measured(tmp_path):
    def of(image):
        image.save(tmp_path / "image.png")
        return measure(str(tmp_path / "image.png"))

    return of


def source_rows(ws):
    table = BeautifulSoup((ws / "report.html").read_text(), "html.parser").table
    header, *rows = ([cell.text for cell in row.find_all(["th", "td"])] for row in table.find_all("tr"))
    return {row[0]: dict(zip(header[1:], row[1:], strict=True)) for row in rows}


@pytest.mark.parametrize("side", [128, 256, 1024])
def test_a_grating_has_its_known_statistics_at_any_size(measured, side):
    wave = 0.4 + 0.2 * np.sin(np.arange(side) * 2 * np.pi * 12 / side)
    found = measured(Image.fromarray(np.tile(wave * 65535, (side, 1)).astype(np.uint16)))
    assert (found.luminance, found.contrast) == pytest.approx((0.4, 0.2 / 2**0.5), abs=0.003)
    assert found.spatial_frequency == pytest.approx(12, abs=0.1)
    assert (found.colourfulness, found.size) == (0, side**2 / 1e6)


@pytest.mark.parametrize("size", [(400, 300), (257, 500), (200, 300), (3000, 280)])
def test_the_statistics_equal_their_definitions_on_pillows_reduction(measured, example, size):
    photo = Image.open(example / "images/coffee.jpg").resize(size)
    small = photo.resize((min(size[0], 256), 256))
    grey, (red, green, blue) = np.asarray(small.convert("L")) / 255, np.asarray(small, float).T
    opponents = np.array([red - green, (red + green) / 2 - blue]).reshape(2, -1)
    power = np.abs(np.fft.fft2((grey - grey.mean()) * np.outer(*map(np.hanning, grey.shape)))) ** 2
    frequencies = np.hypot(*np.meshgrid(*(np.fft.fftfreq(side, 1 / side) for side in small.size)))
    found = measured(photo)
    assert (found.luminance, found.contrast) == pytest.approx((grey.mean(), grey.std()), abs=0.001)
    assert found.colourfulness == pytest.approx(np.hypot(*opponents.std(1)) + 0.3 * np.hypot(*opponents.mean(1)), 0.002)
    assert found.spatial_frequency == pytest.approx(np.average(frequencies, weights=power * (frequencies > 0)), 0.04)


def test_colourfulness_is_hasler_and_suesstrunks(measured):
    assert measured(Image.new("RGB", (99, 99), "red")).colourfulness == round(0.3 * np.hypot(255, 127.5), 2)


@pytest.mark.parametrize("name", ["chelsea", "coffee", "rocket"])
def test_each_spoilt_photo_gets_its_one_flag(measured, example, name):
    photo = Image.open(example / f"images/{name}.jpg")
    assert measured(photo).flags == measured(photo.convert("L").resize((128, 96))).flags == []
    assert {flag: measured(spoil(photo)).flags for flag, spoil in SPOILERS.items()} == {own: [own] for own in SPOILERS}


def test_sparse_stimuli_and_odd_shapes(measured):
    for background, line in (("white", "black"), ("black", "white")):
        ImageDraw.Draw(page := Image.new("RGB", (500, 500), background)).ellipse((100, 100, 400, 400), None, line, 4)
        assert measured(page).flags == []
    assert measured(Image.new("RGB", (1, 1), "white")).flags == ["blank", "tiny"]
    assert measured(drawing(0).resize((900, 2))).flags == ["tiny"]


def test_a_build_shows_flags_and_removes_nothing_for_them(tmp_path, ws):
    folder = draw(tmp_path / "photos", range(2))
    for seed, (flag, spoil) in enumerate(SPOILERS.items(), 2):
        spoil(drawing(seed)).save(folder / f"{flag}.png")
    digests = [digest_of(path) for path in sorted(folder.iterdir())]
    vitmem.dedup(ws, folder)
    assert known_statistics(digests, ws / "cache") == {}
    built = vitmem.build(ws)
    assert len(built.manifest) == 6 and "Kept 4 flagged images (1 blank, 1 dark, 1 blurred, 1 tiny)" in built.notes[-1]
    table = pd.read_csv(ws / "image_statistics.csv").dropna()
    assert dict(zip(table.file, table["flags"], strict=True)) == {f"{flag}.png": flag for flag in SPOILERS}
    assert all(f'alt="{flag}.png"' in (ws / "report.html").read_text() for flag in SPOILERS)
    assert known_statistics(digests, ws / "cache")[digests[-1]].flags == ["tiny"]


def test_the_report_starts_with_what_became_of_each_source(tmp_path, ws):
    scored(draw(tmp_path / "first", range(3)), ws)
    (shutil.copytree(tmp_path / "first", tmp_path / "second") / "broken.jpg").write_text("no image")
    scored(tmp_path / "second", ws)
    vitmem.build(ws)
    headers = "Rows in", "Removed: exact duplicate", "Removed: unreadable", "Rows kept"
    expected = {"first": "3003", "second": "4310", "All sources": "7313"}
    assert source_rows(ws) == {name: dict(zip(headers, cells, strict=True)) for name, cells in expected.items()}
    assert 'href="removed.csv"' in (ws / "report.html").read_text()


def test_the_report_compares_two_sources_scores_for_the_same_photos(tmp_path, ws):
    for name, scores in (("first", [0.5, 0.6, 0.7, 0.8, 0.9]), ("second", [0.5, 0.4, 0.6, 0.7, 0.8])):
        table = pd.DataFrame({"file": [f"{seed}.jpg" for seed in range(5)], "mem": scores})
        vitmem.ingest("folder", draw(tmp_path / name, range(5)), ws, scores=table)
    vitmem.build(ws)
    page = (ws / "report.html").read_text()
    assert "5 shared, Spearman 0.90" in page and "first is 0.100 higher on average" in page


def test_the_published_report_accounts_for_sources_too(data, tmp_path, ws):
    vitmem.ingest("folder", draw(tmp_path / "own", range(2)), ws)
    vitmem.build_published(ws, data / "published_splits")
    rows = source_rows(ws)
    assert rows["own"] == {"Rows in": "2", "Removed: not in the published corpus": "2", "Rows kept": "0"}
    assert rows["All sources"]["Rows kept"] == "71,658"


def test_edited_contradictions_are_refused_before_the_work_and_only_while_needed(tmp_path, ws, monkeypatch):
    (folder := tmp_path / "photos").mkdir()
    for width in (200, 320, 400):
        drawing(1).resize((width, width * 3 // 4)).save(folder / f"{width}.jpg")
    vitmem.dedup(ws, folder)
    pair = digest_of(folder / "200.jpg"), digest_of(folder / "400.jpg")
    record(Workspace(ws), [(*pair, "different")], "test")
    vitmem.build(ws)
    (ws / "contradictions.csv").write_text("my notes")
    with monkeypatch.context() as patch, pytest.raises(VitmemError, match=r"write over .*contradictions.csv"):
        patch.setattr(building, "dedup", lambda _: pytest.fail("the work began"))
        vitmem.build(ws)
    record(Workspace(ws), [(*pair, "duplicate")], "test")
    assert len(vitmem.build(ws).manifest) == 1 and (ws / "contradictions.csv").read_text() == "my notes"
