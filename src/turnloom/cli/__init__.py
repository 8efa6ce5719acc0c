"""The command line: it parses, calls a public function, and prints. Its flags come from that signature."""

import errno
import inspect
import io
import json
import os
import signal
import sys
from collections.abc import Callable
from contextlib import ExitStack, redirect_stdout, suppress
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any, Literal, get_args, get_origin

import msgspec
import typer
from typer.core import TyperGroup

from turnloom import api, progress
from turnloom.api.arguments import DEFAULT_WORKSPACE, REQUIRED, Argument, arguments_of
from turnloom.cli import building, releasing, reviewing
from turnloom.cli.output import show_parts
from turnloom.errors import GateError, InputError, TurnloomError

SECTIONS = {
    "The main job": ("demo", "run"),
    "Stage by stage": (
        "ingest",
        "ground",
        "build",
        "import",
        "filter",
        "select",
        "illustrate",
        "review",
        "correct",
        "rules",
        "audit",
        "release",
        "publish",
    ),
    "A workspace": ("status", "show", "gallery", "sql", "check", "export", "clean"),
    "A release": ("verify", "diff", "retire", "restore", "forget", "trust"),
    "Models and dialogues": ("eval", "report", "selfplay", "score", "profile", "conversations"),
}
_GROUPS = {
    "review": "Have people verify items in Label Studio.",
    "rules": "Have people judge the rules of domains in Label Studio.",
    "conversations": "Make real conversations into items to evaluate.",
}
_RENAMED = {"evaluate": "eval", "calibrate": "filter calibrate", "import_chains": "import"}
COMMANDS = {
    _RENAMED.get(name, name.replace("_", " ")): getattr(api, name) for name in api.__all__ if name != "items"
}
_FULL_DISK = (
    " Make room for the workspace, the output and the temporary folder (TMPDIR), and run the command again;"
    " what was finished is kept. `turnloom clean` frees what a workspace no longer needs."
)


class _Overview(TyperGroup):
    """The first help page: commands in the order of the work, and not of the alphabet."""

    def format_commands(self, ctx: Any, formatter: Any) -> None:
        for title, names in SECTIONS.items():
            with formatter.section(title):
                formatter.write_dl([(name, self.commands[name].get_short_help_str(200)) for name in names])


def make_app() -> typer.Typer:
    app = typer.Typer(
        help="Turn single-turn vision corpora into multi-turn benchmarks whose dependencies are proved.",
        cls=_Overview,
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
    )
    groups = {name: typer.Typer(help=text, no_args_is_help=True) for name, text in _GROUPS.items()}
    groups["filter"] = typer.Typer(invoke_without_command=True, subcommand_metavar="[calibrate]")
    for name, group in groups.items():
        app.add_typer(group, name=name)
    for words, function in COMMANDS.items():
        parent, _, name = words.rpartition(" ")
        register = groups[name].callback() if name in groups else groups.get(parent, app).command(name)
        register(_command(function))
    return app


def main(arguments: list[str] | None = None) -> None:
    """Exit with 0 when done, 1 when a check or gate failed, and 2 on bad input or usage."""
    arguments = sys.argv[1:] if arguments is None else arguments
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")
    try:
        return make_app()(arguments, prog_name="turnloom")
    except TurnloomError as error:
        message, code = str(error), 1 if isinstance(error, GateError) else 2
    except OSError as error:
        place = f"{error.filename}: " if error.filename else ""
        mend = _FULL_DISK if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG) else ""
        reason = os.strerror(error.errno) if mend and error.errno else error.strerror or error
        message, code = f"{place}{reason}.{mend}", 2
    print(f"Error: {message}", file=sys.stderr)
    if "--json" in arguments:
        print(json.dumps({"error": message}))
    sys.exit(code)


def _command(function: Callable[..., Any]) -> Callable[..., None]:
    arguments = arguments_of(function)
    own = arguments.get("workspace")
    default_root = own.default if own and own.default is not REQUIRED else DEFAULT_WORKSPACE

    def command(context: typer.Context, workspace: Path, as_json: bool, **values: Any) -> None:
        given = {name: value for name, value in values.items() if value is not None and value is not False}
        if context.invoked_subcommand:
            if given or as_json or workspace != default_root:
                raise typer.BadParameter(f"put options after `{context.invoked_subcommand}`, not before it.")
            return
        if "columns" in given:
            given["columns"] = _roles(given["columns"])
        given |= {"workspace": workspace} if own else {}
        progress.enable()
        with ExitStack() as stack:
            with redirect_stdout(sys.stderr):  # A user's model or plugin may print.
                result = function(**given)
                result = stack.enter_context(result) if function is api.review_serve else result
            _print(function, result, given, as_json)
            if function is api.review_serve:
                signal.signal(signal.SIGTERM, signal.default_int_handler)
                with suppress(KeyboardInterrupt):
                    result.wait()
        failed_calls = function is api.evaluate and result.failed_calls
        if failed_calls or getattr(result, "problems", None) or getattr(result, "failure", None):
            raise typer.Exit(1)

    shared = {
        "context": (typer.Context, REQUIRED),
        "workspace": (
            Annotated[Path, typer.Option("--workspace", "-w", help="The workspace folder.")],
            default_root,
        ),
        "as_json": (
            Annotated[bool, typer.Option("--json", help="Print one JSON document on stdout.")],
            False,
        ),
    }
    parameters = {name: _parameter(each) for name, each in arguments.items() if each is not own} | shared
    command.__doc__ = (function.__doc__ or "").partition("\n\n")[0]
    command.__annotations__ = {name: hint for name, (hint, _) in parameters.items()}
    vars(command)["__signature__"] = inspect.Signature(
        [
            inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=hint)
            for name, (hint, default) in parameters.items()
        ]
    )
    return command


def _parameter(argument: Argument) -> tuple[Any, Any]:
    """Typer's annotation and default for an argument of the public function."""
    text, flag, metavar, cli_type = argument.help
    kind, default = cli_type or argument.plain_type, None if argument.default == () else argument.default
    if get_origin(kind) is dict:
        kind = list[str]
    elif get_origin(kind) is list and get_origin(choices := get_args(kind)[0]) is Literal:
        kind = list[StrEnum("Choice", get_args(choices))]  # type: ignore[misc]
    if argument.is_positional and not flag:
        return Annotated[kind, typer.Argument(help=text)], default
    option = typer.Option(flag or f"--{argument.name.replace('_', '-')}", help=text, metavar=metavar)
    return Annotated[kind, option], bool(default) if kind is bool else default


def _roles(pairs: list[str]) -> dict[str, str]:
    columns: dict[str, str] = {}
    for pair in pairs:
        role, equals, name = (part.strip() for part in pair.partition("="))
        if not equals:
            raise InputError(f"--column {pair} lacks a role. Write ROLE=NAME, such as question={pair}.")
        columns[role] = f"{columns[role]},{name}" if role in columns else name
    return columns


def _print(function: Callable[..., Any], result: Any, given: dict[str, Any], as_json: bool) -> None:
    if as_json:
        print(msgspec.json.encode(result, enc_hook=str).decode(), flush=True)
    else:
        printers = vars(building) | vars(releasing) | vars(reviewing)
        show_parts(printers[function.__name__](result, given))
    if failure := getattr(result, "failure", None):
        print(f"Error: {failure}", file=sys.stderr)
