"""From filtered and reviewed items to a release: select, pass the gates, and package."""

from collections.abc import Callable, Collection, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from functools import partial
from operator import call
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from turnloom.errors import GateError, InputError
from turnloom.files.atomic import replacing, scratch_beside
from turnloom.pipeline.review_log import adopt_review, review_log
from turnloom.progress import notice
from turnloom.records.auditing import Audit
from turnloom.records.base import Record
from turnloom.records.manifest import FilterRecord, Gate, Manifest, Step
from turnloom.stages.release import verification
from turnloom.stages.release.packaging import drafting, placing, withholding
from turnloom.stages.release.packaging.drafting import Tally, portable_name, provenance_of
from turnloom.stages.release.packaging.examining import Examination, examine, stored_items
from turnloom.stages.release.packaging.files import packing_jobs, write_release
from turnloom.stages.release.packaging.licences import check_hub_licence
from turnloom.stages.release.packaging.material import Material, Parts, rows_in
from turnloom.stages.release.selection.candidates import Selection, make_selection
from turnloom.stages.release.selection.splits import Pin
from turnloom.stages.release.versions import disclosure, earlier, history, ledger
from turnloom.stages.release.versions.errata import draft_errata
from turnloom.workspace import Workspace, views
from turnloom.workspace.executor import IN_PROCESS, LOCAL, Engine
from turnloom.workspace.packaged import Release
from turnloom.workspace.reviews import review_standing
from turnloom.workspace.tables import ITEMS, SELECTED

# Fewer do not repay the start of workers that nobody asked for.
_FEWEST_ITEMS_FOR_WORKERS = 2_000


class Released(Record, frozen=True):
    """A release that is in place."""

    release: Path
    version: str
    items: int
    turns: int
    splits: dict[str, dict[str, int]]
    """Items by config, then by split."""
    verified: int
    findings: tuple[str, ...]
    overrides: tuple[str, ...]
    key: Path | None
    """The private file of withheld answers."""
    existed: bool
    """The folder already held these very bytes."""
    since: Step | None
    """What became of the items of the version before it."""


def select_items(workspace: Workspace, *, unreviewed: bool, engine: Engine = LOCAL) -> int:
    """Select and split, around the latest release. With `unreviewed`, this is what review draws from."""
    with workspace.locked(), engine.connected():
        told = disclosure.disclosures(workspace)
        selection = make_selection(
            workspace,
            unreviewed=unreviewed,
            provisional=unreviewed,
            withhold=next((row.withheld for row in reversed(told) if row.withheld), None),
            opened=disclosure.open_groups(told),
            earlier=earlier.before(workspace, None),
            engine=_fitting(engine, workspace),
        )
    return len(selection.splits)


@dataclass(frozen=True)
class _Plan:
    """Where a release goes, and what it must respect."""

    workspace: Workspace
    folder: Path
    work: Path
    """A scratch folder in the workspace, which every worker can see."""
    engine: Engine
    withhold: str | None
    override: Collection[str]
    told: Sequence[disclosure.Disclosure]
    pins: Sequence[Pin] = ()
    before: Sequence[Release] = ()
    """The releases of which its number makes a claim."""


