"""Verdicts on files that get other bytes."""

from conftest import draw

import vitmem
from vitmem.example import drawing
from vitmem_data.io.files import digest_of
from vitmem_data.verdicts.decisions import Decisions
from vitmem_data.verdicts.log import exclude, record
from vitmem_data.workspace import Workspace
from vitmem_data.workspace.records import key_of


def test_verdicts_follow_an_image_that_is_saved_again_but_not_another_in_its_place(tmp_path, ws):
    folder = draw(tmp_path / "photos", range(4))
    vitmem.dedup(ws, [folder])
    stored, old = Workspace(ws), [digest_of(folder / f"{seed}.jpg") for seed in range(4)]
    record(stored, [(old[0], old[1], "same_scene")], "Anna")
    exclude(stored, old[2:], "dull", "Anna")
    for seed in range(3):
        drawing(seed).resize((280, 210)).save(folder / f"{seed}.jpg")
    drawing(9).save(folder / "3.jpg")
    vitmem.dedup(ws)
    decisions, new = Decisions.of(stored), [digest_of(folder / f"{seed}.jpg") for seed in range(4)]
    assert decisions.status[key_of(*new[:2])] == "same_scene"
    assert [digest in decisions.excluded for digest in new] == [False, False, True, False]
