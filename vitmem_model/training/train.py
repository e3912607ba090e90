"""Training a model into a run folder."""

import json
import os
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from typing import Any, cast

from vitmem_data.compute.device import pick_device, pick_dtype
from vitmem_data.corpus.seen import read_seen
from vitmem_data.finder.fingerprint_search import take_fingerprints
from vitmem_data.io.cells import GivenTable, table_name, table_path
from vitmem_data.io.errors import VitmemError, mention
from vitmem_data.io.files import StrPath, digest_of, short_hash
from vitmem_data.io.rows import one_scale, read_scores
from vitmem_data.sources.library import Example, Library
from vitmem_model.network.weights import weights_file
from vitmem_model.training.division import parts_of, with_groups
from vitmem_model.training.frozen import Frozen
from vitmem_model.training.presets import Preset
from vitmem_model.training.recipe import Recipe
from vitmem_model.training.records import RunDescription, TrainingData
from vitmem_model.training.runs import RunFolder


def leads() -> bool:
    """Under torchrun, only the first process writes and prints."""
    return os.environ.get("RANK", "0") == "0"


def train(
    split: GivenTable,
    out: StrPath,
    *,
    workspace: StrPath | None = None,
    images: StrPath | None = None,
    column: str | None = None,
    scale: str | None = None,
    preset: Preset | None = None,
    base: StrPath | None = None,
    skip_missing: bool = False,
    overwrite: bool = False,
    published: StrPath | None = None,
    device: str | None = None,
    **changes: Any,
) -> RunDescription:
    """Train on a split file, or resume doing so, and give the run's model.json.

    The preset is `paper`, unless there is a `base` model to adapt, of which only the head is then fitted.
    `changes` are any of backbone, epochs, learning_rate, batch_size, seed and precision.
    """
    recipe = Recipe.of(preset or ("quick" if base else "paper"), base, published, changes)
    pick_dtype(pick_device(device), recipe.settings.precision)  # so that a wrong name stops it before the slow steps
    if recipe.base and recipe.base.weights.parent.resolve() == Path(out).resolve():
        raise VitmemError(f"{out} holds the model to start from. Name another --out.")
    if recipe.settings.frozen and not leads():
        return cast(RunDescription, {})
    library, rows = Library(workspace, images), read_scores(split, column=column, scale=scale)
    examples = library.examples(rows, split, skip_missing)
    recipe = replace(recipe, scale=one_scale([example.row for example in examples], split))
    return train_on(examples, recipe, Path(out), library, split, len(rows) - len(examples), overwrite, device)


def train_on(
    examples: list[Example],
    recipe: Recipe,
    out: Path,
    library: Library,
    split: GivenTable,
    skipped: int,
    overwrite: bool,
    device: str | None,
) -> RunDescription:
    settings, accelerator = recipe.settings, None
    run = RunFolder(out, recipe.plan() | {"examples": _name_of(examples)}, [table_path(split)])
    if not settings.frozen:
        from vitmem_model.training.fine_tuning import accelerator_for, fine_tune, wait_for_others

        accelerator = accelerator_for(settings, device)

    def meet() -> None:
        if accelerator:
            wait_for_others(accelerator)

    with run.claimed(overwrite) if leads() else nullcontext():
        fingerprints: dict[str, bytes] = {}
        if leads() and run.is_pending():
            if recipe.base:
                recipe = recipe.with_leaks(examples, recipe.base.history.leaks(examples, library, device))
            if not run.state.exists():  # a resumed run keeps the validation part that it started with
                _divide(run, with_groups(examples, library, device), recipe, table_name(split))
            fingerprints = take_fingerprints({row.digest: path for row, path in examples}, library.cache, device)
        meet()
        if run.is_pending():
            seen, parts = read_seen(run.seen)
            examples = [
                example._replace(row=example.row._replace(group=row.group))
                for row, example in zip(seen, examples, strict=True)
            ]
            rows = [example.row for example in examples]
            data = _data(split, len(rows), skipped)
            if accelerator:
                trained = fine_tune(examples, parts, recipe, run, accelerator)
                if leads():
                    run.finish(trained, recipe.base, rows, parts, fingerprints, data, accelerator.num_processes)
            else:
                frozen = Frozen(recipe, examples, library.cache, device)
                run.finish(frozen.trained(), recipe.base, rows, parts, fingerprints, data, processes=1)
                frozen.note(weights_file(run.folder))
        meet()
    return json.loads((run.folder / "model.json").read_bytes())


def _name_of(examples: Sequence[Example]) -> str:
    rows = [example.row for example in examples]
    return short_hash([row.digest for row in rows], [row.mem for row in rows], [row.source for row in rows])


def _divide(run: RunFolder, examples: list[Example], recipe: Recipe, split: str) -> None:
    """Store the examples' groups and parts."""
    may_validate = recipe.may_validate(examples)
    run.save_parts([example.row for example in examples], parts_of(examples, may_validate, recipe.settings, split))
    if seen := len(examples) - recipe.is_new_to_base(examples).sum():
        consequence = (
            "Too few others are left, so the validation figures are too good and the run has no intervals."
            if may_validate.all()
            else "The validation figures and the intervals come from the others."
        )
        mention(f"The model to start from was trained on {seen:,} of these images, or on copies. {consequence}")


def _data(split: GivenTable, images: int, skipped: int) -> TrainingData:
    path = table_path(split)
    name, digest = (path.name, digest_of(path)) if path else ("a DataFrame", None)
    return {"split": name, "split_sha256": digest, "images": images, "skipped": skipped}
