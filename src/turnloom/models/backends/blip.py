"""BLIP-VQA, with each picture's keys and values shared by its questions, and no padding in a linear layer."""

from collections.abc import Sequence
from functools import lru_cache, partial
from typing import Any, NamedTuple

import numpy as np
import torch
from msgspec.structs import replace
from numpy.typing import NDArray
from torch import Tensor
from torch.nn.functional import scaled_dot_product_attention

from turnloom.models.backends.vocabulary import Vocabulary, Weighed, Weighing
from turnloom.models.devices import Hardware, PixelSender
from turnloom.models.pixels import square
from turnloom.models.readings import Prepared, Probe, Reading, spellings
from turnloom.models.specs import Checkpoint, load_model, load_part

MAX_QUESTION_TOKENS = 64
MAX_REPLY_TOKENS = 6
_REMEMBERED_QUESTIONS = 2**14


class Rows(NamedTuple):
    """Linear layers see tokens end to end. Attention sees them in padded rows."""

    slots: Tensor
    """For each place in the rows, its token."""
    places: Tensor
    """For each token, its place in the flattened rows."""
    mask: Tensor

    @classmethod
    def of(cls, lengths: NDArray[np.int64], hardware: Hardware) -> "Rows":
        real = np.arange(lengths.max()) < lengths[:, None]
        slots = (real.cumsum() - 1).reshape(real.shape)
        return cls(*map(hardware.send, (slots, np.flatnonzero(real), real[:, None, None])))

    def end_to_end(self, rows: Tensor) -> Tensor:
        return rows.flatten(0, 1)[self.places]


class Questions(NamedTuple):
    ids: Tensor
    by_question: Rows
    by_picture: Rows


Asked = list[tuple[Tensor, Tensor]]
"""For each layer of the decoder, the keys and values of the questions' tokens."""


