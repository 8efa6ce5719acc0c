"""Changes to what a photograph shows. Their effect is tracked, though no exact picture can be drawn."""

from msgspec.structs import replace

from turnloom.language.english import counted, listed, plural
from turnloom.language.lexicon import lexicon
from turnloom.language.wording import rubric
from turnloom.programs.geometry import Corners
from turnloom.programs.interpreter import Run, apply_operation, operation
from turnloom.programs.operations.edits import edited, target_box
from turnloom.programs.operations.layout import located, tell
from turnloom.programs.operations.objects import value_of
from turnloom.programs.values import Answer, Thing, VoidError, choice_of, number_answer
from turnloom.programs.view import Placed, View
from turnloom.records.premise import Premise
from turnloom.records.scene import Attribute

# Shares of the picture's width.
_WIDEST_MOVED = 0.4
_SHORTEST_MOVE = 0.2
_MOVE_GAP = 0.02
# An object this far inside another's box may be carried by it, and may leave with it.
_CARRIED = 0.5
_SWAPPED_AREA_RATIO = 4


@operation("remove")
def remove(run: Run, view: View, thing: Thing) -> View:
    objects = _disturbed(view, target_box(view, thing))
    objects[thing.key] = replace(objects[thing.key], shown="gone")
    run.tells.add(("seen", thing.key))
    points = rubric("remove", thing=thing.name)
    return edited(view, ("remove", thing), f"without the {thing.name}", points, objects=objects)


@operation("add")
def add(run: Run, view: View, label: str, number: int) -> View:
    added = {f"added {len(view.steps)}.{index}": Placed(label, None) for index in range(number)}
    things = counted(number, lexicon().name(label))
    return edited(
        view,
        ("add", label, number),
        f"with {things} added",
        rubric("add", things=things),
        objects={**view.objects, **added},
        outdated=view.outdated | {label} | lexicon().lookalikes(label),
    )


@operation("move")
def move(run: Run, view: View, thing: Thing, side: str, anchor: Thing) -> View:
    """Put the thing beside the anchor, so that where it ends up needs a look at the picture."""
    box, beside, width = _movable(view, thing), located(run, view, anchor), view.size[0]
    gap = _MOVE_GAP * width
    across = beside.left - gap - box.right if side == "left" else beside.right + gap - box.left
    moved = box.shifted(across, beside.bottom - box.bottom)
    if moved.left < 0 or moved.right > width or box.share_inside(beside) or beside.share_inside(box):
        raise VoidError("cannot_move")
    if abs(across) < _SHORTEST_MOVE * width:
        raise VoidError("already_done")
    objects = _disturbed(view, box, moved)
    objects[thing.key] = replace(view.objects[thing.key], box=moved)
    tell(run, view, anchor, "x")
    note = f"with the {thing.name} moved to the {side} of the {anchor.name}"
    points = rubric("move", thing=thing.name, side=side, other=anchor.name)
    return edited(view, ("move", thing, side, anchor), note, points, objects=objects)


@operation("swap")
def swap(run: Run, view: View, thing: Thing, other: Thing) -> View:
    box, other_box = _movable(view, thing), _movable(view, other)
    apart = box.right < other_box.left or other_box.right < box.left
    if not apart or not 1 / _SWAPPED_AREA_RATIO <= box.area / other_box.area <= _SWAPPED_AREA_RATIO:
        raise VoidError("cannot_swap")
    across, down = (end - start for start, end in zip(box.centre, other_box.centre, strict=True))
    objects = _disturbed(view, box, other_box)
    objects[thing.key] = replace(view.objects[thing.key], box=box.shifted(across, down))
    objects[other.key] = replace(view.objects[other.key], box=other_box.shifted(-across, -down))
    note = f"with the {thing.name} and the {other.name} swapped"
    points = rubric("swap", thing=thing.name, other=other.name)
    return edited(view, ("swap", thing, other), note, points, objects=objects)


