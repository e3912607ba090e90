"""A linear layer at the speed of int8, with about the error of bfloat16.

Plain int8 moves a ViT's score by up to 0.04. These bring that down:

- The class token, and the mean of an image's patches, stay in float32. A weight's rounding error is the same for all
  patches, so what they share would add up over them, whereas their differences cancel.
- Channels that vary much are scaled down, and their weights up (SmoothQuant; Xiao et al. 2023).
- Blocks of channels are rotated, which spreads a lone large value over its block (QuaRot; Ashkboos et al. 2024).
- Weights are rounded so that their errors offset one another on usual inputs (GPTQ; Frantar et al. 2023).
- Each patch has a scale of its own, so a score doesn't depend on the other images of its batch either.
"""

import math
from functools import reduce

import numpy as np
import torch
from torch import Tensor, nn

from vitmem_model.network.runtimes.graph import Graph

BLOCK = 32
ROTATION = reduce(torch.kron, [torch.tensor([[1.0, 1], [1, -1]])] * 5) / BLOCK**0.5  # Hadamard's
LEVELS = 127
PAIR_LEVELS = 128  # AVX2 adds the products of two neighbouring weights in 16 bits, which a larger sum would overflow
TOGETHER = 8  # columns that are rounded in one step
ZERO = np.uint8(128)


def rounded(weight: Tensor, deviations: Tensor) -> tuple[Tensor, Tensor]:
    """Whole numbers, and each row's step. From the last column back, each makes up for the errors so far."""
    pairs = (weight[:, ::2] + weight[:, 1::2]).abs().amax(1)
    steps = torch.maximum(weight.abs().amax(1) / (LEVELS - 2), pairs / (PAIR_LEVELS - 1)).clamp(min=1e-20)
    width = math.gcd(weight.shape[1], min(*weight.shape, 768))  # columns that help one another
    columns = (weight / steps[:, None]).T.reshape(-1, width, len(weight))
    inputs = nn.functional.normalize(deviations, dim=1).view(len(deviations), -1, width).transpose(0, 1)
    moments = inputs.mT @ inputs
    damping = torch.eye(width) * (moments.diagonal(0, 1, 2).mean() + 1e-6)
    factor = torch.linalg.cholesky(moments + damping)
    shares = (factor / factor.diagonal(0, 1, 2)[:, None]).mT
    errors = torch.zeros_like(columns)
    for end in range(width, 0, -TOGETHER):
        part = slice(end - TOGETHER, end)
        wanted = columns[:, part] + shares[:, part, end:] @ errors[:, end:]
        errors[:, part] = columns[:, part] - wanted.round().clamp(-LEVELS, LEVELS)
    return (columns - errors).round().flatten(0, 1).to(torch.int8), steps


def _rotated(rows: Tensor) -> Tensor:
    return (rows.reshape(-1, BLOCK) @ ROTATION).view_as(rows)


def product(graph: Graph, deviations: str, weight: Tensor, samples: Tensor) -> str:
    """Of the patches' `deviations` from their mean, of which there are `samples`, with `weight`."""
    spread = samples.square().mean(0).sqrt()
    smoothing = ((spread + 0.3 * spread.mean() + 1e-12) / (weight.norm(dim=0) + 1e-3)).sqrt()
    whole_weights, weight_steps = rounded(_rotated(weight * smoothing), _rotated(samples / smoothing))
    blocks = graph("Reshape", graph("Mul", deviations, 1 / smoothing), [-1, BLOCK])
    rows = graph("Reshape", graph("MatMul", blocks, ROTATION), [-1, weight.shape[1]])
    largest = graph("Max", graph("ReduceMax", rows, [1]), graph("Neg", graph("ReduceMin", rows, [1])), 1e-20)
    steps = graph("Div", largest, float(LEVELS))
    whole_rows = graph("QuantizeLinear", graph("Div", rows, steps), 1.0, ZERO)
    products = graph("com.microsoft.MatMulIntegerToFloat", whole_rows, whole_weights, 1.0, weight_steps, ZERO)
    shape = graph("Concat", graph("Shape", deviations, end=2), [-1], axis=0)
    return graph("Reshape", graph("Mul", products, steps), shape)
