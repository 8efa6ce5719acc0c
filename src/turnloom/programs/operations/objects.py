"""Singling out objects, gathering them in sets, and asking what they are like and how many there are."""

from typing import NamedTuple

from turnloom.language.english import is_countable
from turnloom.language.lexicon import lexicon
from turnloom.programs.facts import Facts
from turnloom.programs.geometry import Corners, further
from turnloom.programs.interpreter import Run, operation
from turnloom.programs.values import Answer, Thing, VoidError, choice_of, number_answer, yes_or_no
from turnloom.programs.view import Placed, View
from turnloom.records.premise import Premise
from turnloom.records.scene import SceneObject

_SMALLEST_PROMINENT = 0.05
_PROMINENCE = 6
_PLACES = {2: ("on the left", "on the right"), 3: ("on the left", "in the middle", "on the right")}


class Group(NamedTuple):
    """Objects of one view, by key."""

    view: View
    keys: tuple[str, ...]


@operation("photo")
def photo(run: Run) -> View:
    return run.facts.view


@operation("the", naming=True)
def the(run: Run, label: str, *kinds_and_values: str) -> Thing:
    """The only `label`, or the only one with these attributes."""
    facts = run.facts
    if not is_countable(label):
        raise VoidError("not_one_thing")
    wanted = list(zip(kinds_and_values[::2], kinds_and_values[1::2], strict=True))
    found = facts.instances(label)
    for kind, value in wanted:
        found = [thing for thing in found if value_of(facts, thing, kind) == value]
    if len(found) != 1:
        raise VoidError("not_unique")
    thing = _seen(run, found[0])
    name = lexicon().name(label)
    if wanted:
        _rest_on_count(run, label)
    else:
        run.rest_on(Premise("unique", name, thing.box))
    for kind, value in wanted:
        run.rest_on(Premise("attribute", name, thing.box, value, kind))
        run.tells.add((kind, thing.key))
    run.tells.add(("shape", thing.key))
    return Thing(thing.key, " ".join((*(value for _, value in wanted), name)))


@operation("nth", naming=True)
def nth(run: Run, label: str, index: int) -> Thing:
    """One of two or three of a kind, named by its place from the left."""
    facts = run.facts
    found = sorted(facts.countable(label), key=lambda thing: thing.box[0])
    boxes = [Corners.of(thing.box) for thing in found]
    in_a_row = all(further(boxes[i], boxes[i + 1], "left", facts.size) for i in range(len(boxes) - 1))
    if len(found) not in _PLACES or index >= len(found) or not in_a_row:
        raise VoidError("not_unique")
    # "On the left" must also be true of the picture as a whole.
    across = boxes[index].centre[0] / facts.size[0]
    if (index == 0 and across > 0.55) or (index == len(found) - 1 and across < 0.45):
        raise VoidError("not_unique")
    thing = _seen(run, found[index])
    _rest_on_count(run, label)
    run.tells.update({("x", thing.key), ("shape", thing.key)})
    return Thing(thing.key, f"{lexicon().name(label)} {_PLACES[len(found)][index]}", by_position=True)


@operation("prominent", naming=True)
def prominent(run: Run, label: str) -> Thing:
    """The one that dwarfs every other of its kind."""
    facts = run.facts
    found = sorted(facts.instances(label), key=facts.share, reverse=True)
    if label not in facts.exhaustive or len(found) < 2 or not is_countable(label):
        raise VoidError("not_unique")
    if facts.share(found[0]) < max(_SMALLEST_PROMINENT, _PROMINENCE * facts.share(found[1])):
        raise VoidError("not_unique")
    return Thing(_seen(run, found[0]).key, f"main {lexicon().name(label)}")


@operation("all")
def everything(run: Run, view: View) -> Group:
    if not run.facts.scene.rendered:
        raise VoidError("not_exhaustive")
    return _in_view(view, list(view.objects))


@operation("every")
def every(run: Run, view: View, label: str) -> Group:
    """Each `label` in the view, where the count is beyond doubt."""
    for thing in run.facts.countable(label):
        _seen(run, thing)
    _rest_on_count(run, label)
    return _in_view(view, [key for key, placed in view.objects.items() if placed.label == label])


@operation("with")
def having(run: Run, group: Group, kind: str, value: str) -> Group:
    objects = group.view.objects
    return group._replace(keys=tuple(k for k in group.keys if value_of(run.facts, objects[k], kind) == value))