@operation("color_of")
def color_of(run: Run, view: View, thing: Thing) -> str:
    """A colour that an instruction borrows without naming it."""
    color = value_of(run.facts, view.placed(thing), "color")
    source = run.facts.objects[thing.key]
    if source.values("color") == (color,):
        run.rest_on(Premise("attribute", lexicon().name(source.label), source.box, color, "color"))
    run.tests.add(("color", thing.key))
    return color


@operation("recolor")
def recolor(run: Run, view: View, thing: Thing, color: str) -> View:
    placed = view.placed(thing)
    if lexicon().is_person(placed.label) or lexicon().group_of.get(placed.label) in ("animal", "food item"):
        raise VoidError("cannot_recolor")
    before = {attribute.value for attribute in placed.attributes if attribute.kind == "color"}
    if color in before:
        raise VoidError("already_done")
    kept = tuple(attribute for attribute in placed.attributes if attribute.kind != "color")
    return edited(
        view,
        ("recolor", thing, color),
        f"with the {thing.name} made {color}",
        rubric("recolor", thing=thing.name, color=color),
        objects={**view.objects, thing.key: replace(placed, attributes=(*kept, Attribute("color", color)))},
        outdated=view.outdated | before | {color},
    )


@operation("restore")
def restore(run: Run, view: View) -> View:
    """An earlier picture again, as undoing the edit after it gives."""
    return replace(view, rubric=rubric("restore", edits=view.description))


@operation("undo_first")
def undo_first(run: Run, view: View) -> View:
    """The picture as the later edits would have left it without the first."""
    if len(view.steps) < 2:
        raise VoidError("nothing_to_undo")
    redone = run.facts.view
    for action, *arguments in view.steps[1:]:
        redone = apply_operation(action, run, redone, *arguments)
    return replace(redone, rubric=rubric("undo_first", undone=view.notes[0], edits=redone.description))


@operation("free_recolor")
def free_recolor(run: Run, view: View, thing: Thing, index: int, *colors: str) -> View:
    run.free = "picture"
    points = rubric("free_recolor", thing=thing.name, colors=listed(colors, "or"))
    return replace(recolor(run, view, thing, colors[index]), rubric=points)


@operation("free_add")
def free_add(run: Run, view: View, label: str, number: int, most: int) -> View:
    run.free = "picture"
    if label in run.facts.by_label or plural(label) in run.facts.by_label:
        raise VoidError("already_done")
    run.rest_on(Premise("absent", label))
    return replace(add(run, view, label, number), rubric=rubric("free_add", things=plural(label), most=most))


@operation("new_color")
def new_color(run: Run, view: View, *colors: str) -> Answer:
    return choice_of(_last(view, "recolor")[1], colors)


@operation("added")
def added(run: Run, view: View) -> Answer:
    return number_answer(int(_last(view, "add")[1]))


@operation("more_added")
def more_added(run: Run, view: View, other: View) -> Answer:
    first, second = int(_last(view, "add")[1]), int(_last(other, "add")[1])
    verdicts = ("the earlier image", "the later image", "neither image")
    return choice_of(verdicts[0 if first > second else 1 if second > first else 2], verdicts)


def _last(view: View, action: str) -> tuple[str, ...]:
    if not view.steps or view.steps[-1][0] != action:
        raise VoidError("nothing_to_point_at")
    return view.steps[-1][1:]


def _movable(view: View, thing: Thing) -> Corners:
    box = target_box(view, thing)
    cut_off = min(box.left, view.size[0] - box.right) < _MOVE_GAP * view.size[0]
    if cut_off or box.width > _WIDEST_MOVED * view.size[0] or thing.by_position:
        raise VoidError("cannot_move")
    if view.objects[thing.key].label in lexicon().fixed:
        raise VoidError("cannot_move")
    return box


def _disturbed(view: View, *regions: Corners) -> dict[str, Placed]:
    """The objects, with those that a change in these regions may have hidden or carried off in doubt."""
    return {
        key: replace(placed, shown="part")
        if placed.shown == "whole"
        and placed.box
        and any(placed.box.share_inside(r) > _CARRIED for r in regions)
        else placed
        for key, placed in view.objects.items()
    }
