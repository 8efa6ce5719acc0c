"""The command line: parses, calls, prints. Commands import their stage when they run, so help is quick."""

import errno
import os
import sys
from importlib import import_module
from pkgutil import iter_modules

import typer

from turnloom.cli import commands
from turnloom.cli.output import report_error
from turnloom.cli.overview import Overview
from turnloom.errors import GateError, TurnloomError

_FULL_DISK = (
    " Make room for the workspace, the output and the temporary folder (TMPDIR), and run the command again;"
    " what was finished is kept. `turnloom clean` frees what a workspace no longer needs."
)


def make_app() -> typer.Typer:
    app = typer.Typer(
        help="Turn single-turn vision corpora into multi-turn benchmarks whose dependencies are proved.",
        cls=Overview,
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
    )
    for module in iter_modules(commands.__path__):
        app.add_typer(import_module(f"{commands.__name__}.{module.name}").app)
    return app


def main(arguments: list[str] | None = None) -> None:
    """Exit with 0 when done, 1 when a check or gate failed, and 2 on bad input or usage."""
    arguments = sys.argv[1:] if arguments is None else arguments
    try:
        make_app()(arguments, prog_name="turnloom")
    except TurnloomError as error:
        report_error(str(error), as_json="--json" in arguments)
        sys.exit(1 if isinstance(error, GateError) else 2)
    except OSError as error:
        place = f"{error.filename}: " if error.filename else ""
        mend = _FULL_DISK if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG) else ""
        reason = os.strerror(error.errno) if mend and error.errno else error.strerror or error
        report_error(f"{place}{reason}.{mend}", as_json="--json" in arguments)
        sys.exit(2)
