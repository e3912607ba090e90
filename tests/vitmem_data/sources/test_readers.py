"""The CVPR2011 and full FIGRIM files here are synthetic, built to the publishers' descriptions."""

import shutil

import hdf5storage
import numpy as np
import pandas as pd
import pytest
import scipy.io
from conftest import draw, scored

import vitmem
from vitmem import VitmemError
from vitmem.example import drawing
from vitmem_data.io.files import digest_of
from vitmem_data.io.images import decode
from vitmem_data.verdicts.log import record
from vitmem_data.workspace import Workspace

SUN = [f"sun_{letter * 16}.jpg" for letter in "abc"]


def counts(hits, misses):
    return {"hits": float(hits), "misses": float(misses), "false_alarms": 1.0, "correct_rejections": 9.0}


def save_mat(path, variables, version):
    path.parent.mkdir(parents=True, exist_ok=True)
    scipy.io.savemat(path, variables) if version == 5 else hdf5storage.savemat(
        str(path), variables, store_python_metadata=False
    )


def cvpr2011(folder, version=5, field="filepath"):
    names = [f"/Target2000_crop/{name[:-4]}_crop.jpg" for name in SUN[:2]] + ["/textures/simf100_crop.jpg"]
    cells = np.array([[{field: name} | counts(hits, 3 - hits) for hits, name in enumerate(names)]], object)
    pixels = np.stack([np.asarray(drawing(seed).crop((40, 0, 280, 240)).resize((256, 256))) for seed in range(3)], 3)
    save_mat(folder / "Data/Experiment data/sorted_target_data.mat", {"sorted_target_data": cells}, version)
    save_mat(folder / "Data/Image data/target_images.mat", {"img": pixels}, version)
    return pixels


def rows(ws):
    return {image.file: image for image in Workspace(ws).sources.entries()}


@pytest.mark.parametrize(("version", "field"), [(5, "filepath"), (7.3, "filepath"), (5, "filename")])
def test_cvpr2011_images_come_out_of_the_mat_file(tmp_path, ws, version, field):
    pixels = cvpr2011(tmp_path / "downloads/deep", version, field)
    assert vitmem.ingest("cvpr2011", tmp_path / "downloads", ws).source == "isola"
    found = rows(ws)
    assert {file: image.mem for file, image in found.items()} == {
        SUN[0]: 0,
        SUN[1]: 0.33333334,
        "simf100.jpg": 0.6666667,
    }
    assert np.array_equal(decode(found[SUN[1]].location), pixels[..., 1])
    assert len(vitmem.build(shutil.move(ws, tmp_path / "moved")).manifest) == 3


@pytest.mark.parametrize("version", [5, 7.3])
def test_the_full_figrim_release_scores_across_categories(tmp_path, ws, version):
    fields = [(name, object) for name in ("filename", "category", "amt1", "amt2")]
    targets = np.array(
        [[(name, "golf_course", counts(1, 9), counts(6 + place, 4 - place)) for place, name in enumerate(SUN)]], fields
    )
    save_mat(tmp_path / "f/image_data_targets.mat", {"image_data": targets}, version)
    draw(home := tmp_path / "f/SCENES_700x700/golf course", [0])
    (home / "0.jpg").rename(home / SUN[0])
    assert vitmem.ingest("figrim", tmp_path / "f", ws).missing == SUN[1:]
    assert [image.mem for image in rows(ws).values()] == [0.6, 0.7, 0.8]


def test_originals_replace_crops_and_stay_on_their_side(tmp_path, ws):
    cvpr2011(tmp_path / "cvpr")
    vitmem.ingest("cvpr2011", tmp_path / "cvpr", ws)
    before = vitmem.build(ws).manifest
    (tmp_path / "sun/a").mkdir(parents=True)
    for seed in range(2):
        drawing(seed).save(tmp_path / "sun/a" / SUN[seed])
    assert vitmem.ingest("cvpr2011", tmp_path / "cvpr", ws, originals=tmp_path / "sun").originals == 2
    assert vitmem.ingest("cvpr2011", tmp_path / "cvpr", ws).originals == 2
    after = vitmem.build(ws).manifest
    assert after.path.tolist() == ["simf100.bmp", f"a/{SUN[0]}", f"a/{SUN[1]}"]
    assert after.split.tolist() == before.split.tolist()


def test_lamem_keeps_each_splits_score_and_their_mean(tmp_path, ws):
    for home in ("lamem/splits", "__MACOSX/lamem/splits"):
        (tmp_path / "x" / home).mkdir(parents=True)
        for number in range(1, 6):
            for place, part in enumerate(("train", "val", "test")):
                (tmp_path / "x" / home / f"{part}_{number}.txt").write_text(f"{place}.jpg 0.{number}00000\n")
    draw(tmp_path / "x/lamem/images", [0, 1])
    draw(tmp_path / "x/another/set", [2])
    assert vitmem.ingest("lamem", tmp_path / "x", ws).missing == ["2.jpg"]
    entry = rows(ws)["1.jpg"]
    assert (entry.mem, entry.details.extras["splits"]["val_4"]) == (0.3, 0.4)
    (tmp_path / "x/lamem/splits/val_5.txt").unlink()
    with pytest.raises(VitmemError, match=r"val_5\.txt is missing"):
        vitmem.ingest("lamem", tmp_path / "x", ws)


