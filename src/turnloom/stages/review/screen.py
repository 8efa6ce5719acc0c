"""What a reviewer sees of an item: the task data that `annotation/screen.xml` lays out.

Pictures appear by name, as `picture:images/<hash>.<extension>`, until they have an address on a server.
"""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from string import ascii_uppercase
from typing import Any, Literal

from jinja2 import Template

from turnloom.pages import templates
from turnloom.records.item import Item, Turn
from turnloom.records.patch import Patch
from turnloom.records.reviewing import Defect, Verdict
from turnloom.records.scene import Box, Scene
from turnloom.stages.review.facts import drawable, outlined
from turnloom.stages.review.rounds import Assignment
from turnloom.stages.review.sheets import is_sheet

# Each turn has a column of the keyboard, so a verdict is one key and always in the same row.
_COLUMNS = ("1qaz", "2wsx", "3edc", "4rfv", "5tgb", "6yhn", "7ujm", "8ikl")
_NO_KEY = "f19"  # Label Studio would give a choice without a key the first free one.
_MODIFIERS = ("", "shift+", "alt+", "alt+shift+")


def hotkey(turn: int, slot: int, slots: int = 4) -> str | None:
    """The key for the `slot`th of a turn's `slots` choices. None once the keys run out.

    >>> hotkey(2, 1), hotkey(9, 0), hotkey(2, 5, slots=8)
    ('w', 'shift+1', 'shift+w')
    """
    bank, column = divmod(turn - 1, len(_COLUMNS))
    layer, row = divmod(slot, 4)
    modifier = bank * (slots // 4) + layer
    return (
        _MODIFIERS[modifier] + _COLUMNS[column][row] if slot < slots and modifier < len(_MODIFIERS) else None
    )


Mode = Literal["review", "answer", "expert"]
"""`answer` is the first stage with the gold hidden."""

DEFECTS: dict[Defect, str] = {
    "wrong_answer": "Wrong answer",
    "ambiguous": "Ambiguous",
    "no_history": "Needs no history",
    "bad_wording": "Bad wording",
}
_FACT_DEFECTS: dict[Defect, str] = {"wrong_answer": "False", "ambiguous": "Unclear"}
_COLOURS = ("#e6194b", "#0b84f3", "#0a9b47", "#e07800", "#9b30d9", "#00989b", "#d6249f", "#8a6d00")


@dataclass(frozen=True)
class Outline:
    """An object's box as percentages of the picture, so that the browser draws it at any size."""

    number: int
    label: str
    colour: str
    place: str


def label_config(mode: Mode, on_facts: bool) -> str:
    return _template("screen.xml").render(mode=mode, on_facts=on_facts)


def guidelines(mode: Mode, on_facts: bool) -> str:
    return _template("guidelines.html").render(mode=mode, on_facts=on_facts)


def is_asked(turn: Turn) -> bool:
    """Whether a reviewer who cannot see the gold is asked to answer this turn."""
    return turn.output == "text" and not turn.dynamic and bool(turn.answers)


def offered_defects(item: Item, turn: Turn, mode: Mode) -> dict[Defect, str]:
    withheld = {
        "no_history": item.kind != "chain" or not turn.depends_on,
        "wrong_answer": mode == "answer" and is_asked(turn),
    }
    return {defect: name for defect, name in _defects(item).items() if not withheld.get(defect)}


def _defects(item: Item) -> dict[Defect, str]:
    return _FACT_DEFECTS if is_sheet(item) else DEFECTS


def screen(
    task: str,
    item: Item,
    scene: Scene | None,
    mode: Mode,
    votes: Sequence[Verdict] = (),
    facts: Sequence[Patch] = (),
    *,
    skipped: int = 0,
    verified: bool = False,
) -> str:
    """The task's data as JSON. It says nothing of why the item was drawn, or whether it was planted."""
    parts: Any = _template("item.html").module
    shown = [name for turn in item.turns for name in turn.images]
    picture = item.photo if item.photo in shown else next(iter(shown), None)
    outlines = _outlines(item, scene) if mode != "answer" and picture == item.photo else {}
    part = parts.statement if is_sheet(item) else parts.turn
    data = {
        "task": task,
        "summary": item.turns[0].prompt,
        "panel": parts.panel(item, mode, picture, outlines, votes, skipped, verified),
        "turns": [
            {"html": part(item, turn, mode, picture, outlines, votes), **_controls(item, turn, mode)}
            for turn in item.turns
        ],
    }
    if mode == "expert":
        questions = {question.key: question.text for question in scene.questions} if scene else {}
        pictures = {key: at for at, key in enumerate(item.picture_keys) if item.second}
        by_key = {fact.target: outlines.get(fact.box) for fact in facts if fact.box}
        data["facts"] = [
            {"html": parts.fact(fact, by_key, questions, pictures.get(fact.scene))} for fact in facts
        ]
    return json.dumps(data, sort_keys=True)


def with_controls(task: Assignment) -> str:
    """The task's screen with what is worked out when it is sent, and is no part of what was judged."""
    data, turns = json.loads(task.screen), task.item.turns
    if task.returned:
        parts: Any = _template("item.html").module
        data["panel"] = str(parts.returned(task.returned)) + data["panel"]
    # Other servers cannot make the key scroll first, so there it confirms only what fits a small screen.
    has_pictures = any("<img" in turn["html"] for turn in data["turns"])
    fits = task.stage == "review" and not has_pictures and len(turns) <= (7 if is_sheet(task.item) else 3)
    sentence = (
        "Every fact I did not mark is true" if is_sheet(task.item) else "Every turn I did not mark is right"
    )
    data["confirm"] = [{"value": sentence, "alias": "done", "hotkey": "0" if fits else _NO_KEY}]
    if task.stage == "expert":
        labels = [
            {"value": name, "hotkey": _NO_KEY, "background": _COLOURS[n % len(_COLOURS)]}
            for n, name in enumerate(drawable(task))
        ]
        data["canvas"] = [{"url": f"picture:{task.item.photo}", "labels": labels}] if labels else []
    return json.dumps(data, sort_keys=True)


def _controls(item: Item, turn: Turn, mode: Mode) -> dict[str, object]:
    """Label Studio has no conditions on data, so an optional control is a list of none or one."""
    slots = 8 if mode == "answer" else 4
    offered = offered_defects(item, turn, mode)
    controls: dict[str, object] = {
        "verdicts": [
            {"value": offered[defect], "alias": defect, "hotkey": hotkey(turn.turn, slots - 4 + row, slots)}
            for row, defect in enumerate(DEFECTS)
            if defect in offered
        ]
    }
    if mode == "answer":
        letters = [
            {"value": letter, "hotkey": hotkey(turn.turn, slot, slots) if slot < 5 else None}
            for slot, letter in enumerate(ascii_uppercase[: len(turn.options)])
        ]
        kind = "open" if not turn.options else "several" if turn.multiple else "one"
        controls["letters"] = letters
        controls |= {
            name: [name] if is_asked(turn) and name == kind else [] for name in ("one", "several", "open")
        }
    return controls


def _outlines(item: Item, scene: Scene | None) -> dict[Box, Outline]:
    if scene is None or scene.photo is None:
        return {}
    sizes = (scene.photo.width, scene.photo.height) * 2
    outlines = {}
    for index, (box, thing) in enumerate(outlined(item).items()):
        sides = zip(("left", "top", "width", "height"), box, sizes, strict=True)
        place = ";".join(f"{side}:{100 * length / size:.2f}%" for side, length, size in sides)
        outlines[box] = Outline(index + 1, thing.label, _COLOURS[index % len(_COLOURS)], place)
    return outlines


def _template(name: str) -> Template:
    known = {"defects": _defects, "LETTERS": ascii_uppercase, "is_sheet": is_sheet}
    return templates().get_template(name, globals=known)
