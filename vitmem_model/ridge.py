"""A linear head on frozen features, solved exactly instead of by gradient steps."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor

PENALTIES = tuple(2.0**power for power in range(5, -5, -1))
SCORE_RANGE = (0.05, 0.95)  # a score of 1 has no logit


class Head(NamedTuple):
    weight: Tensor
    bias: Tensor

    def __call__(self, features: Tensor) -> Tensor:
        return torch.cat([(part.float() @ self.weight + self.bias).sigmoid() for part in features.split(4096)])


def solve(features: Tensor, scores: Tensor, penalties: Sequence[float]) -> list[Head]:
    """Ridge regression of the scores' logits on standardised features, once for each penalty."""
    inputs, targets = features.to(torch.float32, copy=True), scores.clamp(*SCORE_RANGE).logit()
    mean, scale = inputs.mean(0), (inputs.std(0) + 1e-4) * inputs.shape[1] ** 0.5
    inputs.sub_(mean).div_(scale)
    centred = (targets - targets.mean())[:, None]
    few = len(inputs) < inputs.shape[1]  # solve the smaller of the two equivalent systems
    system, right = (inputs @ inputs.T, centred) if few else (inputs.T @ inputs, inputs.T @ centred)
    diagonal, heads = system.diagonal().clone(), []
    for penalty in penalties:
        system.diagonal().copy_(diagonal + penalty)
        solution = torch.cholesky_solve(right, torch.linalg.cholesky(system))[:, 0]
        weight = (solution @ inputs if few else solution) / scale
        heads.append(Head(weight, targets.mean() - mean @ weight))
    return heads


def cross_validated(features: Tensor, scores: Tensor, folds: Sequence[Tensor]) -> Tensor:
    """For each penalty, the predictions for the rows that the masks in `folds` hold out, and NaN for the others."""
    predictions = torch.full((len(PENALTIES), len(scores)), torch.nan)
    for held in folds:
        heads = solve(features[~held], scores[~held], PENALTIES)
        predictions[:, held] = torch.stack([head(features[held]) for head in heads])
    return predictions
