"""Any image-text-to-text model of transformers, as an answerer or as a chat model."""

import copy
import hashlib
import inspect
import sys
import threading
from collections import OrderedDict
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from itertools import groupby, islice
from typing import Any

import numpy as np
import torch
from PIL import Image
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from turnloom.models.backends.vocabulary import Vocabulary
from turnloom.models.chat import CallError, Request, Response, chat_of, with_pictures_from_user
from turnloom.models.devices import Hardware, find_devices
from turnloom.models.pixels import unchanged
from turnloom.models.readings import YES_NO, Pixels, Prepared, Probe, Reading, spellings
from turnloom.models.specs import (
    Checkpoint,
    find_checkpoint,
    load_model,
    load_part,
    loading,
    without_warnings,
)
from turnloom.progress import notice

MAX_QUESTION_TOKENS = 96
PICTURES_PER_PASS = 16
PROBES_PER_PASS = 16
"""For each picture of the pass."""
_PROCESSING_THREADS = 4
_SLOT = "Question:"
_SAME_WITHIN = 0.15
_REMEMBERED_TILES = 64

Inputs = dict[str, Any]


class ImageTextAnswerer:
    """Reads the first token of the reply. The prompt up to the question, picture included, is run once."""

    sizing = staticmethod(unchanged)

    def __init__(self, checkpoint: Checkpoint, hardware: Hardware) -> None:
        self._hardware = hardware
        self._processor, self._model = _load(checkpoint, hardware.dtype, tile_images=False)
        # Some models reach into their linear layers, so those are replaced only where int8 requires it.
        heavy = [self._model.base_model] if hardware.precision == "int8" else []
        hardware.place(self._model, *heavy)
        # transformers is renaming this argument and output, one model at a time.
        parameters = inspect.signature(self._model.forward).parameters
        self._cache_name = "cache" if "cache" in parameters else "past_key_values"
        # Its own copy, because the threads that process pictures use the processor's.
        self._tokenizer = copy.deepcopy(self._processor.tokenizer)
        message = {"role": "user", "content": [{"type": "image"}, {"type": "text", "text": _SLOT}]}
        prompt = self._processor.apply_chat_template([message], add_generation_prompt=True)
        before, _, self._closing = prompt.rpartition(_SLOT)
        self._opening = before + _SLOT
        self._blank = self._tokens(" ")[0]
        self._vocabulary = Vocabulary(hardware, self._openers, self._word)
        self.shares_prefix = self._prefix_cache_works()
        if not self.shares_prefix:
            notice(f"{checkpoint.name} cannot share a prefix cache, so each probe runs by itself.")

    @torch.inference_mode()
    def read(self, views: Sequence[Prepared[Probe]]) -> list[list[Reading]]:
        probes = [probe for view in views for probe in view.queries]
        weighing, chances = self._vocabulary.weighing(probes), []
        ask = self._after_prefix if self.shares_prefix else self._one_by_one
        with ThreadPoolExecutor(_PROCESSING_THREADS) as threads:
            openings = threads.map(self._opening_of, (view.pixels for view in views))
            for some in self._passes(zip(openings, views, strict=True)):
                chances.append(ask([opening for opening, _ in some], [view.queries for _, view in some]))
        readings = iter(self._vocabulary.readings(probes, weighing.of(torch.cat(chances))))
        return [[next(readings) for _ in view.queries] for view in views]

    def _opening_of(self, pixels: Pixels) -> Inputs:
        start = self._tokenizer.bos_token
        has_start = bool(start) and self._opening.startswith(start)
        pictures = [Image.fromarray(pixels)]
        return dict(
            self._processor(
                text=self._opening, images=pictures, add_special_tokens=not has_start, return_tensors="pt"
            )
        )

    def _passes(self, views: Iterable[tuple[Inputs, Any]]) -> Iterator[list[tuple[Inputs, Any]]]:
        """Pictures share a pass if only their pixels differ, so that no model needs them padded."""
        for _, alike in groupby(views, lambda view: _form(view[0])):
            while some := list(islice(alike, min(self._hardware.tile, PICTURES_PER_PASS))):
                yield some

    def _after_prefix(self, openings: Sequence[Inputs], probes: Sequence[Sequence[Probe]]) -> Tensor:
        """For each probe, the chance of each token to begin the answer."""
        send = self._hardware.send
        opened = self._model(**self._sent(openings), use_cache=True, logits_to_keep=1)
        prefix = opened["cache" if "cache" in opened else "past_key_values"]
        owners = np.repeat(np.arange(len(probes)), [len(own) for own in probes])
        endings = [self._ending(probe) for own in probes for probe in own]
        lengths = np.array([len(ending) for ending in endings])
        by_length, size = np.argsort(lengths, kind="stable"), PROBES_PER_PASS * len(openings)
        chances = []
        for start in range(0, len(by_length), size):
            part = by_length[start : start + size]
            # Qwen-VL repeats what it remembers of each picture's positions a whole number of times.
            rows = np.pad(part, (0, -len(part) % len(openings)), "edge")
            cache = copy.deepcopy(prefix)
            cache.reorder_cache(send(owners[rows]))
            # Padding on the right is never attended to by the tokens before it, so it needs no mask.
            ids = pad_sequence([endings[row] for row in rows], batch_first=True, padding_value=self._blank)
            first = int(lengths[part[0]]) - 2
            logits = self._model(
                input_ids=send(ids), logits_to_keep=ids.shape[1] - first, **{self._cache_name: cache}
            ).logits
            last_two = lengths[part, None] - first + (-2, -1)
            chances.append(self._chances(logits[send(np.arange(len(part))[:, None]), send(last_two)]))
        return torch.cat(chances)[send(np.argsort(by_length))]

    def _one_by_one(self, openings: Sequence[Inputs], probes: Sequence[Sequence[Probe]]) -> Tensor:
        chances = []
        for opening, own in zip(openings, probes, strict=True):
            for probe in own:
                ending, inputs = self._ending(probe)[None], dict(opening)
                for name, tensor in opening.items():
                    if name.endswith("token_type_ids"):
                        inputs[name] = torch.cat([tensor, torch.zeros_like(ending)], 1)
                inputs["input_ids"] = torch.cat([inputs["input_ids"], ending], 1)
                inputs["attention_mask"] = torch.ones_like(inputs["input_ids"])
                chances.append(self._chances(self._model(**self._sent([inputs])).logits[:, -2:]))
        return torch.cat(chances)

    @torch.inference_mode()
    def _prefix_cache_works(self) -> bool:
        """Models differ in how they cache and number positions, so try it before relying on it."""
        probes = [Probe("what is the colour of this picture?"), Probe("is it red?", YES_NO)]
        pictures = [np.full((224, 224, 3), colour, np.uint8) for colour in ((0, 0, 255), (255, 0, 0))]
        openings = [self._opening_of(picture) for picture in pictures[-self._hardware.tile :]]
        expected = self._one_by_one(openings[-1:], [probes[-1:]])[-1]
        try:
            shared = self._after_prefix(openings, [probes] * len(openings))[-1]
        except torch.OutOfMemoryError:
            raise
        except (AttributeError, LookupError, RuntimeError, TypeError, ValueError):
            return False
        return bool(self._hardware.fetch((shared - expected).abs().max()) < _SAME_WITHIN)

    def _chances(self, logits: Tensor) -> Tensor:
        """Many tokenizers write a number as a blank and then its digits, so there is a step for each."""
        first, second = logits.float().softmax(-1).unbind(1)
        chances = first + first[:, self._blank, None] * second
        chances[:, self._blank] = 0
        return chances

    def _ending(self, probe: Probe) -> Tensor:
        question, form = probe.in_chat()
        asked = self._tokenizer(f" {question}", add_special_tokens=False, split_special_tokens=True)[
            "input_ids"
        ]
        return torch.tensor(
            [*asked[:MAX_QUESTION_TOKENS], *self._tokens(f" {form}{self._closing}"), self._blank]
        )

    def _word(self, token: int) -> str:
        return self._tokenizer.decode([token]).strip().lower()

    def _openers(self, answer: str) -> list[int]:
        """The tokens with which the answer may begin."""
        forms = (
            lead + word for lead in ("", " ") for one in spellings(answer) for word in (one, one.capitalize())
        )
        return sorted({self._tokens(form)[0] for form in forms})

    def _tokens(self, text: str) -> list[int]:
        return self._tokenizer(text, add_special_tokens=False)["input_ids"]

    def _sent(self, alike: Sequence[Inputs]) -> Inputs:
        """As one batch, on the device."""
        return {
            name: self._hardware.send(torch.cat([one[name] for one in alike]))
            if isinstance(value, Tensor)
            else value
            for name, value in alike[0].items()
        }


