"""What the stages ask of a workspace: its scenes with corrections, its recipes, its items by stage."""

from collections import defaultdict
from collections.abc import Collection, Container, Iterable, Iterator
from math import isnan
from sys import intern
from typing import Literal

from msgspec.structs import replace

from turnloom.errors import InputError
from turnloom.files.spool import SpooledIndex
from turnloom.records.base import Record
from turnloom.records.filtering import FilterOutcome, filter_basis
from turnloom.records.item import Item
from turnloom.records.patch import Patch, apply_patches
from turnloom.records.recipe import BuiltRecipe, Recipe
from turnloom.records.scene import Scene
from turnloom.workspace.store import Workspace
from turnloom.workspace.tables import (
    GROUNDED,
    ITEMS,
    OUTCOMES,
    PAIRS,
    PATCHES,
    RECIPES,
    SCENES,
    SELECTED,
    WITHDRAWN,
    Table,
)


class UnfilteredError(InputError):
    """An item has no current outcome."""


class _Outcome(Record, frozen=True):
    item: str
    basis: str
    outcome: str
    score: float | None = None
    reason: str = ""


def patches_in_force(workspace: Workspace) -> list[Patch]:
    withdrawn = set(workspace.read(WITHDRAWN))
    return [patch for patch in workspace.entries(PATCHES) if patch not in withdrawn]


def patches_by_scene(workspace: Workspace) -> dict[str, list[Patch]]:
    patches = defaultdict(list)
    for patch in patches_in_force(workspace):
        patches[patch.scene].append(patch)
    return dict(patches)


def scene_shards(workspace: Workspace) -> list[tuple[Table[Scene], str]]:
    """Where the scenes are: with a model's findings, if `ground` has seen them."""
    grounded = workspace.parts(GROUNDED)
    return [
        (GROUNDED, grounded[shard][0]) if grounded.get(shard) else (SCENES, shard)
        for shard in workspace.parts(SCENES).get("all", [])
    ]


def scenes(workspace: Workspace, keys: Collection[str | None] | None = None) -> Iterator[Scene]:
    """Every picture's scene, or the scenes and pairs with these keys, with their logged corrections."""
    patches, shards, seen = patches_by_scene(workspace), scene_shards(workspace), set()
    if any("+" in (key or "") for key in keys or ()):
        shards += [(PAIRS, shard) for shard in workspace.live_shards().get(PAIRS.name, [])]
    for table, shard in shards:
        for scene in workspace.read_shard(table, shard, None if keys is None else ("key", keys)):
            if scene.key not in seen:
                seen.update([scene.key] if scene.pair else [])
                yield apply_patches(scene, patches.get(scene.key, ()))


def scenes_of(workspace: Workspace, items: Iterable[Item]) -> dict[str | None, Scene]:
    """The corrected scenes of a few items, by key."""
    return {scene.key: scene for scene in scenes(workspace, {item.scene for item in items})}


def built_recipes(workspace: Workspace) -> list[BuiltRecipe]:
    """The recipes that were built, the latest last."""
    return sorted(workspace.read(RECIPES), key=lambda built: built.order)


def leading_recipe(workspace: Workspace) -> Recipe:
    """The recipe built last. A setting of the whole workspace that it does not state stays as it was."""
    built = built_recipes(workspace)
    recipe = built[-1].recipe if built else Recipe()
    for table in ("filter", "review", "audit", "release", "select"):
        stated = {key: value for each in built for key, value in each.stated_in(table).items()}
        # Items are selected under their own recipe, and an assumed licence must not spread to new pictures.
        kept = (
            stated.keys() & {"splits"} if table == "select" else stated.keys() - {"assumed_picture_licence"}
        )
        settings = replace(getattr(recipe, table), **{key: stated[key] for key in kept})
        recipe = replace(recipe, **{table: settings})
    return recipe


def items(workspace: Workspace, ids: Container[str] | None = None) -> Iterator[Item]:
    """Every built item, or those with these ids: each once, even where two recipes made the same one."""
    seen = set()
    for item in workspace.read(ITEMS, only=None if ids is None else ("id", ids)):
        if item.id not in seen:
            seen.add(item.id)
            yield item


def item_ids(workspace: Workspace, part: str | None = None) -> set[str]:
    return set(workspace.column(ITEMS, "id", part))


def judged_items(
    workspace: Workspace, ids: Container[str] | None = None
) -> Iterator[tuple[Item, FilterOutcome | None]]:
    """Every item, with the filter's outcome if it has a current one."""
    rows = workspace.read(OUTCOMES, only=None if ids is None else ("item", ids))
    outcomes = SpooledIndex(FilterOutcome, rows, lambda outcome: outcome.item)
    for item in items(workspace, ids):
        outcome = outcomes.get(item.id)
        yield (
            item,
            outcome if outcome and outcome.basis == filter_basis(item) and _is_valid(outcome) else None,
        )


def outcome_codes(workspace: Workspace) -> dict[str, str]:
    """Each outcome as `outcome:reason`, by its item's id and basis joined: small enough for memory."""
    rows = workspace.read(Table(OUTCOMES.name, _Outcome))
    return {row.item + row.basis: intern(f"{row.outcome}:{row.reason}") for row in rows if _is_valid(row)}


def _is_valid(outcome: FilterOutcome | _Outcome) -> bool:
    """Format 1 kept the items on which a model had overflowed."""
    return not isnan(outcome.score or 0)


def unfiltered_error(workspace: Workspace) -> UnfilteredError:
    return UnfilteredError(f"{workspace.root} has items that were never filtered. Run `turnloom filter`.")


def decided_items(workspace: Workspace) -> Iterator[tuple[Item, FilterOutcome]]:
    """Every item with the filter's outcome. Refuses to pass over one that it has not seen."""
    for item, outcome in judged_items(workspace):
        if outcome is None:
            raise unfiltered_error(workspace)
        yield item, outcome


def filtered_items(workspace: Workspace) -> Iterator[tuple[Item, FilterOutcome]]:
    """The items that the filter kept or referred to people."""
    return (pair for pair in decided_items(workspace) if pair[1].outcome != "reject")


def selected_items(workspace: Workspace) -> Iterator[tuple[Item, str]]:
    """The items of the latest selection, each with its split."""
    splits = {selected.item: intern(selected.split) for selected in workspace.read(SELECTED)}
    return ((item, splits[item.id]) for item in (items(workspace, splits) if splits else ()))


Stage = Literal["built", "filtered", "selected"]


def stage_items(workspace: Workspace, stage: Stage) -> Iterator[Item]:
    if stage == "built":
        return items(workspace)
    if stage == "filtered":
        return (item for item, _ in filtered_items(workspace))
    if not workspace.parts(SELECTED):
        raise InputError(f"{workspace.root} has no selection yet. Run `turnloom select`.")
    return (item for item, _ in selected_items(workspace))
