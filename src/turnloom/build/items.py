"""Turns a finished chain into a stored item."""

from msgspec.structs import replace

from turnloom.build.chain import Chain
from turnloom.records.base import digest
from turnloom.records.item import Fact, Family, Item, ItemKind, item_id
from turnloom.records.recipe import Recipe
from turnloom.records.scene import Source


def item_of(
    chain: Chain,
    kind: ItemKind,
    task: str,
    lineage: str,
    recipe: Recipe,
    *,
    family: Family | None = None,
    fact: Fact | None = None,
) -> Item:
    scene = chain.cast.facts.scene
    turns = tuple(chain.turns)
    # A premise that also rules out rivals implies the bare one.
    implied = {replace(premise, rivals=()) for premise in chain.premises if premise.rivals}
    return Item(
        id=item_id(turns),
        kind=kind,
        task=task,
        source=scene.sources[0] if scene.sources else Source("worlds", digest(turns[0].images or lineage)),
        turns=turns,
        family=family,
        lineage=lineage,
        scene=scene.key or None,
        photo=scene.photo.name if scene.photo else None,
        recipe=recipe.name,
        premises=tuple(premise for premise in chain.premises if premise not in implied),
        drawings=tuple(chain.drawings),
        fact=fact,
    )
