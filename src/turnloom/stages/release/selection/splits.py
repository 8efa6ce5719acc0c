"""Splits by picture. Copies of one photograph share a split, and a released picture keeps its own."""

import re
from collections.abc import Iterable, Mapping, Sequence
from itertools import accumulate

from turnloom.errors import InputError
from turnloom.files.copies import hash_pairs
from turnloom.records.base import Record, unit_hash
from turnloom.records.scene import Photo, Source, Step
from turnloom.workspace import Workspace
from turnloom.workspace.executor import Engine
from turnloom.workspace.photographs import joined, workspace_originals
from turnloom.workspace.tables import SCENES, Table

_IDS_FROM = {"vqav2": "coco", "aokvqa": "coco", "okvqa": "coco", "gqa": "vg"}


class Pin(Record, frozen=True):
    """The split in which a group was released."""

    group: str
    split: str
    fingerprint: str = ""


class _Pictured(Record, frozen=True):
    """The columns of a scene that tell its copies."""

    key: str
    sources: tuple[Source, ...]
    photo: Photo | None = None
    steps: tuple[Step, ...] = ()


_PICTURED = Table(SCENES.name, _Pictured)
PINS = Table("split_pins", Pin)


class Splitter:
    """Gives each group of items a split. The draw depends on the picture alone, and on no seed."""

    def __init__(
        self,
        shares: Mapping[str, float],
        copies: Sequence[set[str]],
        pins: Iterable[Pin],
        pairs: Iterable[str] = (),
    ) -> None:
        _check(shares)
        self._shares = dict(sorted((name, share) for name, share in shares.items() if share))
        pinned = {pin.group: pin.split for pin in pins}
        self._known: dict[str, str | None] = dict(pinned)
        for groups in copies:
            released = {self._known[group] for group in groups if group in self._known}
            choices = released or {self._drawn(min(groups))}
            self._known |= dict.fromkeys(groups, next(iter(choices)) if len(choices) == 1 else None)
        # A pair goes where either of its pictures was released, unless they were released apart.
        for groups in joined([*copies, *(set(pair.split("+")) for pair in pairs)]):
            released = {pinned[group] for group in groups if group in pinned}
            if len(released) <= 1:
                self._known |= dict.fromkeys(groups, next(iter(released), None) or self._drawn(min(groups)))

    def shared_split(self, groups: Iterable[str]) -> str | None:
        splits = set(map(self.split_of, groups))
        return splits.pop() if len(splits) == 1 else None

    def split_of(self, group: str) -> str | None:
        """None for a photograph whose copies were released in two different splits."""
        if group not in self._known:
            self._known[group] = self._drawn(group)
        return self._known[group]

    def _drawn(self, group: str) -> str:
        point = unit_hash("split", group) * sum(self._shares.values())
        ends = zip(self._shares, accumulate(self._shares.values()), strict=True)
        return next(name for name, end in ends if point <= end)


def copies_in(workspace: Workspace, pins: Sequence[Pin], engine: Engine) -> list[set[str]]:
    """Sets of groups that show the same photograph: by a corpus's id, by bytes, or by look."""
    holders: dict[str, str] = {}
    links: list[set[str]] = []

    def hold(mark: str, group: str) -> None:
        if (first := holders.setdefault(mark, group)) != group:
            links.append({first, group})

    prints = {pin.fingerprint for pin in pins}
    for scene in workspace.read(_PICTURED):
        for source in scene.sources:
            hold(f"{_IDS_FROM.get(source.corpus, source.corpus)}:{source.image_id}", scene.key)
        for photo in filter(None, (scene.photo, *(step.photo for step in scene.steps))):
            prints.add(photo.fingerprint)
            for mark in filter(None, (photo.name, photo.fingerprint)):
                hold(mark, scene.key)
    former = []
    for pin in (pin for pin in pins if pin.fingerprint):
        hold(pin.fingerprint, pin.group)
        for name in (f"images/{pin.group}.jpg", f"images/{pin.group}.png"):
            if name not in holders and name in workspace.images:
                hold(name, pin.group)
                former.append(name)
    hashes = sorted(prints - {""})
    alike = [(hashes[first], hashes[second]) for first, second in hash_pairs(hashes)]
    alike += workspace_originals(workspace, former, engine).items()
    return joined([*links, *({holders[first], holders[second]} for first, second in alike)])


def _check(shares: Mapping[str, float]) -> None:
    if not any(shares.values()):
        raise InputError("The recipe's select.splits gives no split a share. Try { test = 1.0 }.")
    for name in shares:
        if name == "all" or not re.fullmatch(r"[a-z][a-z0-9_]{0,31}", name):
            raise InputError(
                f"`datasets` cannot name a split '{name}'. In the recipe's select.splits, use lower-case "
                "letters, digits and underscores, and not 'all'."
            )
