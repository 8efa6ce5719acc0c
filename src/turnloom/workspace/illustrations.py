"""Items with reference pictures by an editing model. Each is derived from a built one, which stays."""

from collections import defaultdict
from collections.abc import Container

from msgspec.structs import replace

from turnloom.records.base import Record
from turnloom.records.item import Illustrated, Item, item_id
from turnloom.workspace.reviews import ReviewStanding
from turnloom.workspace.store import Workspace
from turnloom.workspace.tables import ITEMS, REWORDED_PART, Table


class Illustration(Record, frozen=True):
    item: str
    editor: str
    turns: tuple[int, ...]
    pictures: tuple[str, ...]


ILLUSTRATIONS = Table("illustrations", Illustration)


def illustrated(item: Item, illustration: Illustration) -> Item:
    """It has a new id, so no verdict that was given before covers it."""
    pictures = dict(zip(illustration.turns, illustration.pictures, strict=True))
    turns = tuple(
        replace(turn, reference_image=pictures[turn.turn], illustrator=illustration.editor)
        if turn.turn in pictures
        else turn
        for turn in item.turns
    )
    original = item.illustrated or Illustrated(item.id, item.origin)
    return replace(item, id=item_id(turns), turns=turns, origin="model", illustrated=original)


def displaced_items(
    workspace: Workspace,
    standing: ReviewStanding,
    retired: Container[str],
    released: Container[str],
    *,
    unreviewed: bool,
    with_illustrations: bool,
) -> set[str]:
    """Of an item and its illustrated versions, all but one at most.

    That is the one in `released`, or else the fullest that review allows. So a reviewed item stands until
    its illustrations are accepted. The versions share their words, so once one is rejected, the others
    need their own verdicts, and once one is retired, all are out.
    """
    versions = defaultdict(list)
    for item in workspace.read(ITEMS, REWORDED_PART):
        if item.illustrated:
            versions[item.illustrated.item].append(item)
    displaced: set[str] = set()
    for original, items in versions.items():
        ids = [original, *(item.id for item in sorted(items, key=lambda item: len(item.picture_names)))]
        is_in_doubt = not all(standing.allows(name, unreviewed=True) for name in ids)
        usable = [] if any(name in retired for name in ids) else ids if with_illustrations else ids[:1]
        allowed = [
            name for name in usable if standing.allows(name, unreviewed=unreviewed and not is_in_doubt)
        ]
        displaced |= set(ids) - set(sorted(allowed, key=released.__contains__)[-1:])
    return displaced
