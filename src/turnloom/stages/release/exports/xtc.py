"""Concept items as XTC-Bench's questions, with the scene graphs in which its scorer looks their facts up."""

import json
import re
from collections import Counter
from functools import cache
from pathlib import Path
from typing import Any

from turnloom.language.lexicon import lexicon
from turnloom.records.item import Item, Turn
from turnloom.records.scene import Scene, SceneObject
from turnloom.resources import builder_table
from turnloom.stages.release.exports.origin import Exported, Origin

_ATTRIBUTE_KEYS = {"color": "primary_color", "material": "surface_material"}


def write_xtc(origin: Origin, folder: Path) -> Exported:
    """Each question has a picture and a prompt of its own, numbered from 1. `meta.item` leads to its item."""
    left_out = Counter[str]()
    concepts = []
    for item, _ in origin.items:
        turn = next((turn for turn in item.turns if turn.role == "understand" and turn.images), None)
        if turn and item.scene:
            concepts.append((item, turn, item.scene))
        else:
            left_out["items_that_are_not_concepts"] += 1
    scenes = {scene.key: scene for scene in origin.scenes({key for *_, key in concepts})}
    questions: list[dict[str, Any]] = []
    prompts = []
    (folder / "scene_graphs").mkdir()
    for item, turn, key in concepts:
        if not (look_up := _look_up(item, turn, scenes[key])):
            left_out[f"{item.task}_facts_that_its_graphs_cannot_answer"] += 1
            continue
        image_id = len(questions) + 1
        origin.write_jpeg(item, turn.images[0], folder / "images" / f"{image_id}.jpg")
        _write(folder / "scene_graphs" / f"scene-graph_{image_id}.json", _graph(scenes[key], image_id))
        questions.append(_question(image_id, item, turn, *look_up))
        prompt = next(one.prompt for one in item.turns if one.role == "generate")
        prompts.append({"image_id": image_id, "prompt": prompt})
    _write(folder / "questions.json", {"questions": questions})
    _write(folder / "prompts.json", prompts)
    return Exported(len(questions), dict(+left_out))


@cache
def _categories() -> dict[str, tuple[str, str]]:
    """By our word for it, each of XTC's labels and the kind of attribute that it has there."""
    return {
        re.sub("-(merged|other|stuff)", "", label): (label, kind)
        for kind, labels in builder_table("xtc.toml").items()
        for label in labels
    }


def _category(thing: SceneObject) -> tuple[str, str] | None:
    """It matches only objects of one label, so any other would count as never drawn."""
    return _categories().get(thing.label) or _categories().get(lexicon().label_of(thing.label))


def _look_up(item: Item, turn: Turn, scene: Scene) -> tuple[str, dict[str, Any]] | None:
    """The question type and reference under which the scene graph gives the turn's own answer."""
    ids = _ids(scene)
    objects = {thing.key: thing for thing in scene.objects if thing.key in ids}
    mentioned = [objects[mention.key] for mention in turn.objects if mention.key in objects]
    keys = {thing.key for thing in mentioned}
    if turn.multiple:
        return None
    for thing in mentioned:
        for key, values in _attributes(thing).items():
            if set(values) & set(turn.answers):
                reference = {"type": "attribute", "object_id": ids[thing.key], "attribute_key": key}
                return "label_to_attribute", reference
    for relation in scene.relations:
        if {relation.subject, relation.object} <= keys and relation.predicate in turn.answers:
            pair = {"subject_id": ids[relation.subject], "object_id": ids[relation.object]}
            reference = {"type": "relationship", **pair, "predicates": [relation.predicate]}
            return "label_attributes_to_relationship", reference
    # Under this type the scorer checks only that one given object was drawn.
    named = [thing for thing in scene.objects if lexicon().name(thing.label) in turn.answers]
    if item.fact and item.fact.kind == "object" and len(named) == 1 and named[0].key in ids:
        reference = {"type": "attribute_to_label", "object_id": ids[named[0].key], "attribute_keys": []}
        return "attributes_to_label", reference
    return None


def _question(image_id: int, item: Item, turn: Turn, kind: str, reference: dict[str, Any]) -> dict[str, Any]:
    return {
        "image_id": image_id,
        "image_file": f"{image_id}.jpg",
        "question_type": kind,
        "question": turn.prompt + (f" Options: {'; '.join(turn.options)}." if turn.options else ""),
        "program": [],
        "answer": turn.answers[0],
        "reference": reference | {"scene_graph": f"scene-graph_{image_id}.json"},
        "meta": {"item": item.id, "fact": item.fact.id if item.fact else None},
        "debug": {},
        "template_index": 0,
    }


def _graph(scene: Scene, image_id: int) -> dict[str, Any]:
    ids = _ids(scene)
    boxes = [
        {
            "index": ids[thing.key] - 1,
            "id": ids[thing.key],
            "seg_ids": [ids[thing.key]],
            "label": category[0],
            "bbox_xyxy": [x, y, round(x + width, 2), round(y + height, 2)],
            "attributes": _attributes(thing),
        }
        for thing in scene.objects
        if thing.key in ids and (category := _category(thing))
        for x, y, width, height in [thing.box]
    ]
    relations = [
        {
            "subject_index": ids[relation.subject] - 1,
            "object_index": ids[relation.object] - 1,
            "predicate": relation.predicate,
            "predicate_score": 1.0,
            "no_relation_score": 0.0,
        }
        for relation in scene.relations
        if relation.subject in ids and relation.object in ids
    ]
    return {"image_id": image_id, "file_name": f"{image_id}.jpg", "boxes": boxes, "relations": relations}


def _ids(scene: Scene) -> dict[str, int]:
    """From 1, because XTC's scorer reads the id 0 as missing."""
    known = (thing for thing in scene.objects if _category(thing) and not thing.crowd)
    return {thing.key: number for number, thing in enumerate(known, start=1)}


def _attributes(thing: SceneObject) -> dict[str, list[str]]:
    _, kind = _category(thing) or ("", "")
    return {_ATTRIBUTE_KEYS[kind]: list(thing.values(kind))} if thing.values(kind) else {}


def _write(path: Path, document: object) -> None:
    path.write_text(json.dumps(document, indent=1), encoding="utf-8")
