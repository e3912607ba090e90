"""How far a predicted score can be trusted."""

from collections.abc import Collection, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from vitmem_data.io.errors import counted, mention, some
from vitmem_data.io.rows import Row
from vitmem_data.sources.digests import Digests
from vitmem_model.network.head import scores_of
from vitmem_model.network.runner import Runner
from vitmem_model.network.weights import RELEASED_FILE, model_name, run_of
from vitmem_model.training.reference import Reference


class Details(NamedTuple):
    """What is unknown is None."""

    mem: float | None = None
    low: float | None = None
    high: float | None = None
    percentile: int | None = None  # among its predictions for held-out training images
    trained_on: bool | None = None
    unlike_training: bool | None = None


def details_of(features: np.ndarray, runner: Runner, reference: Reference | None) -> Details:
    if not reference:
        return Details(runner.score(features))
    logits, span = runner.head.logits(features[None]), runner.head.span
    low, high = reference.interval(logits.item(), span) or (None, None)
    percentile, is_unlike = reference.percentile(logits.item()), reference.is_unlike(features)
    return Details(scores_of(logits, span).item(), low, high, percentile, None, is_unlike)


def trained_on(weights: Path, files: Sequence[str], copies: bool, device: str | None) -> dict[str, bool | None]:
    """Whether each file is one that a run was trained on or, with `copies`, an edited copy of one.

    Where some of the training images are unknown, or known only by name, one that isn't found may still be among them.
    """
    if not run_of(weights):
        return {}
    from vitmem_data.sources.library import Example
    from vitmem_model.training.history import history_of

    history, digests = history_of(weights), Digests()
    digests.read(files)
    examples = [Example(Row(file, digest=digest), file) for file in files if (digest := digests[file])]
    known = {image.row.digest for image in history.images}
    leaks = history.leaks(examples, None, device) if copies else None
    absent = False if history.complete and "" not in known else None
    found = {place for place, leak in leaks.by_test.items() if leak.kind != "same name"} if leaks else set()
    return {file: row.digest in known or place in found or absent for place, (row, file) in enumerate(examples)}


def mention_doubts(trained: Collection[str], unlike: Collection[str]) -> None:
    if trained:
        mention(f"The model was trained on {len(trained):,} of these images, and knew their scores: {some(trained)}")
    if unlike:
        mention(
            f"Unlike any training image, so the score says little, for {counted(len(unlike), 'image')}: {some(unlike)}"
        )


def what_is_unknown(weights: Path, reference: Reference | None) -> str:
    """Why some details are empty, if they are."""
    if weights.name == RELEASED_FILE:
        return (
            "The released weights come without held-out errors or training images, so their intervals, percentiles and "
            "likeness to the training images are unknown. `vitmem evaluate released` checks names against the "
            "published training list, and `vitmem train --from released` makes a run that has the details."
        )
    if not reference:
        return (
            f"{model_name(weights)} has no record of its held-out errors, so its intervals, percentiles and likeness "
            "to the training images are unknown. A newly trained run has them."
        )
    if np.isnan(reference.margins).any():
        return f"{model_name(weights)} was validated on fewer than 19 unseen images, too few for a 90% interval."
    return ""
