"""Retires reported items, and drafts the release that leaves them out and changes nothing else."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace as replace_fields
from functools import lru_cache, partial
from pathlib import Path

import msgspec
from msgspec.structs import replace

from turnloom.errors import InputError
from turnloom.files.metadata import without_metadata
from turnloom.files.spool import Spool
from turnloom.records.item import Drawing, Item
from turnloom.records.manifest import FORMAT_VERSION, FunnelStep, Manifest, Step
from turnloom.records.releasing import ReleaseSettings
from turnloom.stages.release.packaging.drafting import Tally, made_with, rules_used
from turnloom.stages.release.packaging.examining import Examination, examine
from turnloom.stages.release.packaging.material import Material
from turnloom.stages.release.packaging.withholding import Recipes, masked, seed_of
from turnloom.stages.release.versions import ledger
from turnloom.workspace import Workspace, views
from turnloom.workspace.executor import Engine
from turnloom.workspace.packaged import Release
from turnloom.workspace.reviews import review_standing

_ITEMS_PER_JOB = 1_000


def retire(workspace: Workspace, ids: Collection[str], reason: str) -> list[ledger.Retired]:
    """Keep these items out of every later release. An id may be the public one of a withheld item."""
    if not reason.strip():
        raise InputError("Say what is wrong with the items, with --reason. The card will print it.")
    with workspace.locked():
        found: dict[str, ledger.Retired] = {}
        wanted = set(ids)
        for item, split, recipes in _known_items(workspace, wanted):
            public_id = masked(item.id, seed_of(item, recipes))
            for name in ({item.id, public_id} & wanted) - found.keys():
                found[name] = ledger.Retired(item.id, reason.strip(), split, public_id)
            if len(found) == len(wanted):
                break
        if unknown := sorted(wanted - found.keys()):
            raise InputError(
                f"{workspace.root} and its releases have no item {', '.join(unknown)}. "
                "Give whole ids. Nothing was retired."
            )
        workspace.append(ledger.RETIRED, found.values())
    return list(found.values())


def draft_errata(
    workspace: Workspace, version: str, earlier: Release, scratch: Path, engine: Engine
) -> tuple[Manifest, Material, Tally]:
    """Items and scenes come from the earlier release, so the workspace may have moved on since."""
    before, retired = earlier.manifest, ledger.retirements(workspace)
    staying = (pair for pair in earlier.items() if pair[0].id not in retired)
    items: Spool[tuple[Item, str]] = Spool(tuple[Item, str], staying, scratch / "staying")
    gone = before.contents.items - len(items)
    if not gone:
        raise InputError(f"No item of version {before.version} is retired. Run `turnloom retire ID` first.")
    if not items:
        raise InputError(f"Every item of version {before.version} is retired, so nothing is left to release.")
    recipes = (earlier.key_header or before.provenance).recipes
    stated = msgspec.convert(recipes[-1].get("release", {}) if recipes else {}, ReleaseSettings)
    folder, key = earlier.folder.absolute(), earlier.key and earlier.key.absolute()
    picture = (
        workspace.images.read if before.by_reference else partial(_released_picture, folder, key, scratch)
    )
    how = Examination(scratch, folder, replace(stated, licence=before.licence), picture)
    portions = items.portion(range(len(items))).cut(_ITEMS_PER_JOB)
    batches = [(portion.__iter__, {item.scene for item, _ in portion}) for portion in portions]
    scenes = earlier.scenes(set().union(*(keys for _, keys in batches)))
    material, tally = examine(how, batches, scenes, earlier.review, engine)
    standing = review_standing(workspace)
    if decisions := {decision.item: decision for decision in earlier.review.decisions}:
        standing = replace_fields(standing, decisions=decisions)
    verified = standing.verified([item.id for item, _ in items])
    if before.review.verified in (0, before.contents.items):
        verified = min(before.review.verified, len(items))
    step = FunnelStep("errata", "items", len(items), {"retired": gone})
    manifest = replace(
        before,
        format=FORMAT_VERSION,
        version=version,
        made_with=made_with(),
        contents=tally.contents(),
        review=replace(before.review, verified=verified, domain_rules=rules_used(workspace, material, tally)),
        provenance=replace(before.provenance, recipes=recipes, funnel=(*before.provenance.funnel, step)),
        errata_of=before.version,
        history=(*before.history, Step(before.version, before.seal, "patch", len(items), 0, step.dropped)),
    )
    return manifest, material, tally


def _released_picture(
    folder: Path, key: Path | None, scratch: Path, name: str, _: Sequence[Drawing]
) -> bytes:
    return without_metadata(_opened(folder, key, scratch).picture_bytes(name))


@lru_cache(maxsize=1)
def _opened(folder: Path, key: Path | None, scratch: Path) -> Release:
    """One for all of a worker's jobs. `scratch` tells one command from the next."""
    return Release(folder, key)


def _known_items(workspace: Workspace, ids: set[str]) -> Iterator[tuple[Item, str | None, Recipes]]:
    """Released items, the latest release first, and then the built ones of `ids`, which have no split."""
    for _, folder in reversed(list(ledger.surviving(workspace))):
        release = ledger.open_with_key(workspace, folder)
        recipes = (release.key_header or release.manifest.provenance).recipes
        yield from ((item, split, recipes) for item, split in release.items())
    yield from ((item, None, ()) for item in views.items(workspace, ids))
