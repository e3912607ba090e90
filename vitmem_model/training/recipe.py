"""All that decides a run but its examples: the settings, the scale of the scores, and any model to start from."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from itertools import compress
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np

from vitmem_data.corpus.leaks import Leaks
from vitmem_data.io import scales
from vitmem_data.io.errors import VitmemError
from vitmem_data.io.files import StrPath, digest_of
from vitmem_data.sources.library import Example
from vitmem_model.network.architecture import Architecture
from vitmem_model.network.checkpoints import architecture_of, load_network
from vitmem_model.network.modules import Network, pretrained
from vitmem_model.network.weights import model_name, weights_file
from vitmem_model.training.division import FEWEST_GROUPS
from vitmem_model.training.history import History, history_of
from vitmem_model.training.presets import Preset, Settings, settings_for
from vitmem_model.training.records import BaseRecord, Trial
from vitmem_model.training.reference import Reference

ROOM = 0.25  # on a scale without ends, the span reaches this share of the scores' range beyond them


class Trained(NamedTuple):
    network: Network
    log: list[Trial]
    reference: Reference


@dataclass(frozen=True)
class Base:
    """The model that a run starts from."""

    weights: Path
    published: StrPath | None

    @cached_property
    def history(self) -> History:
        return history_of(self.weights, self.published)

    @cached_property
    def record(self) -> BaseRecord:
        name, digest = model_name(self.weights), digest_of(self.weights)
        return {"name": name, "sha256": digest, "images": len(self.history.images), "complete": self.history.complete}


@dataclass(frozen=True)
class Recipe:
    settings: Settings
    base: Base | None = None
    scale: str = scales.PRESUMED
    seen_by_base: frozenset[str] = frozenset()  # the digests of the examples that it was trained on, or on copies

    @classmethod
    def of(cls, preset: Preset, base: StrPath | None, published: StrPath | None, changes: dict[str, Any]) -> Self:
        if base is None:
            return cls(settings_for(preset, **changes))
        weights = weights_file(base)
        architecture = architecture_of(weights)
        if changes.get("backbone") not in (None, architecture.backbone):
            raise VitmemError(f"{base} has its own backbone, {architecture.backbone}. Leave out --backbone.")
        settings = settings_for(preset, **changes | {"backbone": architecture.backbone})
        if not settings.frozen and (architecture.layers or architecture.landmarks):
            raise VitmemError(f"Only the head of {base} was trained, so only that can be adapted. Leave out --preset.")
        return cls(settings, Base(weights, published))

    def plan(self) -> dict[str, Any]:
        """What must be the same for a run to be resumed."""
        more = {"scale": self.scale, "base": self.base and self.base.record["sha256"]}
        return asdict(self.settings) | {name: value for name, value in more.items() if value}

    def network(self) -> Network:
        """To start from."""
        return (
            load_network(self.base.weights) if self.base else pretrained(self.settings.backbone, self.settings.frozen)
        )

    def for_scores(self, architecture: Architecture, examples: Sequence[Example]) -> Architecture:
        span: tuple[float, ...] = scales.BOUNDS.get(self.scale or scales.HIT_RATE, ())
        if not span or self.scale == scales.CORRECTED:  # whose scores fill only a part of theirs
            low, high = (end(example.mem for example in examples) for end in (min, max))
            room = ROOM * (high - low) or 1
            span = low - room, high + room
        return replace(architecture, scale=self.scale, span=span)

    def with_leaks(self, examples: Sequence[Example], leaks: Leaks | None) -> Self:
        """`leaks` are from the base's training images to the examples."""
        places = leaks.by_test if leaks else ()
        return replace(self, seen_by_base=frozenset(examples[place].row.digest for place in places))

    def is_new_to_base(self, examples: Sequence[Example]) -> np.ndarray:
        """For each example, whether the base has seen nothing of its group. Only those have honest errors."""
        seen = {row.group for row, _ in examples if row.digest in self.seen_by_base}
        return np.array([row.group not in seen for row, _ in examples])

    def may_validate(self, examples: Sequence[Example]) -> np.ndarray:
        """Those that are new to the base or, if they are too few to choose by, all."""
        is_new = self.is_new_to_base(examples)
        groups = {row.group for row, _ in compress(examples, is_new)}
        return is_new if len(groups) >= FEWEST_GROUPS else np.ones_like(is_new)
