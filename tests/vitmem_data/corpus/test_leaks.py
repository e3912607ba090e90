"""The one leak check, through each command that uses it."""

import shutil
from itertools import pairwise
from pathlib import Path

import pandas as pd
import pytest
from conftest import TINY, command, numbered, score_of, write_scores
from PIL import Image, ImageOps

import vitmem
from vitmem.example import PHOTOS, drawing
from vitmem_data.corpus.seen import read_fingerprints
from vitmem_data.io.files import digest_of
from vitmem_data.verdicts.log import record
from vitmem_data.workspace import Workspace

FORMAT_1 = Path(__file__).parents[2] / "format_1"


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    """A run whose 20 training images are gone. Its table had a column `group` of the user's own."""
    folder = tmp_path_factory.mktemp("trained")
    table = pd.read_csv(numbered(folder / "photos", range(20))).assign(group=["young", "old"] * 10)
    vitmem.train(table, folder / "run", images=folder / "photos", preset="quick", backbone=TINY)
    shutil.rmtree(folder / "photos")
    return folder / "run"


def edited(folder, edit, seeds=range(20)):
    folder.mkdir()
    for seed in seeds:
        edit(drawing(seed)).save(folder / f"copy_{seed}.jpg")
    return write_scores(folder.with_suffix(".csv"), {f"copy_{seed}.jpg": score_of(seed) for seed in seeds})


def test_a_users_group_column_is_their_own(trained):
    seen = pd.read_csv(trained / "seen.csv")
    assert seen.group.nunique() == 20 and set(seen.own_group) == {"young", "old"}


def test_a_fingerprint_is_a_few_hundred_bytes(trained):
    assert [*map(len, read_fingerprints(trained).values())] == [600] * 20


@pytest.mark.parametrize(
    "edit",
    [
        lambda image: image.resize((160, 120)),
        lambda image: ImageOps.mirror(image.convert("L")),
        lambda image: image.crop((16, 12, 310, 230)),
        lambda image: image.rotate(90, expand=True),
    ],
)
def test_copies_are_recognised_when_the_training_images_are_gone(trained, tmp_path, edit):
    result = vitmem.evaluate(trained, edited(tmp_path / "copies", edit, range(30)), images=tmp_path / "copies")
    assert (result["seen"], result["unseen"]["images"]) == (20, 10)
    assert result["compared"] == {"train": {"fingerprint": 20}, "test": {"pixels": 30}}


def test_unrelated_images_with_the_training_names_are_unseen(trained, tmp_path):
    table = pd.read_csv(numbered(tmp_path / "photos", range(100, 120))).assign(group="young")
    table.to_csv(tmp_path / "test.csv")
    printed = command("evaluate", trained, tmp_path / "test.csv", "--images", tmp_path / "photos").stdout
    assert "trained on none of these" in printed and "20 training images by the run's fingerprints" in printed


def test_audit_takes_a_table_a_run_or_a_folder_on_either_side(trained, tmp_path):
    table = numbered(tmp_path / "photos", [100, 7])
    drawing(9).resize((200, 150)).save(tmp_path / "photos/small.png")
    found = vitmem.audit(trained / "seen.csv", table, images=tmp_path / "photos")
    assert found.leaks[["test_file", "train_file", "leak"]].to_numpy().tolist() == [["1.jpg", "7.jpg", "same bytes"]]
    assert vitmem.audit(trained, tmp_path / "photos").leaks.train_file.tolist() == ["7.jpg", "9.jpg"]
    assert vitmem.audit(tmp_path / "photos", trained).leaks.train_file.tolist() == ["1.jpg", "small.png"]
    assert len(vitmem.audit(trained, trained).leaks) == 20
    numbered(tmp_path / "other", [9, 101])
    result = command("audit", tmp_path / "other", tmp_path / "photos")
    assert (
        result.returncode == 1 and "duplicate: 1\n  small.png = 0.jpg\nCompared 2 training images by" in result.stdout
    )


def test_names_alone_are_said_to_be_so(tmp_path):
    table = numbered(tmp_path / "photos", range(3))
    assert "3 training images only by name" in command("audit", table, table).stdout


