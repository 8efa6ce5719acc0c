"""Edits of a photograph whose target can be drawn exactly: turning, cropping, outlining and masking."""

import math
from functools import lru_cache
from typing import Any

from msgspec.structs import replace

from turnloom.programs.geometry import Corners, turned
from turnloom.programs.interpreter import Trace, operation
from turnloom.programs.values import PhotoState, Placed, Stroke, Thing, VoidError

TURNS = ("mirror", "flip", "clockwise", "counterclockwise", "half_turn")


@operation("turn")
def turn(trace: Trace, view: PhotoState, how: str) -> PhotoState:
    """`how` is `mirror`, `flip`, `clockwise`, `counterclockwise` or `half_turn`."""
    if how not in TURNS:
        raise VoidError("no_such_edit")
    objects = {
        key: replace(placed, box=placed.box and _rounded(turned(placed.box, how, view.size)))
        for key, placed in view.objects.items()
    }
    sideways = how.endswith("clockwise")
    frame = tuple(turned(corners, how, view.size) for corners in view.frame)
    if frame == trace.facts.view.frame and all(step[0] == "turn" for step in view.steps):
        raise VoidError("already_done")
    wording = view.rules.wording
    note = wording.phrase("turned", how)
    return edited(
        view,
        ("turn", how),
        note,
        wording.rubric("turn", turned=note, check=wording.phrase("turn_check", how)),
        drawn=(("turn", how),),
        size=(view.size[1], view.size[0]) if sideways else view.size,
        frame=frame,
        objects=objects,
    )


@operation("crop")
def crop(trace: Trace, view: PhotoState, thing: Thing) -> PhotoState:
    """The picture cropped to the thing."""
    window = _pixels(target_box(view, thing), view, view.rules.margins.crop_padding)
    if min(window.width, window.height) < view.rules.margins.smallest_crop_pixels:
        raise VoidError("too_small")
    return _cropped(
        view,
        window,
        ("crop", thing),
        f"cropped to the {thing.name}",
        view.rules.wording.rubric("crop", thing=thing.name),
    )


@operation("crop_pair")
def crop_pair(trace: Trace, view: PhotoState, thing: Thing, other: Thing) -> PhotoState:
    box, other_box = target_box(view, thing), target_box(view, other)
    both = Corners(*map(min, box[:2], other_box[:2]), *map(max, box[2:], other_box[2:]))
    # Where one box holds most of the other, the crop would not show that both were found.
    if both.area < view.rules.margins.least_widening * max(box.area, other_box.area):
        raise VoidError("no_clear_margin")
    if both.area > view.rules.margins.largest_pair * view.size[0] * view.size[1]:
        raise VoidError("fills_the_picture")
    note = f"cropped to the {thing.name} and the {other.name}"
    points = view.rules.wording.rubric("crop_pair", thing=thing.name, other=other.name)
    return _cropped(
        view, _pixels(both, view, view.rules.margins.crop_padding), ("crop_pair", thing, other), note, points
    )


