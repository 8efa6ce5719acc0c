"""How many records reached each stage, and why the others did not."""

from turnloom.records.base import Record
from turnloom.records.funnel import SourceFile
from turnloom.workspace import views
from turnloom.workspace.sql import connect
from turnloom.workspace.store import Workspace
from turnloom.workspace.tables import SOURCES

_LIVE = "item IN (SELECT id FROM items)"
_COUNTS = {
    "scenes": "SELECT count(*) FROM scenes",
    "built": "SELECT count(DISTINCT id) FROM items",
    "filtered": f"SELECT count(*) FROM outcomes WHERE outcome <> 'reject' AND {_LIVE}",
    "referred": f"SELECT count(*) FROM outcomes WHERE outcome = 'review' AND {_LIVE}",
    "unfiltered": "SELECT count(DISTINCT id) FROM items WHERE id NOT IN (SELECT item FROM outcomes)",
    "accepted": f"SELECT count(*) FROM decisions WHERE status = 'accepted' AND {_LIVE}",
    "selected": f"SELECT count(*) FROM selected WHERE {_LIVE}",
}
_DROPS = f"""
    SELECT stage, reason, sum(count) FROM drops GROUP BY ALL
    UNION ALL
    SELECT 'filter', reason, count(*) FROM outcomes WHERE outcome = 'reject' AND {_LIVE} GROUP BY ALL
    UNION ALL
    SELECT 'review', reason, count(*) FROM decisions WHERE status = 'rejected' AND {_LIVE} GROUP BY ALL
    ORDER BY 3 DESC, 2
"""
_TASKS = "SELECT task, count(DISTINCT id) FROM items GROUP BY ALL ORDER BY 2 DESC, 1"


class Status(Record, frozen=True):
    sources: tuple[SourceFile, ...]
    recipes: tuple[str, ...]
    counts: dict[str, int]
    dropped: dict[str, dict[str, int]]
    """By stage, then by reason."""
    tasks: dict[str, int]
    """Built items by task type."""
    next: str
    """The command to run next."""


def status_of(workspace: Workspace) -> Status:
    dropped: dict[str, dict[str, int]] = {s: {} for s in ("ingest", "build", "filter", "review", "select")}
    with connect(workspace) as database:
        counts = {name: database.execute(sql).fetchall()[0][0] for name, sql in _COUNTS.items()}
        for stage, reason, count in database.execute(_DROPS).fetchall():
            dropped.setdefault(stage, {})[reason] = count
        tasks = dict(database.execute(_TASKS).fetchall())
    sources = tuple(sorted(workspace.read(SOURCES), key=lambda source: source.name))
    recipes = tuple(built.name for built in views.built_recipes(workspace))
    return Status(sources, recipes, counts, dropped, tasks, _next_command(counts))


def _next_command(counts: dict[str, int]) -> str:
    if not counts["built"]:
        return "turnloom build" if counts["scenes"] else "turnloom ingest FILE"
    if counts["unfiltered"]:
        return "turnloom filter"
    if not counts["selected"]:
        return "turnloom select"
    return "turnloom release VERSION" if counts["accepted"] else "turnloom review push ROUND"
