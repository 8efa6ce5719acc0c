"""Picks the device and the precision, and places a model there."""

import platform
from dataclasses import dataclass

import torch
from torch import Tensor, nn

from turnloom.errors import InputError


@dataclass(frozen=True)
class Hardware:
    """One device, and the arithmetic to use on it."""

    device: torch.device
    precision: str

    @property
    def dtype(self) -> torch.dtype:
        return torch.float32 if self.precision == "int8" else getattr(torch, self.precision)

    @property
    def batch(self) -> int:
        """Views to start with. A CPU gains nothing from a batch that outgrows its cache."""
        return {"cpu": 2, "mps": 16}.get(self.device.type, 64)

    def place(self, model: nn.Module, *heavy: nn.Module) -> None:
        """Move `model` here. Under int8, only its `heavy` parts are quantised."""
        model.eval().requires_grad_(False).to(self.device, self.dtype)
        if self.precision == "int8":
            from turnloom.filter.backends.int8 import quantise

            for part in heavy:
                quantise(part)

    def send(self, tensor: Tensor) -> Tensor:
        cuda = self.device.type == "cuda"
        staged = tensor.pin_memory() if cuda else tensor
        return staged.to(self.device, self.dtype if tensor.is_floating_point() else None, non_blocking=cuda)


def find_hardware(device: str | None, precision: str = "auto") -> list[Hardware]:
    """One entry for each worker. Unset, `device` means every CUDA GPU, or else MPS, or else the CPU."""
    return [Hardware(one, _precision(one, precision)) for one in _devices(device)]


def _devices(name: str | None) -> list[torch.device]:
    gpus = [f"cuda:{index}" for index in range(torch.cuda.device_count())]
    mps = ["mps"] if torch.backends.mps.is_available() else []
    if name in (None, "auto"):
        return [torch.device(one) for one in gpus or mps or ["cpu"]]
    names = gpus if name == "cuda" and gpus else [one.strip() for one in str(name).split(",")]
    present = ["cpu", *gpus, *mps]
    for one in names:
        if one not in present:
            raise InputError(f"There is no device {one!r} here. Give --device one of: {', '.join(present)}.")
    return [torch.device(one) for one in names]


def _precision(device: torch.device, wanted: str) -> str:
    has_int8 = device.type == "cpu" and platform.machine().lower() in ("x86_64", "amd64")
    has_int8 = has_int8 and torch.backends.mkldnn.is_available()
    if wanted == "int8" and not has_int8:
        raise InputError(f'int8 needs an x86 processor, not {device}. Set precision = "auto" in [filter].')
    if wanted != "auto":
        return wanted
    if device.type != "cpu":
        return "float16"
    if torch.cpu._is_avx512_bf16_supported():
        return "bfloat16"
    return "int8" if has_int8 else "float32"