def release(
    workspace: Workspace,
    version: str,
    *,
    unreviewed: bool = False,
    out: Path | None = None,
    override: Collection[str] = (),
    withhold: str | None = None,
    by_reference: bool = False,
    splits_from: Path | None = None,
    keep_from: Path | None = None,
    open_answers: bool = False,
    engine: Engine = LOCAL,
) -> Released:
    """Select, pass the gates, and write the release to `out` or `<workspace>/releases/<version>`."""
    version = ledger.plain_version(version)
    folder = out or ledger.default_folder(workspace, version)
    placing.refuse_occupied(folder)
    settings, engine = views.leading_recipe(workspace).release, _fitting(engine, workspace)
    check_hub_licence(settings)
    with workspace.locked(), engine.connected(), scratch_beside(workspace.root / "release") as work:
        pins: list[Pin] = []
        told = disclosure.disclosures(workspace)
        for other in filter(None, (splits_from, keep_from)):
            verification.refuse_damaged(other)
            theirs = Release(other)
            if not ledger.has_made(workspace, theirs.manifest.seal):
                pins += ledger.adopt_pins(workspace, theirs)
                known = any(row.seal == theirs.manifest.seal for row in told)
                told += [] if known else [disclosure.disclosure_of(theirs)]
        previous = earlier.before(workspace, version)
        followed = earlier.named(workspace, keep_from, version) if keep_from else previous
        if followed and followed.release and not ledger.has_made(workspace, followed.seal):
            adopt_review(workspace, followed.release)
        withhold = disclosure.split_to_withhold(told, withhold, open_answers)
        if not unreviewed and (obstacle := review_standing(workspace).obstacle):
            raise GateError(f"{obstacle} Or release with --unreviewed, which the card will state.")
        if not unreviewed and not workspace.parts(SELECTED):
            # Or the next round would have only this release's items to draw from.
            select_items(workspace, unreviewed=True, engine=engine)
        selection = make_selection(
            workspace,
            unreviewed=unreviewed,
            pins=pins,
            withhold=withhold,
            opened=disclosure.open_groups(told),
            earlier=followed,
            with_illustrations=not by_reference,  # They could not be drawn again from the corpus.
            engine=engine,
        )
        _refuse_empty(selection, withhold, told)
        images = workspace.images
        if followed and followed.is_kept and followed.release:
            drafting.keep_drawings(followed.release, images)
        material, tally = examine(
            Examination(
                work,
                workspace.root.absolute(),
                settings,
                images.read,
                (withhold, images) if withhold else None,
            ),
            [(stored_items(workspace, each.shards, each.splits), each.scenes) for each in selection.batches],
            views.scenes(workspace, set().union(*(batch.scenes for batch in selection.batches))),
            review_log(workspace, selection.splits),
            engine,
        )
        provenance = provenance_of(workspace, selection, _filter_record(workspace))
        manifest = drafting.draft_manifest(
            workspace, version, selection, material, tally, provenance, unreviewed
        )
        manifest = replace(manifest, by_reference=by_reference)
        if followed:
            manifest = history.with_history(workspace, manifest, followed, selection, withhold)
        if open_answers:
            told = [replace(row, withheld=None) for row in told]
        before = {each.seal: each.release for each in (previous, followed) if each and each.release}
        plan = _Plan(workspace, folder, work, engine, withhold, override, told, pins, list(before.values()))
        # A release that took in nothing without looking cannot say what it passed over.
        has_weighed = not followed or followed.may_grow or followed.passed_over is not None
        offers = earlier.offers_table(workspace, selection.offers, selection.splits) if has_weighed else []
        del selection, previous, followed
        return _finish(plan, manifest, material, tally, offers)


def release_errata(
    workspace: Workspace,
    version: str,
    of: Path,
    *,
    out: Path | None = None,
    override: Collection[str] = (),
    engine: Engine = LOCAL,
) -> Released:
    """Release the items of the release `of` again, without those that were retired."""
    version = ledger.plain_version(version)
    folder = out or ledger.default_folder(workspace, version)
    placing.refuse_occupied(folder)
    verification.refuse_damaged(of)
    engine = _fitting(engine, workspace)
    with workspace.locked(), engine.connected(), scratch_beside(workspace.root / "release") as work:
        old = ledger.open_with_key(workspace, of)
        manifest, material, tally = draft_errata(workspace, version, old, work, engine)
        withhold = manifest.withheld.split if manifest.withheld else None
        passed = [*override, *(each.gate for each in manifest.overrides)]
        plan = _Plan(workspace, folder, work, engine, withhold, passed, disclosure.disclosures(workspace))
        offers = earlier.offers_without(workspace, old.manifest.seal, ledger.retirements(workspace))
        return _finish(plan, manifest, material, tally, offers)


def _fitting(engine: Engine, workspace: Workspace) -> Engine:
    return IN_PROCESS if engine == LOCAL and workspace.count(ITEMS) < _FEWEST_ITEMS_FOR_WORKERS else engine