def test_a_run_without_fingerprints_never_claims_too_much(tmp_path):
    seen = pd.read_csv(FORMAT_1 / "frozen/seen.csv")[["file", "mem"]]
    (folder := tmp_path / "small").mkdir()
    for file in seen.file:
        Image.open(FORMAT_1 / "workspace/images" / file).resize((80, 60)).save(folder / file)
    assert vitmem.evaluate(FORMAT_1 / "frozen", seen, images=folder)["seen"] == len(seen)
    result = vitmem.evaluate(FORMAT_1 / "frozen", seen.assign(mem=seen.mem / 2), images=folder)
    assert result["seen"] == 0 and result["compared"]["train"] == {"sha256": len(seen)}


def test_a_declared_duplicate_group_is_never_divided(tmp_path):
    table = pd.read_csv(numbered(tmp_path / "photos", range(12))).assign(duplicate_group=[*"aabbccddeeff"])
    vitmem.train(table[:11], tmp_path / "run", images=tmp_path / "photos", preset="quick", backbone=TINY)
    assert pd.read_csv(tmp_path / "run/seen.csv").group.nunique() == 6
    assert vitmem.audit(table[:11], table[11:], images=tmp_path / "photos").leaks.leak.tolist() == ["same group"]


def test_a_build_keeps_declared_groups_together_and_na_is_no_group(tmp_path, ws):
    table = pd.read_csv(numbered(tmp_path / "photos", range(20))).assign(duplicate_group=[*"abcdABCD" * 2, *["NA"] * 4])
    vitmem.ingest("folder", tmp_path / "photos", ws, scores=table)
    manifest = vitmem.build(ws, test_share=0.5).manifest
    assert manifest.group.nunique() == 8 and manifest.group.str.fullmatch("[0-9a-f]{16}").all()
    assert manifest.groupby("duplicate_group").split.nunique()[[*"abcd"]].tolist() == [1] * 4
    assert vitmem.audit(table[:18], table[18:]).leaks.empty


def test_a_group_that_is_added_to_built_splits_counts(example):
    train, test = (pd.read_csv(example / f"ws/splits/{side}.csv") for side in ("train", "test"))
    train.loc[0, "duplicate_group"] = test.loc[0, "duplicate_group"] = "one person"
    assert vitmem.audit(train, test).leaks[["test_file", "leak"]].to_numpy().tolist() == [[test.file[0], "same group"]]


def test_a_missed_test_share_is_explained_with_its_mend(tmp_path, ws):
    vitmem.ingest("folder", tmp_path / "photos", ws, scores=numbered(tmp_path / "photos", range(50)))
    digests = vitmem.build(ws).manifest.sort_values("split").sha256.tolist()
    record(Workspace(ws), [(a, b, "same_scene") for a, b in pairwise(digests[:45])], "test")
    note = vitmem.build(ws).notes[-1]
    assert "90% of the rows, not 10%" in note and "largest group has 45" in note and "--seed 1" in note
    afresh = vitmem.build(ws, seed=1)
    assert (afresh.manifest.split == "test").sum() in (4, 5) and afresh.notes == []


def test_a_pair_that_verdicts_imply_is_settled_everywhere(tmp_path, ws):
    (folder := tmp_path / "photos").mkdir()
    grey = Image.open(PHOTOS / "coffee.jpg").convert("L")
    for name, colour in zip("abc", ("red", "lime", "blue"), strict=True):
        Image.blend(grey.convert("RGB"), Image.new("RGB", grey.size, colour), 0.3).save(folder / f"{name}.jpg")
    assert vitmem.dedup(ws, [folder]).to_review == 3
    a, b, c = (digest_of(folder / f"{name}.jpg") for name in "abc")
    record(Workspace(ws), [(a, b, "duplicate"), (b, c, "different")], "test")
    built = vitmem.build(ws)
    assert vitmem.status(ws).to_review == 0 and built.notes == ["Removed 1: duplicate"]
    assert built.manifest.group.nunique() == 2 and "review" not in set(pd.read_csv(ws / "pairs.csv").status)
    assert vitmem.audit(pd.DataFrame({"file": ["a.jpg"]}), pd.DataFrame({"file": ["c.jpg"]}), workspace=ws).leaks.empty
