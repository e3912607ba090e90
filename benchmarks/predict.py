"""`vitmem predict` against the authors' package, as whole processes, on 400 photos and one ViT-B/16.

Then the frozen presets' features against torch in float32.
"""

import json
import os
import shutil
import tempfile
import time
from dataclasses import replace
from pathlib import Path
from random import Random

import pandas as pd
import torch
from huggingface_hub.constants import HF_HOME
from timing import PEERS, VITMEM, parser, peer_python, photos_in, show, timed

from vitmem import transform
from vitmem_data.compute.batches import map_batches
from vitmem_model.network.architecture import AUTHORS
from vitmem_model.network.modules import Network, pretrained
from vitmem_model.network.runner import Runner
from vitmem_model.network.runtimes.torch_runtime import TorchRuntime
from vitmem_model.training.presets import PRESETS


@torch.no_grad()
def stand_in(path: Path, photos: list[Path]) -> None:
    """Real ImageNet weights in the authors' format, with a synthetic head whose scores spread like memorability's."""
    network, source = Network(AUTHORS).eval(), pretrained("vit_base_patch16_224.augreg2_in21k_ft_in1k", frozen=False)
    network.load_state_dict(source.state_dict(), strict=False)  # the authors' backbone has no qkv bias
    features = network.vit.forward_features(torch.stack([*map(transform, photos[:32])]))[:, 0]
    direction = torch.randn(features.shape[1], generator=torch.Generator().manual_seed(0))
    network.vit.head.weight[0] = direction * 0.6 / (features @ direction).std()
    network.vit.head.bias[0] = 1.1 - (features @ network.vit.head.weight[0]).mean()
    torch.save(network.state_dict(), path)


def show_features(preset: str, photos: list[Path]) -> None:
    network = pretrained(PRESETS[preset].backbone, frozen=True)
    fast = Runner.of(network, "cpu", "auto", None)
    seconds = {}
    for runner in (replace(fast, runtime=TorchRuntime(network, torch.device("cpu"), torch.float32)), fast):
        runner.features(photos[:4])
        start = time.perf_counter()
        list(map_batches(lambda: runner.features, photos, runner.runtime.batch, ""))  # noqa: B023
        seconds[runner.runtime.name] = round((time.perf_counter() - start) / len(photos), 4)
    slow, quick = seconds.values()
    show(f"features, {preset}", {"seconds_an_image": seconds, "times_as_fast": round(slow / quick, 2)})


arguments = parser(__doc__, peer=True)
arguments.add_argument("--weights", type=Path, help="the released .pth file; by default a stand-in of the same shape")
options = arguments.parse_args()
os.environ.setdefault("HF_HOME", HF_HOME)  # which would move along with the cache

with tempfile.TemporaryDirectory() as scratch:
    folder, out = Path(scratch, "photos"), Path(scratch, "scores")
    folder.mkdir()
    photos = photos_in(options.photos)
    for number, photo in enumerate(Random(0).sample(photos, min(400, len(photos)))):
        shutil.copy(photo, folder / f"{number}{photo.suffix}")
    if not (weights := options.weights):
        stand_in(weights := Path(scratch, "weights.pth"), photos_in([folder]))
    theirs = timed(peer_python(options.peer), PEERS / "run_vitmem.py", weights, folder, out)
    show("vitmem 1.0.1", theirs)
    reference = pd.Series(json.loads(out.read_text()))
    predict = *VITMEM, "predict", "--model", weights
    show("one image, with an empty cache", timed(*predict, photos[0], XDG_CACHE_HOME=scratch))
    show("one image again", timed(*predict, photos[0], XDG_CACHE_HOME=scratch))
    ours = timed(*predict, folder, "--out", Path(scratch, "scores.csv"), XDG_CACHE_HOME=scratch)
    scores = pd.read_csv(Path(scratch, "scores.csv"), index_col="file").mem
    agreement = {
        "largest_difference": round((scores - reference).abs().max(), 4),
        "rank_correlation": round(scores.corr(reference, "spearman"), 5),
    }
    show("ours", ours._asdict() | {"times_as_fast": round(theirs.seconds / ours.seconds, 2)} | agreement)
    for preset in ("quick", "best"):
        show_features(preset, photos_in([folder])[:64])
