"""Work that people do: corrections, review rounds, judging rules, and labelling real conversations."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from msgspec import Meta
from msgspec.structs import asdict

from turnloom.api.arguments import AnyPath, Count, Help, WorkspacePath, public
from turnloom.errors import InputError
from turnloom.records.base import Record
from turnloom.records.patch import Action
from turnloom.records.scene import Box

if TYPE_CHECKING:
    from turnloom.pipeline.correcting import Corrected
    from turnloom.pipeline.corrections import NamedExperts, PullSummary
    from turnloom.stages.review.push import Pushed
    from turnloom.stages.review.rules import PulledRules, SentRules
    from turnloom.stages.review.standing import RoundStatus

Round = Annotated[str, Help("The round's name.")]
Scripted = Annotated[bool, Help("Mark the round, for good, as answered by scripts, not people.")]
ScriptedRules = Annotated[bool, Help("Mark the rules' verdicts, for good, as given by scripts.")]
Imported = Annotated[AnyPath, Help("The --out of `conversations import`.")]


class Server(Record, frozen=True):
    """A running Label Studio, and its owner's login."""

    url: str
    email: str
    password: str
    token: str
    invite_url: str
    expert_invite_url: str
    folder: Path
    """Holds its database and log."""
    pid: int

    def wait(self) -> None:
        """Block while the server runs."""
        os.waitpid(self.pid, 0)
        raise InputError(f"Label Studio stopped. The log in {self.folder} says why.")


class ImportedConversations(Record, frozen=True):
    folder: Path
    conversations: int
    skipped: dict[str, int]


class SentConversations(Record, frozen=True):
    project_id: int
    sent: int
    url: str | None


class LabelledConversations(Record, frozen=True):
    project_id: int
    labelled: int
    unusable: int
    waiting: int


@public
def correct(
    workspace: WorkspacePath,
    scene: Annotated[
        str | None, Help("The picture: its file's name, CORPUS/ID, its scene's key, or an item's id.")
    ] = None,
    action: Annotated[Action | None, Help("Left out, the picture's facts and their keys are listed.")] = None,
    *,
    target: Annotated[str | None, Help("The key of the object, or of the question.")] = None,
    value: Annotated[str | None, Help("The right label, attribute, relation or answer.")] = None,
    box: Annotated[Box | str | None, Help("In pixels.", metavar="X,Y,WIDTH,HEIGHT", cli_type=str)] = None,
    attribute: Annotated[str | None, Help("Its kind, such as color. With no value, it is unclear.")] = None,
    other: Annotated[str | None, Help("The key of a relation's second object.")] = None,
    note: Annotated[str | None, Help("Why. Releases show it.")] = None,
    file: Annotated[AnyPath | None, Help("JSONL or CSV, with these fields in each row.")] = None,
    new_words: Annotated[bool, Help("Allow words that neither the corpora nor the lexicon have.")] = False,
    undo: Annotated[Count | None, Help("Withdraw the correction with this number.")] = None,
) -> "Corrected":
    """Correct a picture's labels, boxes, attributes, relations or answers, and rebuild what rests on them.

    `relabel` and `answer` take a target and a value, `move` a target and a box, and `remove` a target.
    `attribute` takes a target and a value, and `relate` and `unrelate` the other object too. For a missed
    instance, `add` takes a value and a box; `incomplete` takes a value, which is then never counted.
    If one row of a file is refused, none is logged. A repeated correction changes nothing.
    """
    from turnloom.pipeline import correcting
    from turnloom.workspace import Workspace

    fields = {"target": target, "value": value, "box": box, "attribute": attribute, "other": other}
    row = {"action": action, **fields, "note": note}
    if [scene, file, undo].count(None) != 2 or (scene is None and any(row.values())):
        raise InputError("Give either a picture with its correction, or --file, or --undo.")
    opened = Workspace.open(workspace)
    if undo:
        return correcting.undo_correction(opened, undo)
    if scene is not None and not any(row.values()):
        return correcting.facts_of(opened, scene)
    rows = correcting.read_corrections(file) if file else {"": {"scene": scene, **row}}
    return correcting.correct(opened, rows, new_words)


@public
@contextmanager
def review_serve(
    workspace: WorkspacePath,
    *,
    port: Annotated[
        Annotated[int, Meta(ge=0, le=65535)] | None,
        Help("Default: the last one, or 8080. 0 takes a free one."),
    ] = None,
) -> Iterator[Server]:
    """Run a private Label Studio on this machine, installing it on first use.

    In Python it runs for the length of a `with` block.
    """
    from turnloom.stages.review.server.serve import serving
    from turnloom.workspace import Workspace

    with serving(Workspace(workspace), port) as server:
        links = {"invite_url": server.invite_url, "expert_invite_url": server.expert_invite_url}
        yield Server(**asdict(server.login), **links, folder=server.log.parent, pid=server.process.pid)


