"""Images per second of the paper preset against the same recipe written plainly. Scores and weights are synthetic."""

import shutil
import tempfile
import time
from pathlib import Path
from random import Random
from unittest.mock import patch

import torch
from timing import PEERS, parser, peer_python, photos_in, show, timed

from vitmem_data.io.rows import Row
from vitmem_data.sources.library import Example
from vitmem_model.network.architecture import AUTHORS
from vitmem_model.network.modules import Network
from vitmem_model.training import fine_tuning
from vitmem_model.training.presets import settings_for
from vitmem_model.training.recipe import Recipe
from vitmem_model.training.runs import RunFolder

options = parser(__doc__, peer=True).parse_args()
gpu = torch.cuda.is_available()
steps = 2015 if gpu else 8  # on a GPU, a whole epoch of the published training file

with tempfile.TemporaryDirectory() as scratch:
    run, folder = Path(scratch), Path(scratch, "photos")
    folder.mkdir()
    for number, photo in enumerate(photos_in(options.photos)[:2000]):
        shutil.copy(photo, folder / f"{number}{photo.suffix}")
    timed(peer_python(options.peer), PEERS / "run_plain_training.py", folder, 200 if gpu else 4, run / "plain")
    plain = float((run / "plain").read_text())
    show("plain, images per second", round(plain, 2))

    photos = Random(0).choices(photos_in([folder]), k=32 * (steps + 3) + 4)
    examples = [
        Example(Row(photo.name, mem), str(photo))
        for photo, mem in zip(photos, torch.rand(len(photos)).tolist(), strict=True)
    ]
    parts = ["validation"] * 4 + ["train"] * (len(examples) - 4)
    settings, clock, schedule = settings_for("paper", epochs=1), {}, fine_tuning._schedule

    def clocked(step: int, total: int) -> float:
        """The training loop asks for the learning rate once a step."""
        if step in (0, 2, steps + 2):
            torch.cuda.synchronize() if gpu else None
            clock[step] = time.perf_counter()
        return schedule(step, total)

    with (
        patch.object(fine_tuning, "_schedule", clocked),
        patch.object(Recipe, "network", return_value=Network(AUTHORS)),
    ):
        start = time.perf_counter()
        fine_tuning.fine_tune(
            examples, parts, Recipe(settings), RunFolder(run, {}, []), fine_tuning.accelerator_for(settings, None)
        )
    ours = 32 * steps / (clock[steps + 2] - clock[2])
    show("ours, images per second", round(ours, 2))
    show("times as fast", round(ours / plain, 2))
    show("seconds for an epoch of 64,493 images", round(64_493 / ours))
    show(
        "seconds before the third step",
        {"decoding and loading": round(clock[0] - start, 1), "warming up": round(clock[2] - clock[0], 1)},
    )
