"""The items as the filter sees them: a shard at a time, and only the columns that it needs."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate

import numpy as np
from msgspec.structs import asdict
from numpy.typing import NDArray

from turnloom.records.base import Record
from turnloom.records.filtering import filter_basis
from turnloom.records.item import Illustrated, Item, Origin, SecondPicture
from turnloom.records.patch import Patch, apply_patches
from turnloom.records.scene import Premise, Question, Scene, Source
from turnloom.stages.filter.scorer import OBJECT_KINDS, PicturePremise
from turnloom.workspace import Workspace, views
from turnloom.workspace.tables import ITEMS, SCENES, Table


class _ItemPlace(Record, frozen=True):
    id: str
    scene: str | None = None


class _ItemColumns(_ItemPlace, frozen=True):
    task: str = ""
    source: Source = Source("", "")
    photo: str | None = None
    premises: tuple[Premise, ...] = ()
    origin: Origin | None = None
    illustrated: Illustrated | None = None
    second: SecondPicture | None = None
    pair: str = ""


class _SceneKey(Record, frozen=True):
    key: str


class _SceneVotes(_SceneKey, frozen=True):
    rendered: bool = False
    questions: tuple[Question, ...] = ()


@dataclass(frozen=True, slots=True)
class ItemPremises:
    """As much of an item as the filter needs."""

    id: str
    basis: str
    task: str
    group: str
    premises: tuple[PicturePremise, ...]


@dataclass(frozen=True)
class ItemShard:
    """A shard of items, with all that a worker must know to filter it alone."""

    items: str
    repeats: frozenset[int]
    """The rows whose item came earlier, from this recipe or another."""
    scenes: tuple[str, ...]
    """The shards that hold its scenes."""
    patches: dict[str, list[Patch]]


def item_shards(workspace: Workspace) -> list[ItemShard]:
    """Keys are matched in packed arrays, which take a few dozen bytes for each item."""
    live = workspace.live_shards()
    items, scene_shards = live.get(ITEMS.name, []), live.get(SCENES.name, [])
    keys = [
        _packed([scene.key for scene in workspace.read_shard(Table(SCENES.name, _SceneKey), shard)])
        for shard in scene_shards
    ]
    homes = np.repeat(np.arange(len(keys)), [len(one) for one in keys])
    known, first = np.unique(np.concatenate([_packed([]), *keys]), return_index=True)
    patches = views.patches_by_scene(workspace)
    ids, needs = [], []
    for shard in items:
        places = list(workspace.read_shard(Table(ITEMS.name, _ItemPlace), shard))
        ids.append(_packed([place.id for place in places]))
        scenes = list({key for place in places if place.scene for key in place.scene.split("+")})
        found = np.searchsorted(known, _packed(scenes))
        own = tuple(scene_shards[home] for home in np.unique(homes[first[found[found < len(known)]]]))
        needs.append((own, {key: patches[key] for key in scenes if key in patches}))
    return [
        ItemShard(shard, repeats, *need)
        for shard, repeats, need in zip(items, _repeats(ids), needs, strict=True)
    ]


def read_premises(workspace: Workspace, shard: ItemShard) -> Iterator[ItemPremises]:
    rendered, votes = set(), defaultdict[tuple[str, str], tuple[str, ...]](tuple)
    for scene in _scenes(workspace, shard):
        if scene.rendered:
            rendered.add(scene.key)
        votes |= {(scene.key, _plain(q.text)): q.human_answers for q in scene.questions if q.human_answers}
    for number, row in enumerate(workspace.read_shard(Table(ITEMS.name, _ItemColumns), shard.items)):
        if number in shard.repeats:
            continue
        item = Item(kind="chain", turns=(), **asdict(row))
        premises = (
            PicturePremise(
                photo,
                one,
                key in rendered,
                votes[key, _plain(one.question)] if one.question else (),
                is_a_finding=(item.illustrated or item).origin == "model" and one.kind in OBJECT_KINDS,
            )
            for key, (photo, own) in zip(item.picture_keys, item.premises_by_photo.items(), strict=False)
            for one in own
        )
        yield ItemPremises(item.id, filter_basis(item), item.task, item.group, tuple(premises))


def _scenes(workspace: Workspace, shard: ItemShard) -> Iterator[Scene]:
    for name in shard.scenes:
        for row in workspace.read_shard(Table(SCENES.name, _SceneVotes), name):
            scene = Scene(row.key, (), questions=row.questions, rendered=row.rendered)
            yield apply_patches(scene, shard.patches.get(row.key, ()))


def _repeats(ids: Sequence[NDArray[np.bytes_]]) -> Iterator[frozenset[int]]:
    every = np.concatenate([_packed([]), *ids])
    repeated = np.ones(len(every), dtype=bool)
    repeated[np.unique(every, return_index=True)[1]] = False
    for own, end in zip(ids, accumulate(map(len, ids)), strict=True):
        yield frozenset(np.flatnonzero(repeated[end - len(own) : end]).tolist())


def _packed(keys: Sequence[str]) -> NDArray[np.bytes_]:
    return np.array([key.encode() for key in keys], dtype=np.bytes_)


def _plain(question: str) -> str:
    return question.strip().lower()