class Blip:
    """Runs the model's own layers on questions laid end to end."""

    def __init__(self, checkpoint: Checkpoint, hardware: Hardware) -> None:
        from transformers import AutoTokenizer, BlipForQuestionAnswering
        from transformers.image_utils import OPENAI_CLIP_MEAN, OPENAI_CLIP_STD

        self._hardware, self._send_pixels = hardware, PixelSender(hardware)
        self._tokenizer = tokenizer = load_part(AutoTokenizer, checkpoint)
        self._tokens = lru_cache(_REMEMBERED_QUESTIONS)(partial(_tokens, tokenizer))
        self._vocabulary = Vocabulary(hardware, partial(_openers, tokenizer), tokenizer.convert_ids_to_tokens)
        self._model = model = load_model(BlipForQuestionAnswering, checkpoint)
        self._heads = model.config.text_config.num_attention_heads
        heavy = (model.vision_model.encoder, model.text_encoder.encoder, model.text_decoder.bert.encoder)
        hardware.place(model, *heavy)
        self._normalised = hardware.normaliser(OPENAI_CLIP_MEAN, OPENAI_CLIP_STD)
        self.sizing = partial(square, model.config.vision_config.image_size)

    @torch.inference_mode()
    def read(self, views: Sequence[Prepared[Probe]]) -> list[list[Reading]]:
        """One step of the decoder settles a probe with options."""
        hardware, probes = self._hardware, [probe for view in views for probe in view.queries]
        tokens = [self._tokens(probe.question) for probe in probes]
        lengths = np.array([len(ids) for ids in tokens])
        starts = np.cumsum([0, *(len(view.queries) for view in views[:-1])])
        questions = Questions(
            hardware.send(np.concatenate(tokens)),
            Rows.of(lengths, hardware),
            Rows.of(np.add.reduceat(lengths, starts), hardware),
        )
        (pixels,) = self._send_pixels(views)
        asked, weighed = self.run(pixels, questions, self._vocabulary.weighing(probes))
        readings = self._vocabulary.readings(probes, weighed)
        if open_rows := [row for row, probe in enumerate(probes) if not probe.options]:
            first = hardware.fetch(weighed.top_tokens[:, 0])
            self._finish_replies(readings, np.array(open_rows), first, asked, questions.by_question)
        in_order = iter(readings)
        return [[next(in_order) for _ in view.queries] for view in views]

    def run(self, pixels: Tensor, questions: Questions, weighing: Weighing) -> tuple[Asked, Weighed]:
        pictures = torch.cat([self._see(tile) for tile in pixels.split(self._hardware.tile)])
        ready = self._hardware.operand(self._encode(questions, pictures))
        crossings = [layer.crossattention.self for layer in self._model.text_decoder.bert.encoder.layer]
        asked = [(cross.key(ready), cross.value(ready)) for cross in crossings]
        slots, _, mask = questions.by_question
        starts = slots.new_full((len(slots), 1), self._model.decoder_start_token_id)
        return asked, weighing.of(self._next_token(starts, asked, slots, mask))

    def run_further(self, replies: Tensor, rows: Tensor, asked: Asked, layout: Rows) -> tuple[Tensor, Tensor]:
        """For these rows, the chance of the likeliest next token, and that token."""
        return self._next_token(replies, asked, layout.slots[rows], layout.mask[rows]).max(1)

    def _see(self, pixels: Tensor) -> Tensor:
        vision = self._model.vision_model
        states = vision.embeddings(self._normalised(pixels))
        for layer in vision.encoder.layers:
            attention = layer.self_attn
            mixed = attention.qkv(layer.layer_norm1(states)).unflatten(-1, (3, attention.num_heads, -1))
            seen = self._hardware.attend(*mixed.permute(2, 0, 3, 1, 4))
            states = attention.projection(seen.transpose(1, 2).flatten(2)).add_(states)
            states = layer.mlp(layer.layer_norm2(states)).add_(states)
        return vision.post_layernorm(states)

    def _encode(self, questions: Questions, pictures: Tensor) -> Tensor:
        """A picture's questions lie side by side in one row, so one call of attention serves all pictures."""
        (ids, by_question, by_picture), encoder = questions, self._model.text_encoder
        positions = by_question.places % by_question.slots.shape[1]
        states = encoder.embeddings(input_ids=ids[None], position_ids=positions[None])[0]
        shown = self._hardware.operand(pictures)
        for layer in encoder.encoder.layer:
            own, cross = layer.attention.self, layer.crossattention.self
            ready = self._hardware.operand(states)
            query, key, value = (part(ready)[by_question.slots] for part in (own.query, own.key, own.value))
            mixed = self._attend(query, key, value, by_question.mask)
            states = layer.attention.output(by_question.end_to_end(mixed), states)
            seen = self._attend(cross.query(states)[by_picture.slots], cross.key(shown), cross.value(shown))
            states = _feed_forward(layer, layer.crossattention.output(by_picture.end_to_end(seen), states))
        return states

    def _finish_replies(
        self, readings: list[Reading], rows: NDArray[Any], first: NDArray[Any], asked: Asked, layout: Rows
    ) -> None:
        """The open questions in `rows` go on greedily from their `first` token to the end of their reply."""
        send, rest = self._hardware.send, np.ones(len(rows))
        replies = np.column_stack([np.full_like(first, self._model.decoder_start_token_id), first])
        while len(rows):
            chances, best = map(
                self._hardware.fetch, self.run_further(send(replies), send(rows), asked, layout)
            )
            replies, rest = np.column_stack([replies, best]), rest * chances
            ended = (best == self._tokenizer.sep_token_id) | (replies.shape[1] > MAX_REPLY_TOKENS)
            for row, reply, chance in zip(
                *(one[ended].tolist() for one in (rows, replies, rest)), strict=True
            ):
                text = self._tokenizer.decode(reply[1:], skip_special_tokens=True)
                readings[row] = replace(readings[row], reply=text, rest_chance=chance)
            rows, replies, rest = rows[~ended], replies[~ended], rest[~ended]

    def _next_token(self, replies: Tensor, asked: Asked, slots: Tensor, mask: Tensor) -> Tensor:
        decoder = self._model.text_decoder
        states = decoder.bert.embeddings(input_ids=replies)
        length = replies.shape[1]
        causal = torch.ones(length, length, dtype=torch.bool, device=replies.device).tril()
        for layer, (keys, values) in zip(decoder.bert.encoder.layer, asked, strict=True):
            own = layer.attention.self
            mixed = own.value(states)
            if length > 1:  # A lone token attends only to itself.
                mixed = self._attend(own.query(states), own.key(states), mixed, causal)
            states = layer.attention.output(mixed, states)
            seen = self._attend(layer.crossattention.self.query(states), keys[slots], values[slots], mask)
            states = _feed_forward(layer, layer.crossattention.output(seen, states))
        return decoder.cls(states[:, -1]).float().softmax(-1)

    def _attend(self, queries: Tensor, keys: Tensor, values: Tensor, mask: Tensor | None = None) -> Tensor:
        query, key, value = (
            x.unflatten(-1, (self._heads, -1)).transpose(1, 2) for x in (queries, keys, values)
        )
        if mask is None:
            return self._hardware.attend(query, key, value).transpose(1, 2).flatten(2)
        return scaled_dot_product_attention(query, key, value, attn_mask=mask).transpose(1, 2).flatten(2)


def _tokens(tokenizer: Any, question: str) -> NDArray[np.int64]:
    return np.array(tokenizer(question, truncation=True, max_length=MAX_QUESTION_TOKENS)["input_ids"])


def _openers(tokenizer: Any, answer: str) -> list[int]:
    return sorted({ids[1] for ids in tokenizer(list(spellings(answer)))["input_ids"]})


def _feed_forward(layer: Any, states: Tensor) -> Tensor:
    return layer.output(layer.intermediate(states), states)
