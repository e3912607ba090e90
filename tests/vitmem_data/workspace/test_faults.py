"""Faults. benchmarks/kills.py kills every long command many more times."""

import resource
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
from conftest import COMMAND, TINY, command, draw, scored, sql

import vitmem
from vitmem import VitmemError
from vitmem.example import drawing
from vitmem_data.finder.embeddings import finder_cache
from vitmem_data.verdicts.log import exclude
from vitmem_data.workspace import Workspace

FORMAT_1 = Path(__file__).parents[2] / "format_1"


def ingested(example, ws):
    vitmem.ingest("folder", example / "images", ws, scores=example / "synthetic_scores.csv", name="example")


def same_results(example, ws):
    return all(
        (ws / name).read_bytes() == (example / "ws" / name).read_bytes()
        for name in ("pairs.csv", "manifest.csv", "splits/test.csv")
    )


def kill(step, number, *words):
    program = [sys.executable, Path(__file__).with_name("killed.py"), step, number, *words]
    result = subprocess.run([*map(str, program)], capture_output=True, text=True)
    assert result.returncode == -signal.SIGKILL, f"it never came to {step}: {result.stderr}"


def described(ws):
    digests = [entry.digest for entry in ws.sources.entries()]
    with finder_cache(ws.cache) as cache:
        return sum(map(bool, cache.get_each(digests))) / len(digests)


def test_a_build_that_is_killed_in_each_stage_finishes_the_same(example, ws):
    """What each kill leaves behind shows that it came in the middle of its stage."""
    ingested(example, ws)
    stored, build = Workspace(ws), ("build", "-w", ws)

    kill("REPLACE INTO entries", 40, *build)
    assert 0 < described(stored) < 1 and not stored.pairs.search_name()

    kill("INSERT INTO pairs", 2, *build)
    assert described(stored) == 1 and not stored.pairs.all() and not stored.pairs.covers_all_images()

    kill("REPLACE INTO sides", 50, *build)
    assert stored.pairs.covers_all_images() and not stored.sides.splits()

    kill(r"open .*\.draft-.*\.html", 1, *build)
    assert stored.sides.splits() and list(ws.glob("splits/.draft-*")) and not (ws / "manifest.csv").exists()

    kill("rename to .*/splits/train.csv$", 1, *build)
    assert (ws / "splits/test.csv").exists() and not (ws / "splits/train.csv").exists()
    assert not vitmem.status(ws).built

    vitmem.build(ws)
    assert same_results(example, ws) and vitmem.status(ws).built and not list(ws.rglob(".draft-*"))


def test_a_kill_leaves_no_new_test_file_beside_an_old_training_file(example, ws):
    shutil.copytree(example / "ws", ws)
    kill("rename to .*/splits/train.csv$", 1, "build", "-w", ws, "--seed", 1)
    assert (ws / "splits/test.csv").read_bytes() != (example / "ws/splits/test.csv").read_bytes()
    assert not (ws / "splits/train.csv").exists()


def test_a_killed_import_stores_all_of_its_verdicts_or_none(ws, tmp_path):
    theirs, ours = Workspace(tmp_path / "theirs", create=True), Workspace(ws, create=True)
    exclude(theirs, [letter * 64 for letter in "abc"], "watermark", "first")
    vitmem.export_verdicts(theirs, file := tmp_path / "verdicts.csv")
    kill("INTO verdicts", 3, "verdicts", "import", file, "-w", ws)
    assert ours.verdicts.count() == 0
    assert vitmem.import_verdicts(ws, file).added == 3


def test_two_commands_take_turns(example, ws):
    ingested(example, ws)
    processes = [
        subprocess.Popen([*COMMAND, name, "-w", ws], stdout=subprocess.DEVNULL) for name in ("build", "dedup", "build")
    ]
    assert [process.wait() for process in processes] == [0, 0, 0]
    assert same_results(example, ws)


@pytest.mark.parametrize("room", [1000, 40_000, 300_000])
def test_running_out_of_room_is_an_error_that_loses_nothing(example, ws, room):
    ingested(example, ws)
    result = command("build", "-w", ws, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (room, room)))
    assert result.returncode == 2 and str(ws) in result.stderr and "Traceback" not in result.stderr
    vitmem.build(ws)
    assert same_results(example, ws)


@pytest.mark.parametrize(
    ("preset", "room", "file"),
    [("paper", 10**6, "pixels.partial"), ("paper", 10**7, "state.partial"), ("quick", 10**7, "model.safetensors")],
)
def test_training_without_room_names_the_file(example, run, tmp_path, preset, room, file):
    words = [
        "train",
        example / "ws/splits/test.csv",
        "-w",
        example / "ws",
        "--preset",
        preset,
        "--backbone",
        TINY,
        "--out",
        tmp_path,
    ]
    result = command(*words, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (room, room)))
    assert result.returncode == 2 and f"Error: {tmp_path / file}: " in result.stderr


@pytest.mark.parametrize("place", [0, 5000, 70_000, 200_000, 500_000])
def test_a_damaged_cache_is_computed_again(example, ws, place):
    shutil.copytree(example / "ws", ws)
    with next(ws.glob("cache/finder*")).open("r+b") as file:
        file.seek(place)
        file.write(b"\xa5" * 3000)
    vitmem.dedup(ws, neighbours=9)
    vitmem.dedup(ws, neighbours=8)
    assert same_results(example, ws)


