"""Picks the device and the precision, and places a model there."""

import platform
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from functools import partial
from itertools import groupby
from math import prod
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn.functional import scaled_dot_product_attention

from turnloom.errors import InputError
from turnloom.models.kernels import BLOCK, Int8Linear, PackedLinear, Quantised
from turnloom.models.readings import Prepared

_HEADS_IN_CACHE = 3


@dataclass(frozen=True)
class Hardware:
    """One device, and the arithmetic to use on it."""

    device: torch.device
    precision: str

    @property
    def dtype(self) -> torch.dtype:
        if self.precision == "int8":
            return torch.bfloat16 if _has_bfloat16() else torch.float32
        return getattr(torch, self.precision)

    @property
    def arithmetic(self) -> str:
        """All of this that can change a reading."""
        return f"{self.device.type} {self.precision} {self.dtype}"

    @property
    def packs(self) -> bool:
        """Whether this is a processor that runs bfloat16 natively, and is asked to."""
        return self.device.type == "cpu" and self.dtype == torch.bfloat16 and _has_bfloat16()

    @property
    def batch(self) -> int:
        """Views to start with."""
        return {"cpu": 8, "mps": 16}.get(self.device.type, 128)

    @property
    def tile(self) -> int:
        """Views in one pass of an image encoder. A CPU gains nothing from a pass that outgrows its cache."""
        return 1 if self.device.type == "cpu" else self.batch

    def place(self, model: nn.Module, *heavy: nn.Module) -> None:
        """Move `model` here. On a CPU, the linear layers of its `heavy` parts are quantised or packed."""
        model.eval().requires_grad_(False).to(self.device, self.dtype)
        for part in heavy:
            replace_linears(part, self._fast)

    def operand(self, tokens: Tensor) -> Tensor | Quantised:
        """`tokens`, made ready once for several linear layers of a heavy part."""
        return Quantised.of(tokens) if self.precision == "int8" else tokens

    def attend(self, queries: Tensor, keys: Tensor, values: Tensor) -> Tensor:
        """Attention to a picture's many tokens. Each tensor is batch by head by token by channel."""
        if not self.packs:
            return scaled_dot_product_attention(queries, keys, values)
        # In bfloat16, torch's fused kernel is no faster than in float32, and plain products are.
        scaled = queries * queries.shape[-1] ** -0.5
        parts = (x.flatten(0, 1).contiguous().split(_HEADS_IN_CACHE) for x in (scaled, keys, values))
        seen = [(query @ key.mT).softmax(-1) @ value for query, key, value in zip(*parts, strict=True)]
        return torch.cat(seen).view(queries.shape)

    def new_stream(self) -> Callable[[], AbstractContextManager[Any]]:
        """Makes contexts in which a GPU's work waits only for earlier work of the same stream."""
        if self.device.type != "cuda":
            return nullcontext
        return partial(torch.cuda.stream, torch.cuda.Stream(self.device))

    def send(self, values: Tensor | NDArray[Any]) -> Tensor:
        """From the host to the device, without waiting for either."""
        tensor = torch.from_numpy(values) if isinstance(values, np.ndarray) else values
        cuda = self.device.type == "cuda"
        sent = (tensor.pin_memory() if cuda else tensor).to(self.device, non_blocking=cuda)
        return sent.to(self.dtype) if sent.is_floating_point() else sent

    def normaliser(self, mean: Sequence[float], std: Sequence[float]) -> Callable[[Tensor], Tensor]:
        """From what a `PixelSender` gives to what a network takes."""
        means, spreads = 255 * torch.tensor([mean, std], dtype=torch.float32, device=self.device)
        return lambda pixels: ((pixels - means) / spreads).to(self.dtype).permute(0, 3, 1, 2)

    def fetch(self, tensor: Tensor) -> NDArray[Any]:
        """A model's output, on the host. No comparison with NaN is true, so it would pass every check."""
        fetched = (tensor.float() if tensor.is_floating_point() else tensor).cpu().numpy()
        if not np.isfinite(fetched).all():
            mend = (
                "Check its weights"
                if self.precision == "float32"
                else 'Set precision = "float32" in [filter]'
            )
            raise InputError(
                f"A model gave NaN or infinity in {self.precision} on {self.device}, and nothing was judged "
                f"by it. {mend}, or use another model."
            )
        return fetched

    def _fast(self, linear: nn.Linear) -> nn.Module:
        if self.precision == "int8" and linear.in_features % BLOCK == 0:
            return Int8Linear(linear)
        return PackedLinear(linear) if self.packs else linear


class PixelSender:
    """Sends a batch's views as bytes, in one transfer from one buffer, which a GPU reads by itself.

    The next batch overwrites that buffer, so fetch a batch's results first.
    """

    def __init__(self, hardware: Hardware) -> None:
        self._hardware, self._buffer = hardware, torch.empty(0, dtype=torch.uint8)

    def __call__(self, views: Sequence[Prepared[Any]]) -> list[Tensor]:
        """A tensor for each run of views of one size."""
        shapes = [(len(list(run)), *shape) for shape, run in groupby(view.pixels.shape for view in views)]
        sizes = list(map(prod, shapes))
        if sum(sizes) > len(self._buffer):
            is_pinned = self._hardware.device.type == "cuda"
            self._buffer = torch.empty(1 << sum(sizes).bit_length(), dtype=torch.uint8, pin_memory=is_pinned)
        staged = self._buffer[: sum(sizes)]
        np.concatenate([view.pixels.ravel() for view in views], out=staged.numpy())
        runs = self._hardware.send(staged).split(sizes)
        return [run.view(shape) for run, shape in zip(runs, shapes, strict=True)]


def replace_linears(module: nn.Module, replacement: Callable[[nn.Linear], nn.Module]) -> None:
    for name, child in module.named_children():
        if isinstance(child, nn.Linear):
            setattr(module, name, replacement(child))
        else:
            replace_linears(child, replacement)


def find_hardware(device: str | None, precision: str = "auto") -> list[Hardware]:
    """One entry for each worker."""
    devices = find_devices(device)
    # Unlike devices would give a probe the reading of whichever happened to be free.
    precisions = {_precision(one, precision) for one in devices}
    return [Hardware(one, min(precisions) if len(precisions) == 1 else "float32") for one in devices]


def find_devices(name: str | None) -> list[torch.device]:
    """Unset, `name` means every CUDA GPU, or else MPS, or else the CPU."""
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
        # Never float16, in which models that were trained in bfloat16 overflow.
        has_bfloat16 = device.type == "cuda" and torch.cuda.get_device_capability(device)[0] >= 8
        return "bfloat16" if has_bfloat16 else "float32"
    # With matrix tiles, bfloat16 products are so quick that quantising would cost more than it saves.
    if _has_bfloat16() and torch.cpu._is_amx_tile_supported():
        return "bfloat16"
    return "int8" if has_int8 else "float32"


def _has_bfloat16() -> bool:
    return torch.cpu._is_avx512_bf16_supported() and torch.backends.mkldnn.is_available()
