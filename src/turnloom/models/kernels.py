"""8-bit and bfloat16 layers whose weights are laid out for an x86 processor once, and not at every call."""

from dataclasses import dataclass
from functools import cache
from typing import Any

import torch
from torch import Tensor, nn

BLOCK = 64
_ZERO = 128
# Adding this rounds a float32 to a whole number, and leaves that number in its lowest bits.
_ROUNDER = 1.5 * 2**23
_USUAL_ROWS = 512
_USUAL_MAP = (60, 80)


@dataclass(frozen=True)
class Quantised:
    """Tokens in 8 bits, each with its own scale, so that a result does not depend on the rest of the batch.

    Transformers keep a few very large channels, which would use up the 8 bits. An orthogonal rotation
    of inputs and weights spreads them out and leaves the product as it was.
    """

    levels: Tensor
    steps: Tensor
    shape: torch.Size

    @classmethod
    def of(cls, inputs: Tensor) -> "Quantised":
        rows = _rotated(inputs).float()
        largest = torch.maximum(rows.amax(1, keepdim=True), -rows.amin(1, keepdim=True))
        # Rounded first, so that the same step divides the inputs and multiplies the product.
        steps = (largest.clamp_min_(1e-12) / 126.5).to(inputs.dtype)
        levels = rows.mul_(1 / steps.float()).add_(_ROUNDER + _ZERO).view(torch.int32).to(torch.uint8)
        return cls(levels, steps, inputs.shape[:-1])


class Int8Linear(nn.Module):
    """Multiplies in 8 bits, with a scale for each output channel."""

    def __init__(self, linear: nn.Linear) -> None:
        super().__init__()
        weight = _rotated(linear.weight.detach().float())
        # Without VNNI, two products are summed in 16 bits, which a full 8-bit weight could overflow.
        limit = 127 if torch.cpu._is_vnni_supported() else 63
        self._scales = weight.abs().amax(1).clamp_min(1e-12) / limit
        self._zeros = torch.zeros(len(weight), dtype=torch.long)
        levels = weight.div_(self._scales[:, None]).round_().to(torch.int8)
        self._packed = torch.ops.onednn.qlinear_prepack(levels, None)
        self.bias = linear.bias

    def forward(self, inputs: Tensor | Quantised) -> Tensor:
        tokens = inputs if isinstance(inputs, Quantised) else Quantised.of(inputs)
        weights = (self._packed, self._scales, self._zeros)
        product = torch.ops.onednn.qlinear_pointwise(
            tokens.levels, 1.0, _ZERO, *weights, None, 1.0, 0, tokens.steps.dtype, "none", [], ""
        )
        if self.bias is None:
            return product.mul_(tokens.steps).view(*tokens.shape, -1)
        return torch.addcmul(self.bias, product, tokens.steps, out=product).view(*tokens.shape, -1)


class PackedLinear(nn.Module):
    """Multiplies in bfloat16, and gives back the type that it was given."""

    def __init__(self, linear: nn.Linear) -> None:
        super().__init__()
        self._packed = torch.ops.mkldnn._reorder_linear_weight(linear.weight.detach().bfloat16(), _USUAL_ROWS)
        self._bias = None if linear.bias is None else linear.bias.detach().bfloat16()

    def forward(self, inputs: Tensor) -> Tensor:
        product = torch.ops.mkldnn._linear_pointwise(
            inputs.bfloat16(), self._packed, self._bias, "none", [], ""
        )
        return product.to(inputs.dtype)


class HalfLinear(nn.Module):
    """The same on any other device."""

    def __init__(self, linear: nn.Linear) -> None:
        super().__init__()
        self.linear = linear.bfloat16()

    def forward(self, inputs: Tensor) -> Tensor:
        return self.linear(inputs.bfloat16()).to(inputs.dtype)


class PackedConvolution(nn.Module):
    """A convolution, and with `rectified` the ReLU after it, in one pass."""

    def __init__(self, convolution: Any, rectified: bool) -> None:
        super().__init__()
        self._form = (convolution.padding, convolution.stride, convolution.dilation, convolution.groups)
        weight = convolution.weight.detach().bfloat16().contiguous(memory_format=torch.channels_last)
        # Without a size to expect, the layout would be one for maps that have their channels first.
        usual = [1, convolution.in_channels, *_USUAL_MAP]
        self._packed = torch.ops.mkldnn._reorder_convolution_weight(weight, *self._form, usual)
        self._bias = convolution.bias.detach().bfloat16()
        self._after = "relu" if rectified else "none"

    def forward(self, inputs: Tensor) -> Tensor:
        return torch.ops.mkldnn._convolution_pointwise(
            inputs.bfloat16(), self._packed, self._bias, *self._form, self._after, [], ""
        )


@cache
def _hadamard(dtype: torch.dtype) -> Tensor:
    matrix = torch.ones(1, 1)
    while len(matrix) < BLOCK:
        matrix = torch.kron(torch.tensor([[1.0, 1.0], [1.0, -1.0]]), matrix)
    return (matrix / BLOCK**0.5).to(dtype)


def _rotated(rows: Tensor) -> Tensor:
    return (rows.reshape(-1, BLOCK) @ _hadamard(rows.dtype)).view(-1, rows.shape[-1])
