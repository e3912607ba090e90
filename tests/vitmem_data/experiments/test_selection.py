import json
import shutil

import numpy as np
import pandas as pd
import pytest
from conftest import command, draw
from PIL import ExifTags, Image

import vitmem
from vitmem import VitmemError
from vitmem.example import drawing
from vitmem_data.corpus.image_statistics import DEFINITIONS
from vitmem_data.io.files import digest_of
from vitmem_data.verdicts.log import exclude, record
from vitmem_data.workspace import Workspace

UNMATCHED = {"ignore": list(DEFINITIONS), "alike": 1}
TWO = {"high": 2, "low": 2}


@pytest.fixture(scope="module")
def pool(tmp_path_factory):
    """Drawings with synthetic scores from -50 to 150, which go with their category and rating."""
    folder, rng = tmp_path_factory.mktemp("pool"), np.random.default_rng(0)
    table = pd.DataFrame({"file": [f"{seed}.jpg" for seed in range(60)], "category": ["Indoor", "outdoor"] * 30})
    table["rating"], table["room"] = rng.normal(size=60).round(2), rng.integers(2, size=60)
    table["mem"] = (50 + 20 * (table.rating + (table.category == "Indoor") + rng.normal(size=60))).round(1)
    table.loc[::4, "category"] = "indoor"
    table.to_csv(folder / "scores.csv", index=False)
    vitmem.dedup(folder / "ws", draw(folder / "photos", range(60)))
    return folder


def ranked(*names):
    return pd.DataFrame({"file": names, "mem": np.linspace(0.9, 0.1, len(names))})


def test_the_command_writes_matched_sets_for_an_experiment(pool, tmp_path):
    out = tmp_path / "stimuli"
    options = "--high", 12, "--low", 12, "--lists", 2, "--match", "Rating", "--ignore", "contrast,spatial frequency"
    result = command("select", pool / "scores.csv", "-w", pool / "ws", *options, "--out", out)
    assert "Matched exactly on category\nMatched to 0.05 SD on luminance, colourfulness, rating" in result.stdout
    selection, balance = pd.read_csv(out / "selection.csv"), pd.read_csv(out / "balance.csv")
    assert list(selection)[:4] == ["file", "mem", "condition", "list"]
    indoor = selection.category.str.lower().eq("indoor").groupby([selection.condition, selection.list])
    assert indoor.size().tolist() == [6] * 4 and indoor.sum().nunique() == 1
    sets, reported = selection.groupby("condition"), balance[balance.list == "all"].set_index("variable").cohens_d
    for name in ("mem", "rating", "luminance", "colourfulness"):
        cohens_d = (sets[name].mean()["high"] - sets[name].mean()["low"]) / sets[name].var().mean() ** 0.5
        assert reported[name] == pytest.approx(cohens_d, abs=1e-5)
        assert cohens_d > 1 if name == "mem" else abs(cohens_d) <= 0.05
    conditions = pd.read_csv(out / "conditions.csv")
    assert [digest_of(out / path) for path in conditions.stimulus] == selection.sha256.tolist()
    assert json.loads((out / "stimuli.json").read_text()) == conditions.to_dict("records")
    assert pd.concat([pd.read_csv(out / f"conditions_list_{n}.csv") for n in (1, 2)], ignore_index=True).equals(
        conditions
    )
    assert Image.open(out / "contact_sheet.jpg").height > 4 * 150

    (out / "images/fixation.png").write_text("the user's")
    again = vitmem.select(pool / "scores.csv", out, workspace=pool / "ws", **TWO, **UNMATCHED).selection
    assert {path.name for path in (out / "images").iterdir()} == {*again.file, "fixation.png"}
    assert not (out / "conditions_list_2.csv").exists()


def test_the_seed_alone_decides(pool):
    table = pd.read_csv(pool / "scores.csv")
    first, second = (
        vitmem.select(own, workspace=pool / "ws", high=12, low=12, lists=2, match="rating", exact="room", **UNMATCHED)
        for own in (table, table[::-1])
    )
    assert first.selection.equals(second.selection) and first.balance.equals(second.balance)
    assert first.selection.rating.tolist() == table.set_index("file").rating[first.selection.file].tolist()
    assert first.selection.groupby("condition").room.value_counts().unstack().nunique().max() == 1


def test_copies_scenes_and_flagged_images_stay_out(tmp_path, ws):
    folder = draw(tmp_path / "photos", range(7))
    drawing(0).resize((200, 150)).save(folder / "small.jpg")
    shutil.copy(folder / "0.jpg", folder / "same.jpg")
    Image.new("RGB", (200, 200), "grey").save(folder / "blank.png")
    table = ranked("blank.png", "0.jpg", "small.jpg", "same.jpg", *(f"{seed}.jpg" for seed in range(1, 7)))
    selected = vitmem.select(table, images=folder, **TWO, **UNMATCHED)
    assert selected.selection.file.tolist() == ["0.jpg", "1.jpg", "5.jpg", "6.jpg"]
    assert selected.notes[0] == "Left out 1: flagged blank"
    vitmem.dedup(ws, folder)
    record(Workspace(ws), [(digest_of(folder / "5.jpg"), digest_of(folder / "6.jpg"), "same_scene")], "test")
    selected = vitmem.select(table, workspace=ws, include_flagged=True, **TWO, **UNMATCHED)
    assert selected.selection.file.tolist() == ["blank.png", "0.jpg", "4.jpg", "6.jpg"]
    exclude(Workspace(ws), [digest_of(folder / "1.jpg")], "a face", "test")
    selected = vitmem.select(table, workspace=ws, **TWO, **UNMATCHED)
    assert selected.selection.file.tolist()[:2] == ["0.jpg", "2.jpg"] and "Left out 1: excluded" in selected.notes