def _refuse_empty(selection: Selection, withhold: str | None, told: Sequence[disclosure.Disclosure]) -> None:
    splits = sorted(set(selection.splits.values()))
    if left_out := selection.left_out["answers_were_open"]:
        if withhold not in splits:
            raise GateError(disclosure.already_open(next(r.version for r in reversed(told) if r.groups)))
        notice(f"{left_out:,} candidates stay out of {withhold}: an earlier release has their answers.")
    if not splits:
        reasons = "".join(f" {count:,} {reason}," for reason, count in selection.left_out.most_common())
        raise GateError(f"No item is left to release:{reasons} see `turnloom status`.")
    if withhold is not None and withhold not in splits:
        raise InputError(
            f"No item is in a split '{withhold}', so it cannot be withheld. The splits are: "
            f"{', '.join(splits)}. To withhold nothing any more, add --open-answers."
        )


def _finish(plan: _Plan, manifest: Manifest, material: Material, tally: Tally, offers: list[str]) -> Released:
    workspace, withhold, recipes = plan.workspace, plan.withhold, manifest.provenance.recipes
    if withhold:
        disclosure.refuse_open((row.item for row in rows_in(material.parts, withhold)), recipes, plan.told)
    manifest = replace(manifest, retired=ledger.public_retirements(workspace, withhold))
    pins: Collection[Pin] = tally.of("pin")
    opened = disclosure.open_groups(plan.told) | {pin.group for pin in pins if pin.split != withhold}
    key = ledger.key_path(workspace, manifest.version) if withhold else None
    with scratch_beside(plan.folder) as scratch:
        # The key takes its place only once the version is known to be free.
        with replacing(key) if key else nullcontext() as key_scratch:
            public = material
            if withhold and key_scratch:
                manifest, public = withholding.withhold(
                    manifest, material, withhold, opened, key_scratch, plan.work
                )
            # The audit is one long job, so it goes first, and the other workers pack meanwhile.
            auditing = partial(
                _audit, workspace, material.parts, f"{manifest.title} {manifest.version}", withhold
            )
            jobs: list[Callable[[], Any]] = [auditing, *packing_jobs(scratch, manifest, public)]
            (audit, page, failure), *shards = plan.engine.run(call, jobs, "Auditing and packing")
            secret = (row.item for row in rows_in(material.parts, withhold)) if withhold else ()
            failures: dict[Gate, str | None] = {
                "seed": withholding.seed_failure(secret, recipes),
                "proofs": tally.proof_failure,
                "audit": failure,
            }
            manifest = replace(manifest, overrides=verification.pass_gates(failures, plan.override))
            manifest = write_release(scratch, manifest, public, shards, audit, page)
            ledger.refuse_reuse(workspace, manifest)
            for old in plan.before:
                history.refuse_unfit(Release(old.folder), Release(scratch))
            existed = placing.is_in_place(plan.folder, manifest)
        ledger.add_pins(workspace, [*plan.pins, *pins])
        groups = (pin.group for pin in pins if pin.split != withhold)
        disclosure.record(workspace, [*plan.told, disclosure.disclosed(manifest, groups, public.review)])
        if offers:
            workspace.commit({(earlier.OFFERS, manifest.seal): offers})
        ledger.remember(workspace, plan.folder, manifest)
        if not existed:
            placing.install(scratch, plan.folder)
    return Released(
        release=plan.folder,
        version=manifest.version,
        items=manifest.contents.items,
        turns=manifest.contents.turns,
        splits=manifest.contents.splits,
        verified=manifest.review.verified,
        findings=tuple(finding.code for finding in audit.findings),
        overrides=tuple(passed.gate for passed in manifest.overrides),
        key=key,
        existed=existed,
        since=manifest.history[-1] if manifest.history else None,
    )


def _audit(
    workspace: Workspace, parts: Parts, name: str, withhold: str | None
) -> tuple[Audit, str, str | None]:
    """The audit, its page, and how it fails the gate. Only the process that runs it imports its libraries."""
    from turnloom.stages.audit.report import apply_gates, audit_items, render_page

    items = ((row.item, row.split) for row in rows_in(parts))
    audit = audit_items(items, workspace, name=name, withheld=[withhold] if withhold else ())
    try:
        apply_gates(audit, views.leading_recipe(workspace).audit.fail_on)
    except GateError as error:
        return audit, render_page(audit), str(error)
    return audit, render_page(audit), None


def _filter_record(workspace: Workspace) -> FilterRecord | None:
    from turnloom.stages.filter.runs import filter_record

    record = filter_record(workspace)
    if record is None:
        return None
    return replace(record, models=dict(sorted((portable_name(n), r) for n, r in record.models.items())))
