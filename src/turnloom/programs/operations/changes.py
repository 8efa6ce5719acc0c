"""Changes to what a photograph shows. Their effect is tracked, and some can be drawn as composites."""

from msgspec.structs import replace

from turnloom.language.english import counted, listed, plural
from turnloom.programs.composites import adding, erasing, moving, painting
from turnloom.programs.geometry import Corners, in_half, span
from turnloom.programs.interpreter import Trace, operation
from turnloom.programs.operations.edits import edited, target_box
from turnloom.programs.operations.layout import located, tell
from turnloom.programs.operations.objects import value_of
from turnloom.programs.values import Answer, PhotoState, Placed, Thing, VoidError, choice_of, number_answer
from turnloom.records.scene import Attribute, Premise


@operation("remove")
def remove(trace: Trace, view: PhotoState, thing: Thing) -> PhotoState:
    """The picture without the thing."""
    objects = _disturbed(view, target_box(view, thing))
    objects[thing.key] = replace(objects[thing.key], shown="gone")
    trace.tells.add(("seen", thing.key))
    points = view.rules.wording.rubric("remove", thing=thing.name)
    drawn = erasing(trace.facts, view, thing)
    return edited(view, ("remove", thing), f"without the {thing.name}", points, drawn, objects=objects)


@operation("add")
def add(trace: Trace, view: PhotoState, label: str, number: int) -> PhotoState:
    added = {f"added {len(view.steps)}.{index}": Placed(label, None) for index in range(number)}
    things = counted(number, view.rules.lexicon.name(label))
    return edited(
        view,
        ("add", label, number),
        f"with {things} added",
        view.rules.wording.rubric("add", things=things),
        adding(trace.facts, view, label, number),
        objects={**view.objects, **added},
        outdated=view.outdated | {label} | view.rules.lexicon.lookalikes(label),
    )


@operation("move")
def move(trace: Trace, view: PhotoState, thing: Thing, side: str, anchor: Thing) -> PhotoState:
    """Put the thing beside the anchor, so that where it ends up needs a look at the picture."""
    box, beside, width = _movable(view, thing), located(trace, view, anchor), view.size[0]
    gap = view.rules.margins.move_gap * width
    across = beside.left - gap - box.right if side == "left" else beside.right + gap - box.left
    moved = box.shifted(across, beside.bottom - box.bottom)
    if moved.left < 0 or moved.right > width or box.share_inside(beside) or beside.share_inside(box):
        raise VoidError("cannot_move")
    if abs(across) < view.rules.margins.shortest_move * width:
        raise VoidError("already_done")
    objects = _disturbed(view, box, moved)
    objects[thing.key] = replace(view.objects[thing.key], box=moved)
    tell(trace, view, anchor, "x")
    note = f"with the {thing.name} moved to the {side} of the {anchor.name}"
    points = view.rules.wording.rubric("move", thing=thing.name, side=side, other=anchor.name)
    drawn = moving(trace.facts, view, thing, lambda landed: abs(landed.left - moved.left) <= gap)
    return edited(view, ("move", thing, side, anchor), note, points, drawn, objects=objects)


@operation("move_across")
def move_across(trace: Trace, view: PhotoState, thing: Thing, side: str) -> PhotoState:
    """Take the thing to the other half. It may be anywhere there, so that whole half becomes its box."""
    box, margins, width = _movable(view, thing._replace(by_position=False)), view.rules.margins, view.size[0]
    view.placed(thing)
    if sum(span(box, side, view.size)) / 2 < 0.5 + margins.midline:
        raise VoidError("already_done")
    start = 0 if side == "left" else width / 2
    objects = _disturbed(view, box)
    objects[thing.key] = replace(
        view.objects[thing.key], box=box._replace(left=start, right=start + width / 2)
    )
    note = f"with the {thing.name} moved to the {side} half"
    points = view.rules.wording.rubric("move_across", thing=thing.name, side=side)
    drawn = moving(trace.facts, view, thing, lambda landed: in_half(landed, side, view.size, margins))
    return edited(view, ("move_across", thing, side), note, points, drawn, objects=objects)


@operation("swap")
def swap(trace: Trace, view: PhotoState, thing: Thing, other: Thing) -> PhotoState:
    box, other_box = _movable(view, thing), _movable(view, other)
    apart = box.right < other_box.left or other_box.right < box.left
    most = view.rules.margins.swapped_area_ratio
    if not apart or not 1 / most <= box.area / other_box.area <= most:
        raise VoidError("cannot_swap")
    across, down = (end - start for start, end in zip(box.centre, other_box.centre, strict=True))
    objects = _disturbed(view, box, other_box)
    objects[thing.key] = replace(view.objects[thing.key], box=box.shifted(across, down))
    objects[other.key] = replace(view.objects[other.key], box=other_box.shifted(-across, -down))
    note = f"with the {thing.name} and the {other.name} swapped"
    points = view.rules.wording.rubric("swap", thing=thing.name, other=other.name)
    return edited(view, ("swap", thing, other), note, points, objects=objects)


