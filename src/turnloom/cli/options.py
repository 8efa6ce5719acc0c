"""The options that every command takes."""

from pathlib import Path
from typing import Annotated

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
