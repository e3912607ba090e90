"""Running the paper's experiments, split by split."""

import json
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pandas as pd
import torch

from vitmem_data.batches import readable
from vitmem_data.errors import VitmemError
from vitmem_data.files import StrPath, fingerprint, write_json
from vitmem_data.locating import locate
from vitmem_data.parallel import chunks, progress
from vitmem_data.tables import BOX, write_table
from vitmem_model.evaluation import evaluate, measured, training_rows, were_seen
from vitmem_model.examples import digests, grouped
from vitmem_model.experiments import Split, cropped_object, experiment_name, training_splits, validation_rows
from vitmem_model.inference import Runner, batch_size
from vitmem_model.model import Architecture, Network
from vitmem_model.prediction import ViTMem
from vitmem_model.preprocessing import CROP
from vitmem_model.presets import Preset, Settings, settings_for
from vitmem_model.results import warning, write_results
from vitmem_model.runs import is_finished
from vitmem_model.training import train

VALIDATION_IMAGES = {"things": 26_106, "pascal": 850}


def reproduce(
    experiment: str | int,
    out: StrPath = "reproduction",
    *,
    workspace: StrPath | None = None,
    images: StrPath | None = None,
    published: StrPath | None = None,
    preset: Preset = "paper",
    splits: int | None = None,
    model: StrPath | None = None,
    scores: StrPath | None = None,
    dry_run: bool = False,
    device: str | None = None,
    say: Callable[[str], object] = print,
    **changes: Any,
) -> dict[str, Any]:
    """Run Table 1, 2 or 3, or validate `model` on things or pascal. Writes OUT/NAME/results.md and results.json."""
    name = experiment_name(experiment)
    folder, where = Path(out, name), {"workspace": workspace, "images": images}
    if name.startswith("table"):
        settings = settings_for(preset, **changes)
        planned = training_splits(name, workspace, images, published)
        chosen = [
            split for number, split in enumerate(planned) if not splits or number < splits or split.name == "final"
        ]
        rows = pd.concat(part for split in chosen for part in (split.train, split.test)).drop_duplicates(
            ["set", "file"]
        )
    else:
        rows = validation_rows(name, workspace, images, scores)
    held = rows.assign(location=locate(rows, workspace, images)).dropna(subset="location")
    say(f"{len(held):,} of the {len(rows):,} images are here.")
    caveats = []
    if len(held) < len(rows):
        lacking = rows.set.value_counts().sub(held.set.value_counts(), fill_value=0).astype(int)
        say("Missing: " + ", ".join(f"{count:,} of {source}" for source, count in lacking.items() if count) + ".")
        caveats.append(f"only {len(held):,} of {len(rows):,} images were available")
        say("The figures will not be comparable with the paper's.")
    if held.empty:
        raise VitmemError(
            f"{workspace or images} has none of the images for {name}. docs/reproducing.md lists the downloads."
        )

    if not name.startswith("table"):
        final = Path(out, "table3", "final", "run")
        predictor = ViTMem(model or (final if is_finished(final) else None), device=device)
        say(_duration(_seconds_per_image(predictor.model.architecture, device) * len(held)))
        if len(rows) == len(held) and rows.file.nunique() < VALIDATION_IMAGES[name]:
            caveats.append(f"the scores cover only {rows.file.nunique():,} of {VALIDATION_IMAGES[name]:,} images")
        if dry_run:
            return {}
        method = f"the model {Path(model or predictor.weights).name}"
        return write_results(folder, name, _validate(predictor, held, folder, workspace, published), method, caveats)

    held = held.assign(sha256=digests(held.location.tolist()))
    left = [split for split in chosen if not (folder / split.name / "result.json").exists()]
    passes = (
        1 + 0.1 * len(left) if settings.frozen else 2.7 * settings.epochs * len(left)
    )  # a training step is three passes
    say(
        f"{len(left)} of {len(chosen)} runs are left. "
        + _duration(_seconds_per_image(Architecture(settings.backbone), device) * len(held) * passes * bool(left))
    )
    if dry_run:
        return {}
    groups = grouped(held, workspace, images)[["set", "file", "group", "sha256"]]
    results = {}
    for split in chosen:
        results[split.name] = _run_split(split, groups, folder / split.name, settings, changes, device, where, caveats)
        say(
            f"{split.name}: Spearman {results[split.name]['spearman'] or 0:.3f} on "
            f"{results[split.name]['images']:,} images"
        )
    if len(chosen) < len(planned):
        caveats.append(f"only {len(chosen)} of {len(planned)} runs were made")
    return write_results(folder, name, results, f"the {preset} preset with {settings.backbone}", caveats)


def _run_split(
    split: Split,
    groups: pd.DataFrame,
    folder: Path,
    settings: Settings,
    changes: dict[str, Any],
    device: str | None,
    where: dict[str, Any],
    caveats: list[str],
) -> dict[str, Any]:
    tables = {side: rows.merge(groups) for side, rows in (("train", split.train), ("test", split.test))}
    inputs = fingerprint(settings, [table.to_numpy().tolist() for table in tables.values()])
    result = json.loads((folder / "result.json").read_bytes()) if (folder / "result.json").exists() else {}
    if result.get("inputs") != inputs:
        for side, table in tables.items():
            write_table(folder / f"{side}.csv", table)
        train(folder / "train.csv", folder / "run", preset=settings.preset, device=device, **where, **changes)  # type: ignore[arg-type]
        result = evaluate(folder / "run", folder / "test.csv", device=device, **where)
        write_json(folder / "result.json", result | {"inputs": inputs, "warning": warning(caveats)})
    return {name: value for name, value in result.items() if name not in ("inputs", "warning")}


def _validate(
    predictor: ViTMem, rows: pd.DataFrame, folder: Path, workspace: StrPath | None, published: StrPath | None
) -> dict[str, Any]:
    rows = rows.assign(sha256=digests(rows.location.tolist()))
    if (trained := training_rows(predictor.weights, published)) is not None:
        rows["seen"] = were_seen(trained, rows, workspace)
    boxed = rows.reindex(columns=list(BOX)).notna().all(axis=1)
    if not boxed.all():
        whole = dict(predictor.stream(rows.location[~boxed], journal=folder / "predictions.sqlite"))
        rows.loc[~boxed, "prediction"] = readable(whole[str(Path(location))] for location in rows.location[~boxed])
    with progress("Objects", int(boxed.sum())) as bar:
        for batch in chunks(rows.index[boxed].tolist(), 64):
            rows.loc[batch, "prediction"] = predictor([cropped_object(row) for _, row in rows.loc[batch].iterrows()])
            bar.update(len(batch))
    write_table(folder / "predictions.csv", rows.drop(columns=["location", "sha256"]))
    return {"objects" if objects else "images": measured(part) for objects, part in rows.groupby(boxed)}


def _seconds_per_image(architecture: Architecture, device: str | None) -> float:
    """Timed here with random weights, which take as long as trained ones."""
    runner, batch = Runner(Network(architecture), device), list(torch.rand(batch_size(device), 3, CROP, CROP))
    runner.scores(batch)
    start = time.perf_counter()
    runner.scores(batch)
    return (time.perf_counter() - start) / len(batch)


def _duration(seconds: float) -> str:
    amount, unit = (seconds / 3600, "hours") if seconds > 7200 else (max(seconds / 60, 1), "min")
    return f"That takes roughly {amount:,.0f} {unit} here."
