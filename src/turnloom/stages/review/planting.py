"""Planted checks: items with one known defect, of the kinds that really occur. Only a round has them.

A fault of the picture is put into the scene, and the builder then makes an item on that scene. So prompts,
golds, outlines and target pictures all agree with each other, and only the photograph gives the fault away.
"""

import re
from bisect import insort
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from random import Random

from msgspec.structs import replace

from turnloom.language.english import mentions, plural
from turnloom.language.lexicon import lexicon
from turnloom.programs.facts import Facts
from turnloom.programs.interpreter import Trace, parse_program, run_program
from turnloom.programs.rulebook import Rulebook
from turnloom.programs.values import VoidError, drawing_of
from turnloom.records.base import digest
from turnloom.records.item import Item, Turn, item_id
from turnloom.records.patch import Patch, apply_patch
from turnloom.records.reviewing import Defect
from turnloom.records.scene import Scene, SceneObject
from turnloom.stages.review.rounds import Plant
from turnloom.stages.review.sheets import is_sheet, sheet

BuildLike = Callable[[Item, Scene], Iterable[Item]]
"""The items of that one's task type which the builder makes on the scene."""

Check = tuple[Item, Plant]

# Roughly as often as each was behind a wrong item that passed the filter.
_PICTURE_FAULTS = {"missed_instance": 5, "wrong_label": 3, "partial_box": 3, "wrong_colour": 2}
_WORDING_SHARE = 0.2
_TRIES = 3
_PLAIN_TO_SEE = 0.01


def stand_ins(models: Sequence[Item], spare: Iterable[Item], seed: str) -> list[tuple[Item, Item]]:
    """Each model, with a spare item of its task type to make a check from, or failing that itself.

    A picture that the round shows anyway comes last: two tasks that disagree would give the check away.
    """
    needed, shown = Counter((model.kind, model.task) for model in models), {model.scene for model in models}
    by_task: dict[tuple[str, str], list[Item]] = defaultdict(list)
    for item in spare:
        alike = by_task[item.kind, item.task]
        insort(alike, item, key=lambda item: (item.scene not in shown, digest(seed, item.id)))
        del alike[: max(0, len(alike) - needed[item.kind, item.task])]
    ordered = sorted(models, key=lambda item: digest(seed, item.id))
    return [(model, (by_task[model.kind, model.task] or [model]).pop()) for model in ordered]


@dataclass(frozen=True)
class Planter:
    scenes: Mapping[str | None, Scene]
    rulebook: Rulebook
    build_like: BuildLike
    seed: str

    def plant(self, item: Item, *, wording_only: bool = False) -> Check | None:
        """None if the item does not lend itself to the sort of fault that was drawn for it."""
        chance = Random(digest(self.seed, item.id))
        if not is_sheet(item) and (wording_only or chance.random() < _WORDING_SHARE):
            return _edited(item, chance, no_history=_without_history(item), bad_wording=_misworded(item))
        return self._on_spoilt_scene(item, chance) or _edited(
            item, chance, wrong_answer=_swapped(item, chance)
        )

    def _on_spoilt_scene(self, item: Item, chance: Random) -> Check | None:
        if (scene := self.scenes.get(item.scene)) is None or scene.photo is None or scene.pair:
            return None
        used = {thing.key for turn in item.turns for thing in turn.objects}
        area = scene.photo.width * scene.photo.height
        things = [o for o in scene.objects if not o.crowd and o.box[2] * o.box[3] >= _PLAIN_TO_SEE * area]
        things.sort(key=lambda thing: (thing.key not in used, chance.random()))
        for fault in sorted(_PICTURE_FAULTS, key=lambda fault: chance.expovariate(_PICTURE_FAULTS[fault])):
            slips = ((thing, patch) for thing in things if (patch := _slip(fault, thing, scene, chance)))
            for thing, patch in islice(slips, _TRIES):
                for check, turns in self._made_with(item, scene, thing, patch):
                    if turns:
                        about = (t.turn for t in check.turns if thing.key in (each.key for each in t.objects))
                        also = tuple(sorted({*turns, *about} - {turns[0]}))
                        return check, Plant(turns[0], "wrong_answer", fault, also)
        return None

    def _made_with(
        self, item: Item, scene: Scene, thing: SceneObject, patch: Patch
    ) -> Iterator[tuple[Item, list[int]]]:
        """Items like this one on the spoilt scene, each with the turns in which the fault shows."""
        spoilt = apply_patch(scene, patch)
        if is_sheet(item):
            yield _spoilt_sheet(item, spoilt, thing, patch)
            return
        for check in self.build_like(item, spoilt):
            rules = self.rulebook[item.rules]
            runs = zip(
                check.turns,
                _runs(check, Facts(spoilt, rules)),
                _runs(check, Facts(scene, rules)),
                strict=True,
            )
            yield check, [turn.turn for turn, shown, true in runs if _shows(patch, thing, turn, shown, true)]


def _slip(fault: str, thing: SceneObject, scene: Scene, chance: Random) -> Patch | None:
    """A mistake that an annotator might make about the thing: never a near miss, which would be unfair."""
    words, present = lexicon(), Counter(each.label for each in scene.objects)
    if fault == "missed_instance":
        return Patch(scene.key, "remove", thing.key) if present[thing.label] > 1 else None
    if fault == "partial_box":
        x, y, width, height = thing.box
        far = chance.choice((0, 0.55))
        part = (
            (x + far * width, y, 0.45 * width, height)
            if width > height
            else (x, y + far * height, width, 0.45 * height)
        )
        return Patch(scene.key, "move", thing.key, box=part)
    if fault == "wrong_colour":
        colours = thing.values("color")
        others = set(words.distractors("color", colours[0])) - set(colours) if colours else set()
        return (
            Patch(scene.key, "attribute", thing.key, chance.choice(sorted(others)), "color")
            if others
            else None
        )
    kin = set(present) if scene.rendered else set(words.groups.get(words.group_of.get(thing.label, ""), ()))
    kin -= {thing.label, *words.confusable(thing.label), *words.rare, *(() if scene.rendered else present)}
    labels = sorted(kin.intersection(scene.exhaustive or kin))
    is_fit = labels and not words.is_person(thing.label)
    return Patch(scene.key, "relabel", thing.key, chance.choice(labels)) if is_fit else None


