"""GQA scene graphs. Their labels are open and far from complete, so none counts as exhaustive."""

from collections.abc import Iterator
from pathlib import Path

from msgspec import Struct, field

from turnloom.corpora.entries import Entry, Format, Id, text_id, tidy_label, typed_row
from turnloom.files.json_stream import json_members
from turnloom.language.lexicon import lexicon
from turnloom.records.funnel import Drop
from turnloom.records.scene import Attribute, Relation, Scene, SceneObject, Source

CORPUS = "gqa"
# GQA derived these from the boxes, with no margin, and they are nine tenths of its relations.
_FROM_BOXES = {"to the left of", "to the right of"}
_SPELLINGS = {"grey": "gray", "wooden": "wood", "metallic": "metal", "laying": "lying"}


class _Relation(Struct):
    name: str
    object: Id


class _Object(Struct):
    name: str
    x: float
    y: float
    w: float
    h: float
    attributes: list[str] = field(default_factory=list)
    relations: list[_Relation] = field(default_factory=list)


class _Graph(Struct):
    width: float
    height: float
    objects: dict[str, _Object]


def read_scene_graphs(path: Path) -> Iterator[Entry | Drop]:
    drops: list[Drop] = []
    for image_id, raw in json_members(path):
        graph = typed_row(raw, _Graph, f"image {image_id}", drops)
        if graph is None:
            continue
        objects = tuple(
            SceneObject(key, tidy_label(o.name), (o.x, o.y, o.w, o.h), tuple(map(attribute_of, o.attributes)))
            for key, o in sorted(graph.objects.items())
        )
        relations = tuple(
            Relation(key, tidy_label(relation.name), text_id(relation.object))
            for key, thing in sorted(graph.objects.items())
            for relation in thing.relations
            if tidy_label(relation.name) not in _FROM_BOXES
        )
        scene = Scene("", (Source(CORPUS, text_id(image_id)),), objects=objects, relations=relations)
        yield Entry(scene, size=(graph.width, graph.height))
    yield from drops


def attribute_of(word: str) -> Attribute:
    word = tidy_label(word)
    word = _SPELLINGS.get(word, word)
    return Attribute(lexicon().attribute_kinds.get(word, "other"), word)


SCENE_GRAPHS = Format(
    "gqa-scenes",
    r"[^.]+\.objects\.(?!item\.)[^.]+\.name",
    read_scene_graphs,
    "Scene graphs in GQA's format; if they are GQA's, credit Hudson and Manning 2019 and Krishna et al. 2017",
)
