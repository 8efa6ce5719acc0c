"""Any image-text-to-text model of transformers, in this process."""

import hashlib
import threading
from collections import OrderedDict
from functools import cached_property
from typing import Any

from turnloom.errors import InputError
from turnloom.evaluate.models.protocol import CallError, Request, Response, chat_of, with_pictures_from_user

_REMEMBERED_TILES = 64


class LocalModel:
    draws = False
    workers = 1

    def __init__(self, checkpoint: str, tile_images: bool) -> None:
        self.name = f"hf:{checkpoint}{' tiled' if tile_images else ''}"
        self._checkpoint, self._tile_images = checkpoint, tile_images
        self._busy = threading.Lock()

    def respond(self, request: Request) -> Response:
        import torch

        with self._busy, torch.inference_mode():
            processor, model = self._parts
            sampling = {"temperature": request.temperature} if request.temperature else {}
            torch.manual_seed(request.seed)
            try:
                inputs = processor.apply_chat_template(
                    chat_of(with_pictures_from_user(request.messages)),
                    add_generation_prompt=True,
                    tokenize=True,
                    return_dict=True,
                    return_tensors="pt",
                ).to(model.device, model.dtype)
                tokens = model.generate(
                    **inputs, max_new_tokens=request.max_tokens, do_sample=bool(sampling), **sampling
                )[0]
            except (RuntimeError, ValueError, IndexError) as error:
                raise CallError(f"{type(error).__name__}: {error}") from error
            text = processor.decode(tokens[inputs["input_ids"].shape[1] :], skip_special_tokens=True)
        return Response(text.strip(), tokens=len(tokens))

    @cached_property
    def _parts(self) -> tuple[Any, Any]:
        import torch
        from transformers import AutoModelForImageTextToText, AutoProcessor
        from transformers.utils import logging

        logging.disable_progress_bar()
        logging.set_verbosity_error()
        device = (
            "cuda" if torch.cuda.is_available() else "mps" if torch.backends.mps.is_available() else "cpu"
        )
        try:
            processor = AutoProcessor.from_pretrained(self._checkpoint)
            model = AutoModelForImageTextToText.from_pretrained(
                self._checkpoint, dtype=torch.float32 if device == "cpu" else "auto"
            )
        except Exception as error:  # Each library below transformers has its own exceptions.
            cause = (str(error).strip().splitlines() or [type(error).__name__])[0][:200]
            raise InputError(
                f"The model {self._checkpoint!r} cannot be loaded ({cause}). "
                "Name an image-text-to-text model on the Hub, or its folder."
            ) from error
        if hasattr(processor.image_processor, "do_image_splitting"):
            processor.image_processor.do_image_splitting = self._tile_images
        if model.config.model_type in ("idefics3", "smolvlm"):
            _remember_tiles(model.model.vision_model)
        return processor, model.to(device).eval()


def _remember_tiles(encoder: Any) -> None:
    """Every turn of a chain shows the same pictures again, and encoding them is most of a call's cost."""
    import torch
    from transformers.modeling_outputs import BaseModelOutput

    encode = encoder.forward
    known: OrderedDict[bytes, Any] = OrderedDict()

    def forward(pixel_values: Any, patch_attention_mask: Any, **_: Any) -> Any:
        states = []
        for tile, mask in zip(pixel_values, patch_attention_mask, strict=True):
            key = hashlib.sha256(tile.float().cpu().numpy().tobytes() + mask.cpu().numpy().tobytes()).digest()
            if key not in known:
                known[key] = encode(tile[None], mask[None]).last_hidden_state
            known.move_to_end(key)
            states.append(known[key])
            if len(known) > _REMEMBERED_TILES:
                known.popitem(last=False)
        return BaseModelOutput(last_hidden_state=torch.cat(states))

    encoder.forward = forward
