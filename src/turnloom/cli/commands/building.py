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


@app.command()
def build(
    recipe: Annotated[
        str, typer.Argument(help="A TOML file, or chains, worlds, concepts or cycles.")
    ] = "chains",
    seed: Annotated[int | None, typer.Option(help="Use this seed, not the recipe's.")] = None,
    workers: WorkersOption = None,
    workspace: WorkspaceOption = DEFAULT_WORKSPACE,
    as_json: JsonOption = False,
) -> None:
    """Build a recipe's items and prove their dependencies. Adds to what other recipes built."""
    from turnloom.pipeline.building import build_recipe

    summary = build_recipe(workspace, recipe, seed=seed, workers=workers)
    reasons = table(["Left out", "Count"], list(summary.rejected.items())[:8])
    done = f"Recipe {summary.recipe} gave {summary.items:,} items with {summary.turns:,} turns."
    emit(summary, as_json, *([reasons] if summary.rejected else []), done)


@app.command()
def check(
    file: Annotated[
        Path | None, typer.Argument(help="An exported JSONL file. Default: the workspace.")
    ] = None,
    workspace: WorkspaceOption = DEFAULT_WORKSPACE,
    as_json: JsonOption = False,
) -> None:
    """Recompute every gold answer and prove every edge again. Exits with 1 if an item fails."""
    from turnloom.pipeline.building import check_items

    summary = check_items(workspace, file)
    shown = [f"{item}: {problem}" for item, found in list(summary.problems.items())[:20] for problem in found]
    emit(summary, as_json, *shown, f"{len(summary.failed):,} of {summary.checked:,} items failed.")
    raise typer.Exit(1 if summary.failed else 0)
