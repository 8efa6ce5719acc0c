"""Sheets of facts: all that items claim of one picture, each claim once.

A sheet is an item with a turn for each premise, so a round on facts is a round like any other.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence

from msgspec.structs import replace

from turnloom.language.english import indefinite, plural
from turnloom.language.lexicon import lexicon
from turnloom.records.base import digest
from turnloom.records.filtering import FilterOutcome
from turnloom.records.item import Item, Mention, Turn
from turnloom.records.patch import Patch
from turnloom.records.reviewing import JudgedFact, Verdict, claims_of, fact_key
from turnloom.records.scene import Premise, Scene
from turnloom.workspace import Workspace, views

_TASK = "_facts"


def is_sheet(item: Item) -> bool:
    return item.task == _TASK


def sheets_for(
    workspace: Workspace, items: Iterable[tuple[Item, FilterOutcome]], asked: Collection[str]
) -> Iterator[tuple[Item, FilterOutcome]]:
    """A sheet for each picture, without the facts that were `asked`, and as doubtful as its worst item."""
    users: dict[str, dict[Premise, set[str]]] = defaultdict(lambda: defaultdict(set))
    margins: dict[str, list[float]] = defaultdict(list)
    for item, outcome in items:
        for scene_key, premise in claims_of(item):
            users[scene_key][replace(premise, rivals=())].add(item.id)
            margins[scene_key] += [] if outcome.margin is None else [outcome.margin]
    for scene in views.scenes(workspace, users.keys()):
        used = users[scene.key]
        premises = {premise for premise in used if fact_key(scene.key, premise) not in asked}
        for only in [premise for premise in premises if premise.kind == "unique"]:
            # "The only dog" says that it is a dog. That is asked apart where an item needs no more.
            seen = replace(only, kind="visible")
            premises = premises | {seen} if used.get(seen, set()) - used[only] else premises - {seen}
        if premises:
            made = sheet(scene, premises)
            yield made, FilterOutcome(made.id, "", "keep", margin=min(margins[scene.key], default=None))


def sheet(scene: Scene, premises: Iterable[Premise]) -> Item:
    assert scene.photo
    ordered = tuple(
        sorted(premises, key=lambda p: (p.box is None, p.box or (), p.kind != "visible", digest(p)))
    )
    turns = tuple(
        Turn(
            number, "text", _statement(premise, ordered), (scene.photo.name,), objects=_about(premise, scene)
        )
        for number, premise in enumerate(ordered, start=1)
    )
    return Item(
        id=digest(scene.key, ordered),
        kind="chain",
        task=_TASK,
        source=scene.sources[0],
        turns=turns,
        scene=scene.key,
        photo=scene.photo.name,
        premises=ordered,
    )


def keys_on(item: Item) -> set[str]:
    """The keys of all that a sheet asks about."""
    return {key for premise in item.premises for key in (_key(item, premise), *_implied_keys(item, premise))}


def judged_facts(item: Item, verdict: Verdict, scripted: bool) -> Iterator[JudgedFact]:
    """What the deciding verdict says of each fact. One that it corrects is left to the rebuild."""
    for number, premise in enumerate(item.premises, start=1):
        holds = number not in verdict.faulty_turns
        is_corrected = any(_is_about(patch, premise) for patch in verdict.patches)
        if not (holds and is_corrected):
            implied = () if is_corrected else _implied_keys(item, premise)
            yield JudgedFact(
                item.picture_keys[0], (_key(item, premise), *implied), holds, verdict.round, scripted
            )


def _is_about(patch: Patch, premise: Premise) -> bool:
    if patch.action == "answer":
        return premise.kind == "answer"
    return premise.label == lexicon().name(patch.was or patch.value)


def _key(item: Item, premise: Premise) -> str:
    return fact_key(item.picture_keys[0], premise)


def _implied_keys(item: Item, premise: Premise) -> list[str]:
    return [_key(item, replace(premise, kind="visible"))] * _names_too(premise, item.premises)


def _names_too(premise: Premise, sheet: Sequence[Premise]) -> bool:
    return premise.kind == "unique" and replace(premise, kind="visible") not in sheet


def _about(premise: Premise, scene: Scene) -> tuple[Mention, ...]:
    if premise.kind == "count":
        things = [o for o in scene.objects if lexicon().name(o.label) == premise.label and not o.crowd]
    else:
        boxed = {thing.box: thing for thing in scene.objects}
        things = [boxed[box] for box in (premise.box, premise.other_box) if box in boxed]
    return tuple(Mention(thing.label, thing.box, thing.key) for thing in things)


def _statement(premise: Premise, sheet: Sequence[Premise]) -> str:
    label, value = premise.label, premise.value
    match premise.kind:
        case "visible" if premise.box:
            return f"This is {indefinite(label)}, and its box fits it."
        case "visible":
            return f"There is {indefinite(label)}."
        case "unique" if _names_too(premise, sheet):
            return f"This is {indefinite(label)}, its box fits it, and there is no other."
        case "unique":
            return f"There is no other {label}."
        case "absent":
            return f"There is no {label}."
        case "count":
            return f"The number of {plural(label)} is exactly {value}."
        case "attribute":
            return f"The {label} is clearly {value}."
        case "relation":
            return f"The {label} is clearly {value} the {premise.other}."
    return f'The answer to "{premise.question}" is clearly "{value}".'
