"""Saving and loading weights: our run folders, and .pth files in the authors' format."""

import json
import pickle
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file, save

from vitmem_data.io.drafts import write_json
from vitmem_data.io.errors import VitmemError
from vitmem_data.io.files import digest_of
from vitmem_data.io.outputs import Outputs
from vitmem_model.network.architecture import AUTHORS, Architecture
from vitmem_model.network.modules import Network
from vitmem_model.network.weights import is_described, run_of

FORMAT = 2
UNLOADABLE = (OSError, RuntimeError, KeyError, TypeError, ValueError, EOFError, pickle.UnpicklingError, SafetensorError)


def save_network(outputs: Outputs, run: Path, network: Network, provenance: Mapping[str, object]) -> None:
    """model.json comes last: a run that has it is finished."""
    weights = outputs.draft(run / "model.safetensors")
    weights.write_bytes(save({name: tensor.cpu().contiguous() for name, tensor in network.state_dict().items()}))
    description = {"format": FORMAT, "architecture": asdict(network.architecture), "sha256": digest_of(weights)}
    write_json(outputs.draft(run / "model.json"), {**description, **provenance})


@contextmanager
def _loading(weights: Path) -> Iterator[None]:
    try:
        yield
    except UNLOADABLE as error:
        cause = str(error).strip().partition("\n")[0].partition(". ")[0][:120].rstrip(".: ") or type(error).__name__
        raise VitmemError(
            f"{weights} can't be loaded: {cause}. Name an undamaged run folder, or a .pth with only the state dict of "
            f"the authors' {AUTHORS.backbone}."
        ) from error


def architecture_of(weights: Path) -> Architecture:
    """From a run's model.json. A .pth file has the authors'."""
    if not run_of(weights):
        return AUTHORS
    with _loading(weights):
        description = json.loads(weights.with_name("model.json").read_bytes())
        if description["format"] > FORMAT:
            raise VitmemError(
                f"{weights.parent} has format {description['format']}, and this vitmem reads up to {FORMAT}. "
                "Upgrade vitmem-toolkit."
            )
        return Architecture.from_json(description["architecture"])


def load_network(weights: Path) -> Network:
    architecture = architecture_of(weights)
    with _loading(weights):
        if not run_of(weights):
            state = torch.load(weights, "cpu", weights_only=True)
        elif is_described(weights):
            # Copied, as the tensors map the file, which Windows then won't let a new run replace.
            state = {name: tensor.clone() for name, tensor in load_file(weights).items()}
        else:
            raise ValueError("its SHA-256 is not the one in model.json")
        with torch.device("meta"):  # drawing random weights takes longer than loading the real ones
            network = Network(architecture)
        network.load_state_dict(state, assign=True)
        if any(buffer.is_meta for buffer in network.buffers()):  # a backbone that computes tables as it is built
            network = Network(architecture)
            network.load_state_dict(state)
    network.vit.float()  # a .pth file may have been saved in 16 bits
    return network.eval()
