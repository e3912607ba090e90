import inspect
import json
import os
import pickle
import re
import subprocess
import sys
from dataclasses import fields
from pathlib import Path

import pytest
import typer
from conftest import command, draw
from typer.main import get_command

import vitmem
from vitmem import VitmemError
from vitmem.cli import app
from vitmem_data.workspace import cache_folder
from vitmem_model.training.presets import Settings

HEAVY = ("torch", "faiss")


def loaded(program):
    printed = subprocess.check_output([sys.executable, "-c", f"import sys\n{program}\nprint(*sys.modules)"], text=True)
    return set(printed.splitlines()[-1].split())


def test_the_demo_runs_from_a_wheel_outside_the_checkout(tmp_path):
    subprocess.run(
        [sys.executable, "-m", "pip", "install", "--no-deps", "--target", tmp_path / "site", Path(__file__).parents[2]],
        check=True,
        capture_output=True,
    )
    result = command("demo", cwd=tmp_path, env=os.environ | {"PYTHONPATH": str(tmp_path / "site")})
    assert result.returncode == 0, result.stderr
    assert "knew their scores" not in result.stderr
    assert "synthetic" in result.stdout and result.stdout.endswith(f"review -w {Path('vitmem-demo/ws')}\n")
    assert json.loads((tmp_path / "vitmem-demo/test.json").read_text())["spearman"] > 0.5
    assert {"board.js", "board.css", "viewer.js"} <= {path.name for path in (tmp_path / "site/review_app").rglob("*")}


def test_status_names_the_next_command(tmp_path, ws):
    folder = draw(tmp_path / "photos", range(6))
    (tmp_path / "scores.csv").write_text("file,mem\n0.jpg,0.5\n1.jpg,0.6\ngone.jpg,0.7\n")
    assert (
        "No image for 1 row: gone.jpg"
        in command("ingest", "folder", folder, "--scores", tmp_path / "scores.csv", "-w", ws).stdout
    )
    for step in ("dedup", "build"):
        assert f"Next: vitmem {step}" in command("status", "-w", ws).stdout
        assert command(step, "-w", ws).returncode == 0
    assert "Next: vitmem train" in command("status", "-w", ws).stdout


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("status -w nowhere", "nowhere is not a workspace"),
        ("dedup nowhere -w ws", "nowhere is not a folder"),
        ("audit a.csv b.csv", "a.csv is not a file"),
        ("dedup photos -w photos/0.jpg/ws", "Not a directory"),
        ("build -w ws --published --seed 1", "takes no other settings"),
    ],
)
def test_errors_come_without_a_traceback(tmp_path, words, message):
    draw(tmp_path / "photos", [0])
    result = command(*words.split(), cwd=tmp_path)
    assert (result.returncode, result.stderr[:7]) == (2, "Error: ") and message in result.stderr


def test_help_and_the_review_app_load_nothing_heavy():
    assert not {*HEAVY, "numpy", "pandas"} & loaded(
        "from vitmem.cli import app; app(['--help'], standalone_mode=False)"
    )
    assert not {*HEAVY} & loaded("import review_app.server, vitmem_data.corpus.building")


def test_faiss_stays_out_of_the_callers_process(example, ws):
    assert not {*HEAVY} & loaded(f"import vitmem; vitmem.dedup({str(ws)!r}, [{str(example / 'images')!r}])")


def test_python_calls_take_paths_as_people_type_them(run, tmp_path, monkeypatch):
    draw(tmp_path / "home/photos", range(3))
    monkeypatch.setenv("XDG_CACHE_HOME", str(cache_folder().parent))
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.chdir(tmp_path)
    assert vitmem.dedup("~/ws", "~/photos").images == 3
    assert command("build", "--workspace=~/ws").returncode == command("status", "--workspace=~/ws").returncode == 0
    vitmem.export("~/ws", out="~/corpus")
    model = vitmem.ViTMem(run)
    model.to_csv("~/photos", "~/predicted.csv")
    assert model("~/photos/0.jpg") == pytest.approx(next(iter(model("~/photos").values())), abs=0.01)
    assert {path.name for path in tmp_path.glob("*/*")} == {"photos", "ws", "corpus", "predicted.csv", ".vitmem"}
    assert [path.name for path in tmp_path.iterdir()] == ["home"]
    with pytest.raises(VitmemError, match="Got a DataFrame in place of a path"):
        vitmem.status(vitmem.build("~/ws").manifest)


def test_each_commands_options_are_keywords_of_its_function():
    for name, parsed in get_command(app).commands.items():
        if name not in ("demo", "verdicts"):
            keywords = {*inspect.signature(getattr(vitmem, name)).parameters}
            elsewhere = {"build": {"published", "folder"}}.get(name, {field.name for field in fields(Settings)})
            assert {option.name for option in parsed.params} <= keywords | elsewhere, name
            assert pickle.loads(pickle.dumps(getattr(vitmem, name))) is getattr(vitmem, name)


def test_help_lists_every_command_under_a_topic():
    listed = re.findall(r"^  ([a-z]+)  ", command("--help").stdout, re.MULTILINE)
    assert sorted(listed) == sorted(typer.main.get_command(app).commands)
