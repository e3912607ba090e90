import functools
import http.server
import json
import shutil
import threading

import datasets
import pandas as pd
import pytest
from conftest import command, draw, scored, sql

import vitmem
from vitmem import VitmemError
from vitmem.example import drawing
from vitmem_data.io.files import digest_of
from vitmem_data.io.rows import Row
from vitmem_data.sources import published
from vitmem_data.verdicts.log import record
from vitmem_data.workspace import Workspace

OUTPUTS = [
    "manifest.csv",
    "manifest.parquet",
    "removed.csv",
    "splits/train.csv",
    "splits/test.csv",
    "report.html",
    "provenance.json",
]


def test_a_build_accounts_for_every_row(example):
    manifest, removed = (pd.read_csv(example / "ws" / name) for name in ("manifest.csv", "removed.csv"))
    assert list(manifest)[:3] == ["file", "mem", "set"]
    assert sorted([*manifest.file, *removed.file]) == sorted(path.name for path in (example / "images").iterdir())
    assert set(removed.reason) == {"duplicate"} and set(removed.kept_file) <= set(manifest.file)
    assert (
        manifest[manifest.file.str.startswith("motorcycle")].group.tolist()
        == [manifest.set_index("file").group["motorcycle_left.jpg"]] * 2
    )
    assert not any(str(example) in (example / "ws" / name).read_text() for name in OUTPUTS if "parquet" not in name)
    assert json.loads((example / "ws/provenance.json").read_text())["sha256"]["manifest.csv"] == digest_of(
        example / "ws/manifest.csv"
    )


def test_building_again_or_elsewhere_gives_the_same_bytes(example, tmp_path, ws):
    images = shutil.copytree(example / "images", tmp_path / "elsewhere")
    vitmem.ingest("folder", images, ws, scores=example / "synthetic_scores.csv", name="example")
    for _ in range(2):
        vitmem.build(ws)
        assert [digest_of(ws / name) for name in OUTPUTS] == [digest_of(example / "ws" / name) for name in OUTPUTS]


