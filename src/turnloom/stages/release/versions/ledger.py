"""What a workspace remembers of its releases: their versions, their splits, and the retired items."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from msgspec.structs import replace

from turnloom.errors import InputError
from turnloom.files.text import file_sha256
from turnloom.records.base import Record
from turnloom.records.manifest import Bump, Made, Manifest, Retirement
from turnloom.stages.release.selection.splits import PINS, Pin
from turnloom.workspace import Workspace
from turnloom.workspace.packaged import MANIFEST, Release, is_release, read_manifest
from turnloom.workspace.tables import RELEASES, Log


class Retired(Record, frozen=True):
    """A reported item. `split` is null if it was never released; `public_id` is its id where withheld."""

    item: str
    reason: str
    split: str | None
    public_id: str


RETIRED = Log("retired", Retired)
_BUMPS: tuple[Bump, ...] = ("major", "minor", "patch", "none")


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


def find_release(workspace: Workspace, name: str) -> Path:
    """The folder `name`, or else that of this version in the workspace, which need not exist."""
    root = workspace.root
    if is_release(Path(name)):
        return Path(name)
    if Path(name).is_dir() or not Workspace.exists(root):
        raise InputError(f"{name} is not a release. Name its folder, or its version and workspace (-w).")
    folders = dict(surviving(workspace))
    if (version := name.removeprefix("v")) not in folders:
        known = f"Its versions: {', '.join(folders)}." if folders else "Run `turnloom release VERSION`."
        raise InputError(f"{name} is neither a release's folder nor a version in {root}. {known}")
    return folders[version]


def latest_release(workspace: Workspace) -> Path:
    """The workspace's highest version, wherever it was written."""
    root = workspace.root
    copied = (path for path in (root / "releases").glob("[!.]*") if is_release(path))
    folders = {read_manifest(path).version: path for path in sorted(copied)} | dict(surviving(workspace))
    if not folders:
        raise InputError(f"{root} has no release. Run `turnloom release`, or name a release's folder.")
    return folders[max(folders, key=_precedence)]


def version_numbers(version: str) -> list[int]:
    return [*map(int, version.partition("-")[0].split(".")), 0, 0][:3]


def bump_between(before: str, after: str) -> Bump:
    """
    >>> bump_between("1.2.0", "1.2.1"), bump_between("1.2.3", "2"), bump_between("1.0.0-rc1", "1.0.0")
    ('patch', 'major', 'patch')
    """
    old, new = version_numbers(before), version_numbers(after)
    differing = (bump for bump, first, second in zip(_BUMPS, old, new, strict=False) if first != second)
    return next(differing, "none" if before == after else "patch")


def claimed_bump(before: str, after: str) -> Bump:
    """The same, except that a trial such as 1.0.0-rc1 promises nothing to its own final version."""
    is_trial = "-" in before and before != after and version_numbers(before) == version_numbers(after)
    return "major" if is_trial else bump_between(before, after)


def is_enough(made: Bump, needed: Bump) -> bool:
    return _BUMPS.index(made) <= _BUMPS.index(needed)


def bumped(version: str, bump: Bump) -> str:
    """
    >>> bumped("1.2.3", "minor"), bumped("0.4", "major")
    ('1.3.0', '1.0.0')
    """
    numbers, at = version_numbers(version), _BUMPS.index(bump)
    return ".".join(map(str, [*numbers[:at], numbers[at] + 1, 0, 0][:3]))


def predecessor(workspace: Workspace, version: str | None) -> Made | None:
    """The highest version with lower numbers than this one, or the highest of all."""
    lower = (
        made
        for made in remembered(workspace)
        if not made.published
        and (version is None or version_numbers(made.version) < version_numbers(version))
    )
    return max(
        lower, key=lambda made: (_precedence(made.version), bool(folder_of(workspace, made))), default=None
    )


def _precedence(version: str) -> tuple[list[int], bool, list[str]]:
    """
    >>> sorted(["1.10.0", "1.9.1", "1.10.0-rc10", "1.10.0-rc2"], key=_precedence)
    ['1.9.1', '1.10.0-rc2', '1.10.0-rc10', '1.10.0']
    """
    label = version.partition("-")[2]
    return version_numbers(version), not label, [part.zfill(9) for part in re.split(r"(\d+)", label)]


def remembered(workspace: Workspace) -> list[Made]:
    """What was made or published, in order, less what was forgotten since."""
    entries: list[Made] = []
    for made in workspace.entries(RELEASES):
        entries = [one for one in entries if one.seal != made.seal] if made.forgotten else [*entries, made]
    return entries


