"""The one place that picks a device and a precision."""

import torch

from vitmem_data.compute.precision import Precision
from vitmem_data.io.errors import VitmemError


def pick_device(name: str | torch.device | None = None) -> torch.device:
    """The named device, or else CUDA, MPS or the CPU, whichever is present first."""
    if name is None:
        name = "cuda" if torch.cuda.is_available() else "mps" if torch.backends.mps.is_available() else "cpu"
    try:
        return torch.empty(0, device=name).device
    except (RuntimeError, AssertionError) as error:
        raise VitmemError(f"The device {name} is not available here. Name cpu, cuda or mps, or none.") from error


def pick_dtype(device: torch.device, precision: Precision = "auto") -> torch.dtype:
    """16 bits where the hardware computes with them natively; emulated, they are slower than 32."""
    if precision != "auto":
        if precision not in ("float32", "bfloat16", "float16"):
            raise VitmemError(f"There is no precision {precision}. Use auto, float32, bfloat16 or float16.")
        return getattr(torch, precision)
    if device.type == "cuda":
        return torch.bfloat16 if torch.cuda.is_bf16_supported(including_emulation=False) else torch.float16
    is_native = device.type == "cpu" and torch.cpu.get_capabilities().get("avx512_bf16")
    return torch.bfloat16 if is_native else torch.float32


def sent(values: torch.Tensor, device: torch.device) -> torch.Tensor:
    """Without waiting, where that is safe: on MPS the copy may read memory that has been freed (pytorch#139550)."""
    return values.to(device, non_blocking=device.type == "cuda")
