"""Withholds a split's answers, and all that gives them away, in a private key file.

Public ids are keyed on the recipe's seed. Whoever has the seed can rebuild the answers anyway, so it is
the one secret, and the same inputs still give the same bytes.
"""

import hashlib
import hmac
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace as replace_fields
from functools import lru_cache
from itertools import chain
from pathlib import Path
from typing import Any

import msgspec
from msgspec.structs import replace

from turnloom.errors import GateError, InputError
from turnloom.files.spool import kept
from turnloom.files.text import file_sha256
from turnloom.progress import track
from turnloom.records.item import Edge, Item, SecondPicture, Turn
from turnloom.records.manifest import KeyHeader, Manifest, PictureEntry, Withheld
from turnloom.records.scene import Source
from turnloom.stages.release.packaging.files import Material, in_stored_order, placed_items, scenes_by_key
from turnloom.stages.release.packaging.shards import item_schema, row_of, write_single_file
from turnloom.workspace.packaged import KEY_METADATA

LEAST_SECRET_SEED = 2**48

Recipes = Sequence[Mapping[str, Any]]


def seed_of(item: Item, recipes: Recipes) -> int:
    return next((recipe.get("seed", 0) for recipe in recipes if recipe.get("name") == item.recipe), 0)


def masked(name: str, seed: int) -> str:
    return hmac.new(str(seed).encode(), name.encode(), "sha256").hexdigest()[:20]


def check_seeds(items: Iterable[Item], recipes: Recipes) -> None:
    if guessable := sorted(
        {item.recipe for item in items if abs(seed_of(item, recipes)) < LEAST_SECRET_SEED}
    ):
        raise GateError(
            f"The seed of recipe {', '.join(guessable)} can be guessed, so anyone can rebuild the withheld "
            "answers. Build it with --seed and a secret random number of 16 to 18 digits."
        )


def public_item(item: Item, seed: int, names: Mapping[str, str]) -> Item:
    """What a model is shown, and no more. A field that is added to items later stays out by default."""
    turns = tuple(
        Turn(
            turn=turn.turn,
            output=turn.output,
            prompt=turn.prompt,
            images=tuple(names.get(name, name) for name in turn.images),
            options=turn.options,
            depends_on=tuple(Edge(edge.turn, edge.kind, edge.evidence) for edge in turn.depends_on),
            dynamic=turn.dynamic,
            multiple=turn.multiple,
        )
        for turn in item.turns
    )
    shown = item.photo if item.photo in _shown(item) else None
    return Item(
        id=masked(item.id, seed),
        kind=item.kind,
        task=item.task,
        source=Source(item.source.corpus, Path(shown).stem if shown else masked(item.group, seed)),
        turns=turns,
        family=item.family,
        lineage=masked(item.lineage or item.id, seed),
        photo=shown,
        recipe=item.recipe,
        origin=item.origin,
        domain=item.domain,
        sources=tuple(
            Source(each.corpus, Path(name).stem)
            for each, name in zip(item.sources, item.premises_by_photo, strict=False)
        ),
        second=item.second and SecondPicture(item.second.photo, ()),
    )


def content_name(name: str, sha256: str) -> str:
    """A drawing's own name hashes its spec, which holds boxes and states that could be searched for."""
    return f"images/{sha256[:32]}{Path(name).suffix}"


def withhold(manifest: Manifest, material: Material, split: str, key: Path) -> tuple[Manifest, Material]:
    """Write the key, and return what may be public."""
    recipes = manifest.provenance.recipes
    secret = in_stored_order(kept(material.items, lambda pair: pair[1] == split))
    others = kept(material.items, lambda pair: pair[1] != split)
    _write_key(key, KeyHeader(split, recipes), secret, material)

    listed = kept(secret, lambda pair: _can_be_listed(pair[0], material, manifest.by_reference))
    shown = {name for item, _ in listed for name in _shown(item)}
    drawn = (name for name in sorted(shown) if material.entries[name].origin != "source")
    names = {name: content_name(name, hashlib.sha256(material.picture(name)).hexdigest()) for name in drawn}
    originals = {public: name for name, public in names.items()}
    open_names = {name for item, _ in others for name in item.picture_names}
    entries = {entry.name: entry for entry in _with_sources(open_names, material)}
    for entry in _with_sources(shown, material):
        name = names.get(entry.name, entry.name)
        entries[name] = replace(entry, name=name, file_name="", split=split)
    open_scenes = {item.scene for item, _ in others}
    masked_items = ((public_item(item, seed_of(item, recipes), names), split) for item, _ in listed)
    public = replace_fields(
        material,
        items=placed_items(chain(others, masked_items)),
        scenes=scenes_by_key(material.scenes[key] for key in material.scenes if key in open_scenes),
        entries=entries,
        picture=lambda name: material.picture(originals.get(name, name)),
    )
    if not public.items:
        raise InputError(
            f"Every item is in {split} and would give its answers away, so nothing is left to show."
        )
    seedless = tuple(
        {field: value for field, value in recipe.items() if field != "seed"} for recipe in recipes
    )
    withheld = Withheld(split, len(secret), len(secret) - len(listed), file_sha256(key))
    return replace(
        manifest, provenance=replace(manifest.provenance, recipes=seedless), withheld=withheld
    ), public


def _can_be_listed(item: Item, material: Material, by_reference: bool) -> bool:
    """Not if a prompt states the fact asked, a turn shows a target, or restoring it needs an edit's boxes."""
    shown = _shown(item)
    if item.kind != "chain" or any(
        turn.reference_image in shown - set(item.turns[0].images) for turn in item.turns
    ):
        return False
    return not (by_reference and any(material.entries[name].origin == "edited" for name in shown))


def _shown(item: Item) -> set[str]:
    return {name for turn in item.turns for name in turn.images}


def _with_sources(names: Iterable[str], material: Material) -> Iterator[PictureEntry]:
    for name in sorted(names):
        yield (entry := material.entries[name])
        if entry.edited_from:
            yield material.entries[entry.edited_from]


def _write_key(path: Path, header: KeyHeader, items: Sequence[tuple[Item, str]], material: Material) -> None:
    unwritten = set(material.scenes)

    def scene_once(key: str | None) -> str | None:
        if key is None or key not in unwritten:
            return None
        unwritten.remove(key)
        return msgspec.json.encode(material.scenes[key]).decode()

    picture = lru_cache(maxsize=16)(material.picture)
    rows = (
        row_of(
            item,
            picture,
            public_id=masked(item.id, seed_of(item, header.recipes)),
            scene_json=scene_once(item.scene),
        )
        for item, _ in track(items, "Writing the key")
    )
    path.touch(mode=0o600)
    metadata = {KEY_METADATA: msgspec.json.encode(header)}
    write_single_file(rows, item_schema("public_id", "scene_json", metadata=metadata), path)
