"""Fitting a frozen preset's head at the published training file's size, on synthetic features and scores."""

import argparse
import time

import torch
from timing import show

from vitmem_data.io.rows import Row
from vitmem_data.sources.library import Example
from vitmem_model.network.modules import pretrained
from vitmem_model.training.frozen import fit_head
from vitmem_model.training.presets import PRESETS

arguments = argparse.ArgumentParser(description=__doc__)
arguments.add_argument("--images", type=int, default=64_493)
count = arguments.parse_args().images

rows = [
    Example(Row("", mem, "synthetic", group=str(number)), "") for number, mem in enumerate(torch.rand(count).tolist())
]
for preset in ("quick", "best"):
    network = pretrained(PRESETS[preset].backbone, frozen=True)
    features = torch.rand(count, network.head.in_features, dtype=torch.float16).numpy()
    start = time.perf_counter()
    fit_head(rows, features, network.architecture, seed=0)
    show(preset, {"seconds": round(time.perf_counter() - start, 1)})