def test_sources_that_change_between_stages(tmp_path, ws):
    folder = draw(tmp_path / "mes phötos", range(8))
    scored(folder, ws)
    vitmem.dedup(ws)
    (folder / "1.jpg").unlink()
    drawing(3).resize((200, 150)).save(folder / "2.jpg")
    assert vitmem.build(ws).removed[["file", "reason"]].to_numpy().tolist() == [
        ["1.jpg", "no image"],
        ["2.jpg", "duplicate"],
    ]


def test_a_corrected_score_reaches_the_next_build(tmp_path, ws):
    scored(draw(tmp_path / "own", range(2)), ws)
    draw(tmp_path / "memcat/animal/cat", [7])
    tables = {
        tmp_path / "own.csv": "file,mem\n0.jpg,{}\n",
        tmp_path
        / "memcat/memcat_image_data.csv": "image_file,subcategory,memorability_wo_fa_correction\n7.jpg,cat,{}\n",
    }
    for path, text in tables.items():
        path.write_text(text.format(0.5))
    vitmem.ingest("memcat", tmp_path / "memcat", ws)
    assert vitmem.build(ws).manifest.mem.tolist() == [0.5, 0.5] and vitmem.status(ws).built
    for path, text in tables.items():
        path.write_text(text.format(0.25))
    assert not vitmem.status(ws).built
    assert vitmem.build(ws).manifest.mem.tolist() == [0.25, 0.25]
    for path in tables:
        path.unlink()
    assert vitmem.status(ws).built and vitmem.build(ws).manifest.mem.tolist() == [0.25, 0.25]


def test_a_table_that_is_put_to_another_use_changes_no_scores(tmp_path, ws):
    table, scores = tmp_path / "scores.csv", {"a": 0.25, "b": 0.5}
    for _ in range(2):
        for seed, (name, score) in enumerate(scores.items()):
            drawing(seed).save(draw(tmp_path / name, []) / "0.jpg")
            table.write_text(f"file,mem\n0.jpg,{score}\n")
            vitmem.ingest("folder", tmp_path / name, ws, scores=table)
        assert vitmem.build(ws).manifest.mem.tolist() == [0.25, 0.5]


def test_a_table_that_sources_share_corrects_them_all(tmp_path, ws):
    (table := tmp_path / "scores.csv").write_text("file,mem\n0.jpg,0.1\n1.jpg,0.2\n")
    for seed in range(2):
        vitmem.ingest("folder", draw(tmp_path / f"set{seed}", [seed]), ws, scores=table)
    table.write_text("file,mem\n0.jpg,0.3\n1.jpg,0.4\n")
    vitmem.ingest("folder", tmp_path / "set0", ws, scores=table)
    assert vitmem.build(ws).manifest.mem.tolist() == [0.3, 0.4]


def test_a_read_only_source_stays_untouched(tmp_path, ws):
    folder = draw(tmp_path / "photos", range(3))
    for path in [*folder.iterdir(), folder]:
        path.chmod(0o555)
    before = {path: path.stat().st_ctime_ns for path in [folder, *folder.iterdir()]}
    vitmem.dedup(ws, [folder])
    vitmem.build(ws)
    assert {path: path.stat().st_ctime_ns for path in [folder, *folder.iterdir()]} == before


def test_a_newer_or_damaged_workspace_is_refused_untouched(ws):
    sql(Workspace(ws, create=True), "PRAGMA user_version = 99")
    before = (ws / "workspace.sqlite").read_bytes()
    with pytest.raises(VitmemError, match=r"format 99.*Upgrade"):
        vitmem.dedup(ws)
    assert (ws / "workspace.sqlite").read_bytes() == before
    (ws / "workspace.sqlite").write_bytes(b"x" * 5000)
    with pytest.raises(VitmemError, match="not a database"):
        vitmem.status(ws)


def test_a_workspace_of_format_1_opens_whole(ws):
    """Never regenerate format_1/: it stands for what users have stored."""
    ws = Workspace(shutil.copytree(FORMAT_1 / "workspace", ws))
    assert [entry.verdict for entry in ws.verdicts.log()] == ["different", "undo", "duplicate", "same_scene"]
    assert vitmem.status(ws).reviewed == 2
    vitmem.build(ws)
    columns = ["file", "mem", "set", "split", "sha256"]
    assert pd.read_csv(ws.folder / "manifest.csv")[columns].equals(pd.read_csv(FORMAT_1 / "manifest.csv")[columns])


@pytest.mark.parametrize("run", ["fine_tuned", "frozen"])
def test_a_checkpoint_of_format_1_predicts_as_it_did(run):
    expected = pd.read_csv(FORMAT_1 / run / "expected.csv")
    scores = vitmem.ViTMem(FORMAT_1 / run, precision="float32")(
        [FORMAT_1 / "workspace/images" / file for file in expected.file]
    )
    assert scores == pytest.approx(expected.mem.tolist(), abs=1e-4)
