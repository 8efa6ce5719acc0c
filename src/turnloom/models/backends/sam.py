"""SAM 2, which outlines the thing in a box."""

from collections.abc import Sequence
from functools import partial

import numpy as np
import torch
from PIL import Image

from turnloom.files.masks import mask_of_picture
from turnloom.models.devices import Hardware, PixelSender
from turnloom.models.pixels import square
from turnloom.models.readings import Outline, Prepared
from turnloom.models.specs import Checkpoint, load_model, load_part
from turnloom.records.scene import Box

# Half of what it was trained at, for a quarter of the work. A mask has only 64 cells a side.
_SIDE = 512
_LEVELS = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)


class Sam:
    """A query is a box in shares of the picture."""

    def __init__(self, checkpoint: Checkpoint, hardware: Hardware) -> None:
        from transformers import Sam2Config, Sam2Model

        config = load_part(Sam2Config, checkpoint)
        config.prompt_encoder_config.image_size = _SIDE
        config.vision_config.backbone_feature_sizes = [[_SIDE // stride] * 2 for stride in (4, 8, 16)]
        self._hardware, self._model = hardware, load_model(Sam2Model, checkpoint, config=config)
        hardware.place(self._model)
        self._normalised, self._send_pixels = hardware.normaliser(*_LEVELS), PixelSender(hardware)
        self.sizing = partial(square, _SIDE)

    @torch.inference_mode()
    def read(self, views: Sequence[Prepared[Box]]) -> list[list[Outline]]:
        step = self._hardware.tile
        return [each for at in range(0, len(views), step) for each in self._read(views[at : at + step])]

    def _read(self, views: Sequence[Prepared[Box]]) -> list[list[Outline]]:
        corners = np.zeros((len(views), max(len(view.queries) for view in views), 4), np.float32)
        for row, view in zip(corners, views, strict=True):
            row[: len(view.queries)] = [(x, y, x + width, y + height) for x, y, width, height in view.queries]
        corners = corners.clip(0, 1)
        output = self._model(
            pixel_values=self._normalised(*self._send_pixels(views)),
            input_boxes=self._hardware.send(corners * _SIDE),
            multimask_output=False,
        )
        logits, scores = (
            self._hardware.fetch(each[:, :, 0]) for each in (output.pred_masks, output.iou_scores)
        )
        return [
            [
                _outline(logits[at, n], corners[at, n].tolist(), scores[at, n])
                for n in range(len(view.queries))
            ]
            for at, view in enumerate(views)
        ]


def _outline(logits: np.ndarray, corners: list[float], score: float) -> Outline:
    left, top, right, bottom = (share * len(logits) for share in corners)
    inside = Image.fromarray(logits).resize((64, 64), Image.Resampling.BILINEAR, (left, top, right, bottom))
    return Outline(mask_of_picture(Image.fromarray(np.asarray(inside) > 0).convert("L")), float(score))
