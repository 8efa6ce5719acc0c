"""Checks, proves and counts the picked items on the workers, and gathers them as a release's material."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache, partial
from pathlib import Path

from turnloom.errors import GateError, InputError
from turnloom.files.schemas import validate
from turnloom.files.spool import Portion
from turnloom.programs.proof import problems
from turnloom.programs.rulebook import Rulebook
from turnloom.records.item import Item
from turnloom.records.manifest import ReviewLog
from turnloom.records.releasing import ReleaseSettings
from turnloom.records.scene import Scene
from turnloom.stages.release.packaging.drafting import Tally
from turnloom.stages.release.packaging.licences import picture_entries
from turnloom.stages.release.packaging.material import (
    Material,
    Pictures,
    Place,
    Row,
    in_stored_order,
    scenes_by_key,
)
from turnloom.workspace import Workspace
from turnloom.workspace.executor import Engine, collector_paused
from turnloom.workspace.images import ImageStore
from turnloom.workspace.photographs import photos_of
from turnloom.workspace.tables import ITEMS

Reader = Callable[[], Iterable[tuple[Item, str]]]
"""Gives some items with their splits, in any process."""


@dataclass(frozen=True)
class Examination:
    scratch: Path
    rules: Path
    """The workspace or release that has them."""
    settings: ReleaseSettings
    picture: Pictures
    withheld: tuple[str, ImageStore] | None = None
    """A split whose pictures are stored at once: its key is written by one process, which should not draw."""


def stored_items(workspace: Workspace, shards: Sequence[str], splits: Mapping[str, str]) -> Reader:
    return partial(_stored_items, workspace, shards, splits)


def _stored_items(
    workspace: Workspace, shards: Sequence[str], splits: Mapping[str, str]
) -> Iterable[tuple[Item, str]]:
    items: dict[str, Item] = {}
    for shard in shards:
        for item in workspace.read_shard(ITEMS, shard, ("id", splits)):
            items.setdefault(item.id, item)
    return ((item, splits[item.id]) for item in items.values())


def examine(
    how: Examination,
    batches: Sequence[tuple[Reader, Iterable[str | None]]],
    scenes: Iterable[Scene],
    review: ReviewLog,
    engine: Engine,
) -> tuple[Material, Tally]:
    """Each batch has the keys of its own `scenes`."""
    by_key, tally = scenes_by_key(scenes, how.scratch / "scenes"), Tally()
    jobs = [(read, by_key.portion(keys)) for read, keys in batches]

    def placed() -> Iterator[tuple[Place, bytes]]:
        for rows, counts in engine.stream(partial(_examine, how), jobs, "Proving"):
            tally.counts.update(counts)
            yield from rows

    parts = in_stored_order(placed(), how.scratch / "items")
    return Material(parts, by_key, how.picture, Rulebook(how.rules), tally.of("rules"), review), tally


@collector_paused()
def _examine(
    how: Examination, job: tuple[Reader, Portion[Scene]]
) -> tuple[list[tuple[Place, bytes]], Counter[tuple[str, object]]]:
    read, scenes = job[0], {scene.key: scene for scene in job[1]}
    for each in scenes.values():
        _check_schema("scene", each, f"Scene {each.key}")
    photos, rules = photos_of(scenes.values()), _rulebook(how.rules, how.scratch)
    rows, tally = [], Tally()
    for item, split in read():
        _check_schema("item", item, f"Item {item.id}")
        scene = scenes.get(item.scene or "")
        tally.add(item, split, scene, is_proved=not problems(item, scene, rules[item.rules]))
        entries = {entry.name: entry for entry in picture_entries(item, split, photos, how.settings)}
        rows.append(Row(item, split, list(entries.values())).placed())
        if how.withheld and how.withheld[0] == split:
            for name in item.picture_names:
                how.withheld[1].path(name, item.drawings)
    return rows, tally.counts


@lru_cache(maxsize=1)
def _rulebook(root: Path, scratch: Path) -> Rulebook:
    """One for all of a worker's jobs. `scratch` tells one release from the next."""
    return Rulebook(root)


def _check_schema(name: str, record: object, where: str) -> None:
    """No override passes this gate, since readers could not open the result."""
    try:
        validate(name, record, where)
    except InputError as error:
        raise GateError(f"{error} Nothing was written. Build the recipe again.") from error
