"""A file of verdicts that has been edited, has been through a spreadsheet, or comes from another lab."""

import codecs
import shutil
from pathlib import Path

import pandas as pd
import pytest

import vitmem
from vitmem import VitmemError
from vitmem_data.verdicts.decisions import Decisions
from vitmem_data.verdicts.log import new_entry, record, undo
from vitmem_data.workspace import Workspace
from vitmem_data.workspace.records import Reviewer

A, B, C = (letter * 64 for letter in "abc")
FORMAT_1 = Path(__file__).parents[2] / "format_1/workspace"


@pytest.fixture
def ws(ws):
    return Workspace(ws, create=True)


def exported(ws):
    vitmem.export_verdicts(ws, path := ws.folder.with_suffix(".csv"))
    return pd.read_csv(path, dtype=str, keep_default_na=False)


@pytest.mark.parametrize(("said", "meant"), [("duplicate", "different"), ("different", "duplicate")])
def test_a_corrected_row_is_named_and_applies_without_its_action(ws, said, meant):
    record(ws, [(A, B, said), (B, C, "same_scene")], "first")
    table = exported(ws).sort_values("a").assign(verdict=[meant, "same_scene"])
    with pytest.raises(VitmemError, match=f"row 2: its verdict is {meant}, but the workspace has {said}.*empty its"):
        vitmem.import_verdicts(ws, table)
    assert ws.verdicts.count() == 2
    table.loc[table.a == A, "action"] = ""
    table.to_csv(path := ws.folder.with_suffix(".csv"), index=False)
    assert [vitmem.import_verdicts(ws, path).added for _ in range(2)] == [1, 0]
    assert Decisions.of(ws).status == {(A, B): meant, (B, C): "same_scene"}
    assert vitmem.export_verdicts(ws, path) == 3


@pytest.mark.parametrize(("column", "cell"), [("keep", B), ("settles", "1"), ("keep", "B"), ("settles", "2")])
def test_no_other_edit_is_dropped_silently(ws, column, cell):
    record(ws, [(A, B, "duplicate")], "first")
    with pytest.raises(VitmemError, match=f"row 2: (its )?{column}"):
        vitmem.import_verdicts(ws, exported(ws).assign(**{column: cell}))


@pytest.mark.parametrize("action", [{}, {"action": "mine"}])
def test_a_copied_and_corrected_row_is_named_in_a_workspace_that_has_neither(ws, tmp_path, action):
    record(ws, [(A, B, "duplicate")], "first")
    table = exported(ws)
    with pytest.raises(VitmemError, match="row 3: its verdict is different, but row 2 has duplicate"):
        both = pd.concat([table, table.assign(verdict="different", **action)], ignore_index=True)
        vitmem.import_verdicts(Workspace(tmp_path / "other", create=True), both)


def test_an_undo_that_is_changed_back_to_its_verdict_is_named(ws):
    record(ws, [(A, B, "duplicate")], "first")
    undo(ws, "first")
    with pytest.raises(VitmemError, match="row 3: its verdict is duplicate, but the workspace has undo"):
        vitmem.import_verdicts(ws, exported(ws).assign(verdict="duplicate"))


def test_a_row_changed_to_undo_cancels_only_its_own_pair(ws):
    record(ws, [(A, B, "duplicate"), (B, C, "duplicate")], "first")
    vitmem.import_verdicts(ws, exported(ws).assign(verdict=["undo", "duplicate"]))
    assert Decisions.of(ws).status == {(B, C): "duplicate"}


@pytest.mark.parametrize("dropped", [[], ["reviewer_id"]], ids=["with ids", "without"])
def test_a_garbled_name_is_still_the_same_reviewer(ws, tmp_path, dropped):
    record(ws, [(A, B, "duplicate")], "Åse Ødegård")
    theirs = Workspace(shutil.copytree(ws.folder, tmp_path / "theirs"))
    record(theirs, [(A, B, "different")], "Åse Ødegård")
    table = exported(theirs).drop(columns=dropped)
    assert (tmp_path / "theirs.csv").read_bytes().startswith(codecs.BOM_UTF8 + b"time,reviewer,")
    vitmem.import_verdicts(ws, table.assign(reviewer="Åse Ødegård".encode().decode("windows-1252")))
    assert Decisions.of(ws).status[A, B] == "different"
    assert {entry.reviewer for entry in ws.verdicts.log()} == {"Åse Ødegård"}


@pytest.mark.parametrize("dropped", [[], ["reviewer_id"]], ids=["with ids", "without"])
def test_two_labs_with_one_login_name_are_two_reviewers(ws, tmp_path, dropped):
    theirs = Workspace(tmp_path / "theirs", create=True)
    ws.verdicts.append([new_entry(Reviewer("admin", "r1"), "v1", (A, B), "duplicate")])
    theirs.verdicts.append([new_entry(Reviewer("admin", "r2"), "v2", (A, B), "different")])
    vitmem.import_verdicts(ws, exported(theirs).drop(columns=dropped))
    assert Decisions.of(ws).status[A, B] == "disputed"


def test_an_earlier_workspace_and_its_earlier_export_agree_on_the_reviewers(ws, tmp_path):
    stored = Workspace(shutil.copytree(FORMAT_1, tmp_path / "stored"))
    vitmem.import_verdicts(ws, exported(stored).drop(columns="reviewer_id"))
    assert ws.verdicts.log() == sorted(stored.verdicts.log())
    assert all(entry.reviewer_id for entry in ws.verdicts.log())


def test_a_verdict_waits_for_whoever_stored_one_first(ws):
    entry = new_entry(Reviewer("first", "r1"), "v1", (A, B), "duplicate")
    assert ws.verdicts.append([entry], after=0)
    assert not ws.verdicts.append([entry._replace(action="v2")], after=0)
    assert ws.verdicts.count() == 1
