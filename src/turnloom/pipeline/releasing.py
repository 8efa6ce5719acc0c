"""From filtered and reviewed items to a release: select, pass the gates, and package."""

from collections.abc import Callable, Collection
from contextlib import nullcontext
from math import isclose
from pathlib import Path

from msgspec.structs import replace

from turnloom.audit import apply_gates, audit_items, render_page
from turnloom.errors import GateError, InputError
from turnloom.files.atomic import replacing
from turnloom.records.auditing import Audit
from turnloom.records.base import Record
from turnloom.records.manifest import FilterRecord, Gate, Manifest
from turnloom.release import drafting, gates, ledger, placing, withholding
from turnloom.release.candidates import make_selection
from turnloom.release.errata import draft_errata
from turnloom.release.measures import portable_name, provenance_of
from turnloom.release.package import Material, write_release
from turnloom.release.splits import Pin
from turnloom.release.verification import refuse_damaged
from turnloom.workspace import Workspace, views
from turnloom.workspace.packaged import Release
from turnloom.workspace.reviews import review_standing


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


def select_items(workspace: Workspace, *, unreviewed: bool) -> int:
    """Select and split. With `unreviewed`, this is the provisional selection that review draws from."""
    with workspace.locked():
        return len(make_selection(workspace, unreviewed=unreviewed, provisional=unreviewed).items)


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
) -> Released:
    """Select, pass the gates, and write the release to `out` or `<workspace>/releases/<version>`."""
    version = ledger.plain_version(version)
    folder = out or ledger.default_folder(workspace, version)
    placing.refuse_occupied(folder)
    pins = list(ledger.pins_of(Release(splits_from))) if splits_from else []
    with workspace.locked():
        if not unreviewed and (obstacle := review_standing(workspace).obstacle):
            raise GateError(f"{obstacle} Or release with --unreviewed, which the card will state.")
        selection = make_selection(workspace, unreviewed=unreviewed, pins=pins)
        items = selection.items
        if not items:
            reasons = "".join(f" {count:,} {reason}," for reason, count in selection.left_out.items())
            raise GateError(f"No item is left to release:{reasons} see `turnloom status`.")
        splits = sorted({split for _, split in items})
        if withhold is not None and withhold not in splits:
            raise InputError(f"There is no split '{withhold}' to withhold. Name one of: {', '.join(splits)}.")
        scenes = views.scenes(workspace, {item.scene for item, _ in items})
        material = drafting.material_of(workspace, items, scenes, views.leading_recipe(workspace).release)
        provenance = provenance_of(workspace, selection, _filter_record(workspace))
        manifest = drafting.draft_manifest(workspace, version, items, provenance, unreviewed=unreviewed)
        manifest = replace(manifest, by_reference=by_reference)
        return _finish(workspace, folder, manifest, material, withhold, override, pins)


def release_errata(
    workspace: Workspace, version: str, of: Path, *, out: Path | None = None, override: Collection[str] = ()
) -> Released:
    """Release the items of the release `of` again, without those that were retired."""
    version = ledger.plain_version(version)
    folder = out or ledger.default_folder(workspace, version)
    placing.refuse_occupied(folder)
    refuse_damaged(of)
    with workspace.locked():
        earlier = ledger.open_with_key(workspace, of)
        manifest, material = draft_errata(workspace, version, earlier)
        withhold = manifest.withheld.split if manifest.withheld else None
        passed = [*override, *(earlier_override.gate for earlier_override in manifest.overrides)]
        return _finish(workspace, folder, manifest, material, withhold, passed, [])


