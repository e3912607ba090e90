"""The Score view, and the model's part in the Images view, in a browser."""

import base64
import io
import os
import re
import shutil

import pandas as pd
import psutil
import pytest
from browsing import NASTY, go, notice, press, ready, using
from conftest import command, jpeg
from PIL import ExifTags, Image
from playwright.sync_api import expect

import vitmem
from review_app.uploads import LIMITS
from vitmem.example import drawing

DROP = """files => {
  const dataTransfer = new DataTransfer(), date = { lastModified: 0 };
  for (const [name, content] of files)
    dataTransfer.items.add(new File([Uint8Array.from(atob(content), c => c.charCodeAt(0))], name, date));
  document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true, cancelable: true }));
}"""


def drop(page, files):
    page.evaluate(DROP, [[name, base64.b64encode(content).decode()] for name, content in files])


def drag_in(page, path):
    """From the desktop, as a script in the page can't make a folder."""
    session, data = page.context.new_cdp_session(page), {"items": [], "files": [str(path)], "dragOperationsMask": 1}
    for kind in ("dragEnter", "dragOver", "drop"):
        session.send("Input.dispatchDragEvent", {"type": kind, "x": 600, "y": 400, "data": data})


def downloaded(page):
    with page.expect_download() as download:
        page.get_by_role("button", name="Download CSV").click(timeout=120_000)
    return pd.read_csv(download.value.path())


def has_loaded(process, *libraries):
    return any(library in mapped.path for mapped in process.memory_maps() for library in libraries)


def test_without_a_workspace_a_guest_gets_scores_maps_and_a_table(lab, run, example, tmp_path):
    (folder := tmp_path / "mine").mkdir()
    (exif := Image.Exif())[ExifTags.Base.Orientation] = 6
    drawing(500).save(folder / "café.jpg", exif=exif)
    drawing(501).save(folder / "scan.tiff")
    shutil.copy(example / "images" / pd.read_csv(example / "ws/splits/train.csv").file[0], folder / "trained.jpg")
    (folder / "notes.txt").write_text("no image")
    expected = vitmem.predict(folder, run, details=True)
    (scratch := tmp_path / "scratch").mkdir()
    lab.start("--model", run, "--host", "127.1", has_workspace=False, env=os.environ | {"TMPDIR": str(scratch)})
    stranger = lab.visit()
    assert stranger.request.post(f"{stranger.url}model/score", data=b"x").status == 401

    page = lab.visit(f"?{lab.query}", beside=stranger)
    expect(page.locator(".drop")).to_contain_text("Up to 500 images of 50 MB each")
    drop(page, [(f"{number}.jpg", b"x") for number in range(LIMITS["files"] + 1)])
    expect(notice(page)).to_contain_text("None was added: the limit is 500 images")
    page.get_by_label("Choose a folder").set_input_files(folder)
    expect(notice(page)).to_have_text("Left out 1 other file")
    drag_in(page, folder)
    expect(notice(page)).to_have_text("Left out 1 other file · 3 images already here")
    drop(page, [(f"={NASTY}.jpg", b"no image")])
    table = downloaded(page)
    assert table.file.tolist() == ["mine/café.jpg", "mine/scan.tiff", "mine/trained.jpg", f"./={NASTY}.jpg"]
    for column in ("mem", "low", "high", "percentile"):
        assert table[column][:3].tolist() == pytest.approx(expected[column].tolist(), abs=1e-3, nan_ok=True)
    assert table.trained_on.notna().tolist() == [False, False, True, False]
    assert table.problem[3] == "not an image in a known format"
    first, _, trained, refused = page.locator(".scored").all()
    expect(first).to_contain_text(f"{table.mem[0]:.2f}90% interval {table.low[0]:.2f} to {table.high[0]:.2f}")
    expect(trained).to_contain_text("trained on")
    expect(refused).to_contain_text("No score: not an image")
    drawn = page.get_by_alt_text("Map of mine/café.jpg").get_attribute("src", timeout=120_000)
    assert Image.open(io.BytesIO(base64.b64decode(drawn.partition(",")[2]))).size == (240, 320)
    assert not [path for path in scratch.rglob("*") if path.is_file()]

    page.get_by_role("button", name="Clear").click()
    for seed, count in ((1, 1), (2, 2), (1, 2)):  # alike in name, size and date
        drawing(seed).save(content := io.BytesIO(), "BMP")
        drop(page, [("1.bmp", content.getvalue())])
        expect(page.locator(".scored")).to_have_count(count)
    expect(notice(page)).to_have_text("1 image already here")
    assert downloaded(page).sha256.nunique() == 2


