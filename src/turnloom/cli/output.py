"""Printing. Users' text is never read as terminal markup."""

import json
import sys
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from rich.console import RenderableType


def emit(document: object, as_json: bool, *for_people: "RenderableType") -> None:
    """Print `document` (records, paths and plain data) as one line of JSON, or else `for_people`."""
    if as_json:
        import msgspec

        print(msgspec.json.encode(document, enc_hook=str).decode(), flush=True)
        return
    from rich.console import Console

    console = Console(markup=False, highlight=False, emoji=False)
    for part in for_people:
        console.print(part, soft_wrap=isinstance(part, str))


def table(columns: Sequence[str], rows: Iterable[Sequence[object]], title: str = "") -> "RenderableType":
    from rich import box
    from rich.table import Table
    from rich.text import Text

    grid = Table(title=Text(title) if title else None, title_justify="left", box=box.SIMPLE_HEAD)
    for column in columns:
        grid.add_column(Text(column), overflow="fold")
    for row in rows:
        grid.add_row(*(Text(_cell(value)) for value in row))
    return grid


def report_error(message: str, as_json: bool) -> None:
    print(f"Error: {message}", file=sys.stderr)
    if as_json:
        print(json.dumps({"error": message}))


def _cell(value: object) -> str:
    if isinstance(value, int) and not isinstance(value, bool):
        return f"{value:,}"
    return "" if value is None else str(value)
