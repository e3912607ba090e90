"""Judging a recipe on one table: each image is predicted by a model that saw neither it nor its relatives."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from vitmem_data.io.cells import GivenTable, table_name
from vitmem_data.io.drafts import write_json
from vitmem_data.io.errors import VitmemError
from vitmem_data.io.files import StrPath
from vitmem_data.io.outputs import Outputs
from vitmem_data.io.rows import one_scale, read_scores
from vitmem_data.sources.library import Example, Library
from vitmem_model.metrics import measures, plain
from vitmem_model.prediction import ViTMem
from vitmem_model.result_figures import draw_parts, draw_predictions, figure_files
from vitmem_model.results import Evaluation, Predictions, labels_by, measured
from vitmem_model.training.division import FEWEST_GROUPS, sides_of, with_groups
from vitmem_model.training.frozen import Frozen
from vitmem_model.training.presets import Preset
from vitmem_model.training.recipe import Recipe
from vitmem_model.training.train import train_on

MOST_FOLDS = 20


class CrossValidation(Evaluation):
    """`seen` is about the model that each fold started from, if any."""

    fold_spearman: list[float | None]
    settings: dict[str, Any]


def crossvalidate(
    table: GivenTable,
    out: StrPath,
    *,
    workspace: StrPath | None = None,
    images: StrPath | None = None,
    column: str | None = None,
    scale: str | None = None,
    by: Sequence[str] | str | None = None,
    preset: Preset = "quick",
    base: StrPath | None = None,
    folds: int = 5,
    skip_missing: bool = False,
    overwrite: bool = False,
    published: StrPath | None = None,
    device: str | None = None,
    **changes: Any,
) -> CrossValidation:
    """Write OUT/predictions.csv, results.json and plots. `base` and `changes` are as for `train`."""
    if not 2 <= folds <= MOST_FOLDS:
        raise VitmemError(f"{folds} folds can't be made. Ask for 2 to {MOST_FOLDS}.")
    recipe, folder = Recipe.of(preset, base, published, changes), Path(out)
    results, predicted, scatter, parts = (
        folder / name for name in ("results.json", "predictions.csv", "predictions.png", "parts.png")
    )
    outputs = Outputs("crossvalidate", [results, predicted, *figure_files(scatter, parts)], [table])
    library, listed = Library(workspace, images), read_scores(table, column=column, scale=scale)
    examples = library.examples(listed, table, skip_missing)
    rows = [example.row for example in examples]
    recipe, labels = replace(recipe, scale=one_scale(rows, table)), labels_by(rows, by)
    leaks = recipe.base.history.leaks(examples, library, device) if recipe.base else None
    recipe, examples = recipe.with_leaks(examples, leaks), with_groups(examples, library, device)
    fold = _folds_of(examples, folds, recipe.settings.seed, table_name(table))

    guesses = np.zeros(len(examples))
    frozen = Frozen(recipe, examples, library.cache, device) if recipe.settings.frozen else None
    for number, held in enumerate((fold == number for number in range(folds)), 1):
        if frozen:
            guesses[held] = frozen.fit(~held).head(frozen.features[held])
        else:
            training, testing = ([examples[place] for place in np.flatnonzero(side)] for side in (~held, held))
            train_on(training, recipe, folder / f"fold_{number}", library, table, 0, overwrite, device)
            model = ViTMem(folder / f"fold_{number}", device=device, precision=recipe.settings.precision)
            guesses[held] = model.cached_scores(testing, library.cache)

    predictions = Predictions(rows, guesses.round(7).tolist(), recipe.scale)
    scores = predictions.arrays()[0]
    result: CrossValidation = {
        **measured(predictions, leaks, labels),  # type: ignore[typeddict-item]
        "history_complete": not recipe.base or recipe.base.history.complete,
        "skipped": len(listed) - len(rows),
        "fold_spearman": [plain(measures(scores[fold == own], guesses[fold == own])[0]) for own in range(folds)],
        "settings": recipe.plan(),
    }
    with outputs:
        write_json(outputs.draft(results), result)
        groups = [example.row.group for example in examples]
        predictions.write(outputs.draft(predicted), leaks, fold=(fold + 1).tolist(), group=groups)
        draw_predictions(outputs, scatter, predictions, result)
        draw_parts(outputs, parts, result)
    return result


def _folds_of(examples: Sequence[Example], folds: int, seed: int, table: str) -> np.ndarray:
    fold, groups = np.array(sides_of(examples, [1] * folds, seed)), np.array([row.group for row, _ in examples])
    if len({*fold}) < folds or any(len({*groups[fold != number]}) < FEWEST_GROUPS for number in range(folds)):
        raise VitmemError(f"{table} has {len({*groups})} unrelated images, too few for {folds} folds. Add more.")
    return fold
