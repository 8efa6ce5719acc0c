"""The `correct` command: corrections that a user states, checked against their scenes and then logged."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, get_args

import msgspec
from msgspec.structs import asdict, replace

from turnloom.errors import InputError, nearest
from turnloom.files.tables import table_rows
from turnloom.files.text import read_json_lines, tidy
from turnloom.pipeline.corrections import Corrections, apply_corrections
from turnloom.records.patch import Action, Patch, apply_patch, apply_patches
from turnloom.records.scene import Scene
from turnloom.stages.review.standing import settle
from turnloom.stages.review.vocabulary import Vocabulary, placed
from turnloom.workspace import Workspace, views
from turnloom.workspace.tables import ITEMS, PATCHES, UNDONE

_SHORTEST_PREFIX = 6
_NEEDS: dict[Action, tuple[str, ...]] = {
    "relabel": ("target", "value"),
    "move": ("target", "box"),
    "attribute": ("target",),
    "relate": ("target", "value", "other"),
    "unrelate": ("target", "value", "other"),
    "remove": ("target",),
    "add": ("value", "box"),
    "incomplete": ("value",),
    "answer": ("target", "value"),
}
_MAY_HAVE = {"attribute": ("value", "attribute"), "add": ("target",)}


class Corrected(Corrections, frozen=True):
    logged: int = 0
    unchanged: int = 0
    """Corrections that were already so."""
    corrections: dict[int, Patch] = msgspec.field(default_factory=dict)
    """Those in force on the pictures concerned, by the number that undoes each."""
    scene: Scene | None = None
    """The picture's facts as they now stand, where one picture was named."""


def read_corrections(file: Path) -> dict[str, Any]:
    """Each row by its place."""
    is_table = file.suffix.lower() in (".csv", ".tsv")
    rows = table_rows(file, ("scene", "action")) if is_table else read_json_lines(file)
    if not (found := {f"{file}, line {number}: ": row for number, row in rows}):
        raise InputError(f"{file} holds no correction.")
    return found


def correct(workspace: Workspace, rows: Mapping[str, Any], new_words: bool) -> Corrected:
    """Log all of the rows or none. Each is keyed by the words that begin an error about it."""
    stated = {place: _stated(place, row) for place, row in rows.items()}
    with workspace.locked():
        found = _scenes_named(workspace, {patch.scene for patch in stated.values()})
        vocabulary, earlier = Vocabulary(workspace), views.patches_by_scene(workspace)
        first, fresh = len(workspace.entries(PATCHES)) + 1, list[Patch]()
        scenes: dict[str, Scene] = {}
        for place, patch in stated.items():
            try:
                given = _only(patch.scene, found[patch.scene])
                scene = scenes.get(given.key) or apply_patches(given, earlier.get(given.key, ()))
                if patch.action == "remove" and patch.target in _keys(given) - _keys(scene):
                    scenes[scene.key] = scene
                    continue
                patch = _checked(replace(patch, scene=scene.key), scene, vocabulary, new_words)
            except InputError as error:
                raise InputError(f"{place}{error} Nothing was logged.") from None
            scenes[scene.key] = apply_patch(scene, patch)
            if _contents(scenes[scene.key]) != _contents(scene):
                fresh.append(replace(patch, origin=f"correct {first + len(fresh)}"))
        if fresh:
            workspace.append(PATCHES, fresh)
        done = _outcome(workspace, scenes, apply_corrections(workspace))
    return replace(done, logged=len(fresh), unchanged=len(stated) - len(fresh))


def undo_correction(workspace: Workspace, number: int) -> Corrected:
    with workspace.locked():
        logged = workspace.entries(PATCHES)
        if number > len(logged):
            raise InputError(
                f"There is no correction {number}. `turnloom correct PICTURE` lists a picture's."
            )
        workspace.append(UNDONE, [logged[number - 1]])
        settle(workspace)
        return _outcome(workspace, [logged[number - 1].scene], apply_corrections(workspace))


def facts_of(workspace: Workspace, picture: str) -> Corrected:
    scene = _only(picture, _scenes_named(workspace, {picture})[picture])
    return _outcome(workspace, [scene.key], Corrections())


def _outcome(workspace: Workspace, keys: Collection[str], made: Corrections) -> Corrected:
    in_force = {patch for patch in views.patches_in_force(workspace) if patch.scene in keys}
    numbered = {n: patch for n, patch in enumerate(workspace.entries(PATCHES), 1) if patch in in_force}
    scene = next(views.scenes(workspace, keys), None) if len(keys) == 1 else None
    return Corrected(**asdict(made), corrections=numbered, scene=scene)


