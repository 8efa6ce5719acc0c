"""Makes a folder appear whole, and never over another."""

from pathlib import Path

from turnloom.errors import InputError
from turnloom.files.atomic import flush_to_disk
from turnloom.files.text import file_sha256
from turnloom.records.manifest import Manifest
from turnloom.workspace.packaged import is_release, read_manifest


def refuse_occupied(folder: Path) -> None:
    if folder.exists() and not is_release(folder) and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(f"{folder} holds other files. Name a new or empty folder with --out.")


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
            "overwritten. Choose a new version and folder."
        )
    return True


def install(scratch: Path, folder: Path) -> None:
    for file in scratch.rglob("*"):
        if file.is_file():
            flush_to_disk(file)
    if folder.is_dir():
        folder.resolve().rmdir()
    scratch.rename(folder.resolve())
