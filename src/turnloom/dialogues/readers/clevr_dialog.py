"""CLEVR-Dialog. With its scenes, a pointer to "the earlier X" can be checked for need."""

from collections import Counter
from pathlib import Path
from typing import Any

import msgspec

from turnloom.dialogues.model import CONTEXT, Benchmark, Dialogue, Exchange, Link
from turnloom.dialogues.readers.records import Records, open_records
from turnloom.errors import InputError

_Objects = list[dict[str, Any]]
_UNLABELLED_DEPENDENTS = ("count-other", "exist-other")


class _Round(msgspec.Struct):
    question: str
    answer: str | int
    template: str = ""


class _Step(msgspec.Struct):
    dependence: int | None = None
    focus_desc: dict[str, Any] | None = None


class _Graph(msgspec.Struct):
    history: list[_Step]


class _Dialog(msgspec.Struct):
    caption: str
    dialog: list[_Round]
    graph: _Graph | None = None


class _Image(msgspec.Struct):
    image_index: int
    dialogs: list[_Dialog]
    split: str = ""


class _Scene(msgspec.Struct):
    image_index: int
    objects: _Objects
    split: str = ""


class _Scenes(msgspec.Struct):
    scenes: list[_Scene]


def read_clevr_dialog(records: Records, scenes: Path | None = None) -> Benchmark:
    """`scenes` defaults to `scenes.json` or `CLEVR_<split>_scenes.json` beside the dialogues."""
    images = list(records.typed(_Image))
    beside = (records.path.with_name(name) for name in ("scenes.json", f"CLEVR_{_split(images)}_scenes.json"))
    scenes = scenes or next((path for path in beside if path.is_file()), None)
    objects = _objects_by_image(scenes) if scenes else {}
    dialogues = []
    for number, image in images:
        name = f"{image.split}/{image.image_index}"
        scene = objects.get((image.split, image.image_index), objects.get(("", image.image_index)))
        if scenes and scene is None:
            raise InputError(f"{scenes} has no scene for image {name}. Name the right file with --scenes.")
        for place, dialog in enumerate(image.dialogs, start=1):
            turns = _turns(dialog, name, scene, f"{records.where(number)}, dialogue {place}")
            dialogues.append(Dialogue(f"{name}/{place}", name, turns, context=dialog.caption))
    labelled = all(dialog.graph for _, image in images for dialog in image.dialogs)
    note = (
        f'Scenes are from {scenes.name}; only pointers of the form "the earlier X" are checked for need.'
        if scenes
        else "No scenes were found; name them with --scenes to check for decorative dependencies."
    )
    return Benchmark(
        records.path.name,
        "clevr_dialog",
        dialogues,
        edges="declared" if labelled else None,
        counts=_counts(dialogues) if labelled else {},
        notes=(note,),
    )


def _split(images: list[tuple[int, _Image]]) -> str:
    return "".join(filter(str.isalnum, images[0][1].split))


def _objects_by_image(path: Path) -> dict[tuple[str, int], _Objects]:
    files = open_records(path).typed(_Scenes)
    return {(scene.split, scene.image_index): scene.objects for _, file in files for scene in file.scenes}


def _turns(dialog: _Dialog, image: str, scene: _Objects | None, where: str) -> tuple[Exchange, ...]:
    steps = dialog.graph.history[1:] if dialog.graph else [_Step()] * len(dialog.dialog)
    if len(steps) != len(dialog.dialog):
        raise InputError(
            f"{where}: `graph.history` needs the caption and then every round. Mend that record."
        )
    turns = []
    for number, (round_, step) in enumerate(zip(dialog.dialog, steps, strict=True), start=1):
        # The file counts rounds from 0, and gives the caption -1.
        if step.dependence is not None and not CONTEXT <= step.dependence + 1 < number:
            raise InputError(f"{where}: round {number} depends on one that is not earlier. Mend that record.")
        turns.append(
            Exchange(
                prompt=round_.question,
                answers=(str(round_.answer),),
                links=() if step.dependence is None else (Link(step.dependence + 1),),
                images=(image,) if number == 1 else (),
                template=round_.template,
                decorative=_is_decorative(round_.template, step.focus_desc, scene),
            )
        )
    return tuple(turns)


def _is_decorative(template: str, focus: dict[str, Any] | None, scene: _Objects | None) -> bool | None:
    # "What about the earlier X?" takes its attribute from the turn before, however plain X is.
    if scene is None or not focus or not template.endswith("-early") or template.endswith("sim-early"):
        return None
    required = [key for key in ("size", "color", "material", "shape") if key in (focus.get("required") or ())]
    return sum(all(thing.get(key) == focus.get(key) for key in required) for thing in scene) == 1


def _counts(dialogues: list[Dialogue]) -> dict[str, int]:
    counts: Counter[str] = Counter()
    for turn in (turn for dialogue in dialogues for turn in dialogue.turns):
        counts["turns_labelled_dependent"] += bool(turn.links)
        counts["turns_labelled_dependent_on_the_caption"] += Link(CONTEXT) in turn.links
        counts["turns_labelled_independent_that_use_history"] += (
            not turn.links and turn.template in _UNLABELLED_DEPENDENTS
        )
        if turn.decorative is not None:
            counts["pointers_checked"] += 1
            counts["decorative_pointers"] += turn.decorative
    return dict(counts)
