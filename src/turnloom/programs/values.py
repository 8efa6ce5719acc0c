"""What programs compute with: things, answers, and a photograph as edits have left it."""

from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any, Literal, NamedTuple, Protocol

import msgspec

from turnloom.programs.geometry import Corners, Size
from turnloom.programs.rules import Rules
from turnloom.records.base import digest
from turnloom.records.item import Drawing
from turnloom.records.scene import Attribute

Expression = tuple[Any, ...]
"""An operation's name and its arguments. An argument that is a tuple is an expression itself."""

Stroke = tuple[Any, ...]
"""One step in drawing an edited photograph, as `drawing.edits` takes it."""
COMPOSITE_STROKES = ("paste", "repaint")

_NUMBERS = {str(number): number for number in range(25)}
Sort = Literal["thing", "things", "kind", "number", "picture", "value"]


class VoidError(Exception):
    """The program has no clear answer on this scene. `reason` is a short code that the funnel counts."""

    def __init__(self, reason: str) -> None:
        self.reason = reason


class Thing(NamedTuple):
    """One object, with the words that single it out, such as "red cube"."""

    key: str
    name: str
    by_position: bool = False
    """The name says where it is ("zebra on the left"), so it holds in the unedited photo alone."""


class Answer(msgspec.Struct, frozen=True):
    """The gold of a text turn."""

    right: tuple[str, ...]
    wrong: tuple[str, ...]
    """The options that are known to be false. Empty for an open question."""
    sort: Sort = "value"
    meanings: Mapping[str, Any] = msgspec.field(default_factory=dict)
    """What each option names, for a later turn that points at the reply."""
    fixed_options: bool = False
    """The question is about its options, so all of them must be offered."""
    multiple: bool = False

    def fits(self, options: tuple[str, ...]) -> bool:
        """Whether these options hold the whole gold, and otherwise only what is known to be false."""
        if not self.wrong and not self.multiple:
            return not options
        offered, right = set(options), set(self.right)
        known = right.union(self.wrong)
        return right <= offered and (offered == known if self.fixed_options else offered <= known)


class Target(Protocol):
    """The target of an image turn: an edited photograph, or the state of a drawn world."""

    @property
    def state(self) -> object:
        """Equal for two pictures that look alike, however they came about."""

    @property
    def description(self) -> str: ...

    @property
    def rubric(self) -> tuple[str, ...]: ...

    @property
    def spec(self) -> Mapping[str, Any] | None:
        """How to draw it, if that can be done exactly."""


def drawing_of(picture: Target) -> Drawing | None:
    spec = picture.spec
    if spec is None:
        return None
    is_jpeg = isinstance(picture, PhotoState) and picture.rules.jpeg_edits and picture.photo.endswith(".jpg")
    name = f"images/{digest(spec, size=32)}.{'jpg' if is_jpeg else 'png'}"
    return Drawing(name, msgspec.json.encode(spec, order="sorted").decode())


def choice_of(value: str, among: Sequence[str]) -> Answer:
    """The gold of a choice turn: `value` is right, and the rest of `among` is known to be false."""
    return Answer((value,), tuple([other for other in among if other != value]))


@lru_cache(maxsize=64)
def number_answer(number: int) -> Answer:
    text = str(number)
    return Answer((text,), tuple(n for n in _NUMBERS if n != text), "number", {**_NUMBERS, text: number})


def yes_or_no(truth: bool) -> Answer:
    return choice_of("yes" if truth else "no", ("yes", "no"))


class Placed(msgspec.Struct, frozen=True, gc=False):
    """An object in one view."""

    label: str
    box: Corners | None
    """None where the model was free to put it anywhere."""
    attributes: tuple[Attribute, ...] = ()
    area: float | None = None
    shown: Literal["whole", "part", "gone"] = "whole"


class PhotoState(msgspec.Struct, frozen=True):
    rules: Rules
    photo: str
    size: Size
    objects: Mapping[str, Placed]
    frame: tuple[Corners, Corners]
    """Where the photo's whole extent and its top-left corner now lie, which fixes every crop and turn."""
    steps: tuple[tuple[Any, ...], ...] = ()
    """The edits so far, each as an operation's name and its evaluated arguments."""
    notes: tuple[str, ...] = ()
    """The same edits in words."""
    strokes: tuple[Stroke, ...] | None = ()
    """The same edits for `drawing`; None once one of them cannot be drawn exactly."""
    marks: tuple[tuple[str, Thing, str], ...] = ()
    """The outlines and masks in the picture, each with its object and ink."""
    rubric: tuple[str, ...] = ()
    outdated: frozenset[str] = frozenset()
    """Labels and colours that an addition or a recolouring has made unsafe in a name."""

    @classmethod
    def unedited(cls, rules: Rules, photo: str, size: Size, objects: Mapping[str, Placed]) -> "PhotoState":
        return cls(rules, photo, size, objects, (Corners(0, 0, *size), Corners(0, 0, 1, 2)))

    @property
    def state(self) -> object:
        marks = {(how, thing.key, ink) for how, thing, ink in self.marks}
        return self.photo, self.size, self.frame, self.objects, marks

    @property
    def description(self) -> str:
        return ", then ".join(self.notes) or "the original photo"

    @property
    def spec(self) -> Mapping[str, Any] | None:
        return None if self.strokes is None else {"photo": self.photo, "edits": self.strokes}

    @property
    def is_composite(self) -> bool:
        """Its drawing is one of many right pictures, since the prompts leave the details open."""
        return any(stroke[0] in COMPOSITE_STROKES for stroke in self.strokes or ())

    def placed(self, thing: Thing) -> Placed:
        """The object, provided that it is wholly in view and its name still fits it."""
        placed = self.objects.get(thing.key)
        if placed is None or placed.shown != "whole":
            raise VoidError("not_in_view")
        if thing.by_position and self.steps:
            raise VoidError("name_outdated")
        if self.outdated and not self.outdated.isdisjoint((placed.label, *thing.name.split())):
            raise VoidError("name_outdated")
        return placed

    def box(self, thing: Thing) -> Corners:
        box = self.placed(thing).box
        if box is None:
            raise VoidError("position_unknown")
        return box

    def moves(self, key: str) -> int:
        """How often an object was moved or swapped. Its height in the picture is then the model's choice."""
        times = 0
        for step in self.steps:
            if step[0] == "swap":
                times += (step[1].key == key) + (step[2].key == key)
            elif step[0] in ("move", "move_across"):
                times += step[1].key == key
        return times
