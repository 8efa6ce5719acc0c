"""What a workspace remembers of its releases: their versions, their splits, and the retired items."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from turnloom.errors import InputError
from turnloom.records.base import Record
from turnloom.records.manifest import Manifest, Retirement
from turnloom.release.splits import PINS, Pin
from turnloom.workspace import Workspace
from turnloom.workspace.packaged import MANIFEST, Release, is_release, read_manifest
from turnloom.workspace.tables import SELECTED, Log


class Made(Record, frozen=True):
    """A version that was written, or published. `folder` is relative if it lies inside the workspace."""

    version: str
    seal: str
    folder: str
    published: str | None = None


class Retired(Record, frozen=True):
    """A reported item. `split` is null if it was never released; `public_id` is its id where withheld."""

    item: str
    reason: str
    split: str | None
    public_id: str


RELEASES = Log("releases", Made)
RETIRED = Log("retired", Retired)


def plain_version(version: str) -> str:
    """The version without the `v` that its tag has.

    >>> plain_version("v1.2.0"), plain_version("2.0.0-rc1")
    ('1.2.0', '2.0.0-rc1')
    """
    match = re.fullmatch(r"v?(\d{1,9}(\.\d{1,9}){0,2}(-[0-9A-Za-z]+([.-][0-9A-Za-z]+)*)?)", version, re.ASCII)
    if match is None or len(version) > 64:
        raise InputError(f"{version!r} is not a version. Use one like 1.2.0 or 1.2.0-rc1.")
    return match[1]


def default_folder(workspace: Workspace, version: str) -> Path:
    return workspace.root / "releases" / version


def key_path(workspace: Workspace, version: str) -> Path:
    return workspace.root / "keys" / f"{version}.parquet"


def open_with_key(workspace: Workspace, folder: Path) -> Release:
    manifest = read_manifest(folder)
    key = key_path(workspace, manifest.version) if manifest.withheld else None
    if key and not key.is_file():
        raise InputError(f"Version {manifest.version} withholds answers. Put its key back at {key}.")
    return Release(folder, key)


def find_release(root: Path, name: str) -> Path:
    """The folder `name`, or else that of the workspace's release of this version."""
    if is_release(Path(name)):
        return Path(name)
    if Path(name).is_dir() or not Workspace.exists(root):
        raise InputError(f"{name} is not a release. Name its folder, or its version and workspace (-w).")
    folders = dict(surviving(Workspace.open(root)))
    if (version := name.removeprefix("v")) not in folders:
        known = f"Its versions: {', '.join(folders)}." if folders else "Run `turnloom release VERSION`."
        raise InputError(f"{name} is neither a release's folder nor a version in {root}. {known}")
    return folders[version]


def latest_release(root: Path) -> Path:
    """The workspace's highest version, wherever it was written."""
    workspace = Workspace.open(root)
    copied = (path for path in (root / "releases").glob("[!.]*") if is_release(path))
    folders = {read_manifest(path).version: path for path in sorted(copied)} | dict(surviving(workspace))
    if not folders:
        raise InputError(f"{root} has no release. Run `turnloom release`, or name a release's folder.")
    return folders[max(folders, key=_precedence)]


def version_numbers(version: str) -> list[int]:
    return [*map(int, version.partition("-")[0].split(".")), 0, 0][:3]


def _precedence(version: str) -> tuple[list[int], bool, list[str]]:
    """
    >>> sorted(["1.10.0", "1.9.1", "1.10.0-rc10", "1.10.0-rc2"], key=_precedence)
    ['1.9.1', '1.10.0-rc2', '1.10.0-rc10', '1.10.0']
    """
    label = version.partition("-")[2]
    return version_numbers(version), not label, [part.zfill(9) for part in re.split(r"(\d+)", label)]


def surviving(workspace: Workspace) -> Iterator[tuple[str, Path]]:
    """Each version whose folder is still there, in the order in which they were made."""
    for made in workspace.entries(RELEASES):
        folder = workspace.root / made.folder
        if (
            not made.published
            and is_release(folder)
            and made.seal.encode() in (folder / MANIFEST).read_bytes()
        ):
            yield made.version, folder


def maker_of(root: Path, release: Release) -> Workspace | None:
    """The workspace at `root`, if there is one and it made this release."""
    workspace = Workspace.open(root) if Workspace.exists(root) else None
    made = workspace and any(made.seal == release.manifest.seal for made in workspace.entries(RELEASES))
    return workspace if made else None


def selector_of(root: Path, release: Release) -> Workspace | None:
    """The workspace at `root`, if its current selection is this release and so explains what that lacks."""
    workspace = maker_of(root, release)
    selected = {row.item for row in workspace.read(SELECTED)} if workspace else set()
    same = len(selected) == release.manifest.contents.items and all(
        item.id in selected for item, split in release.public_items() if not release.lacks_answers(split)
    )
    return workspace if same else None


def refuse_reuse(workspace: Workspace, manifest: Manifest) -> None:
    """A version names one set of bytes. Only one that was deleted, and never published, is free again."""
    for made in workspace.entries(RELEASES):
        if made.version == manifest.version and made.seal != manifest.seal and made.published:
            raise InputError(
                f"Version {made.version} was published to {made.published} with other contents. "
                "Choose a new version."
            )
    for version, folder in surviving(workspace):
        if version == manifest.version and read_manifest(folder).seal != manifest.seal:
            raise InputError(
                f"Version {version} exists at {folder} with other contents, and is never overwritten. "
                "Choose a new version, or delete that folder if you never shared it."
            )


def remember(workspace: Workspace, folder: Path, manifest: Manifest, published: str | None = None) -> None:
    folder, root = folder.resolve(), workspace.root.resolve()
    place = folder.relative_to(root) if folder.is_relative_to(root) else folder
    made = Made(manifest.version, manifest.seal, place.as_posix(), published)
    if made not in workspace.entries(RELEASES):
        workspace.append(RELEASES, [made])


def add_pins(workspace: Workspace, pins: Iterable[Pin]) -> None:
    kept = {pin.group: pin for pin in pins} | {pin.group: pin for pin in workspace.read(PINS)}
    workspace.replace(PINS, [kept[group] for group in sorted(kept)])


def pins_of(release: Release) -> Iterator[Pin]:
    """The splits of a release that may come from another workspace."""
    for item, split in release.public_items():
        if not release.lacks_answers(split):
            yield Pin(item.group, split)
    for entry in release.pictures.values():
        if entry.origin == "source":
            yield Pin(Path(entry.name).stem, entry.split, entry.fingerprint)


def retirements(workspace: Workspace) -> dict[str, Retired]:
    return {retired.item: retired for retired in workspace.entries(RETIRED)}


def public_retirements(workspace: Workspace, withheld: str | None) -> tuple[Retirement, ...]:
    released = (retired for retired in retirements(workspace).values() if retired.split)
    named = ((r.public_id if r.split == withheld else r.item, r.reason) for r in released)
    return tuple(Retirement(*pair) for pair in sorted(named))
