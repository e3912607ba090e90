"""Whether adapting a model helps, whether its intervals hold, and whether its maps mark what matters.

A run is trained on the first table. The second is a lab's own, of other images.
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image
from timing import photos_in, show

import vitmem
from vitmem_data.io.rows import read_scores
from vitmem_data.sources.library import Example, Library
from vitmem_model.explanation import CELLS, map_of, scores_without
from vitmem_model.metrics import measures
from vitmem_model.network.features import features_of
from vitmem_model.training.division import sides_of, with_groups
from vitmem_model.training.frozen import fit_head
from vitmem_model.training.reference import Reference

DRAWS = 10
HIDDEN = CELLS**2 // 4


def examples_of(table: Path, images: Path) -> list[Example]:
    library = Library(None, images)
    return with_groups(library.examples(read_scores(table), table, skip_missing=True), library, None)


def among(examples: list[Example], chosen: np.ndarray) -> list[Example]:
    return [examples[place] for place in np.flatnonzero(chosen)]


def show_adapting(model: vitmem.ViTMem, lab: list[Example], features: np.ndarray) -> None:
    scores = np.array([example.mem for example in lab])
    for size in (100, 300):
        results = []
        for seed in range(DRAWS):
            used = np.array(sides_of(lab, [size // 50, round(len(lab) / 50) - size // 50], seed)) == 0
            heads = [
                fit_head(among(lab, used), features[used], model.runner.architecture, seed, base).head
                for base in (None, model.runner.head)
            ]
            results.append([measures(scores[~used], head(features[~used]))[0] for head in (*heads, model.runner.head)])
        table = pd.DataFrame(results, columns=["alone", "adapted", "unadapted"])
        wins = {"draws_in_which_it_helps": int((table.adapted > table.alone).sum())}
        show(f"adapting to {size}", table.mean().round(3).to_dict() | wins)


def show_intervals(name: str, model: vitmem.ViTMem, examples: list[Example], features: np.ndarray) -> None:
    fold, inside, widths, unlike = np.array(sides_of(examples, [1] * 5, 1)), [], [], []
    for held in (fold == number for number in range(5)):
        training = among(examples, ~held)
        head, _, logits = fit_head(training, features[~held], model.runner.architecture, 0)
        reference = Reference.of(training, logits, head.span, training, features[~held])
        for example, own, logit in zip(among(examples, held), features[held], head.logits(features[held]), strict=True):
            low, high = reference.interval(logit, head.span)
            inside.append(low <= example.mem <= high)
            widths.append(high - low)
            unlike.append(reference.is_unlike(own))
    figures = {"covered": inside, "width": widths, "called_unlike": unlike}
    show(f"intervals, {name}", {name: round(float(np.mean(values)), 3) for name, values in figures.items()})


def show_oddities(model: vitmem.ViTMem) -> None:
    noise = np.random.default_rng(0).integers(256, size=(256, 256, 3), dtype=np.uint8)
    images = {"noise": noise} | {shade: Image.new("RGB", (256, 256), shade) for shade in ("white", "grey", "black")}
    described = zip(images, model.runner.features([*images.values()]), strict=True)
    show("called unlike", {name: model.reference.is_unlike(features) for name, features in described})


def show_maps(name: str, model: vitmem.ViTMem, photos: list[Path]) -> None:
    """A quarter of each photo is hidden: the cells that the map marks, random ones, or the marked shape elsewhere."""
    rng, falls = np.random.default_rng(0), []
    for photo in photos:
        found = map_of(model, photo)
        marked = found.effects.argsort(None).argsort().reshape(CELLS, CELLS) >= CELLS**2 - HIDDEN
        scattered = [rng.permuted(marked.ravel()).reshape(CELLS, CELLS) for _ in range(3)]
        moved = [np.roll(marked, rng.integers(1, CELLS, size=2), (0, 1)) for _ in range(3)]
        own = found.mem - scores_without(model, photo, np.stack([marked, *scattered, *moved]))
        falls.append([own[0], own[1:4].mean(), own[4:].mean()])
    table = pd.DataFrame(falls, columns=["marked", "random", "moved"])
    wins = {"photos": len(table), "marked_falls_most": int((table.idxmax(axis=1) == "marked").sum())}
    show(f"maps, {name}", table.mean().round(4).to_dict() | wins)


arguments = argparse.ArgumentParser(description=__doc__)
for name in ("table", "images", "lab_table", "lab_images", "photos"):
    arguments.add_argument(name, type=Path)
arguments.add_argument("--explained", type=int, default=12, help="how many of the photos to explain")
arguments.add_argument("--weights", type=Path, help="also explain this .pth file")
options = arguments.parse_args()

first, lab = examples_of(options.table, options.images), examples_of(options.lab_table, options.lab_images)
photos = np.random.default_rng(0).choice(photos_in([options.photos]), options.explained, replace=False).tolist()
for preset in ("quick", "best"):
    with tempfile.TemporaryDirectory() as run:
        print(preset)
        vitmem.train(options.table, run, images=options.images, preset=preset, skip_missing=True)
        model, cache = vitmem.ViTMem(run), Library(None, options.images).cache
        show_adapting(model, lab, features_of(model.runner, lab, cache))
        for name, examples in (("first table", first), ("lab", lab)):
            show_intervals(name, model, examples, features_of(model.runner, examples, cache))
        show_oddities(model)
        show_maps(preset, model, photos)
if options.weights:
    show_maps(options.weights.name, vitmem.ViTMem(options.weights), photos)
