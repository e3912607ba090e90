import http.server
import json
import os
import shutil
import subprocess
import sys
import threading

import numpy as np
import pandas as pd
import pytest
import torch
from conftest import command, draw
from PIL import Image

import vitmem
from vitmem import ViTMem, VitmemError
from vitmem.example import drawing
from vitmem_data.io.files import digest_of
from vitmem_data.io.outputs import Outputs
from vitmem_model.network.architecture import AUTHORS, Architecture
from vitmem_model.network.checkpoints import load_network, save_network
from vitmem_model.network.modules import Network
from vitmem_model.network.weights import RELEASED_FILE

AUTHORS_SCRIPT = """
import json, sys, torch
torch.hub.load_state_dict_from_url = lambda *_, **__: torch.load(sys.argv[1])
from vitmem import ViTMem
print(json.dumps([*map(ViTMem(), sys.argv[2:])]))
"""


@pytest.fixture(scope="module")
def checkpoint(tmp_path_factory):
    """Synthetic weights in the authors' format."""
    torch.manual_seed(0)
    torch.save(Network(AUTHORS).state_dict(), path := tmp_path_factory.mktemp("weights") / "synthetic.pth")
    yield path
    path.unlink()


def test_scores_equal_those_of_the_authors_package(checkpoint, example, tmp_path):
    # Their package has our import name, so it goes into a folder that only its own process sees.
    install = [sys.executable, "-m", "pip", "install", "--no-deps", "--target", tmp_path, "vitmem==1.0.1"]
    subprocess.run(install, check=True, capture_output=True)
    paths = [str(example / f"images/{name}.jpg") for name in ("chelsea", "astronaut_grey", "rocket")]
    theirs = json.loads(
        subprocess.check_output([sys.executable, "-c", AUTHORS_SCRIPT, checkpoint, *paths], cwd=tmp_path).splitlines()[
            -1
        ]
    )
    assert max(theirs) - min(theirs) > 0.01
    assert ViTMem(checkpoint, precision="float32")(paths) == pytest.approx(theirs, abs=1e-5)
    assert ViTMem(checkpoint)(paths) == pytest.approx(theirs, abs=0.01)


def test_weights_that_were_saved_in_16_bits_are_run_in_32(checkpoint, tmp_path):
    torch.save({name: own.half() for name, own in torch.load(checkpoint).items()}, tmp_path / "half.pth")
    image = vitmem.transform(drawing(0))[None]
    whole, half = (load_network(path)(image).item() for path in (checkpoint, tmp_path / "half.pth"))
    (tmp_path / "half.pth").unlink()
    assert half == pytest.approx(whole, abs=0.005)


def test_the_tutorial_downloads_and_checks_the_weights(checkpoint, example, tmp_path):
    checksum = digest_of(checkpoint)

    class Hub(http.server.BaseHTTPRequestHandler):
        def do_HEAD(self):
            self.send_response(200 if self.path == f"/brainpriority/vitmem/resolve/main/{RELEASED_FILE}" else 404)
            for header in {
                "X-Repo-Commit": "1" * 40,
                "ETag": f'"{checksum}"',
                "Content-Length": checkpoint.stat().st_size,
            }.items():
                self.send_header(*header)
            self.end_headers()

        def do_GET(self):
            self.do_HEAD()
            self.wfile.write(checkpoint.read_bytes())

    server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), Hub)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    env = os.environ | {"HF_ENDPOINT": f"http://127.0.0.1:{server.server_port}", "HF_HUB_CACHE": str(tmp_path / "hub")}
    image = example / "images/chelsea.jpg"
    assert "doesn't have the SHA-256 of the released weights" in command("predict", image, env=env).stderr
    failed = command("train", example / "ws/splits/train.csv", "-w", example / "ws", "--out", tmp_path / "run", env=env)
    assert (
        "Could not load the model vit_base_patch16_224_miil.in21k_ft_in1k" in failed.stderr
        and "Traceback" not in failed.stderr
    )
    tutorial = f"""
import vitmem_model.network.weights as weights; weights.RELEASED_SHA256_START = {checksum[:8]!r}
from vitmem import ViTMem
print(repr(ViTMem()({str(image)!r})))
"""
    assert float(subprocess.check_output([sys.executable, "-c", tutorial], env=env)) == pytest.approx(
        ViTMem(checkpoint)(image), abs=1e-3
    )
    server.shutdown()
    shutil.rmtree(tmp_path / "hub")


def test_every_kind_of_input_gives_the_same_score(run, tmp_path):
    model, path = ViTMem(run, precision="float32"), draw(tmp_path / "photos", [1], ".png") / "1.png"
    score, image = model(str(path)), Image.open(path)
    assert type(score) is float
    others = [path, image, image.convert("RGBA"), vitmem.transform(image), vitmem.transform(image)[None]]
    assert [*map(model, others)] == pytest.approx([score] * 5, abs=1e-6)
    assert model([path, image]) == pytest.approx([score] * 2, abs=1e-6)
    assert model(path.parent) == {str(path): score}
    assert model([]) == []
    with pytest.raises(VitmemError, match=r"nowhere\.jpg: No such file"):
        model("nowhere.jpg")
    with pytest.raises(VitmemError, match="the model's transform"):
        model(torch.zeros(3, 8, 8))


def test_the_plain_module_has_gradients(run, example):
    model = ViTMem(run)
    images = vitmem.transform(example / "images/chelsea.jpg")[None].requires_grad_()
    output = model.model(images)
    output.backward()
    assert output.item() == pytest.approx(model(images), abs=0.01) and images.grad.abs().sum() > 0


