"""Which answers a workspace's releases gave away, and which they withhold. Neither changes by accident."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from msgspec.structs import replace

from turnloom.errors import GateError, InputError
from turnloom.records.base import Record
from turnloom.records.item import Item
from turnloom.records.manifest import Made, Manifest, ReviewLog
from turnloom.stages.release.packaging.withholding import Recipes, seed_of
from turnloom.stages.release.selection.splits import PINS
from turnloom.stages.release.versions import ledger
from turnloom.workspace import Workspace
from turnloom.workspace.packaged import Release, read_key_header
from turnloom.workspace.tables import Table

_UNKNOWN_SPLIT = "?"


class Disclosure(Record, frozen=True):
    """What one release tells its readers."""

    seal: str
    version: str
    withheld: str | None
    """The split that it withholds, until a later release opens that on purpose."""
    groups: tuple[str, ...] = ()
    """The pictures, prompts and worlds whose annotations and answers it holds."""
    seeds: tuple[str, ...] = ()


DISCLOSURES = Table("disclosures", Disclosure)


def disclosure_of(release: Release) -> Disclosure:
    open_items = (item for item, split in release.public_items() if not release.lacks_answers(split))
    return disclosed(
        release.manifest, (key for item in open_items for key in item.picture_keys), release.review
    )


def disclosed(manifest: Manifest, groups: Iterable[str], review: ReviewLog) -> Disclosure:
    """`groups` are those of its open items. A correction too states a fact about its picture."""
    withheld = manifest.withheld.split if manifest.withheld else None
    opened = {*groups, *(patch.scene for patch in review.corrections)}
    seeds = {str(recipe["seed"]) for recipe in manifest.provenance.recipes if "seed" in recipe}
    return Disclosure(manifest.seal, manifest.version, withheld, tuple(sorted(opened)), tuple(sorted(seeds)))


def disclosures(workspace: Workspace) -> list[Disclosure]:
    """One for each release that was not forgotten. Format 1 kept none, so those are worked out."""
    known = {row.seal: row for row in workspace.read(DISCLOSURES)}
    for made in ledger.remembered(workspace):
        if made.seal not in known:
            known[made.seal] = _recovered(workspace, made)
    return list(known.values())


def record(workspace: Workspace, rows: Iterable[Disclosure]) -> None:
    workspace.replace(DISCLOSURES, {row.seal: row for row in rows}.values())


def split_to_withhold(earlier: Sequence[Disclosure], wanted: str | None, open_answers: bool) -> str | None:
    """A split stays withheld until it is opened on purpose."""
    held = next((row for row in reversed(earlier) if row.withheld), None)
    if held is None or open_answers:
        return wanted
    if held.withheld == _UNKNOWN_SPLIT:
        if wanted is None:
            raise InputError(
                f"Version {held.version} may withhold answers, and both its folder and its key were moved. "
                "Add --withhold SPLIT, or --open-answers to release every answer."
            )
        return wanted
    if wanted not in (None, held.withheld):
        raise InputError(
            f"Version {held.version} withholds {held.withheld}, and withholding {wanted} instead would give "
            "its answers away. Add --open-answers if you mean that."
        )
    return held.withheld


def open_groups(earlier: Iterable[Disclosure]) -> set[str]:
    return {group for row in earlier for group in row.groups}


def refuse_open(secret: Iterable[Item], recipes: Recipes, earlier: Sequence[Disclosure]) -> None:
    """No override passes this gate, since the card would say something untrue."""
    known = {(key, str(seed_of(item, recipes))) for item in secret for key in item.picture_keys}
    for row in earlier:
        if not {group for group, _ in known}.isdisjoint(row.groups):
            raise GateError(already_open(row.version))
        if not {seed for _, seed in known}.isdisjoint(row.seeds):
            raise GateError(
                f"Version {row.version} prints the seed from which the withheld answers can be built again. "
                f"Build with a new secret --seed. {ledger.if_never_shared(row.version)}"
            )


def refuse_opened_since(release: Release, earlier: Iterable[Disclosure]) -> None:
    """For a release that says it withholds answers, and is about to be published."""
    pictures = (entry for entry in release.pictures.values() if release.lacks_answers(entry.split))
    groups = {Path(entry.name).stem for entry in pictures}
    for row in earlier:
        if not groups.isdisjoint(row.groups):
            raise GateError(already_open(row.version))
        if row.seal == release.manifest.seal and row.withheld is None:
            raise GateError(f"A later release opened the answers that version {row.version} withholds.")


def already_open(version: str) -> str:
    return (
        f"Version {version} holds the answers for these pictures, so they cannot be called withheld. "
        f"Withhold items on pictures that were never released. {ledger.if_never_shared(version)}"
    )


def forget(workspace: Workspace, version: str) -> None:
    """Free the number and the answers of a release that was deleted and never shared."""
    version = ledger.plain_version(version)
    with workspace.locked():
        rows = disclosures(workspace)
        seals = ledger.forget(workspace, version)
        # What it withheld stays withheld.
        record(workspace, (replace(row, groups=(), seeds=()) if row.seal in seals else row for row in rows))


def _recovered(workspace: Workspace, made: Made) -> Disclosure:
    if folder := ledger.folder_of(workspace, made):
        return disclosure_of(Release(folder))
    key = ledger.key_path(workspace, made.version)
    if key.is_file():
        withheld: str | None = read_key_header(key).split
    else:
        withheld = _UNKNOWN_SPLIT if key.parent.is_dir() else None
    groups = (pin.group for pin in workspace.read(PINS) if withheld not in (pin.split, _UNKNOWN_SPLIT))
    return Disclosure(made.seal, made.version, withheld, tuple(groups))
