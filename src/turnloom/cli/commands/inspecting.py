"""Commands that only look: status, show, gallery and sql."""

from collections.abc import Iterator
from pathlib import Path
from string import ascii_uppercase
from typing import TYPE_CHECKING, Annotated

import typer

from turnloom.cli.options import DEFAULT_WORKSPACE, JsonOption, WorkspaceOption
from turnloom.cli.output import emit, table

if TYPE_CHECKING:
    from turnloom.records.item import Turn

app = typer.Typer()


@app.command()
def status(workspace: WorkspaceOption = DEFAULT_WORKSPACE, as_json: JsonOption = False) -> None:
    """Show how many records reached each stage, and why the others were dropped."""
    from turnloom.language.reasons import explain
    from turnloom.workspace import Workspace
    from turnloom.workspace.funnel import status_of

    found = status_of(Workspace.open(workspace))
    drops = [
        (stage, reason, count, explain(reason))
        for stage, reasons in found.dropped.items()
        for reason, count in reasons.items()
    ]
    emit(
        found,
        as_json,
        table(["Source", "Format", "Records"], [(s.name, s.format, s.records) for s in found.sources]),
        table(["Stage", "Reached by"], found.counts.items()),
        table(["Stage", "Dropped for", "Count", "Meaning"], drops),
        f"Next: {found.next} -w {workspace}",
    )


@app.command()
def show(
    item_id: Annotated[str, typer.Argument(metavar="ID", help="An item's id, or its start.")],
    workspace: WorkspaceOption = DEFAULT_WORKSPACE,
    as_json: JsonOption = False,
) -> None:
    """Show one item, with its witnesses and the filter's outcome."""
    import msgspec

    from turnloom.pipeline.inspecting import find_item
    from turnloom.workspace import Workspace

    opened = Workspace.open(workspace)
    item, outcome = find_item(opened, item_id)
    files = {name: opened.images.path(name, item.drawings) for name in item.picture_names}
    lines = [
        f"{item.id}: {item.family or item.kind}, {item.task}, {item.source.corpus} {item.source.image_id}"
    ]
    lines += [line for turn in item.turns for line in _turn_lines(turn, files)]
    lines += ["", f"Filter: {outcome.outcome}. {outcome.detail}" if outcome else "Filter: not run yet."]
    emit({**msgspec.structs.asdict(item), "filter": outcome, "files": files}, as_json, *lines)


@app.command()
def gallery(
    out: Annotated[Path | None, typer.Option(help="Default: gallery.html in the workspace.")] = None,
    limit: Annotated[int, typer.Option(min=1, help="How many kept items to show.")] = 60,
    workspace: WorkspaceOption = DEFAULT_WORKSPACE,
    as_json: JsonOption = False,
) -> None:
    """Write one HTML page of kept and rejected items beside their pictures."""
    from turnloom.pipeline.inspecting import write_gallery
    from turnloom.workspace import Workspace

    page = write_gallery(Workspace.open(workspace), out or workspace / "gallery.html", limit)
    emit({"gallery": page}, as_json, f"Gallery: {page}")


@app.command()
def sql(
    query: Annotated[str, typer.Argument(help="A DuckDB query. SHOW TABLES lists the tables.")],
    workspace: WorkspaceOption = DEFAULT_WORKSPACE,
    as_json: JsonOption = False,
) -> None:
    """Query the workspace's tables."""
    from turnloom.workspace import Workspace
    from turnloom.workspace import sql as database

    columns, rows = database.query(Workspace.open(workspace), query)
    document = {"columns": columns, "rows": [dict(zip(columns, row, strict=True)) for row in rows]}
    emit(document, as_json, *([] if as_json else [table(columns, rows)]))


def _turn_lines(turn: "Turn", files: dict[str, Path]) -> Iterator[str]:
    yield f"\n{turn.turn}. {turn.prompt}"
    yield from (f"   picture: {files[name]}" for name in turn.images)
    for letter, option in zip(ascii_uppercase, turn.options, strict=False):
        yield f"   {'*' if option in turn.answers else ' '} {letter}. {option}"
    if turn.dynamic:
        yield "   The answer depends on what the model chose or drew."
    elif turn.answers and not turn.options:
        yield f"   * {' / '.join(turn.answers)}"
    yield from (f"   - {point}" for point in turn.rubric)
    if turn.reference_image:
        yield f"   target: {files[turn.reference_image]}"
    for edge in turn.depends_on:
        yield f"   needs the {edge.kind} of turn {edge.turn} ({edge.evidence})"
        if edge.witness:
            yield f'     after "{edge.witness.prompt}" it would be: {", ".join(edge.witness.then)}'
    if turn.depends_on and turn.standalone:
        yield f"   standalone: {turn.standalone}"