@operation("crop_half")
def crop_half(trace: Trace, view: PhotoState, side: str) -> PhotoState:
    width, height = view.size
    window = {
        "left": Corners(0, 0, width // 2, height),
        "right": Corners(width // 2, 0, width, height),
        "top": Corners(0, 0, width, height // 2),
        "bottom": Corners(0, height // 2, width, height),
    }[side]
    return _cropped(
        view,
        window,
        ("crop_half", side),
        f"cropped to its {side} half",
        view.rules.wording.rubric("crop_half", side=side),
    )


@operation("outline")
def outline(trace: Trace, view: PhotoState, thing: Thing, ink: str) -> PhotoState:
    """The picture with a box of this colour around the thing."""
    return edited(
        view,
        ("outline", thing, ink),
        f"with a {ink} box around the {thing.name}",
        view.rules.wording.rubric("outline", thing=thing.name, ink=ink),
        drawn=(("outline", tuple(_pixels(target_box(view, thing), view)), ink),),
        marks=_with_mark(view, "outline", thing, ink),
    )


@operation("mask")
def mask(trace: Trace, view: PhotoState, thing: Thing, ink: str) -> PhotoState:
    cover = _pixels(target_box(view, thing), view)
    objects = {key: _covered(view, placed, cover) for key, placed in view.objects.items()}
    objects[thing.key] = replace(objects[thing.key], shown="gone")
    trace.tells.add(("seen", thing.key))
    return edited(
        view,
        ("mask", thing, ink),
        f"with the {thing.name} under a {ink} rectangle",
        view.rules.wording.rubric("mask", thing=thing.name, ink=ink),
        drawn=(("mask", tuple(cover), ink),),
        marks=_with_mark(view, "mask", thing, ink),
        objects=objects,
    )


def edited(
    view: PhotoState,
    step: tuple[Any, ...],
    note: str,
    points: tuple[str, ...],
    drawn: tuple[Stroke, ...] | None = None,
    **changes: Any,
) -> PhotoState:
    """The view after one more edit, which has a picture if it and those before can be `drawn`."""
    if view.steps:
        points += view.rules.wording.rubric("earlier_edits", edits=view.description)
    # A thing that was moved is only roughly where its box is.
    is_lost = any(isinstance(part, Thing) and view.moves(part.key) for part in step)
    strokes = None if drawn is None or view.strokes is None or is_lost else view.strokes + drawn
    return replace(
        view, steps=(*view.steps, step), notes=(*view.notes, note), strokes=strokes, rubric=points, **changes
    )


def target_box(view: PhotoState, thing: Thing) -> Corners:
    """The box of a thing that an edit can single out."""
    box = view.box(thing)
    if view.objects[thing.key].label in view.rules.lexicon.sprawling:
        raise VoidError("no_clear_outline")
    if box.area > view.rules.margins.largest_target * view.size[0] * view.size[1]:
        raise VoidError("fills_the_picture")
    return box


def _covered(view: PhotoState, placed: Placed, cover: Corners) -> Placed:
    """An object as it is once `cover` is painted over. One that is touched can no longer be asked about."""
    touched = placed.box is None or placed.box.share_inside(cover) > 1 - view.rules.margins.still_whole
    return replace(placed, shown="part") if touched and placed.shown == "whole" else placed


def _cropped(
    view: PhotoState, window: Corners, step: tuple[Any, ...], note: str, points: tuple[str, ...]
) -> PhotoState:
    objects = {}
    for key, placed in view.objects.items():
        # A thing that was moved is only roughly where its box is.
        if placed.box is None or view.moves(key):
            objects[key] = replace(placed, shown="part")
            continue
        inside = placed.box.share_inside(window)
        shown = placed.shown
        if inside < view.rules.margins.still_whole and shown != "gone":
            shown = "part" if placed.box.gap_to(window) < 2 else "gone"
        objects[key] = replace(
            placed, box=_rounded(placed.box.shifted(-window.left, -window.top)), shown=shown
        )
    return edited(
        view,
        step,
        note,
        points,
        drawn=(("crop", tuple(window)),),
        size=(int(window.width), int(window.height)),
        frame=tuple(corners.shifted(-window.left, -window.top) for corners in view.frame),
        objects=objects,
    )


def _with_mark(view: PhotoState, how: str, thing: Thing, ink: str) -> tuple[tuple[str, Thing, str], ...]:
    if any(marked.key == thing.key for _, marked, _ in view.marks):
        raise VoidError("already_done")
    return (*view.marks, (how, thing, ink))


def _pixels(box: Corners, view: PhotoState, padding: float = 0) -> Corners:
    across, down = padding * box.width, padding * box.height
    return Corners(
        max(0, math.floor(box.left - across)),
        max(0, math.floor(box.top - down)),
        min(view.size[0], math.ceil(box.right + across)),
        min(view.size[1], math.ceil(box.bottom + down)),
    )


def _rounded(box: Corners) -> Corners:
    """Float error must not make two routes to one picture look like two pictures."""
    return Corners._make(map(_hundredths, box))


@lru_cache(maxsize=2**12, typed=True)
def _hundredths(value: float) -> float:
    return round(value, 2)
