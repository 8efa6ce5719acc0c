"""Making, checking and sharing releases."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal, Unpack

from turnloom.api.arguments import DEFAULT_WORKSPACE, AnyPath, Help, Key, ReleaseName, WorkspacePath, public
from turnloom.api.building import EngineOptions
from turnloom.api.inspecting import Stage
from turnloom.errors import InputError
from turnloom.records.base import Record
from turnloom.records.manifest import Gate

if TYPE_CHECKING:
    from turnloom.pipeline.releasing import Released
    from turnloom.stages.release.hub import Publication
    from turnloom.stages.release.verification import Verification
    from turnloom.stages.release.versions.comparing import ReleaseDiff
    from turnloom.stages.release.versions.ledger import Retired


class Retirements(Record, frozen=True):
    retired: "list[Retired]"


class Forgotten(Record, frozen=True):
    forgotten: str


class Restored(Record, frozen=True):
    release: Path
    pictures: int


class ExportSummary(Record, frozen=True):
    out: Path
    format: str
    items: int
    left_out: dict[str, int]
    """What the format cannot express, by kind."""


@public
def release(
    workspace: WorkspacePath,
    version: Annotated[str, Help("Such as 1.0.0.")],
    *,
    unreviewed: Annotated[bool, Help("Waive the review policy. The card says so.")] = False,
    out: Annotated[
        AnyPath | None, Help("Its own folder. Default: releases/VERSION in the workspace.")
    ] = None,
    override: Annotated[list[Gate] | None, Help("Release though this gate fails. The card says so.")] = None,
    withhold: Annotated[
        str | None, Help("Keep this split's answers in a private key, now and later.")
    ] = None,
    open_answers: Annotated[bool, Help("Release the answers that earlier versions withheld.")] = False,
    by_reference: Annotated[bool, Help("Leave the photographs out, for `restore` to put back.")] = False,
    splits_from: Annotated[AnyPath | None, Help("Another workspace's release, whose splits hold.")] = None,
    keep_from: Annotated[
        str | None,
        Help("Keep this release's sound items. Default: the last, if the number claims a minor or a patch."),
    ] = None,
    errata_of: Annotated[str | None, Help("Release this release again, less its retired items.")] = None,
    **options: Unpack[EngineOptions],
) -> "Released":
    """Select items, pass the gates, and package a version that `datasets` opens."""
    from turnloom.pipeline import releasing
    from turnloom.workspace import Workspace
    from turnloom.workspace.executor import Engine

    opened = Workspace.open(workspace)
    engine = Engine(options.get("engine", "local"), options.get("workers"), options.get("address"))
    if errata_of is None:
        return releasing.release(
            opened,
            version,
            unreviewed=unreviewed,
            out=out,
            override=override or (),
            withhold=withhold,
            by_reference=by_reference,
            splits_from=splits_from,
            keep_from=_folder_of(workspace, keep_from) if keep_from else None,
            open_answers=open_answers,
            engine=engine,
        )
    if withhold or open_answers or by_reference or splits_from or keep_from:
        raise InputError(
            "Errata keep the form of their release. "
            "Leave out --withhold, --open-answers, --by-reference, --splits-from and --keep-from."
        )
    earlier = _folder_of(workspace, errata_of)
    return releasing.release_errata(opened, version, earlier, out=out, override=override or (), engine=engine)


@public
def retire(
    workspace: WorkspacePath,
    ids: Annotated[list[str], Help("The ids of the faulty items.")],
    *,
    reason: Annotated[str, Help("What is wrong with them. Later cards print it.")],
) -> Retirements:
    """Keep reported items out of every later release."""
    from turnloom.stages.release.versions import errata
    from turnloom.workspace import Workspace

    return Retirements(errata.retire(Workspace.open(workspace), ids, reason))


@public
def forget(
    workspace: WorkspacePath, version: Annotated[str, Help("One whose folder you deleted.")]
) -> Forgotten:
    """State that a deleted release was never shared, which frees its number and its answers."""
    from turnloom.stages.release.versions import disclosure
    from turnloom.workspace import Workspace

    disclosure.forget(Workspace.open(workspace), version)
    return Forgotten(version)


@public
def verify(
    release: ReleaseName, *, key: Key = None, workspace: WorkspacePath = DEFAULT_WORKSPACE
) -> "Verification":
    """Check a release's hashes and schemas, and prove its dependencies again. Exits with 1 on a fault."""
    from turnloom.stages.release import verification

    return verification.verify(_folder_of(workspace, release), key)


