"""Gathers what a release will hold, from a workspace, and puts the finished folder in its place."""

import shutil
import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib.metadata import version as installed
from pathlib import Path

from turnloom import __version__
from turnloom.errors import InputError
from turnloom.files.text import file_sha256
from turnloom.records.base import digest
from turnloom.records.item import Item
from turnloom.records.manifest import FORMAT_VERSION, Manifest, Provenance, ReviewRecord
from turnloom.records.releasing import ReleaseSettings
from turnloom.records.scene import Scene
from turnloom.release.ledger import retirements
from turnloom.release.licences import photos_of, picture_entries
from turnloom.release.measures import contents_of
from turnloom.release.package import UNSEALED, Material
from turnloom.release.splits import Pin
from turnloom.workspace import Workspace, views
from turnloom.workspace.packaged import is_release, read_manifest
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
        retired=tuple(retired for _, retired in sorted(retirements(workspace).items())),
    )


def made_with() -> dict[str, str]:
    """The versions that a release's bytes depend on."""
    return {"turnloom": __version__, "pyarrow": installed("pyarrow"), "pillow": installed("pillow")}


def pins_in(material: Material) -> Iterator[Pin]:
    fingerprints = {scene.key: scene.photo.fingerprint for scene in material.scenes if scene.photo}
    return (Pin(item.group, split, fingerprints.get(item.group, "")) for item, split in material.items)


def refuse_occupied(folder: Path) -> None:
    if folder.exists() and not is_release(folder) and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(f"{folder} holds other files. Name a new or empty folder with --out.")


@contextmanager
def scratch_beside(folder: Path) -> Iterator[Path]:
    """A folder to write in, which is gone afterwards unless `install` has moved it."""
    scratch = folder.resolve().with_name(f".{uuid.uuid4().hex}.partial")
    scratch.mkdir(parents=True)
    try:
        yield scratch
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


def is_in_place(folder: Path, manifest: Manifest) -> bool:
    """Whether `folder` already holds exactly this release. Refuses one that holds another."""
    refuse_occupied(folder)
    if not is_release(folder):
        return False
    there = read_manifest(folder)
    paths = ((folder / file.path, file.sha256) for file in manifest.files)
    if there.seal != manifest.seal or not all(p.is_file() and file_sha256(p) == sha for p, sha in paths):
        raise InputError(
            f"{folder} holds version {there.version} with other contents, and a release is never "
            "overwritten. Choose a new version and folder, or delete that one if you never shared it."
        )
    return True


def install(scratch: Path, folder: Path) -> None:
    """Make the release appear whole."""
    if folder.is_dir():
        folder.resolve().rmdir()
    scratch.rename(folder.resolve())
