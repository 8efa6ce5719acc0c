"""What goes into a release. Its items wait in a scratch file, of which any worker can read a part."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from sys import intern

import msgspec

from turnloom.files.spool import Portion, Spool, SpooledIndex
from turnloom.programs.rulebook import Rulebook
from turnloom.records.item import Drawing, Item
from turnloom.records.manifest import CONFIGS, PictureEntry, ReviewLog
from turnloom.records.scene import Scene

Pictures = Callable[[str, Sequence[Drawing]], bytes]
Place = tuple[str, str, str, str]
"""A config, a split, a photograph and an id. In that order, a row group stores a picture once."""


class Row(msgspec.Struct, frozen=True, array_like=True):
    item: Item
    split: str
    pictures: list[PictureEntry]
    """Those that the item names, and the photographs that they were edited from."""
    originals: dict[str, str] = msgspec.field(default_factory=dict)
    """For a picture whose public name is another, its own."""

    def placed(self) -> tuple[Place, bytes]:
        place = (CONFIGS[self.item.kind], self.split, self.item.photo or "", self.item.id)
        return place, msgspec.msgpack.encode(self)


Parts = Mapping[tuple[str, str], Portion[Row]]
"""By config and split."""


@dataclass(frozen=True)
class Material:
    parts: Parts
    scenes: Mapping[str, Scene]
    picture: Pictures
    rules: Rulebook
    rule_names: Collection[str]
    """With those of withheld items, whose public rows name none."""
    review: ReviewLog


def in_stored_order(placed: Iterable[tuple[Place, bytes]], path: Path) -> Parts:
    spool: Spool[Row] = Spool(Row, path=path)
    parts = defaultdict(list)
    for position, ((config, split, photo, name), content) in enumerate(placed):
        spool.append(msgspec.Raw(content))
        parts[config, split].append((intern(photo), name, position))
    return {part: spool.portion(position for *_, position in sorted(parts[part])) for part in sorted(parts)}


def rows_in(parts: Parts, split: str | None = None) -> Iterator[Row]:
    return (row for (_, its), rows in parts.items() if split in (None, its) for row in rows)


def scenes_by_key(scenes: Iterable[Scene], path: Path | None = None) -> SpooledIndex[Scene]:
    return SpooledIndex(Scene, scenes, lambda scene: scene.key, path)
