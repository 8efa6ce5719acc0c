"""Commands that make, check and share releases."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated, Literal

import typer

from turnloom.cli.options import DEFAULT_WORKSPACE, JsonOption, WorkspaceOption
from turnloom.cli.output import emit, table

app = typer.Typer()


class Overridable(StrEnum):
    PROOFS = "proofs"
    AUDIT = "audit"


@app.command()
def release(
    version: Annotated[str, typer.Argument(help="Such as 1.0.0.")],
    unreviewed: Annotated[
        bool, typer.Option("--unreviewed", help="Waive the review policy. The card says so.")
    ] = False,
    out: Annotated[
        Path | None,
        typer.Option(help="The release's own folder. Default: releases/VERSION in the workspace."),
    ] = None,
    override: Annotated[
        list[Overridable] | None, typer.Option(help="Release though this gate fails. The card says so.")
    ] = None,
    workspace: WorkspaceOption = DEFAULT_WORKSPACE,
    as_json: JsonOption = False,
) -> None:
    """Select items, pass the gates, and package a version that `datasets` opens."""
    from turnloom.pipeline import releasing
    from turnloom.workspace import Workspace

    made = releasing.release(
        Workspace.open(workspace), version, unreviewed=unreviewed, out=out, override=override or ()
    )
    rows = [(config, split, n) for config, splits in made.splits.items() for split, n in splits.items()]
    emit(
        made,
        as_json,
        table(["Config", "Split", "Items"], rows),
        f"People verified {made.verified:,} of {made.items:,} items.",
        f"Audit findings: {', '.join(made.findings) or 'none'}.",
        f"Version {made.version} {'was already' if made.existed else 'is'} in {made.release}",
    )


@app.command()
def export(
    out: Annotated[Path, typer.Option(help="The file to write. Pictures go in `images` beside it.")],
    format: Annotated[Literal["jsonl"], typer.Option()] = "jsonl",
    stage: Annotated[Literal["built", "filtered", "selected"], typer.Option()] = "selected",
    workspace: WorkspaceOption = DEFAULT_WORKSPACE,
    as_json: JsonOption = False,
) -> None:
    """Write items in a format that other tools read."""
    from turnloom.workspace import Workspace
    from turnloom.workspace.exports import stage_items, write_export

    opened = Workspace.open(workspace)
    written = write_export(opened, stage_items(opened, stage), out)
    emit({"out": out, "format": format, "items": written}, as_json, f"Wrote {written:,} items to {out}")
