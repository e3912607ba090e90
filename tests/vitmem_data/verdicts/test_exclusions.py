"""Excluded images: in the log, in a file of verdicts, and in a build."""

import shutil

import pandas as pd
import pytest
from conftest import draw, scored

import vitmem
from vitmem import VitmemError
from vitmem.example import drawing
from vitmem_data.verdicts.decisions import Decisions
from vitmem_data.verdicts.log import exclude, record, restoration, reviewer_id, undo
from vitmem_data.workspace import Workspace
from vitmem_data.workspace.records import Reviewer

A = "a" * 64


def digests(ws, *files):
    return [entry.digest for entry in ws.sources.entries() if entry.file in files]


def removed(ws):
    return vitmem.build(ws).removed[["file", "reason", "kept_file"]].to_numpy().tolist()


def test_an_exclusion_follows_its_image_through_a_rename_and_into_another_lab(tmp_path):
    scored(folder := draw(tmp_path / "photos", range(6)), tmp_path / "ours")
    ours, theirs = Workspace(tmp_path / "ours"), tmp_path / "theirs"
    vitmem.dedup(ours)
    exclude(ours, digests(ours, "1.jpg"), " =filigrane,  très visible ", "first")
    exclude(ours, digests(ours, "2.jpg"), "NA", "first")
    exclude(ours, digests(ours, "3.jpg"), "a slip", "first")
    undo(ours, "first")
    vitmem.export_verdicts(ours, file := tmp_path / "verdicts.csv")

    copy = shutil.copytree(folder, tmp_path / "copy")
    (copy / "1.jpg").rename(copy / "one.jpg")
    scored(copy, theirs)
    assert [vitmem.import_verdicts(theirs, file) for _ in range(2)] == [(4, 0), (0, 0)]
    assert removed(theirs) == [["2.jpg", "excluded: NA", ""], ["one.jpg", "excluded: =filigrane, très visible", ""]]
    assert "Removed: excluded" in (theirs / "report.html").read_text()
    assert vitmem.status(theirs).reviewed == 0 and pd.read_csv(theirs / "pairs.csv").empty


def test_a_copy_takes_an_excluded_images_place_and_side_and_the_build_says_so(tmp_path, ws):
    folder = draw(tmp_path / "photos", range(6))
    drawing(0).resize((240, 180)).save(folder / "small.jpg")
    scored(folder, ws)
    side = vitmem.build(ws, test_share=0.5).manifest.set_index("file").split["0.jpg"]
    exclude(ws := Workspace(ws), digests(ws, "0.jpg"), "watermark", "first")
    assert removed(ws) == [["0.jpg", "excluded: watermark", "small.jpg"]]
    built = vitmem.build(ws)
    assert built.manifest.set_index("file").split["small.jpg"] == side
    assert "Kept 1 image in place of an excluded copy: small.jpg" in built.notes


def test_excluding_every_scored_image_lets_no_unscored_one_in(tmp_path, ws):
    scored(folder := draw(tmp_path / "photos", range(2)), ws)
    draw(folder, [2])
    vitmem.dedup(ws := Workspace(ws))
    exclude(ws, digests(ws, "0.jpg", "1.jpg"), "dull", "first")
    with pytest.raises(VitmemError, match="excluded"):
        vitmem.build(ws)


def test_a_reason_beside_a_pair_stays_the_users_note(ws, tmp_path):
    record(ws := Workspace(ws, create=True), [(A, "b" * 64, "different")], "first")
    vitmem.export_verdicts(ws, file := tmp_path / "verdicts.csv")
    pd.read_csv(file, dtype=str).assign(reason="another cat").to_csv(file, index=False)
    assert vitmem.import_verdicts(ws, file).added == 0
    with pytest.raises(VitmemError, match="would lose: reason"):
        vitmem.export_verdicts(ws, file)


def test_lifting_ones_own_exclusion_leaves_a_colleagues(ws):
    ws = Workspace(ws, create=True)
    exclude(ws, [A], "dull", "first")
    exclude(ws, [A], "blurred", "second")
    assert Decisions.of(ws).excluded == {A: "dull; blurred"}
    ws.verdicts.append([restoration(Reviewer("first", reviewer_id("first")), "v1", A, settles=False)])
    assert Decisions.of(ws).excluded == {A: "blurred"}


@pytest.mark.parametrize(
    ("edit", "complaint"),
    [({"reason": ""}, "needs a reason"), ({"reason": "other"}, "its reason is other"), ({"b": "b" * 64}, "b the same")],
)
def test_an_edited_exclusion_is_named(ws, tmp_path, edit, complaint):
    exclude(ws := Workspace(ws, create=True), [A], "dull", "first")
    vitmem.export_verdicts(ws, file := tmp_path / "verdicts.csv")
    table = pd.read_csv(file, dtype=str, keep_default_na=False)
    with pytest.raises(VitmemError, match=f"row 2: .*{complaint}"):
        vitmem.import_verdicts(ws, table.assign(**edit))
    assert vitmem.import_verdicts(ws, table.assign(action="", b="", reason="other", verdict="Exclude")).added == 1
    assert Decisions.of(ws).excluded == {A: "other"}
