"""Items that an expert reworded. They are derived from the built ones, and kept as a part of their own."""

from collections.abc import Sequence

from msgspec.structs import replace

from turnloom.records.item import Item, item_id
from turnloom.records.reviewing import Rewording
from turnloom.workspace.store import Workspace
from turnloom.workspace.tables import ITEMS, Table

REWORDINGS = Table("rewordings", Rewording)
REWORDED_PART = "_reworded"
"""No recipe can have this name."""


def reworded(item: Item, prompts: Sequence[str]) -> Item:
    """The item with these prompts: a new id, and the same lineage and programs."""
    turns = tuple(
        replace(turn, prompt=prompt, standalone=prompt if turn.standalone == turn.prompt else turn.standalone)
        for turn, prompt in zip(item.turns, prompts, strict=True)
    )
    return replace(item, id=item_id(turns), turns=turns)


def refresh_rewordings(workspace: Workspace) -> None:
    """Derive the reworded items again, so that each follows its original: call it after any build."""
    prompts = {rewording.item: rewording.prompts for rewording in workspace.read(REWORDINGS)}
    parts = workspace.parts(ITEMS)
    if not prompts and REWORDED_PART not in parts:
        return
    derived = []
    for part in sorted(parts.keys() - {REWORDED_PART}):
        for item in workspace.read(ITEMS, part):
            while item.id in prompts:
                item = reworded(item, prompts.pop(item.id))
                derived.append(item)
    workspace.replace(ITEMS, derived, REWORDED_PART)
