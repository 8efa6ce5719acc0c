"""Where an object is, and how it compares with another, in the plane of the picture."""

from turnloom.programs import geometry
from turnloom.programs.geometry import AXIS, OPPOSITE, SIDES, Corners, further, in_half, span
from turnloom.programs.interpreter import Trace, operation
from turnloom.programs.operations.objects import Group
from turnloom.programs.values import Answer, PhotoState, Thing, VoidError, choice_of

_HALVES = {"x": ("left", "right"), "y": ("top", "bottom")}
_QUARTERS = [f"{down} {across}" for down in _HALVES["y"] for across in _HALVES["x"]]
COMPARED = {"left": "further left", "right": "further right", "top": "higher up", "bottom": "lower down"}
_DIAGONALS = {
    ("top", "left"): "higher and to the left",
    ("top", "right"): "higher and to the right",
    ("bottom", "left"): "lower and to the left",
    ("bottom", "right"): "lower and to the right",
}


@operation("half")
def half(trace: Trace, view: PhotoState, thing: Thing, axis: str) -> Answer:
    """Which half of the picture the thing is in, along `x` or `y`."""
    return choice_of(_half_of(trace, view, thing, axis), _HALVES[axis])


@operation("quarter")
def quarter(trace: Trace, view: PhotoState, thing: Thing) -> Answer:
    """Which quarter of the picture the thing is in."""
    return choice_of(f"{_half_of(trace, view, thing, 'y')} {_half_of(trace, view, thing, 'x')}", _QUARTERS)


@operation("edge")
def edge(trace: Trace, view: PhotoState, thing: Thing) -> Answer:
    """The edge of the picture that the thing is nearest."""
    side = geometry.nearest_edge(located(trace, view, thing, "x", "y"), view.size, trace.facts.margins)
    if side is None:
        raise VoidError("no_clear_margin")
    tell(trace, view, thing, "x", "y")
    return choice_of(side, SIDES)


@operation("empty_half")
def empty_half(trace: Trace, view: PhotoState, thing: Thing) -> Answer:
    """The one half of the picture that holds no part of the thing."""
    box = located(trace, view, thing, "x", "y")
    starts = {side: span(box, side, view.size)[0] for side in SIDES}
    empty = [side for side in SIDES if starts[side] > 0.5 - trace.facts.margins.midline]
    if len(empty) != 1 or starts[empty[0]] < 0.5 + trace.facts.margins.midline:
        raise VoidError("no_clear_margin")
    tell(trace, view, thing, "x", "y")
    return choice_of(empty[0], SIDES)


@operation("placed")
def placed(trace: Trace, view: PhotoState, thing: Thing, other: Thing, axis: str) -> Answer:
    """Where the thing is from the other, along `x` or `y`."""
    side = side_of(trace, view, thing, other, axis)
    tell(trace, view, thing, axis)
    tell(trace, view, other, axis)
    return choice_of(COMPARED[side], [COMPARED[s] for s in _HALVES[axis]])


@operation("diagonal")
def diagonal(trace: Trace, view: PhotoState, thing: Thing, other: Thing) -> Answer:
    sides = side_of(trace, view, thing, other, "y"), side_of(trace, view, thing, other, "x")
    tell(trace, view, thing, "x", "y")
    tell(trace, view, other, "x", "y")
    return choice_of(_DIAGONALS[sides], list(_DIAGONALS.values()))


@operation("size")
def compare_size(trace: Trace, view: PhotoState, thing: Thing, other: Thing) -> Answer:
    """Whether the thing is larger or smaller than the other."""
    trace.decide_by(("size", thing.key), ("size", other.key))
    if not (is_larger(trace, view, thing, other) or is_larger(trace, view, other, thing)):
        raise VoidError("no_clear_margin")
    return choice_of("larger" if is_larger(trace, view, thing, other) else "smaller", ("larger", "smaller"))


@operation("beyond")
def beyond(trace: Trace, group: Group, side: str, anchor: Thing) -> Group:
    """Those of the group that lie further towards `side` than the anchor."""
    view = group.view
    others = [Thing(key, "") for key in group.keys if key != anchor.key]
    found = [o.key for o in others if side_of(trace, view, o, anchor, AXIS[side], tested=False) == side]
    located(trace, view, anchor, AXIS[side])
    tell(trace, view, anchor, AXIS[side])
    return Group(view, tuple(found))


def located(trace: Trace, view: PhotoState, thing: Thing, *axes: str) -> Corners:
    """The thing's box, for a question that its position on these axes decides."""
    box = view.box(thing)
    if view.objects[thing.key].label in trace.facts.lexicon.sprawling:
        raise VoidError("no_clear_outline")
    if "y" in axes and view.moves(thing.key):
        raise VoidError("position_unknown")
    if thing.by_position and "x" in axes:
        raise VoidError("name_gives_it_away")
    for axis in axes:
        trace.tests.add(_position(view, thing, axis))
    return box


def tell(trace: Trace, view: PhotoState, thing: Thing, *axes: str) -> None:
    for axis in axes:
        trace.tells.add(_position(view, thing, axis))


def side_of(
    trace: Trace, view: PhotoState, thing: Thing, other: Thing, axis: str, tested: bool = True
) -> str:
    axes = (axis,) if tested else ()
    box, other_box = located(trace, view, thing, *axes), located(trace, view, other, *axes)
    near = _HALVES[axis][0]
    if further(box, other_box, near, view.size, trace.facts.margins):
        return near
    if further(other_box, box, near, view.size, trace.facts.margins):
        return OPPOSITE[near]
    raise VoidError("no_clear_margin")


def is_larger(trace: Trace, view: PhotoState, thing: Thing, other: Thing) -> bool:
    if view.strokes is None or view.is_composite:
        raise VoidError("position_unknown")
    if any(
        trace.facts.objects[each.key].values("size") or each.name.startswith("main ")
        for each in (thing, other)
    ):
        raise VoidError("size_is_an_attribute")
    box, other_box = located(trace, view, thing), located(trace, view, other)
    area, other_area = view.objects[thing.key].area, view.objects[other.key].area
    if area and other_area:
        return min(area / other_area, box.area / other_box.area) >= trace.facts.margins.larger_with_masks
    labels = {view.objects[each.key].label for each in (thing, other)}
    # A shirt is smaller than whoever wears it in any picture.
    if not labels.isdisjoint(trace.facts.lexicon.spindly | trace.facts.lexicon.one_each):
        raise VoidError("no_clear_outline")
    margins = trace.facts.margins
    least = margins.larger_rendered if trace.facts.scene.rendered else margins.larger_by_box
    return box.area / other_box.area >= least


def _half_of(trace: Trace, view: PhotoState, thing: Thing, axis: str) -> str:
    box = located(trace, view, thing, axis)
    tell(trace, view, thing, axis)
    for side in _HALVES[axis]:
        if in_half(box, side, view.size, trace.facts.margins):
            return side
    raise VoidError("no_clear_margin")


def _position(view: PhotoState, thing: Thing, axis: str) -> tuple[str, str]:
    """The fact in the photo's own frame, so that a turned picture cannot ask it a second time."""
    if not view.steps:
        return axis, thing.key
    corner = view.frame[1]
    sideways = corner.width > corner.height
    return ({"x": "y", "y": "x"}[axis] if sideways else axis), thing.key + "'" * view.moves(thing.key)
