"""Dividing training images for validation, so that no group of related ones straddles."""

from collections.abc import Sequence
from itertools import compress

import numpy as np

from vitmem_data.corpus.relations import SplitImage, decisions_about, group_names
from vitmem_data.corpus.splits import TEST, Member, assign_sides, hold_out_shares
from vitmem_data.io.errors import VitmemError
from vitmem_data.sources.library import Example, Library
from vitmem_model.training.presets import Settings

FEWEST_GROUPS = 5


def with_groups(examples: Sequence[Example], library: Library, device: str | None) -> list[Example]:
    images = [SplitImage(*example) for example in examples]
    groups = group_names(images, decisions_about(images, library.ws, device))
    return [
        Example(row._replace(group=group), location) for (row, location), group in zip(examples, groups, strict=True)
    ]


def sides_of(examples: Sequence[Example], shares: list[int], seed: int) -> list[int]:
    """Each example's side, as an index into `shares`."""
    members = [Member(example.row.source, example.mem, example.row.group) for example in examples]
    sides = assign_sides(members, shares, f"validation {seed}")
    return [sides[member.group] for member in members]


def parts_of(examples: Sequence[Example], may_validate: np.ndarray, settings: Settings, split: str) -> list[str]:
    """Train or validation, for each. A frozen backbone's head is chosen on folds, and then fitted to all."""
    if (groups := len({example.row.group for example in examples})) < FEWEST_GROUPS:
        raise VitmemError(f"{split} has {groups} unrelated images, and training needs {FEWEST_GROUPS}. Add more.")
    if settings.frozen:
        return ["train"] * len(examples)
    drawn = list(compress(examples, may_validate))
    share = round(min(max(settings.validation_share, 200 / len(drawn)), 0.15), 2)  # a few choose an epoch by luck
    sides = sides_of(drawn, hold_out_shares(share), settings.seed)
    held = {example.row.group for example, side in zip(drawn, sides, strict=True) if side == TEST}
    return ["validation" if example.row.group in held else "train" for example in examples]
