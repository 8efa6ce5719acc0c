"""The options that several commands take."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from turnloom import progress

DEFAULT_WORKSPACE = Path("turnloom-workspace")


def _with_progress(as_json: bool) -> bool:
    progress.enable()
    return as_json


WorkspaceOption = Annotated[Path, typer.Option("--workspace", "-w", help="The workspace folder.")]
JsonOption = Annotated[
    bool, typer.Option("--json", help="Print one JSON document on stdout.", callback=_with_progress)
]

ImagesOption = Annotated[
    Path | None, typer.Option(help="The folder of pictures. Default: the one beside each file.")
]
WorkersOption = Annotated[int | None, typer.Option(min=1, help="Processes to use. Default: every core.")]
EngineOption = Annotated[
    Literal["local", "ray"], typer.Option(help="Run on this machine's cores, or on Ray.")
]
AddressOption = Annotated[
    str | None,
    typer.Option(help="A Ray cluster, as HOST:PORT or auto. Default: Ray starts on this machine."),
]
