"""The training recipes. docs/training.md says what the paper leaves open."""

from dataclasses import dataclass, replace
from typing import Any, Literal

import timm

from vitmem_data.compute.precision import Precision
from vitmem_data.io.errors import VitmemError
from vitmem_model.network import siglip

Preset = Literal["paper", "quick", "best"]


@dataclass(frozen=True)
class Settings:
    preset: Preset
    backbone: str
    frozen: bool  # only a head is fitted
    epochs: int = 5
    learning_rate: float = 2e-5
    batch_size: int = 32
    validation_share: float = 0.05
    seed: int = 0
    precision: Precision = "auto"


PRESETS = {
    "paper": Settings("paper", "vit_base_patch16_224_miil.in21k_ft_in1k", frozen=False),
    "quick": Settings("quick", "vit_small_patch14_dinov2.lvd142m", frozen=True),
    "best": Settings("best", "google/siglip2-base-patch16-224", frozen=True),
}


def settings_for(preset: str, **changes: Any) -> Settings:
    if preset not in PRESETS:
        raise VitmemError(f"There is no preset {preset}. Use one of {', '.join(PRESETS)}.")
    changes = {name: value for name, value in changes.items() if value is not None}
    settings = replace(PRESETS[preset], **changes)
    if settings.frozen and (idle := changes.keys() & {"epochs", "learning_rate", "batch_size"}):
        raise VitmemError(
            f"The {preset} preset solves for a head, so it has no {min(idle).replace('_', ' ')}. To fine-tune, "
            "use --preset paper."
        )
    if not (":" in settings.backbone or timm.is_model(settings.backbone) or siglip.NAME.fullmatch(settings.backbone)):
        raise VitmemError(
            f"timm has no model named {settings.backbone}. timm.list_models(pretrained=True) lists the names."
        )
    if min(settings.epochs, settings.learning_rate, settings.batch_size) <= 0:
        raise VitmemError("Epochs, learning rate and batch size must be above 0.")
    return settings
