"""Where an object is, and how it compares with another, in the plane of the picture."""

from turnloom.language.lexicon import lexicon
from turnloom.programs import geometry
from turnloom.programs.geometry import AXIS, OPPOSITE, SIDES, Corners, further, in_half, span
from turnloom.programs.interpreter import Run, operation
from turnloom.programs.operations.objects import Group
from turnloom.programs.values import Answer, Thing, VoidError, choice_of
from turnloom.programs.view import View

_HALVES = {"x": ("left", "right"), "y": ("top", "bottom")}
_QUARTERS = [f"{down} {across}" for down in _HALVES["y"] for across in _HALVES["x"]]
_COMPARED = {"left": "further left", "right": "further right", "top": "higher up", "bottom": "lower down"}
_DIAGONALS = {
    ("top", "left"): "higher and to the left",
    ("top", "right"): "higher and to the right",
    ("bottom", "left"): "lower and to the left",
    ("bottom", "right"): "lower and to the right",
}
# How many times larger, by box and by mask. A box alone may be mostly background, so it needs more.
_LARGER_WITH_MASKS = 1.8
_LARGER_BY_BOX = 3.0
_LARGER_RENDERED = 2.2
_CLEAR_OF_MIDLINE = 0.05


@operation("half")
def half(run: Run, view: View, thing: Thing, axis: str) -> Answer:
    return choice_of(_half_of(run, view, thing, axis), _HALVES[axis])


@operation("quarter")
def quarter(run: Run, view: View, thing: Thing) -> Answer:
    return choice_of(f"{_half_of(run, view, thing, 'y')} {_half_of(run, view, thing, 'x')}", _QUARTERS)


@operation("edge")
def edge(run: Run, view: View, thing: Thing) -> Answer:
    side = geometry.nearest_edge(located(run, view, thing, "x", "y"), view.size)
    if side is None:
        raise VoidError("no_clear_margin")
    tell(run, view, thing, "x", "y")
    return choice_of(side, SIDES)


@operation("empty_half")
def empty_half(run: Run, view: View, thing: Thing) -> Answer:
    """The one half of the picture that holds no part of the thing."""
    box = located(run, view, thing, "x", "y")
    starts = {side: span(box, side, view.size)[0] for side in SIDES}
    empty = [side for side in SIDES if starts[side] > 0.5 - _CLEAR_OF_MIDLINE]
    if len(empty) != 1 or starts[empty[0]] < 0.5 + _CLEAR_OF_MIDLINE:
        raise VoidError("no_clear_margin")
    tell(run, view, thing, "x", "y")
    return choice_of(empty[0], SIDES)


@operation("placed")
def placed(run: Run, view: View, thing: Thing, other: Thing, axis: str) -> Answer:
    side = side_of(run, view, thing, other, axis)
    tell(run, view, thing, axis)
    tell(run, view, other, axis)
    return choice_of(_COMPARED[side], [_COMPARED[s] for s in _HALVES[axis]])


@operation("diagonal")
def diagonal(run: Run, view: View, thing: Thing, other: Thing) -> Answer:
    sides = side_of(run, view, thing, other, "y"), side_of(run, view, thing, other, "x")
    tell(run, view, thing, "x", "y")
    tell(run, view, other, "x", "y")
    return choice_of(_DIAGONALS[sides], list(_DIAGONALS.values()))


@operation("size")
def compare_size(run: Run, view: View, thing: Thing, other: Thing) -> Answer:
    run.decide_by(("size", thing.key), ("size", other.key))
    if not (is_larger(run, view, thing, other) or is_larger(run, view, other, thing)):
        raise VoidError("no_clear_margin")
    return choice_of("larger" if is_larger(run, view, thing, other) else "smaller", ("larger", "smaller"))


@operation("beyond")
def beyond(run: Run, group: Group, side: str, anchor: Thing) -> Group:
    """Those of the group that lie further towards `side` than the anchor."""
    view = group.view
    others = [Thing(key, "") for key in group.keys if key != anchor.key]
    found = [o.key for o in others if side_of(run, view, o, anchor, AXIS[side], tested=False) == side]
    located(run, view, anchor, AXIS[side])
    tell(run, view, anchor, AXIS[side])
    return Group(view, tuple(found))


def located(run: Run, view: View, thing: Thing, *axes: str) -> Corners:
    """The thing's box, for a question that its position on these axes decides."""
    box = view.box(thing)
    if view.objects[thing.key].label in lexicon().sprawling:
        raise VoidError("no_clear_outline")
    if "y" in axes and view.moves(thing.key):
        raise VoidError("position_unknown")
    if thing.by_position and "x" in axes:
        raise VoidError("name_gives_it_away")
    for axis in axes:
        run.tests.add(_position(view, thing, axis))
    return box


def tell(run: Run, view: View, thing: Thing, *axes: str) -> None:
    for axis in axes:
        run.tells.add(_position(view, thing, axis))


def side_of(run: Run, view: View, thing: Thing, other: Thing, axis: str, tested: bool = True) -> str:
    axes = (axis,) if tested else ()
    box, other_box = located(run, view, thing, *axes), located(run, view, other, *axes)
    near = _HALVES[axis][0]
    if further(box, other_box, near, view.size):
        return near
    if further(other_box, box, near, view.size):
        return OPPOSITE[near]
    raise VoidError("no_clear_margin")


def is_larger(run: Run, view: View, thing: Thing, other: Thing) -> bool:
    if view.strokes is None:
        raise VoidError("position_unknown")
    if any(
        run.facts.objects[each.key].values("size") or each.name.startswith("main ") for each in (thing, other)
    ):
        raise VoidError("size_is_an_attribute")
    box, other_box = located(run, view, thing), located(run, view, other)
    area, other_area = view.objects[thing.key].area, view.objects[other.key].area
    if area and other_area:
        return min(area / other_area, box.area / other_box.area) >= _LARGER_WITH_MASKS
    labels = {view.objects[each.key].label for each in (thing, other)}
    # A shirt is smaller than whoever wears it in any picture.
    if not labels.isdisjoint(lexicon().spindly | lexicon().one_each):
        raise VoidError("no_clear_outline")
    return box.area / other_box.area >= (_LARGER_RENDERED if run.facts.scene.rendered else _LARGER_BY_BOX)


def _half_of(run: Run, view: View, thing: Thing, axis: str) -> str:
    box = located(run, view, thing, axis)
    tell(run, view, thing, axis)
    for side in _HALVES[axis]:
        if in_half(box, side, view.size):
            return side
    raise VoidError("no_clear_margin")


def _position(view: View, thing: Thing, axis: str) -> tuple[str, str]:
    """The fact in the photo's own frame, so that a turned picture cannot ask it a second time."""
    if not view.steps:
        return axis, thing.key
    corner = view.frame[1]
    sideways = corner.width > corner.height
    return ({"x": "y", "y": "x"}[axis] if sideways else axis), thing.key + "'" * view.moves(thing.key)
