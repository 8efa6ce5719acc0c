"""The release that a new version follows: which items it had, and which it passed over."""

from collections.abc import Container, Iterable, Iterator, Set
from dataclasses import dataclass
from pathlib import Path

from turnloom.progress import notice
from turnloom.records.base import Record, digest
from turnloom.records.item import Item
from turnloom.records.manifest import Bump
from turnloom.records.recipe import Recipe
from turnloom.stages.release.versions import ledger
from turnloom.workspace import Workspace
from turnloom.workspace.packaged import Release, read_manifest
from turnloom.workspace.tables import Table


class Offer(Record, frozen=True):
    """A candidate of one release, whose seal names the part."""

    item: str
    terms: str
    released: bool


OFFERS = Table("release_candidates", Offer)


def terms_of(recipe: Recipe) -> str:
    """Names the settings under which a candidate was weighed. Under others, it is weighed again."""
    return digest(recipe.select, recipe.chains.tasks, recipe.chains.difficulty, size=8)


@dataclass(frozen=True)
class Earlier:
    version: str
    seal: str
    claimed: Bump
    """What the new version's number says of the change."""
    is_kept: bool
    release: Release | None
    """With its key. None if either was moved."""
    ids: Set[str]
    passed_over: Set[str] | None
    """Terms and ids, joined. None if the workspace has no record of them."""

    @property
    def may_grow(self) -> bool:
        return self.claimed in ("minor", "major")

    def was_passed_over(self, item: str, terms: str) -> bool:
        return not self.may_grow if self.passed_over is None else terms + item in self.passed_over

    def items(self, ids: Set[str]) -> Iterator[tuple[Item, str]]:
        placed = self.release.items() if self.release and ids else ()
        return (pair for pair in placed if pair[0].id in ids)


def named(workspace: Workspace, folder: Path, version: str) -> Earlier:
    """The release that `--keep-from` names."""
    release = ledger.open_with_key(workspace, folder)
    manifest = release.manifest
    claimed = ledger.claimed_bump(manifest.version, version)
    return _read(workspace, manifest.version, manifest.restored_from or manifest.seal, claimed, True, release)


def before(workspace: Workspace, version: str | None) -> Earlier | None:
    """The workspace's highest version below this one, or of all. Unless the step is major, it is kept."""
    made = ledger.predecessor(workspace, version)
    if made is None:
        return None
    folder = ledger.folder_of(workspace, made)
    is_whole = folder and (
        ledger.key_path(workspace, made.version).is_file() or not read_manifest(folder).withheld
    )
    release = ledger.open_with_key(workspace, folder) if folder and is_whole else None
    claimed = ledger.claimed_bump(made.version, version) if version else "minor"
    if release is None and made.seal not in workspace.parts(OFFERS):
        notice(f"Version {made.version} was moved, so nothing is kept from it. `--keep-from` can name it.")
        return None
    return _read(workspace, made.version, made.seal, claimed, claimed != "major", release)


def _read(
    workspace: Workspace, version: str, seal: str, claimed: Bump, is_kept: bool, release: Release | None
) -> Earlier:
    if release and seal not in workspace.parts(OFFERS):
        return Earlier(
            version, seal, claimed, is_kept, release, {item.id for item, _ in release.items()}, None
        )
    ids, passed_over = set(), set()
    for offer in workspace.read(OFFERS, seal):
        if offer.released:
            ids.add(offer.item)
        elif is_kept:
            passed_over.add(offer.terms + offer.item)
    return Earlier(version, seal, claimed, is_kept, release, ids, passed_over)


def offers_table(workspace: Workspace, offers: Iterable[Offer], released: Container[str]) -> list[str]:
    return workspace.write_shards(OFFERS, (Offer(o.item, o.terms, o.item in released) for o in offers))


def offers_without(workspace: Workspace, seal: str, retired: Container[str]) -> list[str]:
    """The shards for the errata of a release. None, if that has no record."""
    offers = (offer for offer in workspace.read(OFFERS, seal) if offer.item not in retired)
    return workspace.write_shards(OFFERS, offers) if seal in workspace.parts(OFFERS) else []
