"""Looking at a workspace's items: one in full, or many in a gallery."""

import heapq
from collections import defaultdict
from pathlib import Path

from turnloom import pages
from turnloom.errors import InputError
from turnloom.files.atomic import write_atomically
from turnloom.progress import track
from turnloom.records.filtering import FilterOutcome
from turnloom.records.item import Item
from turnloom.workspace import Workspace, views
from turnloom.workspace.funnel import status_of
from turnloom.workspace.tables import SELECTED

Judged = tuple[Item, FilterOutcome | None]


def find_item(workspace: Workspace, prefix: str) -> Judged:
    """The item whose id starts with `prefix`."""
    found = [judged for judged in views.judged_items(workspace) if judged[0].id.startswith(prefix)]
    if len(found) != 1:
        problem = f"{len(found):,} items have" if found else "No item has"
        raise InputError(
            f"{problem} an id that starts with '{prefix}'. Try: turnloom sql 'SELECT id FROM items'"
        )
    return found[0]


def write_gallery(workspace: Workspace, out: Path, limit: int = 60) -> Path:
    """One HTML page of up to `limit` kept items, and a third as many rejected ones."""
    selected = {row.item for row in workspace.read(SELECTED)}
    kept, rejected = [], []
    for item, outcome in views.judged_items(workspace):
        if outcome and outcome.outcome == "reject":
            rejected.append((item, outcome))
        elif not selected or item.id in selected:
            kept.append((item, outcome))
    shown = {
        "kept": _varied([(item.task, (item, outcome)) for item, outcome in kept], limit),
        "rejected": _varied([(o.detail, (item, o)) for item, o in rejected], max(1, limit // 3)),
    }
    pictures = {}
    for item, _ in track(shown["kept"] + shown["rejected"], "Drawing the gallery"):
        for name in item.picture_names:
            if name not in pictures:
                pictures[name] = pages.data_uri(workspace.images.load(name, item.drawings))
    totals = {"kept": len(kept), "rejected": len(rejected)}
    page = pages.render(
        "pipeline/gallery.html", shown=shown, totals=totals, pictures=pictures, status=status_of(workspace)
    )
    write_atomically(out, page)
    return out


def _varied(tagged: list[tuple[str, Judged]], limit: int) -> list[Judged]:
    """One of each tag before a second of any."""
    seen: dict[str, int] = defaultdict(int)
    ranked = []
    for tag, judged in sorted(tagged, key=lambda pair: pair[1][0].id):
        ranked.append(((seen[tag], judged[0].kind, judged[0].id), judged))
        seen[tag] += 1
    return [judged for _, judged in heapq.nsmallest(limit, ranked, key=lambda pair: pair[0])]
