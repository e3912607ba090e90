"""The rule for outputs, through each command."""

import json
import shutil
from pathlib import Path

import pytest
from conftest import TINY, command, numbered

import vitmem
from vitmem import VitmemError
from vitmem_data.io.files import digest_of
from vitmem_data.verdicts.decisions import Decisions
from vitmem_data.verdicts.log import record
from vitmem_data.workspace import Workspace
from vitmem_model.training import fine_tuning

FORMAT_1 = Path(__file__).parents[1] / "format_1"


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("[!.]*") if path.is_file() and ".vitmem" not in path.parts}


@pytest.fixture
def photos(tmp_path):
    numbered(tmp_path / "photos", range(10))
    return tmp_path / "photos"


def test_build_deletes_its_own_old_files_and_no_others(photos, ws):
    vitmem.ingest("folder", photos, ws, scores=photos.with_suffix(".csv"))
    vitmem.build(ws, folds=3)
    own = ["splits/validation_x.csv", "missing.csv", "differences.csv", "splits/fold_03_test.csv"]
    for name in own:
        (ws / name).write_text("mine")
    vitmem.build(ws, folds=0)
    assert all((ws / name).read_text() == "mine" for name in own)
    assert {path.name for path in (ws / "splits").iterdir()} == {
        "train.csv",
        "test.csv",
        "validation_x.csv",
        "fold_03_test.csv",
    }
    with pytest.raises(VitmemError, match=r"would write over .*fold_03_test\.csv"):
        vitmem.build(ws, folds=3)
    assert vitmem.status(ws).built


def test_a_score_table_is_never_the_manifest(photos, tmp_path):
    before = (table := photos.with_suffix(".csv").rename(tmp_path / "manifest.csv")).read_text()
    vitmem.ingest("folder", photos, tmp_path, scores=table)
    with pytest.raises(VitmemError, match=r"manifest\.csv is an input"):
        vitmem.build(tmp_path)
    assert table.read_text() == before and not (tmp_path / "pairs.csv").exists()


def test_an_edited_pair_list_stays_and_costs_no_verdict(example, tmp_path, ws, capsys):
    shutil.copytree(example / "ws", ws)
    (ws / "pairs.csv").write_text("my notes")
    record(
        other := Workspace(tmp_path / "other", create=True),
        [(*Decisions.of(Workspace(ws)).open[0], "different")],
        "test",
    )
    vitmem.export_verdicts(other, tmp_path / "verdicts.csv")
    assert vitmem.import_verdicts(ws, tmp_path / "verdicts.csv").added == 1
    assert (ws / "pairs.csv").read_text() == "my notes" and "The verdicts are saved" in capsys.readouterr().err


def test_evaluate_and_audit_spare_their_inputs_and_neighbours(run, photos, tmp_path):
    table = photos.with_suffix(".csv")
    (tmp_path / "test.png").write_text("my figure")
    vitmem.audit(table, table, out=tmp_path / "leaks.csv")
    before = contents(tmp_path)
    for out, message in ((table, "would hold JSON"), (tmp_path / "test.json", r"would write over .*test\.png")):
        with pytest.raises(VitmemError, match=message):
            vitmem.evaluate(run, table, images=photos, out=out)
    with pytest.raises(VitmemError, match="is an input"):
        vitmem.audit(table, table, clean=table)
    with pytest.raises(VitmemError, match="vitmem predict would write over"):
        vitmem.predict(photos, run, out=tmp_path / "leaks.csv")
    assert contents(tmp_path) == before


def test_our_figures_never_become_images(run, photos, ws, capsys):
    vitmem.evaluate(run, photos.with_suffix(".csv"), images=photos, out=photos / "test.json")
    assert vitmem.dedup(ws, [photos]).images == len(vitmem.predict(photos, run)) == 10
    said = capsys.readouterr().err
    assert "test.png" in said and "a figure from vitmem evaluate" in said


def test_a_settings_file_makes_no_folder_a_run(photos, tmp_path):
    for name in ("settings.json", "README.md", "log.csv"):
        (tmp_path / name).write_text('{"seed": 1}')
    before = contents(tmp_path)
    with pytest.raises(VitmemError, match="holds other files"):
        vitmem.train(photos.with_suffix(".csv"), tmp_path, images=photos, preset="quick", overwrite=True)
    assert contents(tmp_path) == before


def test_the_old_run_stands_until_the_new_one_is_whole(photos, tmp_path, monkeypatch):
    run = shutil.copytree(FORMAT_1 / "frozen", tmp_path / "run")
    (run / "notes.partial").write_text("mine")
    before, steps, schedule = contents(run), [], fine_tuning._schedule
    options = {"images": photos, "backbone": TINY, "epochs": 2, "batch_size": 4, "overwrite": True}

    def interrupted_once(step, total):
        steps.append(step)
        if steps == [0, 1, 2]:
            raise KeyboardInterrupt
        return schedule(step, total)

    monkeypatch.setattr(fine_tuning, "_schedule", interrupted_once)
    with pytest.raises(KeyboardInterrupt):
        vitmem.train(photos.with_suffix(".csv"), run, **options)
    assert contents(run).items() >= before.items()
    assert vitmem.train(photos.with_suffix(".csv"), run, **options)["settings"]["epochs"] == 2
    assert steps == [0, 1, 2, 2, 3] and [path.name for path in run.glob("*.partial")] == ["notes.partial"]
    (run / "README.md").write_text("My model")
    with pytest.raises(VitmemError, match=r"would write over .*README\.md"):
        vitmem.train(photos.with_suffix(".csv"), run, **options)


def test_a_workspace_of_format_1_builds_over_its_unedited_files_alone(ws):
    shutil.copytree(FORMAT_1 / "workspace", ws)
    for name in ("pairs.csv", "manifest.csv", "removed.csv"):
        (ws / name).write_text("as built")
    checksums = dict.fromkeys(("manifest.csv", "removed.csv"), digest_of(ws / "manifest.csv"))
    (ws / "provenance.json").write_text(json.dumps({"sha256": checksums}))
    (ws / "removed.csv").write_text("edited")
    with pytest.raises(VitmemError, match=r"write over \S*removed\.csv, which"):
        vitmem.build(ws)
    (ws / "removed.csv").unlink()
    assert len(vitmem.build(ws).manifest) == 13 and (ws / ".vitmem/earlier/pairs.csv").read_text() == "as built"


def test_the_demo_replaces_no_photo(tmp_path):
    (tmp_path / "images").mkdir()
    (tmp_path / "images/coffee.jpg").write_text("mine")
    assert command("demo", "--out", tmp_path).returncode == 2 and (tmp_path / "images/coffee.jpg").read_text() == "mine"
