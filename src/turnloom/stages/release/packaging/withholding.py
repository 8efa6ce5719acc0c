"""Withholds a split's answers, and all that gives them away, in a private key file.

Public ids are keyed on the recipe's seed. Whoever has the seed can rebuild the answers anyway, so it is
the one secret, and the same inputs still give the same bytes.
"""

import hashlib
import hmac
from collections.abc import Iterable, Mapping, Sequence, Set
from dataclasses import replace as replace_fields
from pathlib import Path
from typing import Any

import msgspec
from msgspec.structs import asdict, replace

from turnloom.errors import InputError
from turnloom.files.text import file_sha256
from turnloom.progress import track
from turnloom.records.domain import RuleVerdict
from turnloom.records.item import Edge, Item, SecondPicture, Turn
from turnloom.records.manifest import KeyHeader, Manifest, ReviewLog, Withheld
from turnloom.records.patch import Patch
from turnloom.records.reviewing import JudgedFact
from turnloom.records.scene import Source
from turnloom.stages.release.packaging import shards
from turnloom.stages.release.packaging.material import Material, Row, in_stored_order, rows_in, scenes_by_key
from turnloom.workspace.packaged import KEY_METADATA

LEAST_SECRET_SEED = 2**48

Recipes = Sequence[Mapping[str, Any]]


def seed_of(item: Item, recipes: Recipes) -> int:
    return next((recipe.get("seed", 0) for recipe in recipes if recipe.get("name") == item.recipe), 0)


def masked(name: str, seed: int) -> str:
    return hmac.new(str(seed).encode(), name.encode(), "sha256").hexdigest()[:20]


def seed_failure(items: Iterable[Item], recipes: Recipes) -> str | None:
    guessable = sorted({item.recipe for item in items if abs(seed_of(item, recipes)) < LEAST_SECRET_SEED})
    if not guessable:
        return None
    return (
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


def withhold(
    manifest: Manifest, material: Material, split: str, opened: Set[str], key: Path, scratch: Path
) -> tuple[Manifest, Material]:
    """Write the key, and return what may be public. The facts of the `opened` groups are no secret."""
    recipes = manifest.provenance.recipes
    others = {part: rows for part, rows in material.parts.items() if part[1] != split}
    open_scenes = {row.item.id: row.item.scene for row in rows_in(others)}
    review, secret_review = _divided(material.review, open_scenes.keys(), opened)
    _write_key(key, KeyHeader(split, recipes, secret_review), material)

    listed = (row for row in rows_in(material.parts, split) if _can_be_listed(row, manifest.by_reference))
    shown = in_stored_order(
        (_public_row(row, material, recipes).placed() for row in listed), scratch / "public"
    )
    if not others and not shown:
        raise InputError(
            f"Every item is in {split} and would give its answers away, so nothing is left to show."
        )
    public = replace_fields(
        material,
        parts=dict(sorted((others | dict(shown)).items())),
        scenes=scenes_by_key(
            material.scenes[key] for key in set(open_scenes.values()) if key in material.scenes and key
        ),
        review=review,
    )
    seedless = tuple(
        {field: value for field, value in recipe.items() if field != "seed"} for recipe in recipes
    )
    secret = sum(len(rows) for part, rows in material.parts.items() if part not in others)
    withheld = Withheld(split, secret, secret - sum(map(len, shown.values())), file_sha256(key))
    return replace(
        manifest, provenance=replace(manifest.provenance, recipes=seedless), withheld=withheld
    ), public


def _divided(review: ReviewLog, items: Set[str], groups: Set[str]) -> tuple[ReviewLog, ReviewLog]:
    """The lines about these open items and groups, and all others: even an id hashes its item's answers."""

    def is_open(line: Any) -> bool:
        if isinstance(line, Patch | JudgedFact):
            return line.scene in groups
        return (
            isinstance(line, RuleVerdict) or line.item in items or getattr(line, "reworded_as", "") in items
        )

    public, secret = (
        ReviewLog(
            **{
                name: tuple(each for each in lines if is_open(each) == side)
                for name, lines in asdict(review).items()
            }
        )
        for side in (True, False)
    )
    return public, secret


def _can_be_listed(row: Row, by_reference: bool) -> bool:
    """Not if a prompt states the fact asked, a turn shows a target, or restoring it needs an edit's boxes."""
    item, shown = row.item, _shown(row.item)
    if item.kind != "chain" or any(
        turn.reference_image in shown - set(item.turns[0].images) for turn in item.turns
    ):
        return False
    return not (by_reference and any(e.origin == "edited" and e.name in shown for e in row.pictures))


def _public_row(row: Row, material: Material, recipes: Recipes) -> Row:
    names = _shown(row.item)
    shown = [entry for entry in row.pictures if entry.name in names]
    renamed = {
        entry.name: content_name(
            entry.name, hashlib.sha256(material.picture(entry.name, row.item.drawings)).hexdigest()
        )
        for entry in shown
        if entry.origin != "source"
    }
    names |= {entry.edited_from for entry in shown if entry.edited_from}
    entries = [
        replace(e, name=renamed.get(e.name, e.name), file_name="") for e in row.pictures if e.name in names
    ]
    item = public_item(row.item, seed_of(row.item, recipes), renamed)
    return Row(item, row.split, entries, {public: name for name, public in renamed.items()})


def _shown(item: Item) -> set[str]:
    return {name for turn in item.turns for name in turn.images}


def _write_key(path: Path, header: KeyHeader, material: Material) -> None:
    unwritten = set(material.scenes)

    def scene_once(key: str | None) -> str | None:
        if key is None or key not in unwritten:
            return None
        unwritten.remove(key)
        return msgspec.json.encode(material.scenes[key]).decode()

    def key_row(item: Item) -> shards.Row:
        return shards.row_of(
            item,
            lambda name: material.picture(name, item.drawings),
            public_id=masked(item.id, seed_of(item, header.recipes)),
            scene_json=scene_once(item.scene),
        )

    rows = (key_row(row.item) for row in track(rows_in(material.parts, header.split), "Writing the key"))
    path.touch(mode=0o600)
    metadata = {KEY_METADATA: msgspec.json.encode(header)}
    shards.write_shard(rows, shards.item_schema("public_id", "scene_json", metadata=metadata), path)
