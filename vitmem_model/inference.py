"""Running a network over images. Prediction, evaluation and frozen training share this, on one machine or on Ray."""

import threading
from collections.abc import Callable, Sequence

import torch
from PIL import Image
from torch import Tensor, nn

from vitmem_data.device import Precision, pick_device, pick_dtype
from vitmem_data.errors import UnreadableImageError, VitmemError
from vitmem_data.files import StrPath
from vitmem_model.model import Network
from vitmem_model.preprocessing import CROP, transform

Picture = StrPath | Image.Image | Tensor
BATCH = 8  # a CPU is fastest when a batch's activations stay in its cache, and a GPU waits for decoding anyway


class Runner:
    """Owns `network`, whose weights it rounds to the working precision once."""

    def __init__(
        self, network: Network, device: str | torch.device | None = None, precision: Precision = "auto"
    ) -> None:
        self.device = pick_device(device)
        self.dtype = pick_dtype(self.device, precision)
        self.network = network.eval().requires_grad_(False).to(self.device)
        for block in getattr(network.vit, "blocks", []):
            for layer in block.modules():
                if isinstance(layer, nn.Linear):
                    layer.to(self.dtype)
        self._turn = threading.Lock()  # threads decode side by side, and take turns at the network

    def scores(self, images: Sequence[Picture]) -> list[float | UnreadableImageError]:
        return [row.item() if isinstance(row, Tensor) else row for row in self._run(self.network, images)]

    def features(self, images: Sequence[Picture]) -> list[bytes | UnreadableImageError]:
        return [
            row.half().numpy().tobytes() if isinstance(row, Tensor) else row
            for row in self._run(self.network.features, images)
        ]

    def _run(
        self, function: Callable[[Tensor], Tensor], images: Sequence[Picture]
    ) -> list[Tensor | UnreadableImageError]:
        inputs = [_input(image) for image in images]
        if not (readable := [tensor for tensor in inputs if isinstance(tensor, Tensor)]):
            return inputs
        batch = torch.stack(readable)
        with (
            self._turn,
            torch.inference_mode(),
            torch.autocast(self.device.type, self.dtype, self.dtype != torch.float32),
        ):
            rows = iter(function(batch.to(self.device)).cpu())
        return [next(rows) if isinstance(tensor, Tensor) else tensor for tensor in inputs]


def _input(image: Picture) -> Tensor | UnreadableImageError:
    if isinstance(image, Tensor):
        if image.shape != (3, CROP, CROP) or not image.is_floating_point():
            raise VitmemError(
                f"Got a {image.dtype} tensor of shape {tuple(image.shape)}. Make it with vitmem.transform."
            )
        return image.detach().float().cpu()
    try:
        return transform(image)
    except UnreadableImageError as error:
        return error
