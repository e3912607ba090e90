import json
import shutil
from random import Random

import numpy as np
import pandas as pd
import pytest
from conftest import TINY, command, draw
from PIL import Image
from scipy.stats import spearmanr

import vitmem
from vitmem import ViTMem, VitmemError
from vitmem.example import drawing, synthetic_score
from vitmem_data.io.rows import Details, Row, read_scores
from vitmem_model import explanation
from vitmem_model.ceiling import noise_ceiling
from vitmem_model.network.runner import Runner
from vitmem_model.training.reference import Reference

QUICK = {"preset": "quick", "backbone": TINY}


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    """Drawings that the example lacks, with synthetic scores."""
    seeds, rng = range(300, 400), Random(1)
    table = pd.DataFrame({"file": [f"{seed}.jpg" for seed in seeds]})
    table["mem"] = [synthetic_score(drawing(seed), rng) for seed in seeds]
    return table, draw(tmp_path_factory.mktemp("lab"), seeds)


def test_crossvalidation_keeps_copies_together_and_reports_by_any_column(example, tmp_path):
    table = pd.read_csv(example / "synthetic_scores.csv")
    table.assign(Kind=table.file.str.startswith("drawing").map({True: "drawn", False: "photo"})).to_csv(
        tmp_path / "scores.csv", index=False
    )
    words = ["--images", example / "images", "--backbone", TINY, "--by", "kind", "--out", tmp_path / "cv"]
    assert "By kind:\n  drawn: Spearman 0." in command("crossvalidate", tmp_path / "scores.csv", *words).stdout
    result, rows = json.loads((tmp_path / "cv/results.json").read_text()), pd.read_csv(tmp_path / "cv/predictions.csv")
    assert rows.file.tolist() == table.file.tolist() and rows.fold.nunique() == len(result["fold_spearman"]) == 5
    assert rows.fold[rows.file.str.startswith("chelsea")].nunique() == rows.groupby("group").fold.nunique().max() == 1
    assert 0.7 < result["spearman"] == pytest.approx(spearmanr(rows.mem, rows.prediction).statistic)
    assert result["noise_ceiling"] is None and result["by"]["kind"]["photo"]["images"] == 10
    assert (tmp_path / "cv/predictions.pdf").read_bytes().startswith(b"%PDF")
    assert vitmem.evaluate(tmp_path / "cv/predictions.csv", by="Kind")["by"]["Kind"] == result["by"]["kind"]


def test_scores_that_are_noise_cannot_be_predicted_out_of_fold(lab, tmp_path):
    table, images = lab
    noise = table.assign(mem=np.random.default_rng(0).uniform(0.3, 0.9, len(table)))
    assert vitmem.crossvalidate(noise, tmp_path, images=images, **QUICK)["spearman_interval"][0] < 0
    with pytest.raises(VitmemError, match="too few for 5 folds"):
        vitmem.crossvalidate(noise.head(5), tmp_path, images=images, **QUICK)


def test_fine_tuning_is_crossvalidated_with_a_run_for_each_fold(lab, tmp_path):
    table, options = lab[0].head(16), {"preset": "paper", "backbone": "mobilenetv3_small_100.lamb_in1k", "epochs": 1}
    vitmem.crossvalidate(table.assign(mem=table.mem * 100), tmp_path, images=lab[1], folds=2, **options)
    rows = pd.read_csv(tmp_path / "predictions.csv")
    for fold in (1, 2):
        assert {*pd.read_csv(tmp_path / f"fold_{fold}/seen.csv").file} == {*rows.file[rows.fold != fold]}
    assert rows.prediction.between(30, 110).all()


def test_memcats_noise_ceiling(data):
    table = data / "memcat/MemCat_data/memcat_image_data.csv"
    rows = read_scores(table, column="memorability_wo_fa_correction", headers={"file": "image_file"})
    assert noise_ceiling(rows)["split_half"] == pytest.approx(0.776, abs=0.003)
    for category, half in {"animal": 0.66, "food": 0.59, "landscape": 0.77, "sports": 0.6, "vehicle": 0.64}.items():
        own = noise_ceiling([row for row in rows if row.details.category == category])
        assert own["split_half"] == pytest.approx(half, abs=0.01)


@pytest.mark.parametrize("corrected", [False, True])
def test_the_ceiling_is_what_the_true_scores_reach(corrected):
    rng = np.random.default_rng(0)
    truth, guessing = rng.uniform(0.5, 0.9, 3000), rng.uniform(0, 0.3, 3000)
    hits, alarms = rng.binomial(20, truth), rng.binomial(20, guessing)
    scores = (hits - corrected * alarms) / 20
    rows = [
        Row("", *own[:1], details=Details(None, own[1], 20, own[2], 20))
        for own in zip(scores, hits, alarms, strict=True)
    ]
    reached = spearmanr(scores, truth - corrected * guessing).statistic
    assert noise_ceiling(rows)["noise_ceiling"] == pytest.approx(reached, abs=0.02)
    assert noise_ceiling([row._replace(mem=rng.random()) for row in rows])["noise_ceiling"] is None


