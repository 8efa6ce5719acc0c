"""Progress bars and notices on stderr. Silent until the command line turns them on."""

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, TypeVar

if TYPE_CHECKING:
    from rich.console import Console

T = TypeVar("T")

_console: "Console | None" = None


def enable() -> None:
    from rich.console import Console

    global _console
    _console = Console(stderr=True, markup=False, highlight=False, emoji=False)


def notice(message: str) -> None:
    if _console is not None:
        _console.print(message, soft_wrap=True)


def track(steps: Iterable[T], description: str, total: int | None = None) -> Iterator[T]:
    """Yield `steps` under a progress bar."""
    if _console is None:
        yield from steps
        return
    from rich import progress

    columns = (
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.MofNCompleteColumn(),
        progress.TimeRemainingColumn(elapsed_when_finished=True),
    )
    with progress.Progress(*columns, console=_console, redirect_stdout=False) as bar:
        yield from bar.track(steps, total=total, description=description)
