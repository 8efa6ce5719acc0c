"""What answerers, detectors and matchers are asked about a picture, and what they give back."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Generic, NamedTuple, Protocol, TypeVar

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from turnloom.language.english import NUMBER_WORDS
from turnloom.records.base import Record
from turnloom.records.scene import Box, Mask

Query = TypeVar("Query")
Result = TypeVar("Result")

Loader = Callable[[str], Image.Image]
"""From a picture's name, which stands for its content, to the picture."""
Pixels = NDArray[np.uint8]
"""Rows by columns by red, green and blue."""
Size = tuple[int, int]
Sizing = Callable[[Size], Size]
"""From a view's width and height to those that a model wants. It is sent to other processes."""
Captions = tuple[str, ...]
Nouns = tuple[str, ...]
Chances = tuple[float, ...]

YES_NO = ("yes", "no")
OPEN_ANSWERS = 20
_SPELLINGS = {
    **{str(number): (word,) for number, word in enumerate(NUMBER_WORDS)},
    **{"0": ("zero", "none"), "gray": ("grey", "silver"), "brown": ("tan", "beige"), "wood": ("wooden",)},
}


def spellings(option: str) -> tuple[str, ...]:
    """The words that count as giving this answer."""
    return (option, *_SPELLINGS.get(option, ()))


class Probe(Record, frozen=True):
    """One question for an answerer."""

    question: str
    options: tuple[str, ...] = ()
    """The answers to weigh. With none, the model gives its own likeliest answers."""
    captions: Captions = ()
    """Each option as a caption, for models that match text to pictures and answer no questions."""

    def in_chat(self) -> tuple[str, str]:
        """The question as a chat model is asked it, and the form that its answer is to have."""
        form = "Answer yes or no." if self.options == YES_NO else "Answer in one word."
        question = self.question[:1].upper() + self.question[1:]
        return question, "Answer with a number." if self.options[:1] == ("0",) else form


class Reading(Record, frozen=True):
    """An answerer's reply to a probe: the chance of each answer."""

    chances: Chances
    answers: tuple[str, ...]
    reply: str = ""
    """To an open question, the model's whole answer; `answers` are only first words."""
    rest_chance: float = 1.0
    """The chance of the rest of `reply`, given its first word."""

    def chance(self, answer: str) -> float:
        return sum(chance for text, chance in zip(self.answers, self.chances, strict=True) if text == answer)


class Detection(Record, frozen=True, array_like=True, gc=False):
    """A box in pixels, and the chance that it holds a `label`. A box may come once for each of its labels."""

    label: str
    score: float
    box: Box
    frame: tuple[int, int]
    """The picture's width and height."""

    def mirrored(self) -> "Detection":
        x, y, width, height = self.box
        return Detection(self.label, self.score, (self.frame[0] - x - width, y, width, height), self.frame)


class Outline(Record, frozen=True, array_like=True):
    """The shape of the thing in a box, and how good the model takes that to be, from 0 to 1."""

    mask: Mask
    score: float


class Found(NamedTuple):
    """A view's detections as they leave the model, whose process has no time to make a record of each."""

    labels: Sequence[str]
    rows: NDArray[np.float32]
    """A label's position, the score, and the box in shares of the frame."""

    def detections(self, frame: Size) -> list[Detection]:
        """Likeliest first."""
        rows = self.rows[np.argsort(-self.rows[:, 1], kind="stable")] * (1, 1, *frame, *frame)
        return [
            Detection(self.labels[int(label)], score, (x, y, width, height), frame)
            for label, score, x, y, width, height in rows.tolist()
        ]


def area(box: Box) -> float:
    return max(box[2] * box[3], 1e-9)


def shared_area(a: Box, b: Box) -> float:
    width = min(a[0] + a[2], b[0] + b[2]) - max(a[0], b[0])
    height = min(a[1] + a[3], b[1] + b[3]) - max(a[1], b[1])
    return width * height if width > 0 and height > 0 else 0.0


def overlap(a: Box, b: Box) -> float:
    """Intersection over union."""
    shared = shared_area(a, b)
    return shared / (area(a) + area(b) - shared)


class View(Record, frozen=True, array_like=True):
    """What a model is shown of a picture: all of it or the part in `crop`, and flipped if `mirrored`."""

    crop: Box | None = None
    mirrored: bool = False
    edits: str = ""
    """The strokes of a composite, as JSON, which are drawn first."""


WHOLE = View()


@dataclass(frozen=True)
class Prepared(Generic[Query]):
    """A view, ready for one model, with all that is asked of it."""

    pixels: Pixels
    queries: Sequence[Query]


class Backend(Protocol[Query]):
    """A model on one device. In those that are tuned, the methods named `run...` are the network itself."""

    @property
    def sizing(self) -> Sizing: ...

    def read(self, views: Sequence[Prepared[Query]]) -> Sequence[Sequence[Any]]:
        """A result for each query of each view, encoding each view once."""