def _stated(place: str, row: Any) -> Patch:
    if not isinstance(row, dict):
        raise InputError(f"{place}a correction is a JSON object, with a `scene` and an `action`.")
    row = {name: value for name, value in row.items() if value not in ("", None)}
    if unknown := sorted(row.keys() - Patch.__struct_fields__):
        raise InputError(f"{place}`{unknown[0]}` is no field. {nearest(unknown[0], Patch.__struct_fields__)}")
    if (action := row.get("action")) not in get_args(Action):
        raise InputError(f"{place}{action!r} is no action. {nearest(str(action), get_args(Action))}")
    if lacking := [name for name in ("scene", *_NEEDS[action]) if name not in row]:
        raise InputError(f"{place}{action} needs a `{lacking[0]}`.")
    allowed = {"scene", "action", "note", "origin", "was", *_NEEDS[action], *_MAY_HAVE.get(action, ())}
    if spare := sorted(row.keys() - allowed):
        raise InputError(f"{place}{action} takes no `{spare[0]}`. Make that a correction of its own.")
    box = row.pop("box", None)
    row = {name: tidy(str(value)) if isinstance(value, str | int) else value for name, value in row.items()}
    row["box"] = re.split(r"[,;\s]+", box.strip("[]() ")) if isinstance(box, str) else box
    try:
        return msgspec.convert(row, Patch, strict=False)
    except msgspec.ValidationError as error:
        raise InputError(f"{place}{error}. A box is four numbers, and every other field is text.") from None


def _checked(patch: Patch, scene: Scene, vocabulary: Vocabulary, new_words: bool) -> Patch:
    patch = replace(patch, was=_present_value(patch, scene))
    try:
        patch = vocabulary.checked(patch, new_word=new_words)
    except InputError as error:
        raise InputError(f"{error}{'' if new_words else ' If it is right, add --new-words.'}") from None
    if patch.box:
        if scene.photo is None:
            raise InputError("That scene has no picture to draw a box on.")
        patch = placed(patch, patch.box, (scene.photo.width, scene.photo.height))
    if patch.action == "add" and any(o.key == patch.target and o.box != patch.box for o in scene.objects):
        raise InputError(f"There is already an object {patch.target}.")
    return patch


def _present_value(patch: Patch, scene: Scene) -> str:
    """Also checks that what the patch names is there."""
    if patch.action == "answer":
        questions = {question.key: question for question in scene.questions}
        if patch.target not in questions:
            listed = _listed([f"{key} ({each.text})" for key, each in questions.items()])
            raise InputError(f"That picture has no question {patch.target!r}. It has {listed}.")
        asked = questions[patch.target]
        return asked.answer or max(asked.human_answers, key=asked.human_answers.count, default="")
    if patch.action in ("add", "incomplete"):
        return ""
    objects = {thing.key: thing for thing in scene.objects}
    for key in filter(None, (patch.target, patch.other)):
        if key not in objects:
            alike = [each for each in scene.objects if each.label == key] or scene.objects
            listed = _listed([f"{each.key} ({each.label})" for each in alike])
            raise InputError(f"That picture has no object with the key {key!r}. It has {listed}.")
    if patch.target == patch.other:
        raise InputError("A relation needs two objects.")
    between = [r.predicate for r in scene.relations if (r.subject, r.object) == (patch.target, patch.other)]
    if patch.action == "unrelate" and between and patch.value not in between:
        raise InputError(f"{patch.target} is not {patch.value!r} {patch.other}, but {_listed(between)}.")
    return objects[patch.target].label


def _listed(names: Sequence[str]) -> str:
    return ", ".join(names[:12]) + (", and more" if len(names) > 12 else "") or "none"


def _keys(scene: Scene) -> set[str]:
    return {thing.key for thing in scene.objects}


def _contents(scene: Scene) -> object:
    objects = {(o.key, o.label, o.box, frozenset(o.attributes), o.crowd) for o in scene.objects}
    return objects, set(scene.relations), scene.questions


def _only(name: str, scenes: Sequence[Scene]) -> Scene:
    if len(scenes) == 1:
        return scenes[0]
    if scenes:
        raise InputError(f"{name!r} fits several pictures. Name one of {_listed([s.key for s in scenes])}.")
    raise InputError(
        f"No picture is called {name!r}. Give its file's name, CORPUS/ID, its scene's key, or an item's id."
    )


def _scenes_named(workspace: Workspace, names: set[str]) -> dict[str, list[Scene]]:
    """The scenes, without their corrections, that each name fits. A whole name goes before a hash's start."""
    lengths = {len(name) for name in names if len(name) >= _SHORTEST_PREFIX}

    def starts(key: str) -> set[str]:
        return names.intersection(key[:length] for length in lengths)

    ids = {item for item in workspace.column(ITEMS, "id") if starts(item)}
    of_items: dict[str, set[str]] = defaultdict(set)
    for item in views.items(workspace, ids) if ids else ():
        for key in item.picture_keys:
            of_items[key] |= starts(item.id)
    whole, partly = defaultdict(list), defaultdict(list)
    for shard in views.scene_shards(workspace):
        for scene in workspace.read_shard(*shard):
            for name in names.intersection(_names_of(scene)):
                whole[name].append(scene)
            for name in starts(scene.key) | of_items.get(scene.key, set()):
                partly[name].append(scene)
    return {name: whole[name] or partly[name] for name in names}


def _names_of(scene: Scene) -> Iterator[str]:
    yield scene.key
    for source in scene.sources:
        yield from (source.image_id, f"{source.corpus}/{source.image_id}")
    if scene.photo:
        yield from (scene.photo.name, scene.photo.file_name, scene.photo.file_name.rpartition("/")[2])
