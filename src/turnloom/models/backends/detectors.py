"""Any other object detector of transformers, through its own processor."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from PIL import Image

from turnloom.models.devices import Hardware
from turnloom.models.pixels import unchanged
from turnloom.models.readings import Found, Nouns, Prepared
from turnloom.models.specs import Checkpoint, load_model, load_part

_LEAST_SCORE = 0.05


class AnyDetector:
    """One with a fixed vocabulary. Pictures go one at a time, since padding moves some models' boxes."""

    _LOADERS = ("AutoModelForObjectDetection", "AutoImageProcessor")
    sizing = staticmethod(unchanged)

    def __init__(self, checkpoint: Checkpoint, hardware: Hardware) -> None:
        import transformers

        model, processor = (getattr(transformers, name) for name in self._LOADERS)
        self._model, self._processor = load_model(model, checkpoint), load_part(processor, checkpoint)
        self._hardware = replace(hardware, precision="float32")
        self._hardware.place(self._model)

    @torch.inference_mode()
    def read(self, views: Sequence[Prepared[Nouns | None]]) -> list[list[Found]]:
        return [
            [self._detect(Image.fromarray(view.pixels), nouns or ()) for nouns in view.queries]
            for view in views
        ]

    def _detect(self, picture: Image.Image, nouns: Nouns) -> Found:
        output = self._model(**self._processor(images=picture, return_tensors="pt").to(self._hardware.device))
        (found,) = self._processor.post_process_object_detection(
            output, threshold=_LEAST_SCORE, target_sizes=[picture.size[::-1]]
        )
        labels = [self._model.config.id2label[at] for at in found["labels"].tolist()]
        return self._found(found, labels, picture)

    def _found(self, found: Any, labels: Sequence[str], picture: Image.Image) -> Found:
        scores, corners = (self._hardware.fetch(found[name]) for name in ("scores", "boxes"))
        boxes = np.hstack([corners[:, :2], corners[:, 2:] - corners[:, :2]]) / (picture.size * 2)
        rows = np.column_stack([np.arange(len(scores)), scores, boxes]).astype(np.float32)
        return Found([label.lower() for label in labels], rows)


class PromptedDetector(AnyDetector):
    """One with an open vocabulary, such as OWLv2 or Grounding DINO."""

    _LOADERS = ("AutoModelForZeroShotObjectDetection", "AutoProcessor")

    def _detect(self, picture: Image.Image, nouns: Nouns) -> Found:
        if not nouns:
            return Found((), np.empty((0, 6), np.float32))
        inputs = self._processor(images=picture, text=[list(nouns)], return_tensors="pt")
        (found,) = self._processor.post_process_grounded_object_detection(
            self._model(**inputs.to(self._hardware.device)),
            threshold=_LEAST_SCORE,
            target_sizes=[picture.size[::-1]],
            text_labels=[list(nouns)],
        )
        labels, rows = self._found(found, found["text_labels"], picture)
        # Grounding DINO may join several of the nouns, or give part of one.
        return Found(labels, rows[[at for at in range(len(rows)) if labels[at] in nouns]])
