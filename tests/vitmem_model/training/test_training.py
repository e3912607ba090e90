import json
import subprocess
import sys
from random import Random

import cv2
import numpy as np
import pandas as pd
import pytest
import torch
import transformers
from conftest import TINY, draw
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import spearmanr

import vitmem
from vitmem import VitmemError
from vitmem.example import drawing, synthetic_score
from vitmem.reporting import say_comparison
from vitmem_data.io.files import digest_of
from vitmem_model.metrics import measures, summary
from vitmem_model.network.modules import pretrained
from vitmem_model.network.preprocessing import Preprocessing
from vitmem_model.training import augmentation, colours, fine_tuning
from vitmem_model.training.pixels import seeded

INPUT = Preprocessing()
PIXELS = torch.from_numpy(np.stack([INPUT.squashed(drawing(seed)) for seed in range(4)]))


@pytest.fixture
def small(example, tmp_path):
    """A split in the published form, without groups, and with pairs of copies in it."""
    scores = pd.read_csv(example / "synthetic_scores.csv").head(26).assign(set="example")
    scores.to_csv(tmp_path / "train.csv", index=False)
    return {
        "split": tmp_path / "train.csv",
        "images": example / "images",
        "backbone": TINY,
        "epochs": 3,
        "batch_size": 8,
    }


def test_the_quick_preset_learns_the_synthetic_score(run, tmp_path):
    seeds, rng = range(200, 260), Random(0)
    scores = pd.DataFrame(
        [(f"{seed}.jpg", synthetic_score(drawing(seed), rng), "example") for seed in seeds],
        columns=["file", "mem", "set"],
    )
    result = vitmem.evaluate(run, scores, images=draw(tmp_path / "new", seeds), out=tmp_path / "test.json")
    low, high = result["spearman_interval"]
    assert result["spearman"] > 0.6 and low < result["spearman"] <= high
    assert result["by_source"]["example"]["mse"] == result["mse"] and result["seen"] == 0
    assert json.loads((tmp_path / "test.json").read_text()) == result
    rows = pd.read_csv(tmp_path / "test.predictions.csv")
    assert spearmanr(rows.mem, rows.prediction).statistic == pytest.approx(result["spearman"])
    assert (tmp_path / "test.png").stat().st_size > 10_000


def test_evaluation_sets_seen_images_and_their_copies_apart(example, run, tmp_path):
    scores = pd.read_csv(example / "synthetic_scores.csv")
    scores.to_csv(tmp_path / "all.csv", index=False)
    result = vitmem.evaluate(run, tmp_path / "all.csv", workspace=example / "ws")
    test = pd.read_csv(example / "ws/splits/test.csv").file
    assert result["unseen"]["images"] == len(test) + pd.read_csv(example / "ws/removed.csv").kept_file.isin(test).sum()


def test_paired_comparison_with_a_model_or_a_table(example, run, tmp_path):
    test, where = example / "ws/splits/test.csv", {"workspace": example / "ws"}
    assert vitmem.evaluate(run, test, against=run, **where)["difference"]["spearman_interval"] == [0, 0]
    rows = pd.read_csv(test)
    rows.assign(prediction=1 - rows.mem).to_csv(tmp_path / "other.csv", sep=";", decimal=",")
    result = vitmem.evaluate(run, test, against=tmp_path / "other.csv", **where)
    assert result["other"]["spearman"] == -1 and result["difference"]["spearman_interval"][0] > 0
    rows[1:].to_csv(tmp_path / "other.csv")
    with pytest.raises(VitmemError, match=f"no prediction for {rows.file[0]}"):
        vitmem.evaluate(run, test, against=tmp_path / "other.csv", **where)


def test_a_comparison_sets_apart_what_the_other_model_saw(example, run, capsys):
    table = pd.concat(pd.read_csv(example / f"ws/splits/{side}.csv").head(9) for side in ("train", "test"))
    where = {"against": run, "workspace": example / "ws"}
    result = vitmem.evaluate(table.assign(prediction=table.mem), **where)
    fair = vitmem.evaluate(table.assign(prediction=table.mem)[9:], **where)
    assert (result["other_seen"], fair["other_seen"], fair["unseen_difference"]) == (9, 0, None)
    assert result["unseen_difference"] == fair["difference"]
    say_comparison(vitmem.evaluate(table.assign(prediction=table.mem)[:9], **where), "run")
    assert "neither saw: Spearman undefined, 0 images" in capsys.readouterr().out


def test_fine_tuning_learns_and_resumes_to_the_same_weights(small, tmp_path, monkeypatch):
    description = vitmem.train(out=tmp_path / "whole", **small)
    log, seen = (pd.read_csv(tmp_path / "whole" / name) for name in ("log.csv", "seen.csv"))
    assert log.train_mse.iloc[-1] < log.train_mse.iloc[0]
    assert description["chosen"]["epoch"] == log.epoch[log.validation_mse.idxmin()]
    assert seen.group.nunique() == 19 and seen.groupby("group").part.nunique().max() == 1 and seen.part.nunique() == 2
    assert {path.name for path in (tmp_path / "whole").glob("[!.]*")} == {
        "README.md",
        "curve.pdf",
        "curve.png",
        "fingerprints-3.npy",
        "log.csv",
        "model.json",
        "model.safetensors",
        "reference.npz",
        "seen.csv",
        "settings.json",
    }

    schedule = fine_tuning._schedule
    monkeypatch.setattr(fine_tuning, "SAVE_EVERY_SECONDS", 0)
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(fine_tuning, "_schedule", lambda step, steps: schedule(step, steps * (step != 3)))
        vitmem.train(out=tmp_path / "broken", **small)
    vitmem.train(out=tmp_path / "broken", **small)
    assert all(
        digest_of(tmp_path / "broken" / name) == digest_of(tmp_path / "whole" / name)
        for name in ("model.safetensors", "log.csv")
    )
    with pytest.raises(VitmemError, match="differs in seed"):
        vitmem.train(out=tmp_path / "whole", seed=1, **small)


