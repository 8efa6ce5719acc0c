"""What the filter asks a model about a picture, what it gets back, and the protocol between them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Protocol

from PIL import Image

from turnloom.records.base import Record
from turnloom.records.scene import Box

if TYPE_CHECKING:
    from torch import Tensor

YES_NO = ("yes", "no")


class Probe(Record, frozen=True):
    """One question about a picture, or about the part of it inside `crop`."""

    question: str
    """For a detector, the name of the thing to find."""
    options: tuple[str, ...] = ()
    """The answers to weigh. With none, the model gives its own likeliest answers."""
    captions: tuple[str, ...] = ()
    """Each option as a caption, for models that match text to pictures and answer no questions."""
    crop: Box | None = None
    focus: Box | None = None
    """The part of the picture that is asked about. A model that cannot attend to a part crops to it."""


class Reading(Record, frozen=True):
    """A model's reply to a probe: the chance of each answer, or of each box that a detector found."""

    chances: tuple[float, ...] = ()
    answers: tuple[str, ...] = ()
    boxes: tuple[Box, ...] = ()
    """As shares of the picture's width and height."""
    understood: bool = True
    """False where the model has no word for the thing, or cannot answer that kind of question."""

    def chance(self, answer: str) -> float:
        return sum(chance for text, chance in zip(self.answers, self.chances, strict=True) if text == answer)


@dataclass(frozen=True)
class View:
    """A picture or crop, ready for one model, with every probe of it. `focus` is in shares of the view."""

    pixels: "Tensor"
    probes: Sequence[Probe]


class Backend(Protocol):
    """A model behind the filter."""

    attends: bool
    """Whether it can answer about a probe's `focus` from the whole picture's features."""

    def prepare(self, picture: Image.Image, cropped: bool) -> "Tensor":
        """Resize and normalise. Called from other threads while `read` runs."""

    def read(self, views: Sequence[View]) -> list[list[Reading]]:
        """Answer each view's probes, encoding each view once."""
