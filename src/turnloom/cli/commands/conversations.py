"""The `conversations` commands: import, push and pull."""

from pathlib import Path
from typing import Annotated

import typer

from turnloom.cli.options import DEFAULT_WORKSPACE, JsonOption, WorkspaceOption
from turnloom.cli.output import emit

app = typer.Typer()
conversations = typer.Typer(no_args_is_help=True, rich_markup_mode=None)
app.add_typer(conversations, name="conversations", help="Make real conversations into items to evaluate.")

FolderArgument = Annotated[Path, typer.Argument(help="The --out of `conversations import`.")]


@conversations.command("import")
def import_(
    logs: Annotated[
        Path, typer.Argument(help="Chat logs, with OpenAI's `messages` or LLaVA's `conversations`.")
    ],
    out: Annotated[Path, typer.Option(help="A folder for the items and their pictures.")],
    images: Annotated[
        Path | None, typer.Option(help="The pictures' folder. Default: that of the logs.")
    ] = None,
    workspace: WorkspaceOption = DEFAULT_WORKSPACE,
    as_json: JsonOption = False,
) -> None:
    """Read logged conversations, to have them labelled."""
    from turnloom.evaluate.conversations import import_conversations

    imported, skipped = import_conversations(logs, images, out)
    emit(
        {"folder": out, "conversations": imported, "skipped": skipped},
        as_json,
        *(f"Skipped {count:,}: {reason.replace('_', ' ')}." for reason, count in skipped.items()),
        f"Imported {imported:,} conversations. Next: turnloom conversations push {out}",
    )


@conversations.command()
def push(
    folder: FolderArgument, workspace: WorkspaceOption = DEFAULT_WORKSPACE, as_json: JsonOption = False
) -> None:
    """Send them to Label Studio, for their class, edges, gold answers and rubrics."""
    from turnloom.pipeline.labelling import push_conversations
    from turnloom.review.projects import labeling_link
    from turnloom.review.studio import connect

    studio = connect(workspace)
    project, sent = push_conversations(folder, studio)
    link = labeling_link(studio.url, project)
    emit(
        {"project_id": project, "sent": sent, "url": link},
        as_json,
        f"Sent {sent:,} tasks. Label them at {link}",
    )


@conversations.command()
def pull(
    folder: FolderArgument, workspace: WorkspaceOption = DEFAULT_WORKSPACE, as_json: JsonOption = False
) -> None:
    """Fetch the labels, and write the items that `eval` runs."""
    from turnloom.pipeline.labelling import pull_conversations
    from turnloom.review.studio import connect

    project, counts = pull_conversations(folder, connect(workspace))
    tally = {name: counts[name] for name in ("labelled", "unusable", "waiting")}
    advice = f" Next: turnloom eval {folder} --model SPEC --out DIR" if counts["labelled"] else ""
    said = ", ".join(f"{count:,} {name}" for name, count in tally.items())
    emit({"project_id": project} | tally, as_json, f"{said}.{advice}")