@public
def diff(
    before: ReleaseName, after: ReleaseName, *, workspace: WorkspacePath = DEFAULT_WORKSPACE
) -> "ReleaseDiff":
    """List what changed between two releases, and say whether their scores can be compared."""
    from turnloom.stages.release.versions import comparing, ledger
    from turnloom.workspace import Workspace
    from turnloom.workspace.packaged import Release

    old, new = (Release(_folder_of(workspace, name)) for name in (before, after))
    maker = Workspace(workspace)
    return comparing.compare(old, new, maker if ledger.made_last(maker, new) else None)


@public
def publish(
    workspace: WorkspacePath,
    version: ReleaseName,
    repo: Annotated[str, Help("A dataset repository on the Hub, as OWNER/NAME.")],
    *,
    public: Annotated[bool, Help("Let anyone read it. Default: private.")] = False,
    dry_run: Annotated[bool, Help("Run the checks, and change nothing.")] = False,
    parent: Annotated[str | None, Help("Accept this commit as the head, though no tag names it.")] = None,
    open_answers: Annotated[bool, Help("Publish answers that the repository has withheld so far.")] = False,
) -> "Publication":
    """Put a release on the Hugging Face Hub as one commit and a tag, and load it back."""
    from turnloom.stages.release import hub
    from turnloom.stages.release.versions import ledger
    from turnloom.workspace import Workspace
    from turnloom.workspace.packaged import Release

    found = Release(_folder_of(workspace, version))
    maker = Workspace(workspace) if ledger.has_made(Workspace(workspace), found.manifest.seal) else None
    return hub.publish(
        found, repo, maker, public=public, dry_run=dry_run, parent=parent, open_answers=open_answers
    )


@public
def restore(
    release: ReleaseName,
    *,
    images: Annotated[list[AnyPath], Help("A folder with your copy of the pictures; may be repeated.")],
    out: Annotated[AnyPath, Help("A new folder for the whole release.")],
    workspace: WorkspacePath = DEFAULT_WORKSPACE,
) -> Restored:
    """Put the photographs back into a release by reference, checking every hash."""
    from turnloom.stages.release.packaging import restoring

    manifest = restoring.restore(_folder_of(workspace, release), images, out)
    return Restored(out, sum(manifest.picture_licences.values()))


@public
def export(
    workspace: WorkspacePath,
    out: Annotated[
        AnyPath, Help("For jsonl and chat a file, with `images` beside it; else a folder.", "--out")
    ],
    *,
    format: Annotated[
        Literal["jsonl", "chat", "imug", "xtc", "inspect", "lmms-eval", "vlmevalkit"], Help("What to write.")
    ] = "jsonl",
    stage: Annotated[Stage | None, Help("The workspace's items at this stage. Default: selected.")] = None,
    release: Annotated[
        str | None, Help("Export this release, a folder or a version, and not a stage.")
    ] = None,
    split: Annotated[str | None, Help("Only this split.")] = None,
    key: Key = None,
) -> ExportSummary:
    """Write items in a format that other tools read."""
    from turnloom.stages.release import exports
    from turnloom.stages.release.exports.origin import release_origin, workspace_origin
    from turnloom.workspace import Workspace
    from turnloom.workspace.packaged import Release

    if (release and stage) or (key and not release):
        raise InputError(
            "Name either a --stage of the workspace, or a --release with its --key if it has one."
        )
    if release:
        origin = release_origin(Release(_folder_of(workspace, release), key), split)
    else:
        origin = workspace_origin(Workspace.open(workspace), stage or "selected", split)
    done = exports.export(origin, format, out)
    return ExportSummary(out, format, done.items, done.left_out)


def _folder_of(workspace: Path, release: str) -> Path:
    from turnloom.stages.release.versions.ledger import find_release
    from turnloom.workspace import Workspace

    return find_release(Workspace(workspace), release)
