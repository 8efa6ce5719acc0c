"""Splits by picture. Copies of one photograph share a split, and a released picture keeps its own."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import accumulate

import networkx as nx
import numpy as np

from turnloom.errors import InputError
from turnloom.records.base import Record, unit_hash
from turnloom.records.scene import Scene
from turnloom.workspace.tables import Table

NEAR_BITS = 6
"""Two pictures are near-duplicates if their 64-bit fingerprints differ in no more bits than this."""

_IDS_FROM = {"vqav2": "coco", "aokvqa": "coco", "gqa": "vg"}
_BLOCK = 512
_BITS_SET = np.array([value.bit_count() for value in range(2**16)], dtype=np.uint8)


class Pin(Record, frozen=True):
    """The split in which a group was released."""

    group: str
    split: str
    fingerprint: str = ""


PINS = Table("split_pins", Pin)


class Splitter:
    """Gives each group of items a split. The draw depends on the picture alone, and on no seed."""

    def __init__(self, shares: Mapping[str, float], scenes: Iterable[Scene], pins: Iterable[Pin]) -> None:
        _check(shares)
        self._shares = dict(sorted((name, share) for name, share in shares.items() if share))
        pins = list(pins)
        self._pinned = {pin.group: pin.split for pin in pins}
        self._linked: dict[str, str | None] = {}
        for cluster in _clusters(scenes, pins):
            released = {self._pinned[group] for group in cluster if group in self._pinned}
            choices = released or {self._drawn(min(cluster))}
            self._linked |= dict.fromkeys(cluster, next(iter(choices)) if len(choices) == 1 else None)

    def split_of(self, group: str) -> str | None:
        """None for a new picture that resembles pictures released in two different splits."""
        if group in self._pinned:
            return self._pinned[group]
        return self._linked[group] if group in self._linked else self._drawn(group)

    def _drawn(self, group: str) -> str:
        point = unit_hash("split", group) * sum(self._shares.values())
        ends = zip(self._shares, accumulate(self._shares.values()), strict=True)
        return next(name for name, end in ends if point <= end)


def near_pairs(fingerprints: Sequence[int]) -> Iterator[tuple[int, int]]:
    """The positions of near-duplicates. Two such agree wholly in one of `NEAR_BITS + 1` bands of bits.

    >>> sorted(set(near_pairs([0b0, 2**64 - 1, 0b111111, 0b1111111 << 20])))
    [(0, 2)]
    """
    values = np.array(fingerprints, dtype=np.uint64)
    width = 64 // (NEAR_BITS + 1)
    for band in range(NEAR_BITS + 1):
        keys = (values >> np.uint64(band * width)) & np.uint64(2**width - 1)
        for key in np.unique(keys):
            members = np.flatnonzero(keys == key)
            for start in range(0, len(members) - 1, _BLOCK):
                block, rest = members[start : start + _BLOCK], members[start:]
                differing = (values[block, None] ^ values[None, rest])[..., None].view(np.uint16)
                rows, columns = np.nonzero(_BITS_SET[differing].sum(axis=-1) <= NEAR_BITS)
                pairs = zip(block[rows].tolist(), rest[columns].tolist(), strict=True)
                yield from ((first, second) for first, second in pairs if first < second)


def _clusters(scenes: Iterable[Scene], pins: Sequence[Pin]) -> Iterator[set[str]]:
    """Sets of groups that show the same photograph: by a corpus's id, by bytes, or by look."""
    sharing: defaultdict[object, set[str]] = defaultdict(set)
    looks: defaultdict[int, set[str]] = defaultdict(set)
    for scene in scenes:
        for source in scene.sources:
            sharing[_IDS_FROM.get(source.corpus, source.corpus), source.image_id].add(scene.key)
        for photo in filter(None, (scene.photo, *(step.photo for step in scene.steps))):
            sharing[photo.name].add(scene.key)
            if photo.fingerprint:
                looks[int(photo.fingerprint, 16)].add(scene.key)
    for pin in pins:
        if pin.fingerprint:
            looks[int(pin.fingerprint, 16)].add(pin.group)
    joined = nx.utils.UnionFind()
    for groups in (*sharing.values(), *looks.values()):
        if len(groups) > 1:
            joined.union(*groups)
    delegates = [min(groups) for groups in looks.values()]
    for first, second in near_pairs(list(looks)):
        joined.union(delegates[first], delegates[second])
    return joined.to_sets()


def _check(shares: Mapping[str, float]) -> None:
    if not any(shares.values()):
        raise InputError("The recipe's select.splits gives no split a share. Try { test = 1.0 }.")
    for name in shares:
        if name == "all" or not re.fullmatch(r"[a-z][a-z0-9_]{0,31}", name):
            raise InputError(
                f"`datasets` cannot name a split '{name}'. In the recipe's select.splits, use lower-case "
                "letters, digits and underscores, and not 'all'."
            )
