import shutil

import pandas as pd
import pytest
from conftest import command, draw, numbered
from hypothesis import given
from hypothesis import strategies as st

import vitmem
from vitmem import VitmemError
from vitmem_data.corpus.copies import made_distinct
from vitmem_data.io.files import digest_of, stamp
from vitmem_data.verdicts.log import record
from vitmem_data.workspace import Workspace


def files_in(folder):
    return {path.relative_to(folder).as_posix(): stamp(path) for path in folder.rglob("*.jpg")}


def test_the_folder_has_the_kept_images_and_ingests_as_it_is(example, tmp_path, ws):
    before = files_in(example / "images")
    assert command("export", "-w", example / "ws", "--out", tmp_path / "clean", "--format", "folder").returncode == 0
    table, manifest = pd.read_csv(tmp_path / "clean/images.csv"), pd.read_csv(example / "ws/manifest.csv")
    assert "split" not in table and table.original_file.equals(manifest.file) and table.luminance.notna().all()
    assert [digest_of(tmp_path / "clean" / file) for file in table.file] == manifest.sha256.tolist()
    assert {*files_in(tmp_path / "clean")} == {*table.file} and files_in(example / "images") == before
    added = vitmem.ingest("folder", tmp_path / "clean", ws, scores=tmp_path / "clean/images.csv")
    assert added.usable == added.rows == len(manifest)


def test_exporting_again_follows_the_corpus_and_spares_other_files(tmp_path, ws):
    out = tmp_path / "clean"
    for name, seeds in (("a", [1, 2]), ("b", [3, 4, 1])):
        vitmem.ingest("folder", tmp_path / name, ws, scores=numbered(tmp_path / name, seeds))
    vitmem.build(ws)
    vitmem.export(ws, out, format="folder")
    assert {*files_in(out)} == {f"images/{source}/{number}.jpg" for source in "ab" for number in (0, 1)}
    draw(out / "images", [9])
    before = files_in(out)
    (tmp_path / "b/1.jpg").unlink()
    vitmem.dedup(ws)
    with pytest.raises(VitmemError, match="changed since its last build"):
        vitmem.export(ws, out, format="folder")
    vitmem.build(ws)
    vitmem.export(ws, out, format="folder")
    del before["images/b/1.jpg"]
    assert files_in(out) == before
    shutil.copy(out / "images/9.jpg", out / "images/a/0.jpg")
    with pytest.raises(VitmemError, match="edited since"):
        vitmem.export(ws, out, format="folder")


@pytest.mark.parametrize("format", ["parquet", "folder"])
def test_no_export_goes_by_a_build_from_before_a_verdict(example, tmp_path, ws, format):
    manifest = pd.read_csv(shutil.copytree(example / "ws", ws) / "manifest.csv")
    record(Workspace(ws), [(*manifest.groupby("split").sha256.first(), "duplicate")], "test")
    with pytest.raises(VitmemError, match="changed since its last build"):
        vitmem.export(ws, tmp_path / "corpus", format=format)


def test_a_folder_without_scores_leads_to_export(tmp_path, ws):
    vitmem.dedup(ws, draw(tmp_path / "photos", range(2)))
    for step in ("build", "status"):
        assert "Next: vitmem export --format folder --out clean" in command(step, "-w", ws).stdout


def test_copies_never_land_in_a_source(tmp_path, ws):
    vitmem.dedup(ws, draw(tmp_path / "study/images", range(2)))
    vitmem.build(ws)
    for out in ("study/images/clean", "study/images", "study"):
        with pytest.raises(VitmemError, match="would change the source images"):
            vitmem.export(ws, tmp_path / out, format="folder")
    assert sorted(path.name for path in (tmp_path / "study").rglob("*")) == ["0.jpg", "1.jpg", "images"]


@given(st.lists(st.sampled_from(["a.jpg", "A.JPG", "a_2.jpg", "b/a.jpg", "B/a.jpg", "c.png"]), max_size=8))
def test_names_differ_even_without_letter_case(names):
    distinct = made_distinct(names)
    assert len({name.lower() for name in distinct}) == len(names)
    lower = [name.lower() for name in names]
    assert all(new == old for new, old in zip(distinct, names, strict=True) if lower.count(old.lower()) == 1)
