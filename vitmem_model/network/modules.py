"""A timm backbone with one bounded output, as a torch module."""

import hashlib
from dataclasses import replace
from typing import Any

import timm
import torch
from torch import Tensor, nn

from vitmem_data.io.errors import VitmemError, downloading
from vitmem_data.io.files import short_hash
from vitmem_model.network import siglip
from vitmem_model.network.architecture import POOLS, Architecture, centre_of
from vitmem_model.network.head import Head, Kernel
from vitmem_model.network.preprocessing import Preprocessing


def _backbone(name: str, size: int, **options: Any) -> Any:
    if siglip.NAME.fullmatch(name):
        return siglip.create_siglip(name, img_size=size, **options)
    try:
        return timm.create_model(name, img_size=size, **options)
    except TypeError:  # convolutional networks take any size, and no such argument
        return timm.create_model(name, **options)


class Network(nn.Module):
    """N preprocessed images to N×1 memorability. At its plainest, its state dict has the keys of the authors'."""

    def __init__(self, architecture: Architecture, vit: Any = None) -> None:
        super().__init__()
        self.architecture = architecture
        self.vit = vit or _backbone(
            architecture.backbone, architecture.crop, num_classes=0 if architecture.layers else 1
        )
        if architecture.layers:
            width = sum(self.vit.feature_info[layer]["num_chs"] for layer in architecture.layers)
            self.head = nn.Linear(POOLS * width, 1)
        self.kernel = nn.Module()
        if landmarks := architecture.landmarks:
            width = self.output.weight.shape[1]
            shapes = (width,), (width,), (landmarks, width), (landmarks,)
            self._hold(Kernel(*(torch.zeros(shape) for shape in shapes)))
        self.mean, self.std = (
            nn.Buffer(torch.tensor(values, dtype=torch.float32, device="cpu")[:, None, None], persistent=False)
            for values in (architecture.mean, architecture.std)
        )

    @property
    def output(self) -> Any:
        """The last linear layer."""
        return self.head if self.architecture.layers else self.vit.get_classifier()

    def features(self, images: Tensor) -> Tensor:
        """What the head reads. The images may be on another device."""
        images = (images.to(self.mean.device) - self.mean) / self.std
        if self.architecture.layers:
            return self._pooled_layers(images)
        tokens = self.vit.forward_features(images)
        with torch.autocast(images.device.type, enabled=False):
            return self.vit.forward_head(tokens.float(), pre_logits=True).flatten(1)

    def _pooled_layers(self, images: Tensor) -> Tensor:
        prefixed = {"return_prefix_tokens": True} if getattr(self.vit, "cls_token", None) is not None else {}
        layers, pooled = list(self.architecture.layers), []
        for output in self.vit.forward_intermediates(images, layers, norm=True, intermediates_only=True, **prefixed):
            grid = (output[0] if prefixed else output).float()
            centre = centre_of(grid.shape[-1])
            if getattr(self.vit, "attn_pool", None) is not None:
                summary = self.vit.attn_pool(grid.flatten(2).mT).float()
            else:
                summary = output[1][:, 0].float() if prefixed else grid.amax((2, 3))
            pooled += [summary, grid.mean((2, 3)), grid.std((2, 3)), grid[..., centre, centre].mean((2, 3))]
        return torch.cat(pooled, 1)

    def forward(self, images: Tensor) -> Tensor:
        features = self.features(images)
        # bfloat16 has only 128 values from 0.5 to 1, which would tie many scores.
        with torch.autocast(features.device.type, enabled=False):
            return self._head(lambda tensor: tensor)(features)[:, None]

    def _head(self, converted: Any) -> Head:
        kernel = [converted(tensor.float()) for tensor in self.kernel.buffers()]
        weight, bias = converted(self.output.weight.flatten()), converted(self.output.bias)
        return Head(weight, bias, self.architecture.span, Kernel(*kernel) if kernel else None)

    def numpy_head(self) -> Head:
        return self._head(lambda tensor: tensor.detach().cpu().numpy().copy())

    def set_head(self, head: Head, scale: str) -> None:
        self.output.weight.data = torch.tensor(head.weight).view_as(self.output.weight)
        self.output.bias.data = torch.tensor(head.bias, dtype=torch.float32).view(1)
        self.kernel = nn.Module()
        if head.kernel:
            self._hold(Kernel(*map(torch.tensor, head.kernel)))
        landmarks = len(head.kernel.weights) if head.kernel else 0
        self.architecture = replace(self.architecture, landmarks=landmarks, scale=scale, span=head.span)

    def _hold(self, kernel: Kernel) -> None:
        for name, tensor in kernel._replace(landmarks=kernel.landmarks.half())._asdict().items():
            self.kernel.register_buffer(name, tensor)

    def body_name(self) -> str:
        """Networks share it if they give the same features, as all runs of one frozen preset do."""
        digest, head = hashlib.sha256(), {id(weight) for weight in self.output.parameters()}
        for tensor in self.vit.state_dict(keep_vars=True).values():
            if id(tensor) not in head:
                digest.update(tensor.detach().cpu().flatten().view(torch.uint8).numpy())
        own = self.architecture
        return short_hash(digest.hexdigest(), own.backbone, own.layers, own.mean, own.std, own.preprocessing)


def pretrained(backbone: str, frozen: bool) -> Network:
    """A network to train. A `frozen` one reads four layers from the backbone's later half."""
    is_plain_vit = siglip.NAME.fullmatch(backbone) or timm.models.is_model_in_modules(backbone, ["vision_transformer"])
    options = {"weight_init": "skip"} if is_plain_vit else {}  # drawing weights takes longer than loading them
    with downloading(backbone):
        vit = _backbone(backbone, Preprocessing().crop, pretrained=True, num_classes=0 if frozen else 1, **options)
    architecture = Architecture(backbone, (), tuple(vit.pretrained_cfg["mean"]), tuple(vit.pretrained_cfg["std"]))
    if frozen:
        if not hasattr(vit, "forward_intermediates"):
            raise VitmemError(
                f"{backbone} doesn't give its layers' features. Name another backbone, or use --preset paper."
            )
        depth = len(vit.feature_info)
        layers = tuple(sorted({max(depth * sixths // 6 - 1, 0) for sixths in (3, 4, 5, 6)}))
        architecture = replace(architecture, layers=layers)
    return Network(architecture, vit)