def test_only_one_of_several_zebras_is_chosen(data, ws):
    animals = data / "memcat/MemCat_images/MemCat/animal"
    zebras = sorted((animals / "zebra").iterdir())[1:4]
    others = [min(folder.iterdir()) for folder in sorted(animals.parent.glob("[fsv]*/[a-c]*"))]
    table = ranked(*(str(path.relative_to(animals.parent)) for path in (*zebras, *others)))
    for alike, chosen in ((1, 3), (None, 1)):
        selected = vitmem.select(table, images=animals.parent, high=3, low=3, **UNMATCHED | {"alike": alike})
        assert selected.selection.file.str.contains("zebra").sum() == chosen


def test_a_selection_inside_the_images_folder_comes_out_the_same_again(tmp_path):
    draw(tmp_path / "zoo", range(5))
    table = ranked(*(f"{seed}.jpg" for seed in range(5)))
    first, second = (vitmem.select(table, tmp_path / "chosen", images=tmp_path, **TWO, **UNMATCHED) for _ in range(2))
    assert first.selection.equals(second.selection) and first.selection.stimulus[0] == "images/zoo/0.jpg"


def test_predictions_get_their_categories_from_the_workspace(pool, ws):
    table = pd.read_csv(pool / "scores.csv")[:12]
    table.assign(mem=0.5).to_csv(stored := ws.with_name("stored.csv"), index=False)
    vitmem.ingest("folder", draw(ws.with_name("photos"), range(12)), ws, scores=stored)
    predicted = table[["file", "mem"]].assign(file=lambda own: f"{ws.with_name('photos')}/" + own.file)
    assert "Matched exactly on category" in vitmem.select(predicted, workspace=ws, **TWO, **UNMATCHED).notes


def test_predictions_get_their_declared_groups_from_the_workspace(tmp_path, ws):
    table = ranked(*(f"{seed}.jpg" for seed in range(6)))
    vitmem.ingest("folder", draw(tmp_path / "photos", range(6)), ws, scores=table.assign(duplicate_group=[*"aabcdd"]))
    chosen = vitmem.select(table.assign(mem=table.mem / 2), workspace=ws, **TWO, **UNMATCHED).selection
    assert chosen.file.tolist() == ["0.jpg", "2.jpg", "3.jpg", "5.jpg"]


def test_a_cut_or_animated_stimulus_becomes_a_whole_still_one(tmp_path):
    folder, out = draw(tmp_path / "photos", range(3)), tmp_path / "stimuli"
    (folder / "0.jpg").write_bytes((folder / "0.jpg").read_bytes()[:-24])
    drawing(3).save(folder / "3.png", save_all=True, append_images=[drawing(4)])
    table = ranked("0.jpg", "1.jpg", "2.jpg", "3.png")
    stimuli = vitmem.select(table, out, images=folder, **TWO, **UNMATCHED).selection.stimulus
    assert stimuli.tolist() == [f"images/{name}" for name in ("0.png", "1.jpg", "2.jpg", "3.png")]
    assert np.asarray(Image.open(out / "images/0.png")).shape == (240, 320, 3)
    assert Image.open(out / "images/3.png").n_frames == 1


def test_stimuli_are_shown_as_we_saw_them_under_names_that_load(tmp_path):
    (folder := tmp_path / "photos").mkdir()
    (turned := Image.Exif())[ExifTags.Base.Orientation] = 6
    for seed, name in enumerate(("a.tif", "a.png", "50% #1.jpg")):
        drawing(seed).save(folder / name)
    drawing(3).save(folder / "turned.jpg", exif=turned)
    table, out = ranked("a.png", "a.tif", "50% #1.jpg", "turned.jpg"), folder / "stimuli"
    for _ in range(2):
        selection = vitmem.select(table, out, images=folder, **TWO, **UNMATCHED).selection
        assert selection.stimulus.tolist() == [f"images/{n}" for n in ("a.png", "a_2.png", "50_ _1.jpg", "turned.png")]
    assert Image.open(out / "images/turned.png").size == drawing(3).size[::-1]
    with pytest.raises(VitmemError, match="would mix"):
        vitmem.select(table, out, images=out / "images", **TWO)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"high": 40, "low": 40}, "Can't choose 80 images from 60"),
        ({"high": 5, "low": 5, "lists": 2}, "multiples"),
        ({"high": 5, "low": 4}, "--ignore category"),
        ({"match": "valence"}, "no column valence.*rating"),
        ({"match": "rating"}, "rating is 'high' for 0.jpg.*--exact rating"),
        ({"exact": "code"}, r"any one of these:\n  --ignore code$"),
    ],
)
def test_an_impossible_request_says_what_to_change(pool, tmp_path, options, message):
    table = pd.read_csv(pool / "scores.csv", dtype=str).assign(code=range(60))
    table.loc[0, "rating"] = "high"
    with pytest.raises(VitmemError, match=message):
        vitmem.select(table, tmp_path / "out", workspace=pool / "ws", **TWO | UNMATCHED | options)
    assert not (tmp_path / "out").exists()
