"""The strokes that draw a change to a photograph, where its scene has a cutout for that. Otherwise None."""

from collections.abc import Callable, Sequence
from typing import Any

from turnloom.programs.facts import Facts
from turnloom.programs.geometry import Corners
from turnloom.programs.values import COMPOSITE_STROKES, PhotoState, Stroke, Thing
from turnloom.records.scene import Box, Cutout, SceneObject

Shift = tuple[int, int]
Strokes = tuple[Stroke, ...] | None

_IN_PLACE = (0, 0)


def pixel_corners(box: Box) -> tuple[int, int, int, int]:
    return round(box[0]), round(box[1]), round(box[0] + box[2]), round(box[1] + box[3])


def copy_stroke(thing: SceneObject, spot: Shift) -> Stroke:
    return "paste", pixel_corners(thing.box), thing.mask, _IN_PLACE, spot


def erase_stroke(thing: SceneObject, patch: Shift) -> Stroke:
    return "paste", pixel_corners(thing.box), thing.mask, patch, _IN_PLACE


def paint_stroke(thing: SceneObject, tone: Any, color: str) -> Stroke:
    return "repaint", pixel_corners(thing.box), thing.mask, tone, color


def adding(facts: Facts, view: PhotoState, label: str, number: int) -> Strokes:
    strokes: list[Stroke] = []
    for thing in facts.by_label.get(label, ()):
        cutout = _cutout(facts, view, thing.key)
        for spot in cutout.spots if cutout else ():
            if len(strokes) < number and _is_free(thing, spot, [*(view.strokes or ()), *strokes]):
                strokes.append(copy_stroke(thing, spot))
    return tuple(strokes) if len(strokes) == number else None


def erasing(facts: Facts, view: PhotoState, thing: Thing) -> Strokes:
    cutout = _cutout(facts, view, thing.key)
    return (erase_stroke(facts.objects[thing.key], cutout.patch),) if cutout and cutout.patch else None


def moving(facts: Facts, view: PhotoState, thing: Thing, lands_well: Callable[[Corners], bool]) -> Strokes:
    cutout, erased = _cutout(facts, view, thing.key), erasing(facts, view, thing)
    if not (cutout and erased):
        return None
    source = facts.objects[thing.key]
    for spot in cutout.spots:
        if lands_well(Corners.of(source.box).shifted(*spot)) and _is_free(source, spot, view.strokes or ()):
            return *erased, copy_stroke(source, spot)
    return None


def painting(facts: Facts, view: PhotoState, thing: Thing, color: str) -> Strokes:
    cutout = _cutout(facts, view, thing.key, despite="recolor")
    if not cutout or color not in cutout.paints:
        return None
    return (paint_stroke(facts.objects[thing.key], cutout.tone, color),)


def _cutout(facts: Facts, view: PhotoState, key: str, despite: str = "") -> Cutout | None:
    """Strokes take their pixels from the photograph, so the thing and the frame must be as they were."""
    if view.strokes is None or any(stroke[0] not in COMPOSITE_STROKES for stroke in view.strokes):
        return None
    changed = (part for step in view.steps if step[0] != despite for part in step[1:2])
    if any(isinstance(part, Thing) and part.key == key for part in changed):
        return None
    return next((each for each in facts.scene.cutouts if each.key == key and facts.objects[key].mask), None)


def _is_free(thing: SceneObject, spot: Shift, strokes: Sequence[Stroke]) -> bool:
    box = Corners.of(thing.box).shifted(*spot)
    copies = (stroke for stroke in strokes if stroke[0] == "paste" and stroke[4] != _IN_PLACE)
    return not any(box.share_inside(Corners(*stroke[1]).shifted(*stroke[4])) for stroke in copies)
