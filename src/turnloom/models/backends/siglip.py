"""SigLIP, which matches captions to pictures and answers no open questions."""

from collections.abc import Sequence
from functools import partial

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn.functional import normalize

from turnloom.models.devices import Hardware, PixelSender
from turnloom.models.pixels import square
from turnloom.models.readings import Captions, Chances, Prepared, Probe, Reading
from turnloom.models.specs import Checkpoint, load_model, load_part

_HALF = (0.5, 0.5, 0.5)
_CAPTIONS_PER_PASS = 64


class Siglip:
    """Shares a chance of 1 among a query's captions. Each caption is encoded once for all pictures."""

    def __init__(self, checkpoint: Checkpoint, hardware: Hardware) -> None:
        from transformers import AutoTokenizer, SiglipModel

        self._hardware, self._send_pixels = hardware, PixelSender(hardware)
        self._tokenizer = load_part(AutoTokenizer, checkpoint)
        self._model = model = load_model(SiglipModel, checkpoint)
        self._captions: dict[str, Tensor] = {}
        hardware.place(model, model.vision_model.encoder, model.text_model.encoder)
        self._normalised = hardware.normaliser(_HALF, _HALF)
        self.sizing = partial(square, model.config.vision_config.image_size)

    @torch.inference_mode()
    def read(self, views: Sequence[Prepared[Captions]]) -> list[list[Chances]]:
        queries = {captions for view in views for captions in view.queries}
        columns = {caption: column for column, caption in enumerate(sorted(set().union(*queries)))}
        if not columns:
            return [[() for _ in view.queries] for view in views]
        self._learn([caption for caption in columns if caption not in self._captions])
        known = [self._captions[caption] for caption in columns]
        (pixels,) = self._send_pixels(views)
        logits = self._hardware.fetch(self.run(pixels, known))
        own = {captions: [columns[caption] for caption in captions] for captions in queries}
        return [
            [_softmax(row[own[captions]]) if captions else () for captions in view.queries]
            for view, row in zip(views, logits, strict=True)
        ]

    def run(self, pixels: Tensor, captions: list[Tensor]) -> Tensor:
        """The logit of each view and caption."""
        tiles = map(self._normalised, pixels.split(self._hardware.tile))
        pooled = torch.cat([self._model.vision_model(tile).pooler_output for tile in tiles])
        return (normalize(pooled.float()) * self._model.logit_scale.exp()) @ torch.stack(captions).T

    def run_captions(self, ids: Tensor) -> Tensor:
        return normalize(self._model.text_model(ids).pooler_output.float())

    def _learn(self, captions: list[str]) -> None:
        length = self._model.config.text_config.max_position_embeddings
        for start in range(0, len(captions), _CAPTIONS_PER_PASS):
            part = captions[start : start + _CAPTIONS_PER_PASS]
            # The model was trained on captions padded to full length, and pools the last position.
            ids = self._tokenizer(part, padding="max_length", max_length=length, truncation=True)["input_ids"]
            self._captions.update(
                zip(part, self.run_captions(self._hardware.send(np.array(ids))), strict=True)
            )


def _softmax(logits: NDArray[np.float32]) -> Chances:
    weights = np.exp(logits - logits.max())
    return tuple((weights / weights.sum()).tolist())


class SiglipAnswerer:
    """Answers the probes that give their options as captions."""

    def __init__(self, checkpoint: Checkpoint, hardware: Hardware) -> None:
        self._matcher = Siglip(checkpoint, hardware)
        self.sizing = self._matcher.sizing

    def read(self, views: Sequence[Prepared[Probe]]) -> list[list[Reading | None]]:
        captioned = [Prepared(view.pixels, [probe.captions for probe in view.queries]) for view in views]
        return [
            [
                Reading(chances, probe.options) if chances else None
                for probe, chances in zip(view.queries, matched, strict=True)
            ]
            for view, matched in zip(views, self._matcher.read(captioned), strict=True)
        ]