def test_a_table_of_predictions_needs_no_images(tmp_path):
    rng = np.random.default_rng(0)
    measured = pd.DataFrame({"file": [f"{number}.jpg" for number in range(200)], "set": ["a", "b"] * 100})
    measured["mem"] = rng.uniform(0, 0.4, 200) + 0.5 * (measured.set == "b")
    predicted = pd.DataFrame({"file": "/lab/photos/" + measured.file, "mem": rng.uniform(0, 0.4, 200)})
    predicted["mem"] += 0.5 * (measured.set == "b")
    result = vitmem.evaluate(predicted[::-1], measured, out=tmp_path / "result.json")
    assert result["spearman"] == pytest.approx(spearmanr(measured.mem, predicted.mem).statistic)
    assert result["spearman"] > 0.7 and abs(result["within_source"]) < 0.15 and result["seen"] is None
    assert (tmp_path / "result.parts.pdf").exists()
    with pytest.raises(VitmemError, match=r"no prediction for 0\.jpg"):
        vitmem.evaluate(predicted[1:], measured)
    assert vitmem.evaluate(predicted[1:], measured, skip_missing=True)["skipped"] == 1
    for alone in (predicted, predicted.rename(columns={"mem": "prediction"})):
        with pytest.raises(VitmemError, match="both of the columns"):
            vitmem.evaluate(alone)


def test_evaluation_uses_the_features_of_training(run, example, monkeypatch):
    monkeypatch.delattr(Runner, "features")
    assert vitmem.evaluate(run, example / "ws/splits/train.csv", workspace=example / "ws")["spearman"] > 0.9


@pytest.mark.parametrize(("slope", "offset"), [(100, 0), (8, -4.5)])
def test_a_scale_travels_from_the_source_to_the_predictions(lab, run, ws, tmp_path, slope, offset):
    table, images = lab
    vitmem.ingest("folder", images, ws, scores=table.assign(mem=table.mem * slope + offset), name="lab")
    vitmem.build(ws, test_share=0.3)
    vitmem.train(ws / "splits/train.csv", tmp_path / "run", workspace=ws, **QUICK)
    result = vitmem.evaluate(tmp_path / "run", ws / "splits/test.csv", workspace=ws)
    assert result["spearman"] > 0.7 and result["mse"] < (0.06 * slope) ** 2
    assert "share of observers" not in (tmp_path / "run/README.md").read_text()
    assert (
        vitmem.evaluate(vitmem.predict(images, tmp_path / "run"), ws / "splits/test.csv")["mse"] < (0.06 * slope) ** 2
    )
    across = vitmem.evaluate(run, ws / "splits/test.csv", workspace=ws)
    assert across["spearman"] > 0.6 and across["mse"] is None


def test_sources_on_different_scales_are_not_pooled(lab, run, tmp_path):
    table, images = lab
    mixed = table.assign(set=["ours", "theirs"] * 50, mem=table.mem * np.tile([1, 100], 50))
    for job in (vitmem.train, vitmem.crossvalidate):
        with pytest.raises(VitmemError, match="50 rows on hit-rate, 50 rows on the unnamed scale of theirs"):
            job(mixed, tmp_path / "out", images=images, **QUICK)
    result = vitmem.evaluate(run, mixed, images=images)
    assert result["spearman"] is result["mse"] is result["by_source"]["theirs"]["mse"] is None
    assert result["within_source"] > 0.6 and result["by_source"]["ours"]["mse"] < 0.01


def test_a_model_adapts_to_a_few_scores_and_remembers_what_it_saw(lab, run, example, tmp_path):
    table, images = lab[0].assign(mem=lab[0].mem * 8 - 4), lab[1]
    base = shutil.copytree(run, tmp_path / "base")
    vitmem.train(table[:12], tmp_path / "alone", images=images, scale="dprime", **QUICK)
    assert vitmem.train(table[:12], tmp_path / "adapted", images=images, scale="d′", base=base)["base"]["complete"]
    with pytest.raises(VitmemError, match="holds the model to start from"):
        vitmem.train(table[:12], base, images=images, base=base, overwrite=True)
    shutil.rmtree(base)
    alone, adapted = (
        vitmem.evaluate(tmp_path / name, table[12:], images=images, scale="dprime") for name in ("alone", "adapted")
    )
    assert adapted["spearman"] > alone["spearman"] and adapted["mse"] < alone["mse"] and adapted["seen"] == 0
    earlier = vitmem.evaluate(tmp_path / "adapted", example / "ws/splits/train.csv", images=example / "images")
    assert earlier["seen"] == earlier["images"]
    model = ViTMem(tmp_path / "adapted", precision="float32")
    assert model.model(model.transform(drawing(0))[None]).item() == pytest.approx(model(drawing(0)), abs=1e-3)
    card = (tmp_path / "adapted/README.md").read_text()
    assert "trained on 12 images" in card and "d′" in card and "arXiv:2301.08647" in card