def test_two_processes_train_one_model(small, tmp_path):
    launcher = [
        sys.executable,
        "-m",
        "torch.distributed.run",
        "--nproc-per-node=2",
        "--rdzv-backend=c10d",
        "--rdzv-endpoint=127.0.0.1:0",
        "--local-addr=127.0.0.1",
    ]
    words = [
        "train",
        small["split"],
        "--images",
        small["images"],
        "--backbone",
        TINY,
        "--epochs",
        3,
        "--batch-size",
        8,
        "--device",
        "cpu",
        "--out",
        tmp_path / "run",
    ]
    result = subprocess.run([*launcher, "-m", "vitmem", *map(str, words)], capture_output=True, text=True, timeout=300)
    assert result.stdout.count("Trained on 26 images") == 1, result.stderr
    assert json.loads((tmp_path / "run/model.json").read_text())["processes"] == 2
    log, seen = (pd.read_csv(tmp_path / "run" / name) for name in ("log.csv", "seen.csv"))
    held = seen[seen.part == "validation"]
    guesses = vitmem.ViTMem(tmp_path / "run")([small["images"] / file for file in held.file])
    assert ((held.mem - guesses) ** 2).mean() == pytest.approx(log.validation_mse.min(), rel=0.05)


@pytest.mark.parametrize("preset", ["paper", "quick"])
def test_a_convolutional_backbone_works_too(small, tmp_path, preset):
    changes = {"epochs": 1} if preset == "paper" else {}
    vitmem.train(
        small["split"],
        tmp_path / "run",
        images=small["images"],
        preset=preset,
        backbone="mobilenetv3_small_100.lamb_in1k",
        **changes,
    )
    assert len(set(vitmem.ViTMem(tmp_path / "run")([drawing(0), drawing(1)]))) == 2


def test_problems_stop_training_before_it_starts(small, tmp_path):
    with pytest.raises(VitmemError, match="timm has no model named vit_bse"):
        vitmem.train(out=tmp_path / "run", **small | {"backbone": "vit_bse"})
    with pytest.raises(VitmemError, match="holds other files"):
        vitmem.train(out=tmp_path, **small)
    small["split"].write_text(small["split"].read_text() + "gone.jpg,0.5,example\n")
    with pytest.raises(VitmemError, match=r"1 of the 27 rows .* gone\.jpg.*--skip-missing"):
        vitmem.train(out=tmp_path / "run", **small)
    assert not (tmp_path / "run").exists()
    assert (
        vitmem.train(
            small["split"], tmp_path / "run", images=small["images"], preset="quick", backbone=TINY, skip_missing=True
        )["data"]["skipped"]
        == 1
    )


@torch.no_grad()
def test_siglip_in_timm_equals_googles_own():
    name, images = "google/siglip2-base-patch16-224", INPUT.cropped(PIXELS[:1]) / 255
    theirs = transformers.SiglipVisionModel.from_pretrained(name)(pixel_values=images * 2 - 1).pooler_output
    assert torch.allclose(pretrained(name, frozen=True).features(images).view(4, 4, -1)[-1, 0], theirs[0], atol=1e-3)


@pytest.mark.parametrize("change", augmentation.PHOTOMETRIC + augmentation.GEOMETRIC)
def test_each_of_the_eleven_augmentations_changes_the_image(change, monkeypatch):
    for kind in ("PHOTOMETRIC", "GEOMETRIC"):
        monkeypatch.setattr(augmentation, kind, [change] if change in getattr(augmentation, kind) else [])
    pixels = PIXELS[:1].expand(60, -1, -1, -1)
    images = augmentation.augment(pixels, seeded(0), INPUT)
    changes = (images - INPUT.cropped(pixels) / 255).abs().mean((1, 2, 3))
    assert 0.2 < (changes > 1e-5).float().mean() < 0.5  # 0.7 × 0.5
    assert images.min() >= 0 and images.max() <= 1 + 1e-6 and changes.max() < 0.3


def test_hsv_agrees_with_opencv_and_leads_back():
    images = PIXELS / 255
    hue, saturation, value = colours.to_hsv(images)
    theirs = cv2.cvtColor(images[0].movedim(0, 2).contiguous().numpy(), cv2.COLOR_RGB2HSV)
    assert np.allclose(torch.stack([hue[0] % 6 * 60, saturation[0], value[0]], 2), theirs, atol=0.05)
    assert torch.allclose(colours.from_hsv(hue, saturation, value), images, atol=1e-5)


def test_clahe_agrees_with_opencv():
    grey = PIXELS[0, 0].contiguous()
    ours = augmentation.equalised(grey[None] / 255, torch.tensor([3.0]))[0] * 255
    assert np.abs(ours.numpy() - cv2.createCLAHE(3).apply(grey.numpy())).mean() < 6


@given(
    st.lists(st.tuples(st.integers(0, 5), st.integers(0, 5)), min_size=3).filter(
        lambda rows: all(len({*column}) > 1 for column in zip(*rows, strict=True))
    )
)
def test_spearman_handles_ties_as_scipy_does(rows):
    a, b = np.array(rows, float).T
    assert measures(a, b)[0] == pytest.approx(spearmanr(a, b).statistic, abs=1e-9)


def test_a_constant_has_no_correlation():
    assert summary(np.arange(5.0), np.ones(5))["spearman"] is None