def _form(inputs: Inputs) -> list[object]:
    """All but the pixels' values. Inputs that are not all tensors equal no others."""
    if not all(isinstance(value, Tensor) for value in inputs.values()):
        return [object()]
    return [(one.shape, one.is_floating_point() or one.numpy().tobytes()) for one in inputs.values()]


class ImageTextChat:
    """Generates replies, one at a time. The model is found and loaded when it is first needed."""

    draws = False
    workers = 1

    def __init__(self, spec: str, tile_images: bool, device: str | None) -> None:
        self.name = f"{spec} tiled" if tile_images else spec
        self._spec, self._tile_images = spec, tile_images
        self._device = find_devices(device)[0]
        self._busy = threading.Lock()

    @property
    def fingerprint(self) -> str:
        return self._checkpoint.revision

    def respond(self, request: Request) -> Response:
        with self._busy, torch.inference_mode(), without_warnings():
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
                asked = inputs["input_ids"].shape[1]
                # Past its context a model raises nothing, and writes nonsense.
                context = getattr(model.config.get_text_config(), "max_position_embeddings", sys.maxsize)
                if asked >= context:
                    raise CallError(f"The conversation is longer than the context of {context:,} tokens.")
                room = min(request.max_tokens, context - asked)
                tokens, *_ = model.generate(
                    **inputs, max_new_tokens=room, do_sample=bool(sampling), **sampling
                )
            except (RuntimeError, ValueError, IndexError) as error:
                raise CallError(f"{type(error).__name__}: {error}") from error
            text = processor.decode(tokens[asked:], skip_special_tokens=True)
        has_ended = len(tokens) < asked + room or tokens[-1].item() in processor.tokenizer.all_special_ids
        return Response(text.strip(), tokens=len(tokens), finish="stop" if has_ended else "length")

    @cached_property
    def _checkpoint(self) -> Checkpoint:
        return find_checkpoint(self._spec, "chat model")

    @cached_property
    def _parts(self) -> tuple[Any, Any]:
        dtype = torch.float32 if self._device.type == "cpu" else "auto"
        with loading(self._checkpoint.name):
            processor, model = _load(self._checkpoint, dtype, self._tile_images)
            if model.config.model_type in ("idefics3", "smolvlm"):
                _remember_tiles(model.model.vision_model)
            return processor, model.to(self._device).eval()


def _load(checkpoint: Checkpoint, dtype: torch.dtype | str, tile_images: bool) -> tuple[Any, Any]:
    from transformers import AutoModelForImageTextToText

    model = load_model(AutoModelForImageTextToText, checkpoint, dtype=dtype)
    processor = load_part(_processor_without_video(model.config), checkpoint)
    if hasattr(processor.image_processor, "do_image_splitting"):
        processor.image_processor.do_image_splitting = tile_images
    return processor, model


def _processor_without_video(config: Any) -> Any:
    """No video is ever shown, and its processor is the only part of Qwen-VL's that needs torchvision."""
    from transformers import PROCESSOR_MAPPING, AutoProcessor
    from transformers.utils import is_torchvision_available

    whole = PROCESSOR_MAPPING.get(type(config), None)
    parts = whole.get_attributes() if hasattr(whole, "get_attributes") else []
    if is_torchvision_available() or parts[-1:] != ["video_processor"]:
        return AutoProcessor
    return type(whole.__name__, (whole,), {"get_attributes": classmethod(lambda _: parts[:-1])})


def _remember_tiles(encoder: Any) -> None:
    """Every turn of a chain shows the same pictures again, and encoding them is most of a call's cost."""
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
