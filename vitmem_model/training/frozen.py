"""Describe each image once, then fit a head: the frozen presets, and adapting a trained model."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch

from vitmem_data.compute.parallel import progress
from vitmem_data.sources.library import Example
from vitmem_model.network.architecture import POOLS, Architecture
from vitmem_model.network.features import features_of
from vitmem_model.network.head import Head, logits_of, scores_of
from vitmem_model.network.notes import Note, note_file
from vitmem_model.network.runner import Runner
from vitmem_model.network.runtimes.choice import Choice
from vitmem_model.training.division import sides_of
from vitmem_model.training.recipe import Recipe, Trained
from vitmem_model.training.records import Trial, best_of, validation_figures
from vitmem_model.training.reference import Reference
from vitmem_model.training.ridge import PENALTIES, Ridge

FOLDS = 5
AMPLE = 10_000  # from this many rows, one fold is enough to choose by
MARGIN = 0.05  # the logits of scores nearer to the ends of their span would outweigh all others


class Fitted(NamedTuple):
    head: Head
    log: list[Trial]
    held_out: np.ndarray  # each example's logit from a head that didn't see it, or NaN


def emphasis_of(architecture: Architecture, width: int) -> np.ndarray:
    """A layer's summary counts as much as its other pools together."""
    if not architecture.layers:
        return np.ones(width)
    pools = np.tile(np.r_[POOLS - 1, np.ones(POOLS - 1)], len(architecture.layers))
    return np.sqrt(pools[np.arange(width) * len(pools) // width])


def fit_head(
    examples: Sequence[Example],
    features: np.ndarray,
    architecture: Architecture,
    seed: int,
    base: Head | None = None,
    may_validate: np.ndarray | None = None,
) -> Fitted:
    """Choose the penalty on folds that keep duplicates together, by the rows that `may_validate`. Then fit all rows."""
    may_validate = np.ones(len(examples), bool) if may_validate is None else may_validate
    scores, span = np.array([example.mem for example in examples]), architecture.span
    fold = torch.tensor(sides_of(examples, [1] * FOLDS, seed))
    folds = FOLDS if may_validate.sum() < AMPLE else 1
    logits, tried = torch.full((len(PENALTIES), len(examples)), torch.nan), (fold < folds).numpy() & may_validate
    with progress("Fitting the head", folds * len(PENALTIES) + 1) as bar:
        ridge = Ridge(features, logits_of(scores, span, MARGIN), emphasis_of(architecture, features.shape[1]), base)
        for held in (fold == number for number in range(folds)):
            for place, fit in enumerate(ridge.fits(PENALTIES, held)):
                logits[place, held] = ridge.guesses(fit, held)
                bar.update()
        log: list[Trial] = [
            {"penalty": penalty, **validation_figures(scores[tried], scores_of(own[tried], span))}
            for penalty, own in zip(PENALTIES, logits.numpy(), strict=True)
        ]
        penalty = best_of(log)["penalty"]
        [fit] = ridge.fits([penalty])
        bar.update()
    return Fitted(ridge.head(fit, span), log, logits[PENALTIES.index(penalty)].numpy())


class Frozen:
    """A recipe's body, with the features of some examples."""

    def __init__(self, recipe: Recipe, examples: Sequence[Example], cache: Path, device: str | None) -> None:
        self.recipe, self.examples, self.device, self.network = recipe, examples, device, recipe.network()
        self.base = self.network.numpy_head() if recipe.base else None
        self.runner = Runner.of(self.network, device, recipe.settings.precision, self.base)
        self.features = features_of(self.runner, examples, cache)

    def fit(self, rows: np.ndarray | slice) -> Fitted:
        examples = [self.examples[place] for place in np.arange(len(self.examples))[rows]]
        architecture, seed = self.recipe.for_scores(self.network.architecture, examples), self.recipe.settings.seed
        may_validate = self.recipe.may_validate(examples)
        return fit_head(examples, self.features[rows], architecture, seed, self.base, may_validate)

    def trained(self) -> Trained:
        head, log, held_out = self.fit(slice(None))
        self.network.set_head(head, self.recipe.scale)
        honest = np.where(self.recipe.is_new_to_base(self.examples), held_out, np.nan)
        return Trained(self.network, log, Reference.of(self.examples, honest, head.span, self.examples, self.features))

    def note(self, weights: Path) -> None:
        """Choose the runtime for the saved, trained network now, which spares its first use the import of torch."""
        body, head, precision = self.runner.body, self.network.numpy_head(), self.recipe.settings.precision
        way = next(Choice(self.network, body, self.device).ways(precision, head))
        Note(self.network.architecture, body, str(way), head).write(note_file(weights, self.device, precision))
