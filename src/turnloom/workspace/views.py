"""What the stages ask of a workspace: its scenes with corrections, its recipes, its items by stage."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from functools import reduce

from turnloom.errors import InputError
from turnloom.records.filtering import FilterOutcome, filter_basis
from turnloom.records.item import Item
from turnloom.records.patch import Patch, apply_patch
from turnloom.records.recipe import BuiltRecipe, Recipe
from turnloom.records.scene import Scene
from turnloom.workspace.store import Workspace
from turnloom.workspace.tables import ITEMS, OUTCOMES, PATCHES, RECIPES, SCENES, SELECTED


def patches_by_scene(workspace: Workspace) -> dict[str, list[Patch]]:
    patches = defaultdict(list)
    for patch in workspace.entries(PATCHES):
        patches[patch.scene].append(patch)
    return dict(patches)


def scenes(workspace: Workspace, keys: Collection[str | None] | None = None) -> Iterator[Scene]:
    """All scenes, or those with these keys, with their logged corrections applied."""
    patches = patches_by_scene(workspace)
    for scene in workspace.read(SCENES):
        if keys is None or scene.key in keys:
            yield reduce(apply_patch, patches.get(scene.key, ()), scene)


def built_recipes(workspace: Workspace) -> list[BuiltRecipe]:
    """The recipes that were built, the latest last."""
    return sorted(workspace.read(RECIPES), key=lambda built: built.order)


def leading_recipe(workspace: Workspace) -> Recipe:
    """The recipe built last. Its filter, review, audit and release tables govern the whole workspace."""
    built = built_recipes(workspace)
    return built[-1].recipe if built else Recipe()


def items(workspace: Workspace) -> Iterator[Item]:
    """Every built item once, even where two recipes made the same one."""
    seen = set()
    for item in workspace.read(ITEMS):
        if item.id not in seen:
            seen.add(item.id)
            yield item


def judged_items(workspace: Workspace) -> Iterator[tuple[Item, FilterOutcome | None]]:
    """Every item, with the filter's outcome if it has a current one."""
    outcomes = {outcome.item: outcome for outcome in workspace.read(OUTCOMES)}
    for item in items(workspace):
        outcome = outcomes.get(item.id)
        yield item, outcome if outcome and outcome.basis == filter_basis(item) else None


def filtered_items(workspace: Workspace) -> Iterator[tuple[Item, FilterOutcome]]:
    """The items that the filter kept or referred to people. Refuses to pass over one it has not seen."""
    for item, outcome in judged_items(workspace):
        if outcome is None:
            raise InputError(f"{workspace.root} has items that were never filtered. Run `turnloom filter`.")
        if outcome.outcome != "reject":
            yield item, outcome


def selected_items(workspace: Workspace) -> Iterator[tuple[Item, str]]:
    """The items of the latest selection, each with its split."""
    splits = {selected.item: selected.split for selected in workspace.read(SELECTED)}
    return ((item, splits[item.id]) for item in items(workspace) if item.id in splits)
