"""`filter`, `filter calibrate` and `score`."""

from typing import Annotated

import typer

from turnloom.cli.options import DEFAULT_WORKSPACE, JsonOption, WorkspaceOption
from turnloom.cli.output import emit

app = typer.Typer()

ModelOption = Annotated[
    str | None, typer.Option("--model", help="A vision-language model: Hub name or folder.")
]
DeviceOption = Annotated[
    str | None, typer.Option("--device", help="cpu, mps, cuda, or a list such as cuda:0,cuda:2.")
]


@app.command("filter")
def filter_command(
    workspace: WorkspaceOption = DEFAULT_WORKSPACE,
    model: ModelOption = None,
    device: DeviceOption = None,
    as_json: JsonOption = False,
) -> None:
    """Probe each item's premises, and keep it, reject it or refer it to people."""
    from turnloom.filter import filter_items
    from turnloom.workspace import Workspace

    done = filter_items(Workspace.open(workspace), model=model, device=device)
    emit(
        done,
        as_json,
        f"Kept {done.kept:,} ({done.referred:,} for people to decide), rejected {done.rejected:,}.",
    )
