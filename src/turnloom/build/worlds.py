"""Builds chains in drawn worlds, which need no corpus."""

from collections import Counter
from collections.abc import Iterator
from random import Random

from turnloom.build.cast import Cast
from turnloom.build.chains import attempt, substance, wanted_tasks
from turnloom.build.draft import StuckError
from turnloom.build.items import item_of
from turnloom.programs.facts import NO_SCENE, Facts
from turnloom.records.base import digest
from turnloom.records.item import Item
from turnloom.records.recipe import Recipe

# Draws that may fail or repeat in a row before the recipe is taken to allow no more.
_PATIENCE = 300


def build_worlds(recipe: Recipe, dropped: Counter[str]) -> Iterator[Item]:
    """`worlds.count` chains that differ in more than wording. A larger count keeps those of a smaller."""
    settings = recipe.chains
    tasks = [task for task in wanted_tasks(settings) if task.needs == "world"]
    weights = [settings.tasks.get(task.name, 1) for task in tasks]
    cast = Cast(Facts(NO_SCENE), settings.min_object_share)
    built: set[object] = set()
    draw = failures = 0
    while tasks and len(built) < recipe.worlds.count and failures < _PATIENCE:
        draw, failures = draw + 1, failures + 1
        lineage = digest(recipe.seed, "worlds", draw)
        random = Random(lineage)
        (task,) = random.choices(tasks, weights)
        try:
            chain = attempt(cast, task, settings, random)
        except StuckError as error:
            dropped[f"chain_{error.reason}"] += 1
            continue
        if substance(chain) in built:
            dropped["chain_duplicate"] += 1
            continue
        built.add(substance(chain))
        failures = 0
        yield item_of(chain, "chain", task.name, lineage, recipe, family=task.family)
