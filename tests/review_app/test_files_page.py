"""Building, downloading and exchanging under Files."""

import io
import shutil
import zipfile

import pandas as pd
from browsing import NASTY
from playwright.sync_api import expect

import vitmem
from vitmem_data.verdicts.log import record
from vitmem_data.workspace import Workspace


def download(page, name):
    with page.expect_download() as started:
        page.get_by_role("link", name=f"Download {name}").click()
    assert started.value.suggested_filename == name
    return io.BytesIO(started.value.path().read_bytes())


def fetch(page, name):
    """What its link gives, without a window for it."""
    address = page.get_by_role("link", name=f"Download {name}").evaluate("link => link.href")
    return page.request.get(address)


def as_ods(table, path):
    rows = "".join(
        "<table:table-row>"
        + "".join(
            f'<table:table-cell office:value-type="string"><text:p>{cell}</text:p></table:table-cell>' for cell in row
        )
        + "</table:table-row>"
        for row in (table.columns, *table.to_numpy())
    )
    with zipfile.ZipFile(path, "w") as book:
        book.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        book.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        sheet = f'<table:table table:name="verdicts">{rows}</table:table>'
        book.writestr("content.xml", f"<office:document-content>{sheet}</office:document-content>")
    return path


def test_every_built_file_downloads_with_the_latest_verdicts(lab):
    vitmem.build(lab.ws, folds=2)
    page = lab.visit("files")
    expect(page.get_by_text("your own corpus")).to_be_visible()
    expect(page.locator(".overlap")).to_contain_text(NASTY)
    assert len(pd.read_csv(download(page, "manifest.csv"))) == 11
    record(lab.ws, [(*lab.decisions.open[0], "duplicate")], "second")
    assert len(pd.read_csv(download(page, "manifest.csv"))) == 10
    built = [
        *(lab.ws.folder / "splits").glob("*.csv"),
        *lab.ws.folder.glob("manifest.*"),
        lab.ws.folder / "report.html",
    ]
    assert len(built) == 9 and all(fetch(page, path.name).body() == path.read_bytes() for path in built)
    with zipfile.ZipFile(download(page, "corpus.zip")) as archive:
        assert archive.read("corpus/splits/test.csv") == (lab.ws.folder / "splits/test.csv").read_bytes()
    assert page.request.get(f"http://127.0.0.1:{lab.port}/downloads/own/workspace.sqlite").status == 409

    (lab.ws.folder / "removed.csv").write_text("my notes")
    record(lab.ws, [(*lab.decisions.open[0], "duplicate")], "second")
    assert fetch(page, "manifest.csv").text().startswith("Nothing was downloaded. vitmem build would write over")
    (lab.ws.folder / ".lock").unlink(missing_ok=True)
    (lab.ws.folder / ".lock").mkdir()  # so that the system refuses a write
    page.get_by_role("button", name="Build the manifest").click()
    expect(page.get_by_text("Check the path and its disk")).to_be_visible()
    expect(page.get_by_text("Traceback")).to_have_count(0)


def test_a_browser_gets_no_training_and_test_file_from_two_builds(lab):
    manifest = vitmem.build(lab.ws).manifest
    page = lab.visit("files")
    assert fetch(page, "train.csv").ok
    trained, tested = (manifest.sha256[manifest.split == side].iloc[0] for side in ("train", "test"))
    record(lab.ws, [(trained, tested, "same_scene")], "second")
    assert "train.csv has changed since you downloaded it" in fetch(page, "test.csv").text()
    assert fetch(page, "manifest.csv").ok and not fetch(page, "test.csv").ok
    assert trained not in fetch(page, "train.csv").text() and trained in fetch(page, "test.csv").text()

    record(lab.ws, [(trained, tested, "duplicate")], "second")
    assert not fetch(page, "train.csv").ok
    assert fetch(page, "corpus.zip").ok and fetch(page, "train.csv").ok


def test_the_published_corpus_is_labelled(lab, data):
    page = lab.visit("files")
    page.get_by_role("button", name="Build the manifest").click()
    expect(page.get_by_role("link", name="Download manifest.csv")).to_be_visible()
    vitmem.build_published(lab.ws, data / "published_splits")
    assert "changed since you opened Files, to the authors' published" in fetch(page, "manifest.csv").text()
    page.reload()
    expect(page.get_by_text("the authors' published corpus")).to_be_visible()
    assert len(pd.read_csv(download(page, "published_manifest.csv"), usecols=["file"])) == 71_658


def test_verdicts_go_out_and_in_and_a_corrected_row_is_named(lab, tmp_path):
    theirs, path = Workspace(shutil.copytree(lab.ws.folder, lab.folder / "theirs")), tmp_path / "verdicts.csv"
    record(theirs, [(*lab.decisions.open[0], "duplicate")], "Åse")
    vitmem.export_verdicts(theirs, path)
    table = pd.read_csv(path, keep_default_na=False).drop(columns=["image_a", "image_b"])
    page = lab.visit("files")
    page.locator("input[type=file]").set_input_files(as_ods(table, tmp_path / "verdicts.ods"))
    expect(page.get_by_text("Imported 1 new")).to_be_visible()
    assert download(page, "verdicts.csv").read() == path.read_bytes()
    page.locator("input[type=file]").set_input_files(as_ods(table.assign(verdict="different"), tmp_path / "new.ods"))
    expect(page.get_by_text("new.ods, row 2: its verdict is different")).to_be_visible()