@operation("like")
def like(run: Run, group: Group, thing: Thing, kind: str) -> Group:
    """The others that share the thing's attribute."""
    same = having(run, group, kind, value_of(run.facts, group.view.placed(thing), kind))
    return group._replace(keys=tuple(key for key in same.keys if key != thing.key))


@operation("unlike")
def unlike(run: Run, group: Group, thing: Thing, kind: str) -> Group:
    same = having(run, group, kind, value_of(run.facts, group.view.placed(thing), kind))
    return group._replace(keys=tuple(key for key in group.keys if key not in same.keys))


@operation("related")
def related(run: Run, group: Group, predicate: str, thing: Thing) -> Group:
    """Those that the scene says are `predicate` the thing. Only a rendered scene lists them all."""
    if not run.facts.scene.rendered or group.view.steps:
        raise VoidError("not_exhaustive")
    relations = run.facts.scene.relations
    subjects = {r.subject for r in relations if r.predicate == predicate and r.object == thing.key}
    return group._replace(keys=tuple(key for key in group.keys if key in subjects))


@operation("union")
def union(run: Run, group: Group, other: Group) -> Group:
    return group._replace(keys=tuple(dict.fromkeys(group.keys + other.keys)))


@operation("only")
def only(run: Run, group: Group) -> Thing:
    if len(group.keys) != 1:
        raise VoidError("not_unique")
    return Thing(group.keys[0], lexicon().name(group.view.objects[group.keys[0]].label))


@operation("count")
def count(run: Run, group: Group) -> Answer:
    objects = group.view.objects
    labels = {objects[key].label for key in group.keys}
    if len(labels) == 1 and len(group.keys) == sum(p.label in labels for p in objects.values()):
        run.decide_by(("count", labels.pop()))
    run.mentions.update(dict.fromkeys(key for key in group.keys if key in run.facts.objects))
    return number_answer(len(group.keys))


@operation("exists")
def exists(run: Run, group: Group) -> Answer:
    return yes_or_no(bool(group.keys))


@operation("sum")
def total(run: Run, first: int | Answer, second: int | Answer) -> Answer:
    return number_answer(_number(first) + _number(second))


@operation("exceeds")
def exceeds(run: Run, first: int | Answer, second: int | Answer) -> Answer:
    return yes_or_no(_number(first) > _number(second))


@operation("attribute")
def attribute(run: Run, view: View, thing: Thing, kind: str) -> Answer:
    placed = view.placed(thing)
    value = value_of(run.facts, placed, kind)
    source = run.facts.objects.get(thing.key)
    if source and source.values(kind) == (value,):
        run.rest_on(Premise("attribute", lexicon().name(source.label), source.box, value, kind))
    if run.facts.scene.rendered:
        others = sorted({value_of(run.facts, other, kind) for other in run.facts.scene.objects})
    else:
        others = [o for o in lexicon().choices.get(kind, ()) if not lexicon().too_close(kind, value, o)]
    run.decide_by((kind, thing.key))
    return choice_of(value, others)


def value_of(facts: Facts, thing: SceneObject | Placed, kind: str) -> str:
    """The thing's one value of this kind. In a photograph it must be one that a question may offer."""
    if kind == "shape" and facts.scene.rendered:
        return thing.label
    values = {attribute.value for attribute in thing.attributes if attribute.kind == kind}
    if len(values) != 1:
        raise VoidError("attribute_unclear" if values else "attribute_unknown")
    (value,) = values
    # A person's "colour" is their clothes' or their skin's, and neither is a fair question.
    unfair = kind != "action" and lexicon().is_person(thing.label)
    if not facts.scene.rendered and (unfair or value not in lexicon().choices.get(kind, ())):
        raise VoidError("attribute_unclear")
    return value


def _number(value: int | Answer) -> int:
    return int(value.right[0]) if isinstance(value, Answer) else value


def _seen(run: Run, thing: SceneObject) -> SceneObject:
    run.rest_on(run.facts.visible(thing))
    run.mentions[thing.key] = None
    return thing


def _rest_on_count(run: Run, label: str) -> None:
    found = run.facts.by_label.get(label, [])
    name = lexicon().name(label)
    if len(found) == 1:
        run.rest_on(Premise("unique", name, found[0].box))
    else:
        run.rest_on(Premise("count", name, value=str(len(found))) if found else Premise("absent", name))


def _in_view(view: View, keys: list[str]) -> Group:
    if any(view.objects[key].shown == "part" for key in keys):
        raise VoidError("partly_hidden")
    return Group(view, tuple(key for key in keys if view.objects[key].shown == "whole"))