@pytest.mark.parametrize("options", [{}, {"preset": "paper", "epochs": 1}])
def test_images_that_the_base_saw_are_not_validated_on(lab, tmp_path, capsys, options):
    table, images = lab[0].head(24), tmp_path / "resaved"
    base = {"preset": "paper", "backbone": "mobilenetv3_small_100.lamb_in1k", "epochs": 1} if options else QUICK
    vitmem.train(table[:16], tmp_path / "base", images=lab[1], **base)
    images.mkdir()
    for file in table.file:
        Image.open(lab[1] / file).resize((280, 210)).save(images / file)
    vitmem.train(table, tmp_path / "run", images=images, base=tmp_path / "base", **options)
    assert "trained on 16 of these images, or on copies. The validation figures" in capsys.readouterr().err
    seen = pd.read_csv(tmp_path / "run/seen.csv")
    held = seen.file[seen.part == "validation"]
    assert {*held} <= {*table.file[16:]}
    assert len(Reference.read(tmp_path / "run").logits) == (len(held) if options else 8) > 0


def test_details_say_how_far_to_trust_a_score(lab, run, example, tmp_path, capsys):
    table, images = lab
    new = vitmem.predict([images / file for file in table.file], run, details=True)
    assert 0.8 <= table.mem.between(new.low, new.high).mean() <= 0.98
    assert new.sort_values("mem").percentile.is_monotonic_increasing and 35 < new.percentile.mean() < 65
    assert not new.trained_on.any() and new.unlike_training.mean() < 0.05

    (odd := tmp_path / "odd").mkdir()
    trained = example / "images" / pd.read_csv(run / "seen.csv").file[20]
    shutil.copy(trained, odd / "renamed.jpg")
    Image.open(trained).resize((200, 150)).save(odd / "resized.png")
    Image.new("RGB", (300, 300), "white").save(odd / "blank.png")
    Image.new("RGB", (300, 300), "black").save(odd / "dark.png")
    found = vitmem.predict(odd, run, details=True)
    assert found.trained_on.tolist() == [False, False, True, True] == (~found.unlike_training).tolist()
    capsys.readouterr()
    assert vitmem.predict(odd, run).columns.tolist() == ["file", "mem"]
    said = capsys.readouterr().err
    assert all(name in said for name in ("renamed.jpg", "blank.png", "dark.png"))

    (shutil.copytree(run, tmp_path / "older") / "reference.npz").unlink()
    assert vitmem.predict(odd, tmp_path / "older", details=True).low.isna().all()
    assert "intervals, percentiles and likeness to the training images are unknown" in capsys.readouterr().err


def test_a_map_marks_what_makes_the_score(run, tmp_path):
    """The synthetic score grows with colour, which is only in one corner here."""
    for folder, box in (("a", (0, 0, 140, 105)), ("b", (180, 135, 320, 240))):
        image, rng = drawing(0).convert("L").convert("RGB"), np.random.default_rng(0)
        patch = Image.fromarray(255 * rng.integers(2, size=(6, 8, 3), dtype=np.uint8))
        image.paste(patch.resize((140, 105), Image.Resampling.NEAREST), box)
        (tmp_path / "photos" / folder).mkdir(parents=True)
        image.save(tmp_path / "photos" / folder / "one.png")
    (tmp_path / "photos/broken.jpg").write_text("no image")
    first, second = vitmem.explain(tmp_path / "photos", tmp_path / "photos/maps", run).values()
    assert max(divmod(first.effects.argmax(), 8)) <= 3 < min(divmod(second.effects.argmax(), 8))
    model, image = ViTMem(run), tmp_path / "photos/a/one.png"
    marked = first.effects >= np.percentile(first.effects, 75)
    without_marked, without_others = explanation.scores_without(model, image, np.stack([marked, marked[::-1, ::-1]]))
    assert without_marked < without_others and first.mem == pytest.approx(model(image), abs=1e-3)
    cells = pd.read_csv(tmp_path / "photos/maps/maps.csv")
    assert len(cells) == 128 and cells["map"].unique().tolist() == ["one.map.png", "one_2.map.png"]
    assert len(vitmem.predict(tmp_path / "photos", model)) == 3  # the maps are not taken for photos