@pytest.mark.parametrize(
    ("kind", "count", "held"),
    [("memcat", 10_000, 1000), ("figrim", 630, 30), ("lamem", 58_741, 0), ("things", 26_107, 0)],
)
def test_real_sources_from_a_folder_that_holds_them_all(data, ws, kind, count, held):
    added = vitmem.ingest(kind, data, ws)
    assert (added.rows, added.rows - len(added.missing), added.unscored) == (count, held, kind == "things")


def test_things_is_kept_apart_for_validation(tmp_path, ws):
    home = draw(tmp_path / "things/object_images/cat", [0, 50])
    for seed, name in ((0, "cat_01b.jpg"), (50, "cat_02s.jpg")):
        (home / f"{seed}.jpg").rename(home / name)
    (home / "cat_03s.jpg").write_text("no image")
    (tmp_path / "things/THINGS_Memorability_Scores.csv").write_text(
        "image_nr,image_name,file_path,cr\n1,cat_01b.jpg,x,0.8\n2,cat_02s.jpg,x,0.7\n3,cat_03s.jpg,x,0.6\n"
    )
    vitmem.ingest("things", tmp_path / "things", ws)
    scored(draw(tmp_path / "own", range(3)), ws)
    assert set(vitmem.build(ws).manifest.set) == {"own"}
    validation = pd.read_csv(ws / "splits/validation_things.csv")
    assert validation.to_numpy().tolist() == [["cat_02s.jpg", 0.7, "things", "corrected"]]


def test_ingesting_again_or_after_a_move_changes_nothing(tmp_path, ws):
    scored(draw(tmp_path / "photos", range(6)), ws)
    manifest = vitmem.build(ws).manifest
    vitmem.ingest("folder", tmp_path / "photos", ws)
    assert vitmem.status(ws).built
    moved = shutil.move(tmp_path / "photos", tmp_path / "mes phötos")
    with pytest.raises(VitmemError, match="is gone"):
        vitmem.dedup(ws)
    assert vitmem.ingest("folder", moved, ws).source == "photos"
    assert vitmem.build(ws).manifest.equals(manifest)


def test_two_sources_may_share_folder_and_file_names(tmp_path, ws):
    for seed in (0, 1):
        draw(tmp_path / f"{seed}/images", [seed]).joinpath(f"{seed}.jpg").rename(tmp_path / f"{seed}/images/a.jpg")
        scored(tmp_path / f"{seed}/images", ws)
    assert vitmem.build(ws).manifest[["set", "file"]].to_numpy().tolist() == [
        ["images", "a.jpg"],
        ["images-2", "a.jpg"],
    ]
    assert vitmem.audit(ws / "splits/train.csv", ws / "splits/test.csv", workspace=ws).leaks.empty


def test_bad_input_loses_nothing(tmp_path, ws):
    scored(draw(tmp_path / "photos", range(3)), ws)
    before = rows(ws)
    (tmp_path / "empty").mkdir()
    (tmp_path / "bad.csv").write_text("file,mem\n0.jpg,lots\n")
    (tmp_path / "other.csv").write_text("file,mem\nx.jpg,0.5\n")
    for kind, folder, scores, message in [
        ("folder", "empty", None, "holds no images"),
        ("folder", "nowhere", None, "is not a folder"),
        ("memcat", "photos", None, "Found no memcat_image_data"),
        ("folder", "photos", tmp_path / "bad.csv", "no number"),
        ("folder", "photos", tmp_path / "other.csv", "none of them is in"),
    ]:
        with pytest.raises(VitmemError, match=message):
            vitmem.ingest(kind, tmp_path / folder, ws, scores=scores)
    assert rows(ws) == before


def test_a_removed_source_comes_back_with_its_verdicts_and_sides(tmp_path, ws):
    for name, seeds in (("a", range(12)), ("b", range(20, 40))):
        scored(draw(tmp_path / name, seeds), ws)
    record(Workspace(ws), [(digest_of(tmp_path / "a/0.jpg"), digest_of(tmp_path / "b/20.jpg"), "duplicate")], "test")
    before = vitmem.build(ws, keep="b, larger").manifest
    (tmp_path / "b").rename(tmp_path / "elsewhere")
    with pytest.raises(VitmemError, match="vitmem remove b"):
        vitmem.build(ws)
    assert vitmem.remove("b", ws) == 20 and vitmem.status(ws).next_step == "dedup"
    assert vitmem.build(ws).manifest.set.tolist() == ["a"] * 12
    with pytest.raises(VitmemError, match=r"no source named b\. It has a\."):
        vitmem.remove("b", ws)
    scored((tmp_path / "elsewhere").rename(tmp_path / "b"), ws)
    assert vitmem.build(ws).manifest.equals(before) and len(before) == 31


def test_a_folder_around_another_source_is_mentioned(tmp_path, ws, capsys):
    vitmem.ingest("folder", draw(tmp_path / "study/images", [0]), ws)
    vitmem.ingest("folder", tmp_path / "study", ws)
    assert "study shares files with the source images" in capsys.readouterr().err
