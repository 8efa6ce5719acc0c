"""Gathers what a release will hold, from a workspace."""

import os
import uuid
from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from importlib.metadata import version as installed

from turnloom import __version__
from turnloom.progress import track
from turnloom.records.base import digest
from turnloom.records.item import Item
from turnloom.records.manifest import FORMAT_VERSION, Manifest, Provenance, ReviewRecord
from turnloom.records.releasing import ReleaseSettings
from turnloom.records.scene import Scene
from turnloom.release.licences import photos_of, picture_entries
from turnloom.release.measures import contents_of
from turnloom.release.package import UNSEALED, Material
from turnloom.release.splits import Pin
from turnloom.workspace import Workspace, views
from turnloom.workspace.reviews import review_standing


def material_of(
    workspace: Workspace, items: list[tuple[Item, str]], scenes: list[Scene], settings: ReleaseSettings
) -> Material:
    items = sorted(items, key=lambda pair: pair[0].id)
    photos = photos_of(scenes)
    entries = {e.name: e for item, split in items for e in picture_entries(item, split, photos, settings)}
    drawings = {drawing.name: (drawing,) for item, _ in items for drawing in item.drawings}

    def picture(name: str) -> bytes:
        return workspace.images.path(name, drawings.get(name, ())).read_bytes()

    return Material(items, scenes, entries, picture)


def draft_manifest(
    workspace: Workspace,
    version: str,
    items: Sequence[tuple[Item, str]],
    provenance: Provenance,
    *,
    unreviewed: bool,
) -> Manifest:
    """The manifest, but for its files and its seal."""
    settings, standing = views.leading_recipe(workspace).release, review_standing(workspace)
    ids = sorted(item.id for item, _ in items)
    return Manifest(
        format=FORMAT_VERSION,
        seal=UNSEALED,
        version=version,
        title=settings.title,
        licence=settings.licence,
        canary=f"DO NOT TRAIN ON THIS BENCHMARK. canary GUID {uuid.UUID(digest(ids, size=32), version=4)}",
        made_with=made_with(),
        contents=contents_of(items),
        picture_licences={},
        review=ReviewRecord(standing.settings.policy, unreviewed, standing.verified(ids), standing.summary),
        provenance=provenance,
        files=(),
    )


def draw_ahead(material: Material) -> None:
    """Draw every missing picture, on all cores: Pillow releases the interpreter's lock as it compresses."""
    names = [name for name, entry in material.entries.items() if entry.origin != "source"]
    pool = ThreadPoolExecutor(os.cpu_count())
    try:
        deque(
            track(pool.map(lambda name: len(material.picture(name)), names), "Drawing", len(names)), maxlen=0
        )
    finally:
        pool.shutdown(cancel_futures=True)


def made_with() -> dict[str, str]:
    """The versions that a release's bytes depend on."""
    return {"turnloom": __version__, "pyarrow": installed("pyarrow"), "pillow": installed("pillow")}


def pins_in(material: Material) -> Iterator[Pin]:
    fingerprints = {scene.key: scene.photo.fingerprint for scene in material.scenes if scene.photo}
    return (Pin(item.group, split, fingerprints.get(item.group, "")) for item, split in material.items)
