"""The paper's training: every weight, with Adam on the mean squared error."""

import io
import math
import os
import pickle
import time
import warnings
from collections.abc import Sequence
from datetime import timedelta
from pathlib import Path
from typing import Any

import numpy as np
import torch
from accelerate import Accelerator, AutocastKwargs, InitProcessGroupKwargs
from accelerate.state import AcceleratorState
from accelerate.utils import gather_object
from timm.models import VisionTransformer
from torch import Tensor, nn

from vitmem_data.compute.device import pick_device, pick_dtype
from vitmem_data.compute.parallel import progress
from vitmem_data.io.drafts import replacing
from vitmem_data.io.errors import VitmemError
from vitmem_data.sources.library import Example
from vitmem_model.network.head import logits_of
from vitmem_model.network.modules import Network
from vitmem_model.training.pixels import Pixels, decode_once, seeded
from vitmem_model.training.presets import Settings
from vitmem_model.training.recipe import Recipe, Trained
from vitmem_model.training.records import Trial, validation_figures
from vitmem_model.training.reference import Reference, sample_of
from vitmem_model.training.runs import RunFolder

SAVE_EVERY_SECONDS = 300
WARM_UP = 0.05
HEAD_PACE = 50  # the head starts from nothing, so it learns this many times faster


def accelerator_for(settings: Settings, device: str | None) -> Accelerator:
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


def wait_for_others(accelerator: Accelerator) -> None:
    """Accelerate's own barrier asks for a GPU for each process, even where they train on the CPU."""
    accelerator.reduce(torch.zeros(1, device=accelerator.device)).item()


