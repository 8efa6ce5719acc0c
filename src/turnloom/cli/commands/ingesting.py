"""The command that reads corpora."""

from pathlib import Path
from typing import Annotated

import typer

from turnloom.cli.options import (
    DEFAULT_WORKSPACE,
    AddressOption,
    EngineOption,
    ImagesOption,
    JsonOption,
    WorkersOption,
    WorkspaceOption,
)
from turnloom.cli.output import emit, table

app = typer.Typer()


@app.command()
def ingest(
    paths: Annotated[list[Path], typer.Argument(help="Annotation files.")],
    images: ImagesOption = None,
    format: Annotated[str | None, typer.Option(help="The files' format. Default: detected.")] = None,
    workers: WorkersOption = None,
    engine: EngineOption = "local",
    address: AddressOption = None,
    workspace: WorkspaceOption = DEFAULT_WORKSPACE,
    as_json: JsonOption = False,
) -> None:
    """Read corpora into a workspace, joined by picture."""
    from turnloom import corpora
    from turnloom.workspace.executor import Engine

    summary = corpora.ingest(
        workspace, paths, images=images, format=format, engine=Engine(engine, workers, address)
    )
    files = table(["File", "Format", "Records"], [(f.name, f.format, f.records) for f in summary.files])
    skipped = [table(["Skipped", "Records"], summary.skipped.items())] if summary.skipped else []
    emit(summary, as_json, files, *skipped, f"{workspace} holds {summary.scenes:,} scenes.")
