"""What an expert may correct behind an item, what they may type for it, and the patches that it becomes."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from msgspec.structs import replace

from turnloom.language.english import mentions
from turnloom.language.lexicon import lexicon
from turnloom.records.item import Item, Mention, Turn
from turnloom.records.patch import Patch
from turnloom.records.scene import Box, Scene
from turnloom.stages.review.rounds import Assignment
from turnloom.stages.review.vocabulary import Form, Vocabulary, any_of, as_typed

_DENIALS = ("no", "none", "nothing")


class Limit(NamedTuple):
    """What a text box takes. Our server applies it when the expert submits, and `pull` on any server."""

    control: str
    pattern: str
    reason: str

    def refusal(self, typed: str) -> str | None:
        return f'"{typed}" {self.reason}' if typed and not re.fullmatch(self.pattern, typed) else None


def outlined(item: Item) -> dict[Box, Mention]:
    """The objects that the item is about, once each, in the order in which screens number them."""
    objects: dict[Box, Mention] = {}
    for turn in item.turns:
        for thing in turn.objects:
            objects.setdefault(thing.bbox, thing)
    return objects


def correctable_facts(item: Item, scene: Scene) -> tuple[Patch, ...]:
    """Each fact as the patch that would restate it; `box` says which outline it is about."""
    by_box = {thing.box: thing.key for thing in scene.objects}
    keys = {box: key for box, thing in outlined(item).items() if (key := thing.key or by_box.get(box))}
    labels = {key: outlined(item)[box].label for box, key in keys.items()}
    facts = [Patch(scene.key, "relabel", key, labels[key], box=box) for box, key in keys.items()]
    # A rendered scene's attributes are not premises, yet its annotations can be wrong too.
    said = " ".join(text for turn in item.turns for text in (turn.prompt, *turn.answers))
    facts += [
        Patch(scene.key, "attribute", thing.key, attribute.value, attribute.kind, thing.box)
        for thing in scene.objects
        if scene.rendered and thing.box in keys
        for attribute in thing.attributes
        if attribute.value != thing.label and mentions(said, attribute.value)
    ]
    # A correction to a pair goes to its picture's own scene, from which pairs are made.
    for picture, (key, premises) in enumerate(
        zip(item.picture_keys, item.premises_by_photo.values(), strict=False)
    ):
        prefix = f"{picture}/" if scene.pair else ""
        questions = {q.text: q.key.removeprefix(prefix) for q in scene.questions if q.key.startswith(prefix)}
        for premise in premises:
            box, value = premise.box, premise.value
            if premise.kind == "attribute" and box in keys:
                facts.append(Patch(key, "attribute", keys[box], value, premise.attribute, box))
            elif premise.kind == "relation" and box in keys and premise.other_box in keys:
                facts.append(Patch(key, "relate", keys[box], value, box=box, other=keys[premise.other_box]))
            elif premise.kind in ("unique", "count", "absent"):
                facts.append(Patch(key, "incomplete", value=premise.label))
            elif premise.kind == "answer" and premise.question in questions:
                facts.append(Patch(key, "answer", questions[premise.question], value))
    return tuple(replace(fact, was=labels.get(fact.target, "")) for fact in dict.fromkeys(facts))


def drawable(task: Assignment) -> dict[str, Patch]:
    """What a box that the expert draws can stand for, by its name on the screen."""
    if task.size is None:
        return {}
    numbers = {box: number for number, box in enumerate(outlined(task.item), start=1)}
    things = [fact for fact in task.facts if fact.action == "relabel" and fact.box]
    kinds = [*things, *(fact for fact in task.facts if fact.action == "incomplete")]
    moves = {
        f"Box {numbers[fact.box]}": replace(fact, action="move", value="") for fact in things if fact.box
    }
    missed = {
        f"Missed {lexicon().name(fact.value)}": Patch(fact.scene, "add", value=fact.value) for fact in kinds
    }
    return moves | missed


def limits(task: Assignment, vocabulary: Vocabulary) -> Iterator[Limit]:
    if task.stage != "expert":
        return
    for turn in task.item.turns:
        if names := _hidden_names(turn, task.item):
            reason = f"names what turn {turn.turn} must take from an earlier turn. Keep the pointer."
            yield Limit(f"wording_{turn.turn - 1}", rf"(?i)(?!.*(?<!\w)(?:{any_of(names)})(?!\w)).*", reason)
    for index, fact in enumerate(task.facts):
        form = _form(fact, vocabulary)
        yield Limit(f"fact_{index}", as_typed(form.pattern), f"is not {form.expected}.")


def corrected(fact: Patch, typed: str, vocabulary: Vocabulary) -> Patch | None:
    """The patch for what an expert typed beside `fact`, within its limit; None if that changes nothing."""
    value = _form(fact, vocabulary).read(typed)
    if value is None or (value == "yes" and fact.action != "answer"):
        return None
    if fact.action == "incomplete":
        return vocabulary.checked(fact, new_word=True)
    if value in _DENIALS and fact.action == "relate":
        return replace(fact, action="unrelate", box=None)
    if value in _DENIALS and fact.action != "answer":
        return replace(fact, action="remove" if fact.action == "relabel" else "attribute", value="", box=None)
    if value == fact.value.lower():
        return None
    patch = vocabulary.checked(replace(_with_answer(fact), value=value, box=None))
    return None if patch.value == fact.value else patch


def _with_answer(fact: Patch) -> Patch:
    return replace(fact, was=fact.value) if fact.action == "answer" else fact


def _form(fact: Patch, vocabulary: Vocabulary) -> Form:
    if fact.action in ("incomplete", "relate"):
        return Form("yes or no", any_of(("yes", *_DENIALS)))
    form = vocabulary.form(_with_answer(fact))
    if fact.action == "answer":
        return form
    pattern = f"{form.pattern}|{any_of(('yes', fact.value, *_DENIALS))}"
    return Form(f'{form.expected}. Type the word alone, or "no"', pattern)


def _hidden_names(turn: Turn, item: Item) -> list[str]:
    """What the turn is meant to take from an earlier answer or prompt."""
    hidden: list[str] = []
    for edge in turn.depends_on:
        parent = item.turns[edge.turn - 1]
        if edge.kind == "answer":
            hidden += parent.answers
        elif edge.kind == "reference" and item.kind == "chain":
            hidden += (lexicon().name(thing.label) for thing in parent.objects if thing in turn.objects)
    return [name for name in hidden if not mentions(turn.prompt, name)]
