"""A model's input: squash to a square, crop its centre, scale to 0–1."""

from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from PIL import Image

from vitmem_data.io.files import StrPath, given_path
from vitmem_data.io.images import as_shown, decode, from_array

if TYPE_CHECKING:
    from torch import Tensor

Photo = StrPath | Image.Image | np.ndarray


class Preprocessing(NamedTuple):
    """By default the authors'."""

    resize: int = 256
    crop: int = 224

    def squashed(self, image: Photo) -> np.ndarray:
        """Bytes, channels first. Files are decoded in full: a reduced decoding gives other pixels than the authors'."""
        if isinstance(image, np.ndarray):
            image = from_array(image)
        picture = as_shown(image) if isinstance(image, Image.Image) else decode(given_path(image))
        return np.array(picture.resize((self.resize, self.resize), Image.Resampling.BILINEAR)).transpose(2, 0, 1)

    def cropped(self, pixels: Any) -> Any:
        start = (self.resize - self.crop) // 2
        return pixels[..., start : start + self.crop, start : start + self.crop]

    def levels(self, image: Photo) -> np.ndarray:
        return self.cropped(self.squashed(image)).astype(np.float32, order="C") / 255

    def transform(self, image: Photo) -> "Tensor":
        import torch

        return torch.from_numpy(self.levels(image))


def transform(image: Photo) -> "Tensor":
    """An image as the 3×224×224 input of the authors' model and of our presets."""
    return Preprocessing().transform(image)
