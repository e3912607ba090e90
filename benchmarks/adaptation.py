"""Whether training `best`'s last attention pool, instead of freezing it, raises its five-fold Spearman."""

import argparse
from copy import deepcopy
from itertools import compress
from pathlib import Path

import numpy as np
import torch
from timing import show
from torch import Tensor, nn

from vitmem_data.compute.device import pick_dtype
from vitmem_data.compute.parallel import chunks
from vitmem_data.sources.library import Library
from vitmem_data.sources.published import published_corpus
from vitmem_model.metrics import measures
from vitmem_model.network.features import features_of
from vitmem_model.network.head import logits_of
from vitmem_model.network.modules import pretrained
from vitmem_model.network.runner import Runner
from vitmem_model.training.division import sides_of, with_groups
from vitmem_model.training.frozen import MARGIN, fit_head
from vitmem_model.training.presets import PRESETS

EPOCHS = 3
BATCH = 32
DTYPE = pick_dtype(torch.device("cpu"))


def adapted(pool: nn.Module, tokens: Tensor, targets: Tensor, held: Tensor) -> np.ndarray:
    """The logits for the rows that are `held` out."""
    model = nn.Sequential(deepcopy(pool), nn.BatchNorm1d(tokens.shape[2]), nn.Linear(tokens.shape[2], 1))
    nn.init.zeros_(model[2].weight)
    nn.init.constant_(model[2].bias, targets[~held].mean().item())
    rows = torch.cat([(~held).nonzero()[torch.randperm(int((~held).sum())), 0] for _ in range(EPOCHS)])
    batches = rows[: len(rows) // BATCH * BATCH].view(-1, BATCH)
    adam = torch.optim.AdamW([{"params": model[0].parameters()}, {"params": model[2].parameters()}])
    rates = torch.optim.lr_scheduler.OneCycleLR(adam, [5e-5, 2e-3], total_steps=len(batches))
    for batch in batches:
        with torch.autocast("cpu", DTYPE, torch.float32 != DTYPE):
            guesses = model(tokens[batch])
        nn.functional.mse_loss(guesses[:, 0].float(), targets[batch]).backward()
        adam.step()
        adam.zero_grad()
        rates.step()
    with torch.no_grad():
        return model.eval()(tokens[held].float())[:, 0].numpy()


arguments = argparse.ArgumentParser(description=__doc__)
arguments.add_argument("published", type=Path, help="the folder of the published splits")
arguments.add_argument("images", type=Path)
options = arguments.parse_args()

library, listed = (
    Library(None, options.images),
    [row for side in published_corpus(options.published).values() for row in side],
)
rows = with_groups(library.examples(listed, options.published, skip_missing=True), library, None)
scores, network = np.array([row.mem for row in rows]), pretrained(PRESETS["best"].backbone, frozen=True).eval()
features = features_of(Runner.of(network, None, "auto", None), rows, library.cache)
with torch.no_grad(), torch.autocast("cpu", DTYPE, torch.float32 != DTYPE):
    transform = network.architecture.preprocessing.transform
    batches = (torch.stack([transform(location) for _, location in batch]) for batch in chunks(rows, 4))
    tokens = torch.cat([network.vit.forward_features((own - network.mean) / network.std).to(DTYPE) for own in batches])

torch.manual_seed(0)
fold, targets, results = (
    np.array(sides_of(rows, [1] * 5, 2)),
    torch.tensor(logits_of(scores, (0, 1), MARGIN)).float(),
    [],
)
for held in (fold == number for number in range(5)):
    frozen = fit_head(list(compress(rows, ~held)), features[~held], network.architecture, 2).head.logits(features[held])
    trained = adapted(network.vit.attn_pool, tokens, targets, torch.from_numpy(held))
    results.append([measures(scores[held], guesses)[0] for guesses in (frozen, trained, frozen + trained)])
show("spearman", dict(zip(("frozen", "adapted", "their mean"), np.mean(results, 0).round(3).tolist(), strict=True)))