def _runs(item: Item, facts: Facts) -> Iterator[Trace | str]:
    """Each turn's run, and from the first that has none, the reason."""
    history: list[Trace] = []
    try:
        for turn in item.turns:
            history.append(run_program(parse_program(turn.program), facts, tuple(history)))
            yield history[-1]
    except VoidError as error:
        yield from [error.reason] * (len(item.turns) - len(history))


def _shows(patch: Patch, thing: SceneObject, turn: Turn, shown: Trace | str, true: Trace | str) -> bool:
    """Whether a reviewer who looks at the photograph can see that this turn is wrong."""
    if isinstance(shown, str):
        return False
    text, name = (
        " ".join((turn.prompt, *turn.answers, *turn.rubric)),
        lexicon().name(patch.value or thing.label),
    )
    is_named = mentions(text, name) or mentions(text, plural(name))
    if patch.action == "remove":
        left = shown.facts.by_label[thing.label]
        if isinstance(true, str):
            return true == "not_unique" and len(left) == 1 and left[0].key in shown.mentions and is_named
        return shown.gold != true.gold and "".join(turn.answers).isdecimal()
    if thing.key not in shown.mentions:
        return False
    if patch.action == "move":
        target = None if isinstance(true, str) or not true.picture else drawing_of(true.picture)
        return bool(target and turn.reference_image and turn.reference_image != target.name)
    return is_named and (
        patch.action == "relabel" or isinstance(true, str) or (turn.answers != () and shown.gold != true.gold)
    )


def _spoilt_sheet(item: Item, spoilt: Scene, thing: SceneObject, patch: Patch) -> tuple[Item, list[int]]:
    name, premises = lexicon().name(thing.label), set(item.premises)
    own = {premise for premise in premises if premise.box == thing.box}
    counts = {premise for premise in premises if (premise.kind, premise.label) == ("count", name)}
    label = lexicon().name(patch.value)
    if any(premise.other_box == thing.box for premise in premises):
        return item, []
    if patch.action == "remove":
        changed = {replace(each, value=str(int(each.value) - 1)) for each in counts if each.value.isdecimal()}
        own |= counts
    elif patch.action == "move":
        changed = {replace(each, box=patch.box) for each in own}
    elif patch.action == "attribute":
        own = {premise for premise in own if premise.attribute == "color"}
        changed = {replace(each, value=patch.value) for each in own}
    elif counts:
        return item, []
    else:
        changed = {replace(each, label=label) for each in own}
        own |= {each for each in premises if each.box is None and each.label in (name, label)}
    check = sheet(spoilt, (premises - own) | changed)
    return check, [number for number, premise in enumerate(check.premises, start=1) if premise in changed]


def _edited(item: Item, chance: Random, **faulty_turns: Collection[Turn]) -> Check | None:
    """The item with one of these turns, which are named by their defect, in place of its own."""
    defects: list[Defect] = [d for d in ("wrong_answer", "no_history", "bad_wording") if faulty_turns.get(d)]
    if not defects:
        return None
    defect = chance.choice(defects)
    faulty = chance.choice(list(faulty_turns[defect]))
    turns = tuple(faulty if turn.turn == faulty.turn else turn for turn in item.turns)
    return replace(item, id=item_id(turns), turns=turns), Plant(faulty.turn, defect)


def _swapped(item: Item, chance: Random) -> list[Turn]:
    """A source's or an author's wrong answer, in a turn that no edit or later turn could contradict."""
    parents, turns = {edge.turn for turn in item.turns for edge in turn.depends_on}, []
    for turn in item.turns:
        rivals = [option for option in turn.options if option not in turn.answers]
        is_quoted = turn.from_source and all(edge.kind != "state" for edge in turn.depends_on)
        if (is_quoted or not item.photo) and turn.turn not in parents and len(turn.answers) == 1 and rivals:
            turns.append(replace(turn, answers=(chance.choice(rivals),)))
    return turns


def _without_history(item: Item) -> list[Turn]:
    """A twin needs no history only while no turn has changed the picture."""
    turns = []
    for turn in item.turns:
        if item.kind != "chain" or turn.output == "image":
            break
        same_picture = turn.standalone_images == item.turns[0].images
        if turn.depends_on and same_picture and turn.standalone and turn.standalone != turn.prompt:
            turns.append(replace(turn, prompt=turn.standalone))
    return turns


def _misworded(item: Item) -> list[Turn]:
    """Slips that templates and sources make: a verb that does not agree, or a doubled article."""
    slips = (
        (r"\bis (?=the |it\b|that |this )", "are "),
        (r"(?<=s) are (?=there\b)", " is "),
        (r"\bthe (?=[b-df-hj-np-tv-z])", "the a "),
    )
    prompts = ((turn, re.sub(*slip, turn.prompt, count=1)) for turn in item.turns for slip in slips)
    return [replace(turn, prompt=prompt) for turn, prompt in prompts if prompt != turn.prompt]
