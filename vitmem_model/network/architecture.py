"""What a set of weights is for: its backbone, its input and its output."""

from dataclasses import dataclass
from typing import Any, Self

from vitmem_model.network.preprocessing import Preprocessing

POOLS = 4  # for each layer: the backbone's own summary, and the patches' mean, spread and mean over the centre


@dataclass(frozen=True)
class Architecture:
    """With `layers`, the head reads those blocks instead of the last. `landmarks` are explained in head.py."""

    backbone: str
    layers: tuple[int, ...] = ()
    mean: tuple[float, ...] = (0, 0, 0)
    std: tuple[float, ...] = (1, 1, 1)
    resize: int = Preprocessing().resize
    crop: int = Preprocessing().crop
    landmarks: int = 0
    scale: str = ""  # of the scores, as their rows name it
    span: tuple[float, ...] = (0, 1)  # the lowest and highest score that it can give

    @classmethod
    def from_json(cls, fields: dict[str, Any]) -> Self:
        plain: dict[str, Any] = {name: tuple(own) if isinstance(own, list) else own for name, own in fields.items()}
        return cls(**plain)

    @property
    def preprocessing(self) -> Preprocessing:
        return Preprocessing(self.resize, self.crop)


AUTHORS = Architecture("vit_base_patch16_224_miil")


def centre_of(side: int) -> slice:
    """The central rows or columns of a grid of patches."""
    margin = max(side // 4, 1)
    return slice(margin, side - margin)
