"""Training a model into a run folder."""

import json
import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import asdict
from datetime import timedelta
from importlib.metadata import version
from pathlib import Path
from typing import Any

import pandas as pd
import torch
from filelock import FileLock, Timeout

from vitmem_data.device import pick_device, pick_dtype
from vitmem_data.errors import VitmemError
from vitmem_data.files import StrPath, fingerprint, sha256, write_json
from vitmem_data.splits import hold_out_shares
from vitmem_data.tables import write_table
from vitmem_data.workspace import cache_folder
from vitmem_model.checkpoints import save_network
from vitmem_model.examples import grouped, parts, read_examples
from vitmem_model.frozen import fit_frozen
from vitmem_model.model_card import write_model_card
from vitmem_model.presets import Preset, Settings, settings_for

FEWEST_GROUPS = 5
RESULTS = ("model.json", "state.partial", "pixels.partial")


def train(
    split: StrPath,
    out: StrPath,
    *,
    workspace: StrPath | None = None,
    images: StrPath | None = None,
    preset: Preset = "paper",
    skip_missing: bool = False,
    overwrite: bool = False,
    device: str | None = None,
    **changes: Any,
) -> dict[str, Any]:
    """Train on a split file, or resume doing so, and give the run's model.json.

    `changes` are any of backbone, epochs, learning_rate, batch_size, seed and precision.
    """
    settings, run = settings_for(preset, **changes), Path(out)
    pick_dtype(pick_device(device), settings.precision)
    rows = read_examples(split, workspace, images, skip_missing=skip_missing)
    data = {
        "split": Path(split).name,
        "split_sha256": sha256(split),
        "images": len(rows),
        "skipped": rows.attrs["skipped"],
    }
    plan = asdict(settings) | {"examples": fingerprint(rows.sha256.tolist(), rows.mem.tolist(), rows.set.tolist())}
    accelerator = None if settings.frozen else accelerator_for(settings, device)
    leading = os.environ.get("RANK", "0") == "0"
    with ExitStack() as held:
        if leading:
            held.enter_context(_claimed(run, plan, overwrite))
            if not _has_progress(run):  # a resumed run keeps the validation part that it started with
                write_table(run / "seen.csv", _divided(split, grouped(rows, workspace, images), settings))
        if accelerator:
            accelerator.wait_for_everyone()
        elif not leading:
            return {}
        if not (run / "model.json").exists():
            rows[["group", "part"]] = pd.read_csv(run / "seen.csv", dtype=str, keep_default_na=False)[["group", "part"]]
            if accelerator:
                from vitmem_model.fine_tuning import fine_tune

                network, log = fine_tune(rows, settings, run, accelerator)
            else:
                network, log = fit_frozen(rows, settings, cache_folder(workspace), device)
            if leading:
                chosen = json.loads(log.loc[log.validation_mse.idxmin()].to_json())
                versions = {name: version(name) for name in ("vitmem-toolkit", "torch", "timm")}
                provenance: dict[str, Any] = {
                    "processes": accelerator.num_processes if accelerator else 1,
                    "settings": asdict(settings),
                    "data": data,
                    "chosen": chosen,
                    "versions": versions,
                }
                write_table(run / "log.csv", log)
                write_model_card(run, provenance, rows, log)
                save_network(run, network, provenance)
        if accelerator:
            accelerator.wait_for_everyone()
        if leading:
            for partial in run.glob("*.partial"):
                partial.unlink()
    return json.loads((run / "model.json").read_bytes())


def accelerator_for(settings: Settings, device: str | None) -> Any:
    from accelerate import Accelerator, AutocastKwargs, InitProcessGroupKwargs
    from accelerate.state import AcceleratorState

    picked = pick_device(device)
    if picked.type == "cuda" and picked.index and "RANK" not in os.environ:
        raise VitmemError(
            f"To fine-tune on {picked}, set CUDA_VISIBLE_DEVICES={picked.index} and leave the device out."
        )
    precision = {torch.bfloat16: "bf16", torch.float16: "fp16"}.get(pick_dtype(picked, settings.precision), "no")
    AcceleratorState._reset_state(reset_partial_state=True)  # or a notebook's first run would fix the precision for all
    waiting = InitProcessGroupKwargs(timeout=timedelta(hours=3))  # for the first process to find duplicates and decode
    uncached = AutocastKwargs(cache_enabled=False)  # as CUDA graphs require
    return Accelerator(cpu=picked.type == "cpu", mixed_precision=precision, kwargs_handlers=[waiting, uncached])


@contextmanager
def _claimed(run: Path, plan: dict[str, Any], overwrite: bool) -> Iterator[None]:
    """Hold the run folder. It must be new, or left by a run of the same plan."""
    if (
        run.is_dir()
        and not (run / "settings.json").exists()
        and any(not path.name.startswith(".") for path in run.iterdir())
    ):
        raise VitmemError(f"{run} holds other files than a run's. Name a new or empty folder in --out.")
    run.mkdir(parents=True, exist_ok=True)
    try:
        with FileLock(run / ".lock", timeout=1):
            earlier = json.loads((run / "settings.json").read_bytes()) if (run / "settings.json").exists() else plan
            different = [name for name in plan if earlier.get(name) != plan[name]]
            if different and not overwrite and _has_progress(run):
                raise VitmemError(
                    f"{run} holds a run that differs in {', '.join(different)}. Name another --out, or add --overwrite."
                )
            for name in RESULTS if different or overwrite else ():
                (run / name).unlink(missing_ok=True)
            write_json(run / "settings.json", plan)
            yield
    except Timeout as error:
        raise VitmemError(f"Another command is training into {run}. Wait for it, or name another --out.") from error


def _has_progress(run: Path) -> bool:
    return (run / "model.json").exists() or (run / "state.partial").exists()


def _divided(split: StrPath, rows: pd.DataFrame, settings: Settings) -> pd.DataFrame:
    if rows.group.nunique() < FEWEST_GROUPS:
        raise VitmemError(
            f"{split} has {rows.group.nunique()} unrelated images, and training needs {FEWEST_GROUPS}. Add more."
        )
    share = round(min(max(settings.validation_share, 200 / len(rows)), 0.15), 2)  # a few images choose an epoch by luck
    validating = (parts(rows, hold_out_shares(share), settings.seed) == 0) & (not settings.frozen)
    return rows[["file", "mem", "set", "sha256", "group"]].assign(
        part=validating.map({True: "validation", False: "train"})
    )
