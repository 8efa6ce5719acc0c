"""Commands that make items: ingest, build and check."""

from pathlib import Path
from typing import Annotated

import typer

from turnloom.cli.options import DEFAULT_WORKSPACE, JsonOption, WorkspaceOption
from turnloom.cli.output import emit, table

app = typer.Typer()

ImagesOption = Annotated[
    Path | None, typer.Option(help="The folder of pictures. Default: the one beside each file.")
]
WorkersOption = Annotated[int | None, typer.Option(min=1, help="Processes to use. Default: every core.")]


@app.command()
def ingest(
    paths: Annotated[list[Path], typer.Argument(help="Annotation files.")],
    images: ImagesOption = None,
    format: Annotated[str | None, typer.Option(help="The files' format. Default: detected.")] = None,
    workers: WorkersOption = None,
    workspace: WorkspaceOption = DEFAULT_WORKSPACE,
    as_json: JsonOption = False,
) -> None:
    """Read corpora into a workspace, joined by picture."""
    from turnloom import corpora

    summary = corpora.ingest(workspace, paths, images=images, format=format, workers=workers)
    files = table(["File", "Format", "Records"], [(f.name, f.format, f.records) for f in summary.files])
    skipped = [table(["Skipped", "Records"], summary.skipped.items())] if summary.skipped else []
    emit(summary, as_json, files, *skipped, f"{workspace} holds {summary.scenes:,} scenes.")
