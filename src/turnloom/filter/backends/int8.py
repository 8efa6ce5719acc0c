"""8-bit linear layers for processors without fast bfloat16."""

import torch
from torch import Tensor, nn

_BLOCK = 64
_ZERO = 128
# Without VNNI, two products are summed in 16 bits, which a full 8-bit weight could overflow.
_WEIGHT_LIMIT = 127 if torch.cpu._is_vnni_supported() else 63


def _hadamard(size: int) -> Tensor:
    matrix = torch.ones(1, 1)
    while len(matrix) < size:
        matrix = torch.kron(torch.tensor([[1.0, 1.0], [1.0, -1.0]]), matrix)
    return matrix / size**0.5


_ROTATION = _hadamard(_BLOCK)


def _rotated(rows: Tensor) -> Tensor:
    return (rows.reshape(-1, _BLOCK) @ _ROTATION).view(-1, rows.shape[-1])


class Int8Linear(nn.Module):
    """Scales each token by itself, so that a result does not depend on what else is in the batch.

    Transformers keep a few very large channels, which would use up the 8 bits. An orthogonal rotation
    of inputs and weights spreads them out and leaves the product as it was.
    """

    def __init__(self, linear: nn.Linear) -> None:
        super().__init__()
        weight = _rotated(linear.weight.detach())
        self._scales = weight.abs().amax(1).clamp_min(1e-12) / _WEIGHT_LIMIT
        self._zeros = torch.zeros(len(weight), dtype=torch.long)
        levels = weight.div_(self._scales[:, None]).round_().to(torch.int8)
        self._packed = torch.ops.onednn.qlinear_prepack(levels, None)
        self._bias = torch.zeros(len(weight)) if linear.bias is None else linear.bias.detach()

    def forward(self, inputs: Tensor) -> Tensor:
        rows = _rotated(inputs)
        step = torch.maximum(rows.amax(1, keepdim=True), -rows.amin(1, keepdim=True)).clamp_min(1e-12) / 127
        levels = rows.mul_(1 / step).add_(_ZERO + 0.5).to(torch.uint8)
        product = self.multiply(levels)
        return torch.addcmul(self._bias, product, step, out=product).view(*inputs.shape[:-1], -1)

    def multiply(self, levels: Tensor) -> Tensor:
        return torch.ops.onednn.qlinear_pointwise(
            *(levels, 1.0, _ZERO, self._packed, self._scales, self._zeros, None),
            *(1.0, 0, torch.float32, "none", [], ""),
        )


def quantise(module: nn.Module) -> None:
    """Replace every linear layer below `module` that the rotation fits."""
    for name, child in module.named_children():
        if isinstance(child, nn.Linear) and child.in_features % _BLOCK == 0:
            setattr(module, name, Int8Linear(child))
        else:
            quantise(child)
