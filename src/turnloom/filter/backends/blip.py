"""BLIP-VQA, with each picture's keys and values shared by its questions and no padding anywhere."""

from collections.abc import Sequence
from itertools import accumulate, groupby, pairwise
from typing import Any

import torch
from PIL import Image
from torch import Tensor
from torch.nn.functional import scaled_dot_product_attention

from turnloom.filter.backends import Checkpoint
from turnloom.filter.backends.hardware import Hardware
from turnloom.filter.backends.pixels import normalised
from turnloom.filter.backends.weights import load_model, load_part
from turnloom.filter.probes import Probe, Reading, View
from turnloom.records.scene import Box

CROP_SIDE = 160
MAX_QUESTION_TOKENS = 64
OPEN_ANSWERS = 20


class Blip:
    """Reads the first token of the answer, which takes one decoder step."""

    attends = True

    def __init__(self, checkpoint: Checkpoint, hardware: Hardware) -> None:
        from transformers import AutoTokenizer, BlipForQuestionAnswering
        from transformers.image_utils import OPENAI_CLIP_MEAN, OPENAI_CLIP_STD

        self._hardware = hardware
        self._levels = (OPENAI_CLIP_MEAN, OPENAI_CLIP_STD)
        self._tokenizer = load_part(AutoTokenizer, checkpoint)
        self._model = model = load_model(BlipForQuestionAnswering, checkpoint)
        self._heads = model.config.text_config.num_attention_heads
        heavy = (model.vision_model.encoder, model.text_encoder.encoder, model.text_decoder.bert.encoder)
        hardware.place(model, *heavy)

    def prepare(self, picture: Image.Image, cropped: bool) -> Tensor:
        side = CROP_SIDE if cropped else self._model.config.vision_config.image_size
        return normalised(picture, (side, side), *self._levels)

    @torch.inference_mode()
    def read(self, views: Sequence[View]) -> list[list[Reading]]:
        features = [
            one
            for _, alike in groupby(views, key=lambda view: view.pixels.shape)
            for one in self._see(torch.stack([view.pixels for view in alike]))
        ]
        chances = iter(self._answer(features, [view.probes for view in views]))
        return [[self._reading(probe, next(chances)) for probe in view.probes] for view in views]

    def _see(self, pixels: Tensor) -> Tensor:
        vision = self._model.vision_model
        states = vision.embeddings(self._hardware.send(pixels), interpolate_pos_encoding=True)
        for layer in vision.encoder.layers:
            attention = layer.self_attn
            mixed = attention.qkv(layer.layer_norm1(states)).unflatten(-1, (3, attention.num_heads, -1))
            seen = scaled_dot_product_attention(*mixed.permute(2, 0, 3, 1, 4))
            states = attention.projection(seen.transpose(1, 2).flatten(2)).add_(states)
            states = layer.mlp(layer.layer_norm2(states)).add_(states)
        return vision.post_layernorm(states)

    def _answer(self, features: Sequence[Tensor], probes: Sequence[Sequence[Probe]]) -> Tensor:
        """The chances of the first answer token, a row for each probe."""
        send = self._hardware.send
        questions = [probe.question for group in probes for probe in group]
        tokens = self._tokenizer(questions, truncation=True, max_length=MAX_QUESTION_TOKENS)["input_ids"]
        lengths = torch.tensor([len(ids) for ids in tokens])
        # Linear layers see the tokens end to end; `slots` lays them out a question a row, for attention.
        real = torch.arange(int(lengths.max())) < lengths[:, None]
        slots = send((real.flatten().cumsum(0) - 1).view_as(real))
        packed = send(real.flatten().nonzero()[:, 0])
        mask = send(real[:, None, None])
        lengths_by_view = lengths.split([len(group) for group in probes])
        spans = list(pairwise(accumulate((int(part.sum()) for part in lengths_by_view), initial=0)))
        sights = [
            send(torch.stack([_patches(p.focus, len(seen)) for p in group]).repeat_interleave(part, 0))
            for seen, group, part in zip(features, probes, lengths_by_view, strict=True)
        ]
        pictures, sizes = torch.cat(list(features)), [len(seen) for seen in features]

        encoder = self._model.text_encoder
        ids = send(torch.tensor([[token for ids in tokens for token in ids]]))
        states = encoder.embeddings(input_ids=ids, position_ids=send(real.nonzero()[None, :, 1]))[0]
        for layer in encoder.encoder.layer:
            own, cross = layer.attention.self, layer.crossattention.self
            mixed = self._attend(
                own.query(states)[slots], own.key(states)[slots], own.value(states)[slots], mask
            )
            states = layer.attention.output(mixed.flatten(0, 1)[packed], states)
            queries = cross.query(states)
            keys, values = cross.key(pictures).split(sizes), cross.value(pictures).split(sizes)
            seen = [
                self._attend(queries[None, start:end], key[None], value[None], sight)[0]
                for (start, end), key, value, sight in zip(spans, keys, values, sights, strict=True)
            ]
            states = _feed_forward(layer, layer.crossattention.output(torch.cat(seen), states))
        return self._first_token(states, slots, mask)

    def _first_token(self, questions: Tensor, slots: Tensor, mask: Tensor) -> Tensor:
        decoder = self._model.text_decoder
        start = self._hardware.send(torch.full((len(slots), 1), self._model.decoder_start_token_id))
        states = decoder.bert.embeddings(input_ids=start)
        for layer in decoder.bert.encoder.layer:
            # A lone token attends only to itself.
            states = layer.attention.output(layer.attention.self.value(states), states)
            cross = layer.crossattention.self
            keys, values = cross.key(questions)[slots], cross.value(questions)[slots]
            seen = self._attend(cross.query(states), keys, values, mask)
            states = _feed_forward(layer, layer.crossattention.output(seen, states))
        return decoder.cls(states[:, 0]).float().softmax(-1).cpu()

    def _attend(self, queries: Tensor, keys: Tensor, values: Tensor, mask: Tensor) -> Tensor:
        query, key, value = (
            x.unflatten(-1, (self._heads, -1)).transpose(1, 2) for x in (queries, keys, values)
        )
        return scaled_dot_product_attention(query, key, value, attn_mask=mask).transpose(1, 2).flatten(2)

    def _reading(self, probe: Probe, chances: Tensor) -> Reading:
        if not probe.options:
            top = chances.topk(OPEN_ANSWERS)
            return Reading(
                tuple(top.values.tolist()), tuple(self._tokenizer.convert_ids_to_tokens(top.indices))
            )
        tokens = self._tokenizer(list(probe.options))["input_ids"]
        return Reading(tuple(chances[[ids[1] for ids in tokens]].tolist()), probe.options)


def _feed_forward(layer: Any, states: Tensor) -> Tensor:
    return layer.output(layer.intermediate(states), states)


def _patches(focus: Box | None, tokens: int) -> Tensor:
    """Which of a picture's tokens a question may see: all, or the patches that `focus` touches."""
    if focus is None:
        return torch.ones(tokens, dtype=torch.bool)
    side = round((tokens - 1) ** 0.5)
    x, y, width, height = (side * share for share in focus)
    edges = torch.arange(side)
    columns, rows = (edges + 1 > x) & (edges < x + width), (edges + 1 > y) & (edges < y + height)
    return torch.cat([torch.zeros(1, dtype=torch.bool), (rows[:, None] & columns).flatten()])