@operation("color_of")
def color_of(trace: Trace, view: PhotoState, thing: Thing) -> str:
    """A colour that an instruction borrows without naming it."""
    color = value_of(trace.facts, view.placed(thing), "color")
    source = trace.facts.objects[thing.key]
    if source.values("color") == (color,):
        trace.rest_on(Premise("attribute", view.rules.lexicon.name(source.label), source.box, color, "color"))
    trace.tests.add(("color", thing.key))
    return color


@operation("recolor")
def recolor(trace: Trace, view: PhotoState, thing: Thing, color: str) -> PhotoState:
    """The picture with the thing in another colour."""
    placed = view.placed(thing)
    if not view.rules.lexicon.can_be_painted(placed.label):
        raise VoidError("cannot_recolor")
    before = {attribute.value for attribute in placed.attributes if attribute.kind == "color"}
    if color in before:
        raise VoidError("already_done")
    kept = tuple(attribute for attribute in placed.attributes if attribute.kind != "color")
    return edited(
        view,
        ("recolor", thing, color),
        f"with the {thing.name} made {color}",
        view.rules.wording.rubric("recolor", thing=thing.name, color=color),
        painting(trace.facts, view, thing, color),
        objects={**view.objects, thing.key: replace(placed, attributes=(*kept, Attribute("color", color)))},
        outdated=view.outdated | before | {color},
    )


@operation("edit")
def edit(trace: Trace, view: PhotoState, name: str, *things: Thing) -> PhotoState:
    """A change that only its rubric describes. It may touch anything, so no object can be asked about."""
    for thing in things:
        view.placed(thing)
    slots = dict(zip(("thing", "other"), (thing.name for thing in things), strict=False))
    points = view.rules.wording.rubric(name, **slots)
    objects = {key: replace(placed, shown="part") for key, placed in view.objects.items()}
    marks = (
        *view.marks,
        *((f"{name} {at}", thing, "") for at, thing in enumerate(things or [Thing("", "")])),
    )
    note = f"changed so that {points[0][:1].lower()}{points[0][1:].rstrip('.')}"
    return edited(view, ("edit", name, *things), note, points, objects=objects, marks=marks)


@operation("restore")
def restore(trace: Trace, view: PhotoState) -> PhotoState:
    """An earlier picture again, as undoing the edit after it gives."""
    return replace(view, rubric=view.rules.wording.rubric("restore", edits=view.description))


@operation("undo_first")
def undo_first(trace: Trace, view: PhotoState) -> PhotoState:
    """The picture as the later edits would have left it without the first."""
    if len(view.steps) < 2:
        raise VoidError("nothing_to_undo")
    redone = trace.facts.view
    for action, *arguments in view.steps[1:]:
        redone = trace.apply(action, redone, *arguments)
    return replace(
        redone, rubric=view.rules.wording.rubric("undo_first", undone=view.notes[0], edits=redone.description)
    )


@operation("free_recolor")
def free_recolor(trace: Trace, view: PhotoState, thing: Thing, index: int, *colors: str) -> PhotoState:
    trace.free = "picture"
    points = view.rules.wording.rubric("free_recolor", thing=thing.name, colors=listed(colors, "or"))
    return replace(recolor(trace, view, thing, colors[index]), rubric=points)


@operation("free_add")
def free_add(trace: Trace, view: PhotoState, label: str, number: int, most: int) -> PhotoState:
    trace.free = "picture"
    if label in trace.facts.by_label or plural(label) in trace.facts.by_label:
        raise VoidError("already_done")
    trace.rest_on(Premise("absent", label))
    return replace(
        add(trace, view, label, number),
        rubric=view.rules.wording.rubric("free_add", things=plural(label), most=most),
    )


@operation("new_color")
def new_color(trace: Trace, view: PhotoState, *colors: str) -> Answer:
    return choice_of(_last(view, "recolor")[1], colors)


@operation("added")
def added(trace: Trace, view: PhotoState) -> Answer:
    return number_answer(int(_last(view, "add")[1]))


@operation("more_added")
def more_added(trace: Trace, view: PhotoState, other: PhotoState) -> Answer:
    first, second = int(_last(view, "add")[1]), int(_last(other, "add")[1])
    verdicts = ("the earlier image", "the later image", "neither image")
    return choice_of(verdicts[0 if first > second else 1 if second > first else 2], verdicts)


def _last(view: PhotoState, action: str) -> tuple[str, ...]:
    if not view.steps or view.steps[-1][0] != action:
        raise VoidError("nothing_to_point_at")
    return view.steps[-1][1:]


def _movable(view: PhotoState, thing: Thing) -> Corners:
    box = target_box(view, thing)
    cut_off = min(box.left, view.size[0] - box.right) < view.rules.margins.move_gap * view.size[0]
    if cut_off or box.width > view.rules.margins.widest_moved * view.size[0] or thing.by_position:
        raise VoidError("cannot_move")
    if view.objects[thing.key].label in view.rules.lexicon.fixed:
        raise VoidError("cannot_move")
    return box


def _disturbed(view: PhotoState, *regions: Corners) -> dict[str, Placed]:
    """The objects, with those that a change in these regions may have hidden or carried off in doubt."""
    return {
        key: replace(placed, shown="part")
        if placed.shown == "whole"
        and placed.box
        and any(placed.box.share_inside(r) > view.rules.margins.carried for r in regions)
        else placed
        for key, placed in view.objects.items()
    }