def _finish(
    workspace: Workspace,
    folder: Path,
    manifest: Manifest,
    material: Material,
    withhold: str | None,
    override: Collection[str],
    pins: list[Pin],
) -> Released:
    manifest, audit = _pass_gates(workspace, manifest, material, withhold, override)
    manifest = replace(manifest, retired=ledger.public_retirements(workspace, withhold))
    pins = [*pins, *drafting.pins_in(material)]
    drafting.draw_ahead(material)
    key = ledger.key_path(workspace, manifest.version) if withhold else None
    with placing.scratch_beside(folder) as scratch:
        # The key takes its place only once the version is known to be free.
        with replacing(key) if key else nullcontext() as key_scratch:
            if withhold and key_scratch:
                manifest, material = withholding.withhold(manifest, material, withhold, key_scratch)
            manifest = write_release(scratch, manifest, material, audit, render_page(audit))
            ledger.refuse_reuse(workspace, manifest)
            existed = placing.is_in_place(folder, manifest)
        ledger.add_pins(workspace, pins)
        ledger.remember(workspace, folder, manifest)
        if not existed:
            placing.install(scratch, folder)
    return Released(
        release=folder,
        version=manifest.version,
        items=manifest.contents.items,
        turns=manifest.contents.turns,
        splits=manifest.contents.splits,
        verified=manifest.review.verified,
        findings=tuple(finding.code for finding in audit.findings),
        overrides=tuple(passed.gate for passed in manifest.overrides),
        key=key,
        existed=existed,
    )


def _pass_gates(
    workspace: Workspace,
    manifest: Manifest,
    material: Material,
    withhold: str | None,
    override: Collection[str],
) -> tuple[Manifest, Audit]:
    gates.check_schemas(material)
    name = f"{manifest.title} {manifest.version}"
    audit = audit_items(material.items, workspace, name=name, withheld=[withhold] if withhold else ())
    secret = (item for item, split in material.items if split == withhold)
    checks: dict[Gate, Callable[[], None]] = {
        "seed": lambda: withholding.check_seeds(secret, manifest.provenance.recipes),
        "proofs": lambda: gates.check_proofs(material),
        "audit": lambda: apply_gates(audit, views.leading_recipe(workspace).audit.fail_on),
    }
    return replace(manifest, overrides=gates.run_gates(checks, override)), audit


def _filter_record(workspace: Workspace) -> FilterRecord | None:
    """The models and thresholds behind the stored outcomes. Null if no item had a premise to score."""
    from turnloom.filter.runs import recorded, runs_in_force

    if stored := recorded(workspace, runs_in_force(workspace)):
        return replace(stored, models=dict(sorted((portable_name(n), r) for n, r in stored.models.items())))
    # An earlier turnloom stored no such record, so it is worked out from the outcomes and the recipe.
    scored = [
        outcome for _, outcome in views.judged_items(workspace) if outcome and outcome.margin is not None
    ]
    if not scored:
        return None
    from turnloom.filter.backends import find_checkpoint
    from turnloom.filter.thresholds import thresholds_for

    settings = views.leading_recipe(workspace).filter
    models = {outcome.model: outcome.revision for outcome in scored if outcome.model}
    thresholds = thresholds_for(workspace, replace(settings, model=next(iter(models), settings.model)))
    if models and any(not scene.rendered for scene in views.scenes(workspace)):
        for name in filter(None, (settings.detector, settings.matcher)):
            try:
                models[name] = find_checkpoint(name).revision
            except InputError:
                models[name] = ""
    models = {portable_name(name): revision for name, revision in sorted(models.items())}
    applied = {(o.outcome, o.score or 0.0, (o.score or 0.0) - (o.margin or 0.0)) for o in scored}
    if all(
        any(
            isclose(limit, reject, abs_tol=1e-9)
            and (outcome == "reject" or (outcome == "review") == (score < thresholds.review[check]))
            for check, reject in thresholds.reject.items()
        )
        for outcome, score, limit in applied
    ):
        return FilterRecord(
            models, dict(sorted(thresholds.reject.items())), dict(sorted(thresholds.review.items()))
        )
    # Flags overrode the recipe, so only what the outcomes show can be stated.
    shown = sorted((o.premise.kind, round((o.score or 0) - (o.margin or 0), 6)) for o in scored if o.premise)
    return FilterRecord(models, dict(shown), {})