def test_an_image_on_which_the_model_stops_can_be_skipped(lab, run):
    lab.start("--model", run, has_workspace=False)
    page = lab.visit()
    expect(page.locator(".about-model")).to_contain_text("It predicts", timeout=120_000)
    page.route("**/model/score", lambda route: route.fulfill(status=503, body="The model stopped."), times=1)
    drop(page, [("first.jpg", jpeg(0)), ("second.jpg", jpeg(1))])
    page.get_by_role("button", name="Skip first.jpg").click()
    table = downloaded(page)
    assert table.problem[0] == "the model stopped on it" and table.mem.notna().tolist() == [False, True]


@using("corpus")
def test_a_run_sorts_the_images_and_never_enters_the_process_that_serves_reviewers(lab, run):
    lab.start("--model", run)
    page, server = lab.visit("images"), psutil.Process(lab.server.pid)
    ready(page)
    assert not server.children()
    page.get_by_label("Sort by").select_option(label="Largest error")
    expect(page.locator(".image-tile").first).to_contain_text(re.compile(r"pred\. .*\("), timeout=120_000)
    expect(page.locator(".job")).to_have_count(0)
    table = vitmem.predict(lab.folder / "photos", run).assign(file=lambda own: own.file.map(os.path.basename))
    errors = table.set_index("file").mem - pd.read_csv(lab.folder / "scores.csv", index_col="file").mem
    expect(page.locator(".image-tile").first).to_have_attribute("data-file", errors.abs().idxmax())
    page.locator(".image-tile").first.click()
    expect(page.locator("dl")).to_contain_text(
        f"Error{errors[errors.abs().idxmax()]:+.2f}".replace("-", "\N{MINUS SIGN}")
    )
    expect(page.locator(".similar .image-tile")).to_have_count(12)
    assert not has_loaded(server, "libtorch", "faiss", "onnxruntime")


def test_missing_weights_are_explained_and_a_stuck_model_holds_up_no_reviewer(lab, tmp_path, capfd):
    assert "doesn't exist" in command("review", "--model", tmp_path / "nothing").stderr
    lab.start(env=os.environ | {"HF_HOME": str(tmp_path / "empty"), "HF_HUB_OFFLINE": "1"})
    page = lab.visit("score")
    expect(page.get_by_role("alert")).to_contain_text(re.compile("Could not load the model.*--model"), timeout=120_000)
    [model] = psutil.Process(lab.server.pid).children()
    model.suspend()
    try:
        with page.expect_request("**/model/load"):
            page.get_by_role("button", name="Try again").click()
        go(page, "Pairs")
        assert [(press(page, "d"), "duplicate")] == lab.said
    finally:
        model.kill()
    go(page, "Score")
    expect(page.get_by_role("alert")).to_contain_text("The model stopped")

    page.get_by_role("button", name="Try again").click()
    while not (started := psutil.Process(lab.server.pid).children()):
        page.wait_for_timeout(20)
    (model := started[0]).suspend()  # so Ctrl+C comes in the middle of a request
    lab.server.terminate()
    assert lab.server.wait() == 0 and not model.is_running() and "Traceback" not in capfd.readouterr().err
