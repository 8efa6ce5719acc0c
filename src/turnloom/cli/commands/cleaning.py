"""The command that frees disk space."""

import typer

from turnloom.cli.options import DEFAULT_WORKSPACE, JsonOption, WorkspaceOption
from turnloom.cli.output import emit

app = typer.Typer()


@app.command()
def clean(workspace: WorkspaceOption = DEFAULT_WORKSPACE, as_json: JsonOption = False) -> None:
    """Delete shards that were replaced, and what interrupted commands left. Every result stays."""
    from turnloom.workspace import Workspace, cleaning

    cleaned = cleaning.clean(Workspace.open(workspace))
    emit(cleaned, as_json, f"Deleted {cleaned.files:,} files, {cleaned.bytes / 1e6:,.1f} MB.")
