import io
import os
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from functools import cache
from pathlib import Path

import pytest
from hypothesis import settings

import vitmem
from vitmem.example import drawing, write_example

TINY = "vit_tiny_patch16_224.augreg_in21k_ft_in1k"
COMMAND = [sys.executable, "-m", "vitmem"]

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


def command(*words, **options):
    return subprocess.run([*COMMAND, *map(str, words)], capture_output=True, text=True, **options)


def draw(folder, seeds, suffix=".jpg"):
    folder.mkdir(parents=True, exist_ok=True)
    for seed in seeds:
        drawing(seed).save(folder / f"{seed}{suffix}")
    return folder


def scored(folder, ws, **options):
    """Ingest a folder with synthetic scores that depend on the file's name alone."""
    names = sorted(path.name for path in folder.iterdir())
    table = folder.with_suffix(".csv")
    table.write_text("file,mem\n" + "".join(f'"{name}",0.{30 + sum(name.encode()) * 7 % 65}\n' for name in names))
    return vitmem.ingest("folder", folder, ws, scores=table, **options)


@pytest.fixture(scope="session")
def data():
    """Real data, which belongs to its publishers and lies beside the checkout."""
    folder = Path(__file__).resolve().parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the publishers' data is not in ../shared/data")
    return folder


@pytest.fixture
def ws(tmp_path):
    return tmp_path / "ws"


@pytest.fixture(scope="session")
def example(tmp_path_factory):
    """The demo's images, with a built workspace in `ws`. Copy it before changing it."""
    folder = tmp_path_factory.mktemp("example")
    write_example(folder)
    vitmem.ingest("folder", folder / "images", folder / "ws", scores=folder / "synthetic_scores.csv", name="example")
    vitmem.build(folder / "ws")
    return folder


@pytest.fixture(scope="session")
def run(example):
    vitmem.train(
        example / "ws/splits/train.csv", example / "run", workspace=example / "ws", preset="quick", backbone=TINY
    )
    return example / "run"


def sql(workspace, statement, *rows):
    """Behind the workspace's back."""
    with closing(sqlite3.connect(Path(workspace, "workspace.sqlite"))) as db, db:
        db.executemany(statement, rows) if rows else db.execute(statement)


def write_scores(path, scores):
    path.write_text("file,mem\n" + "".join(f"{name},{score}\n" for name, score in scores.items()))
    return path


def numbered(folder, seeds):
    """Drawings named 0.jpg, 1.jpg and so on, beside a table whose synthetic scores depend on the drawing alone."""
    folder.mkdir(parents=True, exist_ok=True)
    for number, seed in enumerate(seeds):
        (folder / f"{number}.jpg").write_bytes(jpeg(seed))
    return write_scores(
        folder.with_suffix(".csv"), {f"{number}.jpg": score_of(seed) for number, seed in enumerate(seeds)}
    )


def score_of(seed):
    return (100 + seed * 37 % 800) / 1000


@cache
def jpeg(seed):
    drawing(seed).save(content := io.BytesIO(), "JPEG")
    return content.getvalue()


def unprivileged(*words, **options):
    """A command that file permissions bind, as they don't bind root."""
    dropped = ["setpriv", "--bounding-set=-dac_override,-dac_read_search"] if os.geteuid() == 0 else []
    return subprocess.run([*dropped, *COMMAND, *map(str, words)], capture_output=True, text=True, **options)


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        program = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
        if not program and not Path(playwright.chromium.executable_path).exists():
            pytest.skip("needs Chromium: install it, or run `playwright install chromium`")
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture(scope="session")
def collections(tmp_path_factory):
    from browsing import searched

    return cache(lambda name: searched(tmp_path_factory.mktemp(name), name))


@pytest.fixture
def lab(request, browser, collections, tmp_path):
    """The review app on a copy of a collection: "few", unless the test is parametrized with another."""
    from browsing import Lab

    with closing(Lab(browser, shutil.copytree(collections(getattr(request, "param", "few")), tmp_path / "lab"))) as lab:
        yield lab
    assert not lab.script_errors