def test_a_folder_streams_to_csv_and_resumes(run, tmp_path):
    model, folder = ViTMem(run), draw(tmp_path / "photos", range(10, 50))
    (folder / "25.jpg").write_text("no image")
    [skipped] = model.to_csv([folder], tmp_path / "whole.csv")
    whole = pd.read_csv(tmp_path / "whole.csv", index_col="file").mem
    assert whole[whole.isna()].index.tolist() == [skipped.image] and len(whole) == 40

    interrupted = model.stream([folder], journal=tmp_path / ".again.csv.resume")
    done = [next(interrupted)[0] for _ in range(12)]
    interrupted.close()
    asked, features = [], model.runner.features
    model.runner.features = lambda batch: asked.extend(batch) or features(batch)
    model.to_csv([folder], tmp_path / "again.csv")
    assert asked and not {*asked} & {*done}
    assert (
        command("predict", folder, "--model", run).stdout
        == (tmp_path / "again.csv").read_text()
        == (tmp_path / "whole.csv").read_text()
    )


class Payload:
    def __reduce__(self):
        return print, ("ran",)


def test_doubtful_checkpoints_are_refused(run, tmp_path, capsys):
    torch.save(Payload(), tmp_path / "code.pth")
    torch.save({"weight": torch.zeros(1)}, tmp_path / "other.pth")
    damaged, newer = (shutil.copytree(run, tmp_path / name) for name in ("damaged", "newer"))
    with (damaged / "model.safetensors").open("r+b") as file:
        file.seek(5_000_000)
        file.write(b"oops")
    (newer / "model.json").write_text('{"format": 99}')
    for name, message in {
        "code.pth": "can't be loaded",
        "other.pth": "can't be loaded",
        "damaged": "SHA-256",
        "newer": "Upgrade",
        "none": "doesn't exist",
    }.items():
        with pytest.raises(VitmemError, match=message):
            ViTMem(tmp_path / name)
    assert "ran" not in capsys.readouterr().out


def test_predictions_replace_only_predictions(run, tmp_path):
    folder, out = draw(tmp_path / "photos", range(3)), tmp_path / "scores.csv"
    out.write_text(measured := f"file,mem\n{folder / '0.jpg'},0.7500000\n")
    with pytest.raises(VitmemError, match=r"would write over .*scores\.csv"):
        vitmem.predict(folder, run, out=out)
    assert out.read_text() == measured
    tables = [vitmem.predict(folder, run, out=tmp_path / "predicted.csv") for _ in range(2)]
    assert all(table.equals(vitmem.predict(folder, run)) for table in tables)
    assert tables[0].mem.tolist() == pytest.approx([*ViTMem(run)(folder).values()], abs=1e-7)
    with pytest.raises(VitmemError, match=r"Name a \.csv file"):
        vitmem.predict(folder, run, out=tmp_path / "scores.xlsx")
    with pytest.raises(VitmemError, match="Check the order"):
        vitmem.evaluate(out, run, images=folder)


def test_a_run_folder_may_be_named_after_its_table(run, tmp_path):
    assert ViTMem(shutil.copytree(run, tmp_path / "train.csv")).weights == tmp_path / "train.csv/model.safetensors"


def test_arrays_as_people_hold_them(run, tmp_path):
    model, path = ViTMem(run, precision="float32"), draw(tmp_path / "photos", [1], ".png") / "1.png"
    score, pixels = model(path), np.asarray(Image.open(path))
    for image in (pixels, pixels / 255, pixels.astype(np.float32), pixels.astype(int), pixels.astype(np.uint16) * 257):
        assert model(image) == pytest.approx(score, abs=1e-6)
    for images in ([pixels, pixels / 255], np.stack([pixels] * 2), np.array([str(path)] * 2), pd.Series([path] * 2)):
        assert model(images) == pytest.approx([score] * 2, abs=1e-6)
    assert model(np.stack([pixels[..., 0]] * 2)) == pytest.approx([model(pixels[..., :1])] * 2, abs=1e-6)
    for wrong, message in ((pixels.transpose(2, 0, 1), "height × width × channels"), (pixels / 128 - 1, "negative")):
        with pytest.raises(VitmemError, match=message):
            model(wrong)


def test_calls_take_dataframes_and_loaded_models(run, example):
    model, test, where = ViTMem(run), example / "ws/splits/test.csv", {"images": example / "images"}
    predicted = vitmem.predict(example / "images", model)
    result = vitmem.evaluate(model, pd.read_csv(test), against=predicted, **where)
    assert result["spearman"] == vitmem.evaluate(run, test, against=model, **where)["spearman"]
    assert result["other"]["mse"] == pytest.approx(result["mse"], rel=0.05)


def test_preprocessing_travels_with_the_weights(tmp_path):
    network = Network(Architecture("vit_tiny_patch16_224", resize=96, crop=96)).eval()
    with Outputs("train") as outputs:
        save_network(outputs, tmp_path, network, {})
    pixels = torch.tensor(np.array(drawing(0).resize((96, 96), Image.Resampling.BILINEAR))).movedim(2, 0) / 255
    model = ViTMem(tmp_path, precision="float32")
    assert torch.equal(model.transform(drawing(0)), pixels)
    assert model(drawing(0)) == pytest.approx(network(pixels[None]).item(), abs=1e-6)
