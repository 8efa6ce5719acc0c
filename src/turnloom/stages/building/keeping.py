"""Reviewed and released items stay through a rebuild while they still prove: verdicts bind to them."""

from collections.abc import Iterator, Sequence

from turnloom.programs.proof import problems
from turnloom.programs.rulebook import Rulebook
from turnloom.records.base import Record
from turnloom.records.item import Item
from turnloom.records.scene import Scene
from turnloom.stages.building.corrections import corrected
from turnloom.stages.building.pairs import paired_scene
from turnloom.stages.building.recipes import LoadedRecipe
from turnloom.workspace import Workspace, views
from turnloom.workspace.packaged import is_release, read_items, read_manifest
from turnloom.workspace.tables import DECISIONS, ITEMS, PAIRS, RELEASES, Table


class _Names(Record, frozen=True):
    id: str
    lineage: str
    asides: str = ""


_NAMES = Table(ITEMS.name, _Names)


def with_earlier_items(
    workspace: Workspace, loaded: LoadedRecipe, shards: Sequence[str]
) -> tuple[list[str], list[str]]:
    """The new shards of items, with earlier ones in place of their successors; and the pairs that those need.

    A recipe that asks for other items, by its seed or its tasks, starts afresh.
    """
    recipe = loaded.recipe
    asked = ("seed", "builders", "chains", "worlds", "domains")
    earlier = [built.recipe for built in views.built_recipes(workspace) if built.name == recipe.name]
    is_same = earlier and all(getattr(earlier[0], table) == getattr(recipe, table) for table in asked)
    replaced = set(workspace.parts(ITEMS).get(recipe.name, ())) - set(shards)
    if not is_same or not replaced:
        return list(shards), []
    wanted = {*workspace.column(DECISIONS, "item"), *_released(workspace)}
    # Twins are scored too, so an item whose twins are now worded otherwise is no longer the same.
    old, new = (
        {
            (row.id, row.asides)
            for shard in keys
            if wanted
            for row in workspace.read_shard(_NAMES, shard, ("id", wanted))
        }
        for keys in (replaced, shards)
    )
    wanted = {name for name, _ in old - new}
    gone = [item for shard in sorted(replaced) for item in workspace.read_shard(ITEMS, shard, ("id", wanted))]
    kept = list(_still_proved(workspace, loaded, gone)) if gone else []
    if not kept:
        return list(shards), []
    taken = {name for item, _ in kept for name in (item.id, item.lineage)}
    others = [
        workspace.write_shard(
            ITEMS,
            (
                item
                for item in workspace.read_shard(ITEMS, shard)
                if taken.isdisjoint((item.id, item.lineage))
            ),
        )
        if any(not taken.isdisjoint((row.id, row.lineage)) for row in workspace.read_shard(_NAMES, shard))
        else shard
        for shard in shards
    ]
    pairs = {scene.key: scene for _, scene in kept if scene and scene.pair}
    item_shards = workspace.write_shards(ITEMS, (item for item, _ in kept))
    pair_shards = workspace.write_shards(PAIRS, pairs.values()) if pairs else []
    return [*others, *item_shards], pair_shards


def _released(workspace: Workspace) -> Iterator[str]:
    for made in set(workspace.entries(RELEASES)):
        folder, key = workspace.root / made.folder, workspace.root / "keys" / f"{made.version}.parquet"
        if is_release(folder):
            has_key = read_manifest(folder).withheld and key.is_file()
            yield from (item.id for item, _ in read_items(folder, key if has_key else None))


def _still_proved(
    workspace: Workspace, loaded: LoadedRecipe, items: Sequence[Item]
) -> Iterator[tuple[Item, Scene | None]]:
    keys, rules = {key for item in items for key in item.picture_keys}, Rulebook(workspace.root)
    scenes = {scene.key: scene for scene in views.scenes(workspace, keys)}
    patched = keys.intersection(views.patches_by_scene(workspace))
    shards = views.scene_shards(workspace) if patched else []
    given = {scene.key: scene for shard in shards for scene in workspace.read_shard(*shard, ("key", patched))}
    setups = (setup for each in loaded.domain_rules.values() for setup in each.setups.values())
    standing = {name for setup in setups for names in setup.rule_ids.values() for name in names}
    # A domain's rule that was mended is no longer true, though the item's own copy still proves it.
    for item in (each for each in items if standing.issuperset(each.rests_on)):
        own = [scenes[key] for key in item.picture_keys if key in scenes]
        if item.second:
            scene = paired_scene(own, loaded.rules) if len(own) == 2 else None
        else:
            scene = own[0] if own else None
        # A correction can make the words false and leave the proof whole.
        if scene and scene.key in given and not corrected(item, given[scene.key], scene, rules[item.rules]):
            continue
        if not problems(item, scene, rules[item.rules]):
            yield item, scene
