"""Builds the candidate chains of one scene, and those in drawn worlds."""

import dataclasses
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from random import Random

from msgspec.structs import replace

from turnloom.extensions import fault_in
from turnloom.programs.facts import NO_SCENE, Facts
from turnloom.records.base import digest
from turnloom.records.item import Item, depths_of
from turnloom.records.recipe import ChainSettings, Recipe
from turnloom.records.scene import Scene
from turnloom.stages.building.chain import Chain, Step, item_of
from turnloom.stages.building.draft import StuckError
from turnloom.stages.building.recipes import LoadedRecipe
from turnloom.stages.building.referents import Referents
from turnloom.stages.building.steps import counts, picks, questions
from turnloom.stages.building.tasks import Task
from turnloom.stages.building.tasks.static import COMPARE, DESCRIBE, WHERE

CONTROLS: tuple[Step, ...] = (
    questions.ask_attribute,
    *WHERE,
    *COMPARE,
    counts.count_kind,
    picks.pick_absent_kind,
)

# Each round gives one chain of every task type that has not yet failed on the scene.
_ROUNDS = 3
_TRIES = 4


def build_chains(scene: Scene, loaded: LoadedRecipe, dropped: Counter[str]) -> Iterator[Item]:
    """Distinct chains on one scene, fixed by the scene and the recipe alone. Failures go in `dropped`."""
    recipe, settings = loaded.recipe, loaded.recipe.chains
    referents = Referents(Facts(scene, loaded.rules), settings.min_object_share)
    dropped.update(f"object_{reason}" for reason in referents.left_out)
    has = {
        "boxes": bool(referents.things or referents.countable),
        "cutouts": bool(scene.cutouts and referents.things),
        "captions": bool(scene.captions) and not scene.has_boxes,
        "questions": bool(scene.questions) and not scene.pair,
        "statements": bool(scene.statements) and not scene.pair,
        "pair": bool(scene.pair),
        "steps": bool(scene.steps),
    }
    tasks = [
        task for task in loaded.wanted_tasks if has.get(task.needs) and len(referents.things) >= task.things
    ]
    built: set[object] = set()
    for round_number in range(_ROUNDS):
        order = _in_weighted_order(tasks, settings, Random(digest(recipe.seed, scene.key, round_number)))
        for task in order:
            if len(built) == settings.candidates_per_image:
                return
            lineage = digest(recipe.seed, scene.key, task.name, round_number)
            try:
                chain = attempt(referents, task, settings, Random(lineage), round_number)
            except StuckError as error:
                dropped[f"chain_{error.reason}"] += 1
                tasks.remove(task)
                continue
            if content_key(chain) in built:
                dropped["chain_duplicate"] += 1
                continue
            built.add(content_key(chain))
            yield _item(chain, task, lineage, recipe)
    if not built:
        dropped["pair_without_chains" if scene.pair else "scene_without_chains"] += 1


def attempt(
    referents: Referents, task: Task, settings: ChainSettings, random: Random, round: int = 0
) -> Chain:
    """A finished chain. An early turn can lead to a dead end, so a task gets several fresh starts."""
    controls = CONTROLS if task.needs in ("boxes", "cutouts") else ()
    # Only a chain with a picture for every change can show exposure bias, so one is sought first.
    if task.needs == "boxes" and task.family != "static_spatial" and _can_paste(referents.facts.scene):
        with suppress(StuckError):
            return attempt(referents, dataclasses.replace(task, needs="cutouts"), settings, random, round)
    for tries_left in reversed(range(_TRIES)):
        chain = Chain(referents, settings, random, controls, round, task.needs == "cutouts")
        try:
            _complete(chain, task)
            break
        except StuckError:
            if not tries_left or not chain.built:
                raise
        except Exception as error:
            if task.is_shipped:
                raise
            raise fault_in(
                task.plan.__code__.co_filename, error, task.plan.__code__.co_firstlineno
            ) from error
    return chain


def _can_paste(scene: Scene) -> bool:
    return any(cutout.spots or cutout.patch for cutout in scene.cutouts)


def _item(chain: Chain, task: Task, lineage: str, recipe: Recipe) -> Item:
    item = item_of(chain, "chain", task.name, lineage, recipe, family=task.family)
    return replace(item, domain=task.domain) if task.domain else item


def content_key(chain: Chain) -> object:
    """Equal for chains that differ only in wording, or in the order of their options or turns."""
    return frozenset(
        (t.template, t.images, t.rubric, frozenset(t.options), frozenset(t.answers), frozenset(t.objects))
        for t in chain.turns
    )


def _complete(chain: Chain, task: Task) -> None:
    """Run a task's plan, then lengthen the chain to the recipe's minimum. Raises `StuckError` if it fails."""
    task.plan(chain)
    settings = chain.settings
    while len(chain.built) < settings.min_turns:
        wants_control = chain.random.random() < settings.control_share
        if not ((not wants_control and _extend(chain)) or chain.add_control() or _extend(chain)):
            raise StuckError("too_short")
    if max(depths_of(chain.turns).values()) < settings.min_depth:
        raise StuckError("too_shallow")


def _extend(chain: Chain) -> bool:
    """Add one more question about a thing from an earlier turn, the latest first."""
    return bool(chain.controls) and any(chain.maybe(DESCRIBE, thing=built) for built in chain.built[::-1])


def _in_weighted_order(tasks: list[Task], settings: ChainSettings, random: Random) -> list[Task]:
    return sorted(tasks, key=lambda task: random.expovariate(settings.tasks.get(task.name, 1)))


# Draws that may fail or repeat in a row before the recipe is taken to allow no more.
_PATIENCE = 300


def build_worlds(loaded: LoadedRecipe, dropped: Counter[str]) -> Iterator[Item]:
    """`worlds.count` chains that differ in more than wording. A larger count keeps those of a smaller."""
    recipe, settings = loaded.recipe, loaded.recipe.chains
    tasks = [task for task in loaded.wanted_tasks if task.needs == "world"]
    weights = [settings.tasks.get(task.name, 1) for task in tasks]
    built: set[object] = set()
    draw = failures = 0
    while tasks and len(built) < recipe.worlds.count and failures < _PATIENCE:
        draw, failures = draw + 1, failures + 1
        lineage = digest(recipe.seed, "worlds", draw)
        random = Random(lineage)
        (task,) = random.choices(tasks, weights)
        # Its runner remembers every turn that it tried, which no other chain needs.
        referents = Referents(Facts(NO_SCENE, loaded.rules), settings.min_object_share)
        try:
            chain = attempt(referents, task, settings, random)
        except StuckError as error:
            dropped[f"chain_{error.reason}"] += 1
            continue
        if content_key(chain) in built:
            dropped["chain_duplicate"] += 1
            continue
        built.add(content_key(chain))
        failures = 0
        yield _item(chain, task, lineage, recipe)