def fine_tune(
    examples: Sequence[Example], parts: Sequence[str], recipe: Recipe, run: RunFolder, accelerator: Accelerator
) -> Trained:
    """Train on the examples whose part is train, and give the network of the epoch with the lowest validation error."""
    device, processes, rank = accelerator.device, accelerator.num_processes, accelerator.process_index
    settings = recipe.settings
    torch.manual_seed(settings.seed)
    with accelerator.main_process_first():
        network = recipe.network()
        network.architecture = recipe.for_scores(network.architecture, examples)
        preprocessing = network.architecture.preprocessing
        if accelerator.is_main_process:
            decode_once(run.pixels, [example.location for example in examples], preprocessing)
    pixels, scores = Pixels(run.pixels, preprocessing, device), torch.tensor([example.mem for example in examples])
    training, validation = (torch.tensor(np.flatnonzero(np.array(parts) == part)) for part in ("train", "validation"))
    if (share := min(settings.batch_size, len(training)) // processes) < 1:
        raise VitmemError(
            f"A batch of {settings.batch_size} can't be shared by {processes} processes. Raise --batch-size."
        )
    steps = len(training) // (share * processes)

    if not recipe.base:
        _start_at_mean(network, scores[training])
    head = list(network.to(device).output.parameters())
    body = [weight for weight in network.parameters() if not any(weight is own for own in head)]
    adam = torch.optim.Adam([{"params": body, "pace": 1}, {"params": head, "pace": HEAD_PACE}], fused=True)
    _record_kernels(network, share, accelerator)
    model, optimizer = accelerator.prepare(network, adam)
    state = _resume(run.state, network, adam, accelerator)
    saved = time.monotonic()

    def save() -> None:
        if accelerator.is_main_process:
            scaler = accelerator.scaler and accelerator.scaler.state_dict()
            buffer = io.BytesIO()
            torch.save(state | {"weights": network.state_dict(), "adam": adam.state_dict(), "scaler": scaler}, buffer)
            with replacing(run.state) as draft:  # torch's own writer hides a full disk behind an error of its own
                draft.write_bytes(buffer.getbuffer())
            run.show_progress(state["log"])

    with progress("Training" if accelerator.is_main_process else None, settings.epochs * steps, state["step"]) as bar:
        for epoch in range(len(state["log"]), settings.epochs):
            order = training[torch.randperm(len(training), generator=seeded(settings.seed, epoch))]
            batches = order[: steps * processes * share].view(steps, processes, share)[:, rank]
            targets, start = scores[batches].to(device), state["step"] - epoch * steps
            model.train()
            for step, images in enumerate(pixels.augmented(batches, start, settings.seed, epoch, rank), start):
                _reseed(device, settings.seed, state["step"], rank)
                rate = settings.learning_rate * _schedule(state["step"], settings.epochs * steps)
                for group in adam.param_groups:
                    group["lr"] = rate * group["pace"]
                loss = nn.functional.mse_loss(model(images)[:, 0], targets[step])
                accelerator.backward(loss)
                optimizer.step()
                optimizer.zero_grad()
                state["step"] += 1
                state["loss"] = state["loss"] + loss.detach() / steps
                bar.update()
                if time.monotonic() - saved > SAVE_EVERY_SECONDS:
                    save()
                    saved = time.monotonic()
            guesses = network.numpy_head()(_features(network, pixels, validation, accelerator))
            figures = validation_figures(scores[validation].numpy(), guesses)
            result: Trial = {"epoch": epoch + 1, "train_mse": float(state["loss"]), **figures}
            if not math.isfinite(result["validation_mse"]):
                raise VitmemError(
                    f"Training in {run.folder} diverged in epoch {epoch + 1}. Start again with a lower --learning-rate."
                )
            if all(result["validation_mse"] < earlier["validation_mse"] for earlier in state["log"]):
                state["best"] = {name: tensor.to("cpu", copy=True) for name, tensor in network.state_dict().items()}
            state.update(log=[*state["log"], result], loss=0.0)
            bar.set_postfix(validation_mse=result["validation_mse"], refresh=False)
            save()
    network.load_state_dict(state["best"])
    reference = _reference(network, examples, recipe, pixels, training, validation, accelerator)
    return Trained(network, state["log"], reference)


def _reference(
    network: Network,
    examples: Sequence[Example],
    recipe: Recipe,
    pixels: Pixels,
    training: Tensor,
    validation: Tensor,
    accelerator: Accelerator,
) -> Reference:
    sample = training[sample_of(len(training))]
    held, trained = ([examples[place] for place in rows.tolist()] for rows in (validation, sample))
    logits = network.numpy_head().logits(_features(network, pixels, validation, accelerator))
    honest = np.where(recipe.is_new_to_base(examples)[validation.numpy()], logits, np.nan)
    features = _features(network, pixels, sample, accelerator)
    return Reference.of(held, honest, network.architecture.span, trained, features)


def _start_at_mean(network: Network, scores: Tensor) -> None:
    """A random head's first errors are large, and undo some of the pretraining."""
    nn.init.zeros_(network.output.weight)
    nn.init.constant_(network.output.bias, logits_of(scores.mean().numpy(), network.architecture.span, 0.01).item())


def _record_kernels(network: Network, batch: int, accelerator: Accelerator) -> None:
    """At 32 images a step, a GPU mostly waits for Python. A CUDA graph replays the step without it."""
    if accelerator.device.type == "cuda" and accelerator.num_processes == 1 and type(network.vit) is VisionTransformer:
        warnings.filterwarnings("ignore", "The AccumulateGrad node's stream")  # recording uses a stream of its own
        with accelerator.autocast():
            side = network.architecture.crop
            example = torch.zeros(batch, 3, side, side, device=accelerator.device)
            torch.cuda.make_graphed_callables(network.train(), (example,), allow_unused_input=True)


def _schedule(step: int, steps: int) -> float:
    """A short linear rise, then half a cosine."""
    return min((step + 1) / (WARM_UP * steps), (1 + math.cos(math.pi * step / steps)) / 2)


def _reseed(device: torch.device, *purpose: object) -> None:
    """For backbones with dropout. torch.manual_seed would look for every kind of device at each step."""
    seed = seeded(*purpose).initial_seed()
    (torch.default_generator if device.type == "cpu" else torch.get_device_module(device)).manual_seed(seed)


def _resume(path: Path, network: Network, adam: torch.optim.Adam, accelerator: Accelerator) -> dict[str, Any]:
    if not path.exists():
        return {"step": 0, "loss": 0.0, "log": [], "best": None}
    try:
        state = torch.load(path, "cpu", weights_only=True)
    except (RuntimeError, EOFError, pickle.UnpicklingError) as error:
        raise VitmemError(f"{path} is damaged. Delete it, and training starts again.") from error
    network.load_state_dict(state.pop("weights"))
    adam.load_state_dict(state.pop("adam"))
    if (scaler := state.pop("scaler")) and accelerator.scaler:
        accelerator.scaler.load_state_dict(scaler)
    return state


@torch.no_grad()
def _features(network: Network, pixels: Pixels, rows: Tensor, accelerator: Accelerator) -> np.ndarray:
    """Each process describes its share of the rows, and all get all."""
    network.eval()
    mine = rows.tensor_split(accelerator.num_processes)[accelerator.process_index]
    with accelerator.autocast():
        batches = [
            network.features(pixels.preprocessing.cropped(block) / 255).cpu().numpy()
            for block in pixels.fetch(mine.split(32) if len(mine) else [])
        ]
    return np.concatenate(gather_object(batches))
