"""From filtered and reviewed items to a release: select, pass the gates, and package."""

from collections.abc import Collection
from pathlib import Path

from msgspec.structs import replace

from turnloom.audit import apply_gates, audit_items, render_page
from turnloom.errors import GateError
from turnloom.records.base import Record
from turnloom.release import drafting, gates, ledger
from turnloom.release.candidates import make_selection
from turnloom.release.measures import provenance_of
from turnloom.release.package import write_release
from turnloom.workspace import Workspace, views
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
) -> Released:
    """Select, pass the gates, and write the release to `out` or `<workspace>/releases/<version>`."""
    version = ledger.plain_version(version)
    folder = out or ledger.default_folder(workspace, version)
    drafting.refuse_occupied(folder)
    with workspace.locked():
        recipe = views.leading_recipe(workspace)
        if not unreviewed and (obstacle := review_standing(workspace).obstacle):
            raise GateError(f"{obstacle} Or release with --unreviewed, which the card will state.")
        selection = make_selection(workspace, unreviewed=unreviewed)
        if not selection.items:
            raise GateError("No item is left to release. `turnloom status` shows where they went.")
        scenes = list(views.scenes(workspace, {item.scene for item, _ in selection.items}))
        material = drafting.material_of(workspace, selection.items, scenes, recipe.release)
        provenance = provenance_of(workspace, len(selection.items), None)
        manifest = drafting.draft_manifest(
            workspace, version, material.items, provenance, unreviewed=unreviewed
        )
        gates.check_schemas(material)
        audit = audit_items(material.items, workspace, name=f"{manifest.title} {version}")
        overrides = gates.run_gates(
            {
                "proofs": lambda: gates.check_proofs(material),
                "audit": lambda: apply_gates(audit, recipe.audit.fail_on),
            },
            override,
        )
        manifest = replace(manifest, overrides=overrides)
        with drafting.scratch_beside(folder) as scratch:
            manifest = write_release(scratch, manifest, material, audit, render_page(audit))
            ledger.refuse_reuse(workspace, manifest)
            existed = drafting.is_in_place(folder, manifest)
            ledger.add_pins(workspace, drafting.pins_in(material))
            ledger.remember(workspace, folder, manifest)
            if not existed:
                drafting.install(scratch, folder)
    return Released(
        release=folder,
        version=version,
        items=manifest.contents.items,
        turns=manifest.contents.turns,
        splits=manifest.contents.splits,
        verified=manifest.review.verified,
        findings=tuple(finding.code for finding in audit.findings),
        overrides=tuple(passed.gate for passed in overrides),
        existed=existed,
    )
