"""Factual corrections to scenes. They are logged and applied on reading; the corpus is never edited."""

from collections.abc import Iterable
from functools import reduce
from typing import Literal

from msgspec.structs import replace

from turnloom.records.base import Record
from turnloom.records.scene import Attribute, Box, Relation, Scene, SceneObject

Action = Literal[
    "relabel", "move", "attribute", "relate", "unrelate", "remove", "add", "incomplete", "answer"
]


class Patch(Record, frozen=True):
    """One correction.

    - `relabel`: the object `target` is a `value`.
    - `attribute`: its attribute of kind `attribute` is `value`; an empty value withdraws it.
    - `move`: its box is `box`.
    - `relate`, `unrelate`: it is, or is not, `value` (on, holding...) the object `other`.
    - `remove`: it is not there.
    - `add`: there is a `value` at `box`, to be known as `target`.
    - `incomplete`: not every `value` is annotated, so none is counted or called the only one.
    - `answer`: the answer to the source question `target` is `value`.
    """

    scene: str
    action: Action
    target: str = ""
    value: str = ""
    attribute: str = ""
    box: Box | None = None
    origin: str = ""
    """Who or what asked for it, such as a verdict's key."""
    other: str = ""
    was: str = ""
    """The label that the object had, or the answer that the question had."""
    note: str = ""

    @property
    def in_words(self) -> str:
        """
        >>> Patch("scene", "relabel", "o3", "cat", was="dog").in_words
        'object o3 (dog) is relabelled cat'
        """
        was = f" ({self.was})" if self.was else ""
        thing, box = f"object {self.target}{was}", ",".join(f"{side:g}" for side in self.box or ())
        return {
            "relabel": f"{thing} is relabelled {self.value}",
            "move": f"{thing} has the box {box}",
            "attribute": f"{thing} has {self.attribute}: {self.value or 'unclear'}",
            "relate": f"{thing} is {self.value} object {self.other}",
            "unrelate": f"{thing} is not {self.value} object {self.other}",
            "remove": f"{thing} is not there",
            "add": f"a missed {self.value} is at {box}",
            "incomplete": f"not every {self.value} is annotated",
            "answer": f"question {self.target}{was} has the answer {self.value}",
        }[self.action]


def apply_patches(scene: Scene, patches: Iterable[Patch]) -> Scene:
    """The scene as its corrections leave it, in the order in which they were logged."""
    return reduce(apply_patch, patches, scene)


def apply_patch(scene: Scene, patch: Patch) -> Scene:
    if patch.action == "answer":
        questions = tuple(
            replace(question, answer=patch.value, human_answers=())
            if question.key == patch.target
            else question
            for question in scene.questions
        )
        return replace(scene, questions=questions)
    if patch.action in ("relate", "unrelate"):
        stated = Relation(patch.target, patch.value, patch.other)
        kept = tuple(relation for relation in scene.relations if relation != stated)
        holds = patch.action == "relate" and {patch.target, patch.other} <= {o.key for o in scene.objects}
        return replace(scene, relations=(*kept, stated) if holds else kept)
    if patch.action == "remove":
        return replace(
            scene,
            objects=tuple(thing for thing in scene.objects if thing.key != patch.target),
            relations=tuple(r for r in scene.relations if patch.target not in (r.subject, r.object)),
        )
    if patch.box:
        # Ground that was taken to be free may be where this thing stands.
        scene = replace(scene, cutouts=tuple(replace(each, spots=(), patch=None) for each in scene.cutouts))
    if patch.action in ("add", "incomplete"):
        # A crowd region with no extent says "there are more of these" and nothing else.
        added = SceneObject(
            key=patch.target or f"more-{patch.value}",
            label=patch.value,
            box=patch.box or (0, 0, 0, 0),
            crowd=patch.box is None or patch.action == "incomplete",
        )
        return replace(scene, objects=(*(o for o in scene.objects if o.key != added.key), added))
    objects = tuple(_corrected(o, patch) if o.key == patch.target else o for o in scene.objects)
    return replace(scene, objects=objects)


def _corrected(thing: SceneObject, patch: Patch) -> SceneObject:
    if patch.action == "relabel":
        return replace(thing, label=patch.value, aliases=())
    if patch.action == "move":
        return replace(thing, box=patch.box or thing.box, area=None, mask=())
    kept = tuple(attribute for attribute in thing.attributes if attribute.kind != patch.attribute)
    stated = (Attribute(patch.attribute, patch.value),) if patch.value else ()
    return replace(thing, attributes=kept + stated)
