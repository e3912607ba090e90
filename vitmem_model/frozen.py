"""The frozen presets: describe each image once, then fit a head."""

from functools import partial
from pathlib import Path

import pandas as pd
import torch
from torch import Tensor

from vitmem_data.batches import Work, map_batches, readable, resumable
from vitmem_data.cache import open_cache
from vitmem_data.device import pick_device, pick_dtype
from vitmem_data.files import fingerprint
from vitmem_model import ridge
from vitmem_model.examples import parts
from vitmem_model.inference import Runner, batch_size
from vitmem_model.metrics import measures
from vitmem_model.model import Network, pretrained
from vitmem_model.presets import Settings

FOLDS = 5
AMPLE = 10_000  # from this many rows, one fold is enough to choose by


def features_of(rows: pd.DataFrame, settings: Settings, cache: Path, device: str | None) -> Tensor:
    """Cached by content, so further splits of the same images cost almost nothing."""

    def setup() -> Work:
        return Runner(pretrained(settings.backbone, frozen=True), device, settings.precision).features

    name = fingerprint(settings.backbone, pick_dtype(pick_device(device), settings.precision))
    compute = partial(map_batches, setup, size=batch_size(device), label="Describing images")
    with open_cache(cache / f"features-{name}.sqlite") as saved:
        described = readable(
            resumable(saved, rows.sha256.tolist(), rows.location.tolist(), compute, batch_size(device))
        )
    return torch.frombuffer(bytearray().join(described), dtype=torch.float16).view(len(rows), -1)


def fit_head(rows: pd.DataFrame, features: Tensor, seed: int) -> tuple[ridge.Head, pd.DataFrame]:
    """Choose the penalty on folds that keep duplicates together, then fit all rows. Gives the log too."""
    scores, fold = torch.tensor(rows.mem.tolist()), torch.tensor(parts(rows, [1] * FOLDS, seed).tolist())
    held = [fold == number for number in range(FOLDS if len(rows) < AMPLE else 1)]
    tried = zip(ridge.PENALTIES, ridge.cross_validated(features, scores, held), strict=True)
    log = pd.DataFrame(
        {"penalty": penalty}
        | measures(scores[~guesses.isnan()].numpy(), guesses[~guesses.isnan()].numpy(), "validation_")
        for penalty, guesses in tried
    )
    [head] = ridge.solve(features, scores, [log.penalty[log.validation_mse.idxmin()]])
    return head, log


def fit_frozen(rows: pd.DataFrame, settings: Settings, cache: Path, device: str | None) -> tuple[Network, pd.DataFrame]:
    network = pretrained(settings.backbone, frozen=True)
    head, log = fit_head(rows, features_of(rows, settings, cache, device), settings.seed)
    network.head.load_state_dict({"weight": head.weight[None], "bias": head.bias[None]})
    return network, log
