"""The edits of photographs that an item asks for, with their pictures."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

from PIL import Image

from turnloom.drawing.edits import apply_edits
from turnloom.models.chat import opened
from turnloom.programs.interpreter import parse_program, program_text
from turnloom.programs.operations.edits import TURNS
from turnloom.records.item import Drawing, Item, Turn
from turnloom.stages.evaluate.grading.edits import EXACT, Edit, which_of
from turnloom.stages.evaluate.suites import Suite

Strokes = Sequence[Sequence[Any]]


class Photographs:
    """Stored pictures are used wherever they exist, since a release may lack what a composite is made of."""

    def __init__(self, suite: Suite, item: Item) -> None:
        self._suite, self._item = suite, item
        self._specs = {d.name: json.loads(d.spec) for d in item.drawings if d.name in item.picture_names}
        self._opened: dict[str, Image.Image] = {}

    def edit(self, drawing: Drawing | None) -> Edit | None:
        """The last edit of a drawing. One of no edits, as after an undo, is the crop that keeps all."""
        spec = json.loads(drawing.spec) if drawing else {}
        if "photo" not in spec:
            return None
        strokes = spec["edits"]
        before, after = (self._picture(spec["photo"], each) for each in (self._before(spec), strokes))
        if before is None or after is None:
            return None
        return Edit(before, after, strokes[-1] if strokes else ("crop", (0, 0, *after.size)))

    def edited_turn(self, turn: Turn, drawing: Drawing | None) -> int | None:
        """The earlier turn that asked for the picture to which the last edit is applied."""
        spec = json.loads(drawing.spec) if drawing else {}
        before = spec | {"edits": self._before(spec)}
        earlier = reversed(self._item.turns[: turn.turn - 1])
        return next(
            (one.turn for one in earlier if self._specs.get(one.reference_image or "") == before), None
        )

    def others(self, turn: Turn, drawing: Drawing) -> list[Image.Image]:
        """The pictures of earlier turns, and the target without one of its marks."""
        spec = json.loads(drawing.spec)
        strokes = spec["edits"]
        marks = [at for at, stroke in enumerate(strokes[:-1]) if stroke[0] in ("outline", "mask")]
        lacking = (self._picture(spec["photo"], strokes[:at] + strokes[at + 1 :]) for at in marks)
        names = (
            name for one in self._item.turns[: turn.turn - 1] for name in (*one.images, one.reference_image)
        )
        return [*filter(None, lacking), *(self._stored(name) for name in dict.fromkeys(names) if name)]

    def _before(self, spec: Mapping[str, Any]) -> Strokes:
        """The strokes before the last edit. A composite's may take several."""
        strokes = spec.get("edits", [])
        if not strokes or strokes[-1][0] in EXACT:
            return strokes[:-1]
        starts = (strokes[:end] for end in reversed(range(len(strokes))))
        return next((start for start in starts if {**spec, "edits": start} in self._specs.values()), [])

    def _picture(self, photo: str, strokes: Strokes) -> Image.Image | None:
        for name, spec in self._specs.items():
            if (spec.get("photo"), spec.get("edits")) == (photo, strokes):
                return self._stored(name)
        if not strokes:
            return self._stored(photo) if photo in self._item.picture_names else None
        before = self._picture(photo, strokes[:-1]) if strokes[-1][0] in EXACT else None
        return before and apply_edits(before, strokes[-1:])

    def _stored(self, name: str) -> Image.Image:
        if name not in self._opened:
            self._opened[name] = opened(self._suite.picture(name))
        return self._opened[name]


def mistaken_program(turn: Turn, before: Image.Image, reply: Image.Image) -> str | None:
    """The program of a reply that left the picture as it was, or only turned it."""
    name, *arguments = parse_program(turn.program)
    if name in ("restore", "undo_first") or not arguments or type(view := arguments[0]) is not tuple:
        return None
    found = which_of(reply, [before, *(apply_edits(before, [("turn", how)]) for how in TURNS)])
    programs = [view, *(("turn", view, how) for how in TURNS)]
    return None if found is None else program_text(programs[found])
