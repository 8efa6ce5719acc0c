"""Which items may be released, which of those are picked, and in which split."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from turnloom.progress import track
from turnloom.records.funnel import Drop, Selected
from turnloom.records.item import Item
from turnloom.release.ledger import retirements
from turnloom.release.licences import is_allowed, photos_of
from turnloom.release.selection import select
from turnloom.release.splits import PINS, Pin, Splitter
from turnloom.workspace import Workspace, views
from turnloom.workspace.reviews import review_standing
from turnloom.workspace.spool import Spool
from turnloom.workspace.tables import DROPS, SELECTED

_DETAILS = {
    "retired": "It was reported and retired.",
    "rejected_in_review": "Review rejected it.",
    "not_reviewed": "The review policy does not allow it yet.",
    "referred_to_people": "The filter referred it to people, and review has not accepted it.",
    "licence": "The recipe's picture_licences do not admit its pictures.",
    "split_conflict": "Its picture resembles pictures that were released in two different splits.",
}


@dataclass(frozen=True)
class Selection:
    items: Sequence[tuple[Item, str]]
    left_out: dict[str, int]
    """Filtered items that were not candidates, by reason."""
    built: int
    rejected: Counter[str]
    """The items that the filter rejected, by reason."""


def make_selection(
    workspace: Workspace, *, unreviewed: bool, provisional: bool = False, pins: Iterable[Pin] = ()
) -> Selection:
    """Select, and store the result. A `provisional` selection is for review, so it keeps referred items."""
    recipe = views.leading_recipe(workspace)
    standing, retired = review_standing(workspace), retirements(workspace)
    splitter = Splitter(recipe.select.splits, views.scenes(workspace), [*workspace.read(PINS), *pins])
    photos = photos_of(views.scenes(workspace)) if recipe.release.picture_licences else {}
    drops: Spool[Drop] = Spool(Drop)
    rejected: Counter[str] = Counter()
    built = 0

    def objection(item: Item, referred: bool) -> str | None:
        decision = standing.decisions.get(item.id)
        status = decision.status if decision else None
        if item.id in retired:
            return "retired"
        if not standing.allows(item.id, unreviewed=unreviewed):
            return "rejected_in_review" if status == "rejected" else "not_reviewed"
        if referred and status != "accepted" and not provisional:
            return "referred_to_people"
        if not is_allowed(item, photos, recipe.release):
            return "licence"
        return None if splitter.split_of(item.group) else "split_conflict"

    def candidates() -> Iterator[Item]:
        nonlocal built
        for item, outcome in track(views.decided_items(workspace), "Weighing candidates"):
            built += 1
            if outcome.outcome == "reject":
                rejected[outcome.reason] += 1
            elif reason := objection(item, outcome.outcome == "review"):
                drops.append(Drop("select", reason, item.id, _DETAILS[reason]))
            else:
                yield item

    items: Spool[tuple[Item, str]] = Spool(tuple[Item, str])
    chosen = []
    for item in views.items(workspace, select(workspace, candidates())):
        split = splitter.split_of(item.group) or ""
        items.append((item, split))
        chosen.append((item.id, split))
    workspace.commit(
        {
            (SELECTED, "all"): workspace.write_shards(SELECTED, (Selected(*pair) for pair in sorted(chosen))),
            (DROPS, "candidates"): workspace.write_shards(DROPS, drops),
        }
    )
    return Selection(items, dict(Counter(drop.reason for drop in drops).most_common()), built, rejected)