def test_the_survivor_follows_the_rule_then_the_reviewer(tmp_path, ws):
    for name, width in (("lamem", 320), ("memcat", 200), ("own", 400)):
        (tmp_path / name).mkdir()
        drawing(1).resize((width, width * 3 // 4)).save(tmp_path / name / "a.jpg")
        scored(tmp_path / name, ws, name=name)
    assert vitmem.build(ws).manifest.set.tolist() == ["memcat"]
    assert vitmem.build(ws, keep=["larger"]).manifest.set.tolist() == ["own"]
    assert vitmem.build(ws).manifest.set.tolist() == ["own"]
    a, b = (digest_of(tmp_path / name / "a.jpg") for name in ("lamem", "own"))
    record(Workspace(ws), [(a, b, "duplicate")], "test", keep=a)
    assert vitmem.build(ws).manifest.set.tolist() == ["lamem"]
    with pytest.raises(VitmemError, match="Can't keep copies by 'newest'"):
        vitmem.build(ws, keep=["newest"])

    record(Workspace(ws), [(a, b, "different")], "test")
    contradicted = vitmem.build(ws).manifest
    assert len(contradicted) == 3 and contradicted.group.nunique() == 1
    assert pd.read_csv(ws / "contradictions.csv").query("told_apart").set.sort_values().tolist() == ["lamem", "own"]


def test_names_stay_text_in_the_report_and_manifest(tmp_path, ws):
    folder = draw(tmp_path / "photos", range(3))
    shutil.copy(folder / "0.jpg", folder / "<img src=x onerror=alert(1)>.jpg")
    (folder / "1.jpg").rename(folder / "=1+1.jpg")
    scored(folder, ws, name="@<b>")
    vitmem.build(ws)
    assert "<img src=x" not in (page := (ws / "report.html").read_text()) and "&lt;img src=x" in page
    assert ["./=1+1.jpg", "'@<b>"] in pd.read_csv(ws / "manifest.csv")[["file", "set"]].to_numpy().tolist()
    compared = vitmem.audit(ws / "splits/train.csv", ws / "splits/test.csv", workspace=ws).compared
    assert {*compared["train"], *compared["test"]} == {"pixels"}


def test_hugging_face_datasets_loads_the_export(example, tmp_path):
    assert vitmem.export(example / "ws", tmp_path / "corpus") == 0
    loaded = datasets.load_dataset(str(tmp_path / "corpus"), cache_dir=str(tmp_path / "cache"))
    assert list(loaded["test"]["file"]) == pd.read_csv(example / "ws/splits/test.csv").file.tolist()
    row = loaded["train"][0]
    assert row["image"].size == (row["width"], row["height"])


def test_the_published_corpus_is_confirmed_from_the_sources(data, ws):
    for kind in ("lamem", "memcat", "figrim"):
        vitmem.ingest(kind, data / kind, ws)
    vitmem.ingest("folder", data / "sun", ws)
    sql(ws, "UPDATE images SET mem = 0.1 WHERE file = '00047311.jpg'")
    printed = command("build", "-w", ws, "--published", data / "published_splits").stdout
    for line in (
        "57,616 of 57,617",
        "9,998 of 9,998",
        "594 of 594",
        "1,278 rows have an image",
        "64,493 train, 7,165 test",
    ):
        assert line in printed
    assert pd.read_csv(ws / "disagreements.csv").file.tolist() == ["00047311.jpg"]
    for side in ("train", "test"):
        theirs = pd.read_csv(data / f"published_splits/vitmem_full_{side}.csv")
        assert pd.read_csv(ws / f"splits/{side}.csv", usecols=list(theirs)).equals(theirs)
    assert "--skip-missing" in printed.splitlines()[-1]
    assert len(vitmem.build_published(ws).manifest) == 71_658  # from the same folder


def test_our_build_says_where_it_differs(data, tmp_path, ws):
    theirs = pd.read_csv(data / "published_splits/vitmem_full_test.csv").query("set == 'lamem'").file[:2].tolist()
    (folder := tmp_path / "lamem").mkdir()
    for name, seed in zip([*theirs, "new.jpg"], (0, 0, 1), strict=True):
        drawing(seed).save(folder / name)
    scored(folder, ws, name="lamem")
    vitmem.dedup(ws)
    vitmem.build_published(ws, data / "published_splits")
    (ws / "manifest.csv").unlink()
    assert "Next: vitmem build --published" in command("status", "-w", ws).stdout
    assert "replaces the published" in vitmem.build(ws, compare=data / "published_splits").notes[-1]
    differences = dict(pd.read_csv(ws / "differences.csv")[["difference", "file"]].to_numpy())
    assert differences == {"only ours": "new.jpg", "only published": max(theirs), "other score": min(theirs)}


def test_the_catalogue_describes_all_42_files(data):
    files = published.catalogue()["files"]
    assert len(files) == 42
    assert all(
        len(published.read_published(name, data / "published_splits")) == entry["rows"] for name, entry in files.items()
    )


def test_downloads_are_verified_and_cached(tmp_path, monkeypatch):
    (served := tmp_path / "served").mkdir()
    (served / "a.csv").write_text("set,file,mem\nlamem,1.jpg,0.5\n")
    (served / "b.csv").write_text("tampered")
    server = http.server.HTTPServer(
        ("127.0.0.1", 0), functools.partial(http.server.SimpleHTTPRequestHandler, directory=served)
    )
    threading.Thread(target=server.serve_forever, daemon=True).start()
    files = dict.fromkeys(["a.csv", "b.csv", "c.csv"], {"sha256": digest_of(served / "a.csv")})  # noqa: RUF024
    monkeypatch.setattr(
        published, "catalogue", lambda: {"url": f"http://127.0.0.1:{server.server_port}/", "files": files}
    )
    monkeypatch.setattr(published, "download_folder", lambda: tmp_path / "cache")
    published.read_published("a.csv")
    for name, folder, message in (
        ("b.csv", None, "SHA-256 differs"),
        ("c.csv", None, "Could not fetch"),
        ("b.csv", served, "not the published file"),
    ):
        with pytest.raises(VitmemError, match=message):
            published.read_published(name, folder)
    server.shutdown()
    server.server_close()
    assert published.read_published("a.csv") == [Row("1.jpg", 0.5, "lamem")]


def test_audit_shows_the_leak_in_published_split_01(data, tmp_path):
    train, test = (
        data / "published_splits" / name for name in ("splits/vitmem_train_split_01.csv", "vitmem_full_test.csv")
    )
    result = command("audit", train, test, "--clean", tmp_path / "clean.csv")
    assert (result.returncode, result.stdout[:18]) == (1, "6,464 of the 7,165")
    assert command("audit", train, tmp_path / "clean.csv").returncode == 0
    assert len(pd.read_csv(tmp_path / "clean.csv")) == 701


def test_audit_finds_leaks_by_content(example, tmp_path):
    (tmp_path / "a.csv").write_text(
        "Image;Set\nchelsea.jpg;train\nmotorcycle_left.jpg;train\nimages/ROCKET.JPG;train\n"
    )
    (tmp_path / "b.csv").write_text(
        "file,set,note\nchelsea_mirrored_crop.jpg,test,a\nmotorcycle_right.jpg,test,b\nrocket.jpg,test,c\ncoffee.jpg,test,d\n"
    )
    for where in ({"workspace": example / "ws"}, {"images": example / "images"}):
        found = vitmem.audit(tmp_path / "a.csv", tmp_path / "b.csv", **where)
        assert found.leaks.leak.tolist() == ["duplicate", "unreviewed", "same bytes"]
        assert found.clean.to_dict("records") == [{"file": "coffee.jpg", "set": "test", "note": "d"}]


def test_an_intact_file_survives_its_truncated_copy(tmp_path, ws):
    folder = draw(tmp_path / "photos", [1])
    (folder / "0.jpg").write_bytes((folder / "1.jpg").read_bytes()[:-24])
    vitmem.dedup(ws, [folder])
    assert vitmem.build(ws).manifest.file.tolist() == ["1.jpg"]
