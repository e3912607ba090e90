import shutil
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import timm
import torch
from conftest import TINY, draw

import vitmem
from vitmem import ViTMem
from vitmem.example import drawing
from vitmem_model.network import checkpoints, siglip
from vitmem_model.network.architecture import Architecture
from vitmem_model.network.head import Head
from vitmem_model.network.modules import Network, pretrained
from vitmem_model.network.runner import Runner
from vitmem_model.network.runtimes import choice, int8
from vitmem_model.network.runtimes.onnx_runtime import FLOAT32, INT8, Converted

IMAGES = [drawing(seed) for seed in range(5)]


def small(name, layers, **options):
    """Two blocks with synthetic weights."""
    torch.manual_seed(0)
    create = siglip.create_siglip if "/" in name else timm.create_model
    vit = create(name, img_size=224, depth=2, embed_dim=64, num_heads=2, num_classes=0 if layers else 1, **options)
    for weight in vit.parameters():
        weight.data += 0.05 * torch.randn_like(weight)
    return Network(Architecture(name, layers, (0.4, 0.5, 0.6), (0.2, 0.3, 0.4)), vit).eval()


def exact(network, images):
    with torch.no_grad():
        return network.features(torch.stack([*map(network.architecture.preprocessing.transform, images)])).numpy()


@pytest.mark.parametrize(
    ("name", "layers"),
    [
        ("vit_base_patch16_224_miil", ()),
        ("vit_base_patch16_clip_224", ()),
        ("vit_small_patch14_reg4_dinov2", (0, 1)),
        ("google/siglip2-base-patch16-224", (0, 1)),
    ],
)
def test_the_graphs_compute_what_torch_does(name, layers):
    network = small(name, layers)
    expected = exact(network, IMAGES)
    for precision, runtime, error in (("float32", FLOAT32, 1e-4), ("auto", INT8, 0.03)):
        runner = Runner.of(network, "cpu", precision, None)
        assert runner.runtime.name == runtime
        assert np.stack(runner.features(IMAGES)) == pytest.approx(expected, abs=error)


def test_a_transformer_that_the_graph_gets_wrong_runs_in_torch():
    network = small("vit_base_patch16_224", (), qk_norm=True)
    runner = Runner.of(network, "cpu", "float32", None)
    assert runner.runtime.name == "cpu-float32"
    assert np.stack(runner.features(IMAGES)) == pytest.approx(exact(network, IMAGES), abs=1e-4)


def test_a_fast_runtime_yields_where_the_head_magnifies_its_error():
    network = pretrained(TINY, frozen=False).eval()
    own = choice.Choice(network, network.body_name(), "cpu")
    samples = exact(network, [*torch.from_numpy(own._samples(choice.PARTS)).movedim(1, 3).numpy()])
    directions = np.linalg.svd(own._exact - own._exact.mean(0))[2]
    names = [
        own.runtime("auto", Head(weight, -samples.mean(0) @ weight)).name
        for weight in (directions[0] / (own._exact @ directions[0]).std() / 4, directions[-1] * 10)
    ]
    assert names == [INT8, FLOAT32]


def test_a_runtime_that_is_known_to_fail_is_not_opened_again(monkeypatch):
    network = small("vit_base_patch16_224", (), qk_norm=True)
    Runner.of(network, "cpu", "float32", None)
    opened = []
    monkeypatch.setattr(choice, "OnnxRuntime", opened.append)
    assert Runner.of(network, "cpu", "float32", None).runtime.name == "cpu-float32" and not opened


def test_a_new_run_needs_no_torch_and_scores_as_its_file_does(example, tmp_path, monkeypatch):
    table, run = pd.read_csv(example / "synthetic_scores.csv").tail(8), tmp_path / "run"
    vitmem.train(table, run, images=example / "images", preset="quick", backbone=TINY, device="cpu")
    from_file = ViTMem(shutil.copytree(run, tmp_path / "copy"), device="cpu")
    monkeypatch.delattr(checkpoints, "load_network")
    assert ViTMem(run, device="cpu")(IMAGES) == from_file(IMAGES)


def test_int8_scores_are_close_and_do_not_depend_on_the_batch(run):
    fast, slow = ViTMem(run, device="cpu"), ViTMem(run, device="cpu", precision="float32")
    assert fast.runner.runtime.name == INT8 and fast.name != slow.name and fast.runner.name != slow.runner.name
    assert fast(IMAGES) == pytest.approx(slow(IMAGES), abs=0.01)
    assert fast(IMAGES) == pytest.approx([*map(fast, IMAGES)], abs=5e-4)


def test_rounding_keeps_neighbouring_weights_within_avx2s_reach():
    weight, inputs = torch.randn(64, 256, generator=torch.manual_seed(0)), torch.randn(300, 256)
    whole, steps = int8.rounded(weight, inputs)
    assert (whole[::2].int() + whole[1::2]).abs().max() <= int8.PAIR_LEVELS + 3
    assert (inputs @ (whole * steps - weight.T)).std() < 0.012 * (inputs @ weight.T).std()


def test_a_second_prediction_needs_no_torch_and_survives_a_damaged_cache(run, tmp_path):
    run, image = shutil.copytree(run, tmp_path / "run"), draw(tmp_path / "photos", [1]) / "1.jpg"
    model = ViTMem(run, device="cpu")
    score, body = model(image), model.runner.body
    del model
    script = "import sys, vitmem; print(vitmem.ViTMem(sys.argv[1], device='cpu')(sys.argv[2]), 'torch' in sys.modules)"

    def again():
        score, imported = subprocess.check_output([sys.executable, "-c", script, run, image], text=True).split()
        return pytest.approx(float(score), abs=1e-6), imported

    assert again() == (score, "False")
    with Converted(body, INT8).weights.open("r+b") as file:
        file.write(b"\xff" * 100_000)
    assert again() == (score, "True")
