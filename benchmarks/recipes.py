"""Five-fold Spearman of the frozen presets on a score table, and of the variants that they were chosen from.

Each variant's penalty is chosen inside the training folds, and so is the variant in the row "chosen in each fold".
"""

import argparse
from collections import defaultdict
from dataclasses import replace
from itertools import compress
from pathlib import Path
from unittest.mock import patch

import numpy as np
from timing import show

from vitmem_data.io.rows import read_scores
from vitmem_data.sources.library import Library
from vitmem_data.sources.published import published_corpus
from vitmem_model.metrics import measures
from vitmem_model.network.architecture import Architecture
from vitmem_model.network.features import features_of
from vitmem_model.network.modules import pretrained
from vitmem_model.network.runner import Runner
from vitmem_model.training import ridge
from vitmem_model.training.division import sides_of, with_groups
from vitmem_model.training.frozen import fit_head
from vitmem_model.training.presets import PRESETS
from vitmem_model.training.records import best_of

arguments = argparse.ArgumentParser(description=__doc__)
arguments.add_argument("table", type=Path, help="a score table, or the folder of the published splits")
arguments.add_argument("images", type=Path)
arguments.add_argument("--seeds", type=int, default=3, help="how many divisions into folds to average over")
options = arguments.parse_args()

table, library = options.table, Library(None, options.images)
listed = [row for side in published_corpus(table).values() for row in side] if table.is_dir() else read_scores(table)
rows = with_groups(library.examples(listed, table, skip_missing=True), library, None)
scores, sources = np.array([row.mem for row in rows]), np.array([row.source for row, _ in rows])


def described(backbone: str, resize: int = 256) -> tuple[np.ndarray, Architecture]:
    network = pretrained(backbone, frozen=True)
    network.architecture = replace(network.architecture, resize=resize)
    return features_of(Runner.of(network, None, "auto", None), rows, library.cache), network.architecture


best, dino = described(PRESETS["best"].backbone), described("vit_base_patch14_dinov2.lvd142m", 224)
variants = {
    "quick": described(PRESETS["quick"].backbone),
    "best": best,
    "best, linear": best,
    "best, whole frame": described(PRESETS["best"].backbone, 224),
    "DINOv2-base, whole frame": dino,
    "best and DINOv2-base": (np.hstack([best[0], dino[0]]), replace(best[1], layers=2 * best[1].layers)),
}

folds, within = defaultdict(list), defaultdict(lambda: defaultdict(list))
for seed in range(2, 2 + options.seeds):  # the variants were explored on seed 1
    fold, guesses = np.array(sides_of(rows, [1] * 5, seed)), defaultdict(lambda: np.zeros(len(rows)))
    for held in (fold == number for number in range(5)):
        errors = {}
        for name, (features, architecture) in variants.items():
            with patch.object(ridge, "MOST_LANDMARKS", 0 if "linear" in name else ridge.MOST_LANDMARKS):
                head, log, _ = fit_head(list(compress(rows, ~held)), features[~held], architecture, seed)
            guesses[name][held], errors[name] = head(features[held]), best_of(log)["validation_mse"]
        guesses["chosen in each fold"][held] = guesses[min(errors, key=errors.get)][held]
    for name, values in guesses.items():
        folds[name] += [measures(scores[fold == number], values[fold == number])[0] for number in range(5)]
        for source in sorted({*sources.tolist()}):
            within[name][source].append(measures(scores[sources == source], values[sources == source])[0])

show("images", len(rows))
for name, own in folds.items():
    by_source = {source: round(np.mean(values), 3) for source, values in within[name].items()}
    show(name, {"spearman": round(np.mean(own), 3), "sd": round(np.std(own, ddof=1), 3), "by_source": by_source})
