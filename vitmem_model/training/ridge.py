"""A head on frozen features, solved exactly instead of by gradient steps."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from vitmem_model.network.head import Head, Kernel

PENALTIES = tuple(2.0**power for power in range(5, -6, -1))
MOST_LANDMARKS = 4096  # with more images than this the head is linear, or it would grow as large as the backbone


class Fit(NamedTuple):
    coefficients: Tensor
    offset: Tensor
    slope: Tensor  # of the logits of the head that is being adapted


def _products(vectors: Tensor) -> Tensor:
    """Of all pairs of rows. NumPy, unlike torch, computes only half of the symmetric result."""
    values = vectors.numpy()
    return torch.from_numpy(values @ values.T)


class Ridge:
    """Regression of `targets` on standardised features, of which some may have more `emphasis`.

    With a `base`, it fits what a multiple of that head's logits leaves over. The costly products serve every fold and
    penalty.
    """

    def __init__(
        self, features: np.ndarray, targets: np.ndarray, emphasis: np.ndarray, base: Head | None = None
    ) -> None:
        inputs = features.astype(np.float32)
        self.targets, self.base = torch.tensor(targets, dtype=torch.float32), base
        self.prior = torch.from_numpy(base.logits(inputs)).float() if base else torch.zeros(len(inputs))
        standard = torch.from_numpy(inputs)
        self.centre = standard.mean(0).numpy()
        self.spread = ((standard.std(0).numpy() + 1e-4) * np.linalg.norm(emphasis) / emphasis).astype(np.float32)
        self.kernel = self._kernel(inputs) if len(inputs) <= MOST_LANDMARKS else None
        if self.kernel:
            self.is_dual = True
            self.design = self.products = torch.from_numpy(self.kernel.likeness(inputs))
        else:
            self.inputs = standard.sub_(torch.from_numpy(self.centre)).div_(torch.from_numpy(self.spread))
            self.is_dual = len(inputs) < inputs.shape[1]  # solve the smaller of the two equivalent systems
            self.products = _products(self.inputs if self.is_dual else self.inputs.T)
            self.design = self.products if self.is_dual else self.inputs

    def _kernel(self, inputs: np.ndarray) -> Kernel:
        """It measures as the base's does, so that the two can become one."""
        blank = (self.base and self.base.kernel) or Kernel(self.centre, self.spread, None, None)
        return blank._replace(landmarks=blank.directions(inputs).astype(np.float16).astype(np.float32))

    def fits(self, penalties: Sequence[float], held: Tensor | None = None) -> Iterator[Fit]:
        """One for each penalty, without the rows that the mask `held` marks."""
        used = torch.ones(len(self.targets), dtype=torch.bool) if held is None else ~held
        both = torch.stack([self.targets, self.prior], 1)
        means = both[used].mean(0)
        centred = (both - means) * used[:, None]
        if self.is_dual:
            system, right = self.products[used][:, used], centred[used]
        else:
            system, right = self.products - _products(self.inputs[~used].T), self.inputs.T @ centred
        diagonal = system.diagonal().clone()
        for penalty in penalties:
            system.diagonal().copy_(diagonal + penalty)
            solution = torch.cholesky_solve(right, torch.linalg.cholesky(system))
            if self.is_dual:
                solution = centred.masked_scatter(used[:, None], solution)
            slope = torch.zeros(())
            if self.base:  # it bears no penalty, so it is a ratio of what the features can't explain
                with_targets, with_itself = centred[:, 1] @ (centred - self.design @ solution)
                slope = (with_targets / (with_itself + 1e-9)).clamp(min=0)
            yield Fit(solution[:, 0] - slope * solution[:, 1], means[0] - slope * means[1], slope)

    def guesses(self, fit: Fit, rows: Tensor) -> Tensor:
        return self.design[rows] @ fit.coefficients + fit.offset + fit.slope * self.prior[rows]

    def head(self, fit: Fit, span: tuple[float, ...]) -> Head:
        if self.kernel:
            kernel = self.kernel._replace(weights=fit.coefficients.numpy())
            own = Head(np.zeros_like(self.centre), fit.offset.item(), span, kernel)
        else:
            weight = (fit.coefficients @ self.inputs if self.is_dual else fit.coefficients).numpy() / self.spread
            own = Head(weight, fit.offset.item() - self.centre @ weight, span)
        return _with_base(own, self.base, fit.slope.item()) if self.base else own


def _with_base(own: Head, base: Head, slope: float) -> Head:
    kernel = base.kernel._replace(weights=slope * base.kernel.weights) if base.kernel else own.kernel
    if kernel and base.kernel and own.kernel:
        landmarks, weights = (np.concatenate(both) for both in zip(kernel[2:], own.kernel[2:], strict=True))
        kernel = kernel._replace(landmarks=landmarks, weights=weights)
    return Head(own.weight + slope * base.weight, own.bias + slope * base.bias.item(), own.span, kernel)
