"""torch, for GPUs and for any backbone."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from copy import deepcopy

import numpy as np
import torch
from torch import nn

from vitmem_model.network.modules import Network


class TorchRuntime:
    def __init__(self, network: Network, device: torch.device, dtype: torch.dtype) -> None:
        self.device, self.dtype = device, dtype
        self.name = f"{device.type}-{str(dtype).removeprefix('torch.')}"
        self.batch = 4 if device.type == "cpu" else 32  # a CPU is fastest when the activations stay in its cache
        self._network = deepcopy(network).eval().requires_grad_(False).to(device)
        for block in getattr(self._network.vit, "blocks", []):
            for layer in block.modules():
                if isinstance(layer, nn.Linear):
                    layer.to(dtype)  # once, where autocast would round them for each batch
                elif hasattr(layer, "fused_attn") and (device.type, dtype) == ("cpu", torch.bfloat16):
                    layer.fused_attn = False  # on a CPU, two plain products are faster
        self._cores, self._callers, self._turn = torch.get_num_threads(), set[int](), threading.Lock()

    @contextmanager
    def _share_of_device(self) -> Iterator[None]:
        """Threads take turns at a GPU. They divide a CPU's cores, which beats all the cores on one batch."""
        if self.device.type != "cpu":
            with self._turn, torch.backends.cudnn.flags(enabled=True, allow_tf32=False):  # or float32 isn't exact
                yield
            return
        self._callers.add(threading.get_ident())
        try:
            torch.set_num_threads(max(self._cores // len(self._callers), 1))
            yield
        finally:
            self._callers.remove(threading.get_ident())
            torch.set_num_threads(self._cores)

    def __call__(self, images: np.ndarray) -> np.ndarray:
        with (
            self._share_of_device(),
            torch.inference_mode(),
            torch.autocast(self.device.type, self.dtype, self.dtype != torch.float32),
        ):
            return self._network.features(torch.from_numpy(images)).cpu().numpy()