def folder_of(workspace: Workspace, made: Made) -> Path | None:
    """None if the release was moved or deleted."""
    folder = workspace.root / made.folder
    return folder if is_release(folder) and made.seal.encode() in (folder / MANIFEST).read_bytes() else None


def surviving(workspace: Workspace) -> Iterator[tuple[str, Path]]:
    """Each version whose folder is still there, in the order in which they were made."""
    for made in remembered(workspace):
        if not made.published and (folder := folder_of(workspace, made)):
            yield made.version, folder


def has_made(workspace: Workspace, seal: str) -> bool:
    """Whether the workspace exists, and made the release with this seal."""
    entries = workspace.entries(RELEASES) if Workspace.exists(workspace.root) else ()
    return any(made.seal == seal for made in entries)


def made_last(workspace: Workspace, release: Release) -> bool:
    """Whether this is the workspace's latest release, so that its selection explains what that lacks."""
    entries = remembered(workspace) if Workspace.exists(workspace.root) else []
    return [made.seal for made in entries if not made.published][-1:] == [release.manifest.seal]


def refuse_reuse(workspace: Workspace, manifest: Manifest) -> None:
    """A version names one set of bytes, wherever its folder has gone."""
    for made in reversed(remembered(workspace)):
        if made.version == manifest.version and made.seal != manifest.seal:
            if made.published:
                raise InputError(
                    f"Version {made.version} was published to {made.published} with other contents. "
                    "Choose a new version."
                )
            raise InputError(
                f"Version {made.version} was made with other contents, and is never overwritten. "
                f"Choose a new version. {if_never_shared(made.version)}"
            )
    key = key_path(workspace, manifest.version)
    if manifest.withheld and key.is_file() and file_sha256(key) != manifest.withheld.key_sha256:
        raise InputError(f"{key} is the key of another release. Choose a new version.")


def if_never_shared(version: str) -> str:
    return f"If you never shared {version}, delete its folder and run `turnloom forget {version}`."


def forget(workspace: Workspace, version: str) -> set[str]:
    """Free a version's number, and return its seals. Its key is kept under another name."""
    entries = [made for made in remembered(workspace) if made.version == version]
    if not entries:
        raise InputError(f"{workspace.root} has made no version {version}.")
    for made in reversed(entries):
        if made.published:
            raise InputError(f"Version {version} was published to {made.published}, so it stays on record.")
        if folder := folder_of(workspace, made):
            raise InputError(
                f"Version {version} is still in {folder}. If nobody has a copy, delete that first."
            )
    key = key_path(workspace, version)
    if key.is_file():
        key.rename(key.with_stem(f"{version}.forgotten-{entries[-1].seal[:12]}"))
    workspace.append(RELEASES, [replace(made, forgotten=True) for made in entries])
    return {made.seal for made in entries}


def remember(workspace: Workspace, folder: Path, manifest: Manifest, published: str | None = None) -> None:
    folder, root = folder.resolve(), workspace.root.resolve()
    place = folder.relative_to(root) if folder.is_relative_to(root) else folder
    made = Made(manifest.version, manifest.seal, place.as_posix(), published)
    if made not in remembered(workspace):
        workspace.append(RELEASES, [made])


def add_pins(workspace: Workspace, pins: Iterable[Pin]) -> None:
    kept = {pin.group: pin for pin in pins} | {pin.group: pin for pin in workspace.read(PINS)}
    workspace.replace(PINS, [kept[group] for group in sorted(kept)])


def adopt_pins(workspace: Workspace, release: Release) -> Iterator[Pin]:
    """The splits of another workspace's release. Its pictures are stored, so that their copies are known."""
    for item, split in release.public_items():
        if not release.lacks_answers(split):
            yield from (Pin(key, split) for key in item.picture_keys)
    for entry in sorted(release.pictures.values(), key=lambda entry: (entry.shard or "", entry.row_group)):
        if entry.origin == "source":
            if entry.shard and entry.name not in workspace.images:
                workspace.images.put(entry.name, release.picture_bytes(entry.name))
            yield Pin(Path(entry.name).stem, entry.split, entry.fingerprint)


def retirements(workspace: Workspace) -> dict[str, Retired]:
    return {retired.item: retired for retired in workspace.entries(RETIRED)}


def public_retirements(workspace: Workspace, withheld: str | None) -> tuple[Retirement, ...]:
    released = (retired for retired in retirements(workspace).values() if retired.split)
    named = ((r.public_id if r.split == withheld else r.item, r.reason) for r in released)
    return tuple(Retirement(*pair) for pair in sorted(named))
