"""Commands that make items: build and check."""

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

app = typer.Typer()


@app.command()
def build(
    recipe: Annotated[
        str, typer.Argument(help="A TOML file, or chains, worlds, concepts or cycles.")
    ] = "chains",
    seed: Annotated[int | None, typer.Option(help="Use this seed, not the recipe's.")] = None,
    workers: WorkersOption = None,
    engine: EngineOption = "local",
    address: AddressOption = None,
    workspace: WorkspaceOption = DEFAULT_WORKSPACE,
    as_json: JsonOption = False,
) -> None:
    """Build a recipe's items and prove their dependencies. Adds to what other recipes built."""
    from turnloom.pipeline.building import build_recipe
    from turnloom.workspace.executor import Engine

    summary = build_recipe(workspace, recipe, seed=seed, engine=Engine(engine, workers, address))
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
