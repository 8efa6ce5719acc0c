"""The command that reads corpora."""

from pathlib import Path
from typing import Annotated

import typer

from turnloom.cli.options import (
    DEFAULT_WORKSPACE,
    AddressOption,
    EngineOption,
    JsonOption,
    WorkersOption,
    WorkspaceOption,
)
from turnloom.cli.output import emit, table
from turnloom.errors import InputError

app = typer.Typer()


@app.command()
def ingest(
    paths: Annotated[
        list[str], typer.Argument(help="Annotation files, zips or folders, or hf:NAME for a Hub dataset.")
    ],
    images: Annotated[
        list[Path] | None,
        typer.Option(help="A folder or zip of pictures; repeat it for several. Default: beside each file."),
    ] = None,
    format: Annotated[str | None, typer.Option(help="The files' format. Default: detected.")] = None,
    column: Annotated[
        list[str] | None,
        typer.Option(
            metavar="ROLE=NAME",
            help="A table's column for image, question, answer, options, caption or another role; "
            "repeat it for several. Default: guessed.",
        ),
    ] = None,
    subset: Annotated[str | None, typer.Option(help="A Hub dataset's configuration.")] = None,
    split: Annotated[str | None, typer.Option(help="A Hub dataset's split. Default: all.")] = None,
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
        workspace,
        paths,
        images=images,
        format=format,
        columns=_columns(column or []),
        subset=subset,
        split=split,
        engine=Engine(engine, workers, address),
    )
    files = table(["File", "Format", "Records"], [(f.name, f.format, f.records) for f in summary.files])
    skipped = [table(["Skipped", "Records"], summary.skipped.items())] if summary.skipped else []
    emit(summary, as_json, files, *skipped, f"{workspace} holds {summary.scenes:,} scenes.")


def _columns(pairs: list[str]) -> dict[str, str]:
    columns: dict[str, str] = {}
    for pair in pairs:
        role, equals, name = (part.strip() for part in pair.partition("="))
        if not equals:
            raise InputError(f"--column {pair} lacks a role. Write ROLE=NAME, such as question={pair}.")
        columns[role] = f"{columns[role]},{name}" if role in columns else name
    return columns
