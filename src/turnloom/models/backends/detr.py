"""DETR, a detector of COCO's 80 kinds of object."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from turnloom.models.devices import Hardware, PixelSender, replace_linears
from turnloom.models.kernels import HalfLinear, PackedConvolution, PackedLinear
from turnloom.models.readings import Found, Prepared, Size
from turnloom.models.specs import Checkpoint, load_model, load_part

PIXELS = 640 * 480
MAX_ASPECT = 4.0
LEAST_SCORE = 0.005
"""Below 1 in 150, where the filter stops telling scores apart."""
_STRIDE = 32
_LEVELS = ((0.485, 0.456, 0.406), (0.229, 0.224, 0.225))


class Detr:
    """Gives each box with every label that reaches `LEAST_SCORE`, since weak ones are evidence too."""

    def __init__(self, checkpoint: Checkpoint, hardware: Hardware) -> None:
        from transformers import DetrForObjectDetection

        self._model = model = load_model(DetrForObjectDetection, checkpoint, **without_timm(checkpoint))
        self._labels = [model.config.id2label.get(at, "").lower() for at in range(model.config.num_labels)]
        _fold_norms(model.model.backbone)
        for part in (model.model.encoder, model.model.decoder):
            part.register_forward_pre_hook(_without_masks, with_kwargs=True)
        # Fewer bits throughout move this model's scores enough to change decisions.
        self._hardware = replace(hardware, precision="float32")
        self._hardware.place(model)
        model.to(memory_format=torch.channels_last)
        if hardware.dtype == torch.bfloat16:
            _multiply_in_bfloat16(model, hardware.packs)
        self._send_pixels = PixelSender(self._hardware)
        self._normalised = self._hardware.normaliser(*_LEVELS)

    @staticmethod
    def sizing(size: Size) -> Size:
        """Sides are rounded to the network's stride, so that most pictures batch with no padding."""
        aspect = min(max(size[0] / size[1], 1 / MAX_ASPECT), MAX_ASPECT)
        width, height = (round((PIXELS * ratio) ** 0.5 / _STRIDE) * _STRIDE for ratio in (aspect, 1 / aspect))
        return width, height

    @torch.inference_mode()
    def read(self, views: Sequence[Prepared[None]]) -> list[list[Found]]:
        rows = self._hardware.fetch(self.run(self._send_pixels(views)))
        by_view = np.split(rows[:, 1:], np.searchsorted(rows[:, 0], np.arange(1, len(views))))
        return [
            [Found(self._labels, own)] * len(view.queries) for view, own in zip(views, by_view, strict=True)
        ]

    def run(self, batches: Sequence[Tensor]) -> Tensor:
        """For each detection, the position of its view and its row of `Found`."""
        tiles = (tile for pixels in batches for tile in pixels.split(self._hardware.tile))
        outputs = [self._model(self._normalised(tile)) for tile in tiles]
        # The last class is "no object".
        scores = torch.cat([output.logits for output in outputs]).softmax(-1)[..., :-1]
        centres, sizes = torch.cat([output.pred_boxes for output in outputs]).chunk(2, -1)
        boxes = torch.cat([centres - sizes / 2, sizes], -1)
        # Put this way, NaN is kept for `fetch` to refuse.
        view, box, label = (~(scores < LEAST_SCORE)).nonzero().unbind(1)
        return torch.column_stack([view.float(), label.float(), scores[view, box, label], boxes[view, box]])


def without_timm(checkpoint: Checkpoint) -> dict[str, Any]:
    """Load timm's ResNet-50 into that of transformers, since timm needs torchvision."""
    from transformers import DetrConfig, ResNetConfig

    config = load_part(DetrConfig, checkpoint)
    if getattr(config.backbone_config, "backbone", None) != "resnet50" or config.dilation:
        return {}
    config.backbone_config = ResNetConfig(out_features=["stage4"])
    old, new = r"backbone\.conv_encoder\.model\.", "backbone.model."
    names = {
        rf"{old}conv1\.": f"{new}embedder.embedder.convolution.",
        rf"{old}bn1\.": f"{new}embedder.embedder.normalization.",
    }
    parts = {r"downsample\.0": "shortcut.convolution", r"downsample\.1": "shortcut.normalization"}
    for index in range(3):
        parts[f"conv{index + 1}"] = f"layer.{index}.convolution"
        parts[f"bn{index + 1}"] = f"layer.{index}.normalization"
    for stage in range(4):
        for theirs, ours in parts.items():
            names[rf"{old}layer{stage + 1}\.(\d+)\.{theirs}\."] = (
                rf"{new}encoder.stages.{stage}.layers.\1.{ours}."
            )
    return {"config": config, "key_mapping": names}


def _without_masks(_: nn.Module, inputs: Any, named: dict[str, Any]) -> tuple[Any, dict[str, Any]]:
    """No view is padded, and transformers would make the host wait for the device to find that out."""
    return inputs, {name: None if name.endswith("attention_mask") else one for name, one in named.items()}


def _fold_norms(backbone: nn.Module) -> None:
    """Merge each frozen batch norm into the convolution before it, which saves a pass over every map."""
    blocks: list[Any] = [block for block in backbone.modules() if hasattr(block, "normalization")]
    for block in blocks:
        convolution, norm = block.convolution, block.normalization
        convolution.weight, convolution.bias = nn.utils.fuse_conv_bn_weights(
            convolution.weight, None, norm.running_mean, norm.running_var, 1e-5, norm.weight, norm.bias
        )
        block.normalization = nn.Identity()


def _multiply_in_bfloat16(model: Any, packed: bool) -> None:
    """After the backbone all but the products stays in float32, which keeps the scores steady."""
    backbone = model.model.backbone.bfloat16()
    for block in [one for one in backbone.modules() if packed and hasattr(one, "convolution")]:
        rectified = isinstance(getattr(block, "activation", None), nn.ReLU)
        block.convolution = PackedConvolution(block.convolution, rectified)
        if rectified:
            block.activation = nn.Identity()
    backbone.register_forward_pre_hook(lambda _, inputs: (inputs[0].bfloat16(), *inputs[1:]))
    model.model.input_projection.register_forward_pre_hook(lambda _, maps: maps[0].float())
    for part in (model.model.encoder, model.model.decoder):
        replace_linears(part, PackedLinear if packed else HalfLinear)
