"""Kill each long command at random moments, rerun it, and compare the result with an unbroken run's."""

import argparse
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from random import Random

from timing import VITMEM, show

from vitmem.example import write_example
from vitmem_data.io.files import digest_of
from vitmem_data.workspace import Workspace

arguments = argparse.ArgumentParser(description=__doc__)
arguments.add_argument("--kills", type=int, default=20)
arguments.add_argument("--only", nargs="+")
options = arguments.parse_args()

TINY = "vit_tiny_patch16_224.augreg_in21k_ft_in1k"
# The command, and the files that it must end with. Each starts from what the one before left.
STEPS = {
    "ingest": ("ingest folder ../images --scores ../synthetic_scores.csv -w ws", []),
    "dedup": ("dedup -w ws", ["ws/pairs.csv", "ws/skipped.csv"]),
    "build": (
        "build -w ws",
        ["ws/manifest.csv", "ws/splits/train.csv", "ws/splits/test.csv", "ws/report.html", "ws/provenance.json"],
    ),
    "train": (
        f"train ws/splits/test.csv -w ws --backbone {TINY} --epochs 5 --batch-size 4 --out run",
        ["run/model.safetensors", "run/model.json"],
    ),
    "predict": ("predict ../images --model run --out scores.csv", ["scores.csv"]),
    "crossvalidate": (
        f"crossvalidate ws/splits/train.csv -w ws --backbone {TINY} --out folds",
        ["folds/predictions.csv", "folds/results.json", "folds/predictions.pdf"],
    ),
    "explain": (
        "explain ../images/coffee.jpg ../images/rocket.jpg --model run --out maps",
        ["maps/maps.csv", "maps/rocket.map.png"],
    ),
    "select": (
        "select scores.csv -w ws --high 10 --low 10 --tolerance 0.5 --alike 0.99 --out chosen",
        ["chosen/selection.csv", "chosen/balance.csv", "chosen/contact_sheet.jpg"],
    ),
    "score": ("score ../trials.csv --old old=1 --said-old said=1 --out measured.csv", ["measured.csv"]),
}


def outcome(folder: Path, names: list[str]) -> dict[str, object]:
    return {name: digest_of(folder / name) for name in names if (folder / name).exists()}


with tempfile.TemporaryDirectory() as scratch:
    rng, faults = Random(0), 0
    before, whole, broken = (Path(scratch, name) for name in ("before", "whole", "broken"))
    write_example(Path(scratch))
    trials = (
        f"{person},{image}.jpg,{rng.getrandbits(1)},{rng.getrandbits(1)}\n"
        for person in range(200)
        for image in range(200)
    )
    Path(scratch, "trials.csv").write_text("participant,image,old,said\n" + "".join(trials))
    before.mkdir()
    for name, (words, files) in STEPS.items():
        command = [*VITMEM, *words.split()]
        start = time.perf_counter()
        subprocess.run(command, cwd=shutil.copytree(before, whole), check=True, capture_output=True)
        seconds, expected = time.perf_counter() - start, outcome(whole, files)
        killed = halves = wrong = 0
        while killed < options.kills and name in (options.only or STEPS):
            shutil.copytree(before, broken)
            with subprocess.Popen(command, cwd=broken, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
                time.sleep(rng.uniform(0.3, 1) * seconds)  # before that, it is still importing
                running = process.poll() is None
                process.kill()
            if running:
                killed += 1
                halves += not outcome(broken, files).items() <= expected.items()
                subprocess.run(command, cwd=broken, check=True, capture_output=True)
                stored = [Workspace(folder / "ws").sources.entries() for folder in (broken, whole)]
                wrong += outcome(broken, files) != expected or stored[0] != stored[1]
            shutil.rmtree(broken)
        show(name, {"kills": killed, "half_written_files": halves, "wrong_results": wrong})
        faults += halves + wrong
        shutil.rmtree(before)
        whole.rename(before)
    sys.exit(bool(faults))