@public
def review_push(
    workspace: WorkspacePath,
    round: Round,
    *,
    budget: Annotated[
        Count | None, Help("The most tasks, planted checks included. Default: all items.")
    ] = None,
    reviewers: Annotated[
        Annotated[int, Meta(ge=1, le=20)] | None, Help("Reviewers for each item. Default: the recipe's.")
    ] = None,
    stage: Annotated[
        Literal["selected", "filtered"] | None, Help("The items to draw from. Default: any selected ones.")
    ] = None,
    hide_gold: Annotated[bool, Help("Have reviewers answer, which gives a human baseline.")] = False,
    facts: Annotated[bool, Help("Have the facts behind the items judged, once for each picture.")] = False,
    scripted: Scripted = False,
) -> "Pushed":
    """Start a round, or bring its projects up to date. Nothing is sent twice.

    A round with no budget also takes the items that were selected since it began.
    """
    from turnloom.pipeline.corrections import builder_of
    from turnloom.stages.review.push import push
    from turnloom.stages.review.rounds import PushOptions
    from turnloom.workspace import Workspace

    opened, options = (
        Workspace.open(workspace),
        PushOptions(budget, reviewers, stage, hide_gold, scripted, facts),
    )
    return push(opened, round, options, builder_of(opened))


@public
def review_pull(
    workspace: WorkspacePath,
    round: Round,
    *,
    file: Annotated[AnyPath | None, Help("Read a project's JSON export instead of the server.")] = None,
    scripted: Scripted = False,
) -> "PullSummary":
    """Fetch verdicts, send disagreements to the expert, and apply the expert's corrections."""
    from turnloom.pipeline.corrections import pull_and_correct
    from turnloom.workspace import Workspace

    return pull_and_correct(Workspace.open(workspace), round, file, scripted)


@public
def review_expert(
    workspace: WorkspacePath,
    round: Round,
    accounts: Annotated[list[str], Help("Each expert's address, or user id on the server.")],
) -> "NamedExperts":
    """Name the accounts whose rulings count, in place of any named before."""
    from turnloom.pipeline.corrections import name_and_correct
    from turnloom.workspace import Workspace

    return name_and_correct(Workspace.open(workspace), round, accounts)


@public
def review_status(workspace: WorkspacePath, round: Round) -> "RoundStatus":
    """Show a round's progress, hours left, agreement and error rate, as of the last pull."""
    from turnloom.stages.review.standing import round_status
    from turnloom.workspace import Workspace

    return round_status(Workspace.open(workspace), round)


@public
def rules_push(workspace: WorkspacePath, *, scripted: ScriptedRules = False) -> "SentRules":
    """Send the rules that items of domains rest on, each once. None is sent twice."""
    from turnloom.stages.review.rules import push_rules
    from turnloom.workspace import Workspace

    return push_rules(Workspace.open(workspace), scripted)


@public
def rules_pull(workspace: WorkspacePath, *, scripted: ScriptedRules = False) -> "PulledRules":
    """Fetch the verdicts on rules. Items that rest on a rejected one are no longer selected."""
    from turnloom.stages.review.rules import pull_rules
    from turnloom.workspace import Workspace

    return pull_rules(Workspace.open(workspace), scripted)


@public
def conversations_import(
    logs: Annotated[AnyPath, Help("Chat logs, with OpenAI's `messages` or LLaVA's `conversations`.")],
    *,
    out: Annotated[AnyPath, Help("A folder for the items and their pictures.")],
    images: Annotated[AnyPath | None, Help("The pictures' folder. Default: that of the logs.")] = None,
) -> ImportedConversations:
    """Read logged conversations, to have them labelled."""
    from turnloom.stages.evaluate.conversations import import_conversations

    return ImportedConversations(out, *import_conversations(logs, images, out))


@public
def conversations_push(workspace: WorkspacePath, folder: Imported) -> SentConversations:
    """Send them to Label Studio, for their class, edges, gold answers and rubrics."""
    from turnloom.pipeline.labelling import push_conversations
    from turnloom.stages.review.server.projects import labeling_link
    from turnloom.stages.review.server.studio import connect
    from turnloom.workspace import Workspace

    studio = connect(Workspace(workspace))
    project, sent = push_conversations(folder, studio)
    return SentConversations(project, sent, labeling_link(studio.url, project))


@public
def conversations_pull(workspace: WorkspacePath, folder: Imported) -> LabelledConversations:
    """Fetch the labels, and write the items that `eval` runs."""
    from turnloom.pipeline.labelling import pull_conversations
    from turnloom.stages.review.server.studio import connect
    from turnloom.workspace import Workspace

    project, counts = pull_conversations(folder, connect(Workspace(workspace)))
    return LabelledConversations(project, counts["labelled"], counts["unusable"], counts["waiting"])
