"""What each missing reference picture changes in the picture before it."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from msgspec.structs import replace

from turnloom.language.english import indefinite, plural
from turnloom.models.readings import YES_NO, Probe
from turnloom.programs.facts import Facts
from turnloom.programs.geometry import Corners, Size
from turnloom.programs.interpreter import Trace, parse_program, run_program
from turnloom.programs.values import COMPOSITE_STROKES, PhotoState, Stroke, Thing
from turnloom.records.item import Item, Turn

_PADDING = 0.3
"""Around a thing's box, as a share of its shorter side: room for its shadow."""
_MOST_COUNTED = 10


class Claim(NamedTuple):
    """What an answerer must say of a part of the new picture, or of all of it."""

    region: Corners | None
    probe: Probe
    answer: str


@dataclass(frozen=True)
class Change:
    before: str | None
    """The picture that it starts from."""
    strokes: Sequence[Stroke] | None = None
    """Where no editor is needed: a mirror image of an illustration is drawn like any other."""
    regions: Sequence[Corners] | None = None
    """All else must stay. None if the change may lie anywhere, and empty if it may touch everything."""
    claims: Sequence[Claim] = ()
    """Without any, only a judge can check the picture."""


class NotDrawableError(Exception):
    """Its argument is the reason."""


def missing_turns(item: Item) -> list[Turn]:
    is_chain = item.kind == "chain"
    return [t for t in item.turns if is_chain and t.output == "image" and not t.reference_image]


def change_of(item: Item, turn: Turn, facts: Facts, drawn: Mapping[int, str]) -> Change:
    """`drawn` has the illustrations of earlier turns."""
    earlier = item.turns[: turn.turn]
    supplied = {name for one in earlier for name in one.images}
    if item.second or (len(supplied) > 1 and not turn.program):
        raise NotDrawableError("several_source_pictures")
    followers = (t for t in item.turns if any(edge.turn == turn.turn for edge in t.depends_on))
    if turn.dynamic or any(one.resolver == "judge" for one in followers):
        raise NotDrawableError("left_to_the_model")
    if not turn.program:
        shown = (
            name for t in earlier for name in (*t.images, t.reference_image or drawn.get(t.turn)) if name
        )
        return Change([None, *shown][-1], regions=())
    history: list[Trace] = []
    known: list[tuple[object, str | None]] = [(facts.view, item.photo)] if item.photo else []
    for one in earlier:
        history.append(trace := run_program(parse_program(one.program), facts, tuple(history)))
        known += zip(trace.shown, one.images, strict=False)
        known.append((trace.picture, one.reference_image or drawn.get(one.turn)))
    target = trace.picture
    if trace.free or not isinstance(target, PhotoState):
        raise NotDrawableError("left_to_the_model")
    views = [(view, name) for view, name in reversed(known) if name and isinstance(view, PhotoState)]
    for view, name in views:
        if view.steps == target.steps:
            return Change(name, strokes=())
    for view, name in views:
        if view.steps == target.steps[:-1]:
            return _last_step(trace, view, target, name)
    raise NotDrawableError("no_picture_to_start_from")


def _last_step(trace: Trace, view: PhotoState, target: PhotoState, name: str) -> Change:
    action, *arguments = target.steps[-1]
    things = [one for one in arguments if isinstance(one, Thing)]
    if action != "edit" and any(view.moves(thing.key) for thing in things):
        raise NotDrawableError("place_of_a_moved_thing_unknown")
    strokes = trace.apply(action, replace(view, strokes=()), *arguments).strokes
    if strokes and strokes[0][0] not in COMPOSITE_STROKES:
        return Change(name, strokes)
    if action == "add":
        label, number = arguments
        there = sum(placed.label == label and placed.shown != "gone" for placed in view.objects.values())
        counts = tuple(map(str, range(max(_MOST_COUNTED, there + number) + 1)))
        question = f"How many {plural(view.rules.lexicon.name(label))} are there?"
        return Change(name, claims=[Claim(None, Probe(question, counts), str(there + number))])
    if action not in ("remove", "recolor", "move", "move_across", "swap"):
        return Change(name, regions=())
    changed = things if action == "swap" else things[:1]
    claims = [claim for thing in changed for claim in _claims(view, target, thing)]
    regions = [_padded(claim.region, view.size) for claim in claims if claim.region]
    return Change(name, regions=regions, claims=claims)


def _padded(box: Corners, size: Size) -> Corners:
    rim = _PADDING * min(box.width, box.height)
    return Corners(
        max(box.left - rim, 0),
        max(box.top - rim, 0),
        min(box.right + rim, size[0]),
        min(box.bottom + rim, size[1]),
    )


def _claims(view: PhotoState, target: PhotoState, thing: Thing) -> Iterator[Claim]:
    """Each is about the thing's own box, so that a neighbour of its kind does not answer for it."""
    action, *arguments = target.steps[-1]
    words = view.rules.lexicon
    noun = words.name(view.objects[thing.key].label)
    if action == "recolor":
        colors = (arguments[1], *words.distractors("color", arguments[1]))
        yield Claim(view.box(thing), Probe(f"What color is the {noun}?", colors), arguments[1])
        return
    is_there = Probe(f"Is there {indefinite(noun)}?", YES_NO)
    yield Claim(view.box(thing), is_there, "no")
    if action != "remove" and (box := target.objects[thing.key].box):
        # How high it stands is the editor's choice.
        yield Claim(_padded(box, view.size)._replace(top=0, bottom=view.size[1]), is_there, "yes")
