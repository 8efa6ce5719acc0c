"""Brings a round's verdicts home, from the server or from an exported file. The log only ever grows."""

from collections import Counter
from collections.abc import Callable
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from turnloom.errors import InputError
from turnloom.files.schemas import validate
from turnloom.files.text import read_json
from turnloom.records.reviewing import FactFigures, Verdict
from turnloom.stages.review.annotations import Reader, parse_export
from turnloom.stages.review.experts import close_ended, refer_disputes
from turnloom.stages.review.rounds import Round, assignments, known_round, save_round
from turnloom.stages.review.server.projects import find_project, on_server
from turnloom.stages.review.server.studio import Studio, connect
from turnloom.stages.review.standing import RoundProjects, round_status, settle
from turnloom.stages.review.vocabulary import Vocabulary
from turnloom.workspace import Workspace
from turnloom.workspace.reviews import VERDICTS, require_named_experts

COUNTED = {
    "new": "new verdicts",
    "edited": "edited since they were pulled; the latest version counts",
    "repeated": "second answers by the same person; the latest counts",
    "known": "pulled before",
    "deleted": "pulled before, and since taken back on the server; they no longer count",
    "skipped": "skips; the task goes to someone else, or to the expert",
    "drafts": "drafts, not yet submitted",
    "invalid": "not counted: incomplete, an unknown choice, or a correction that goes back to the expert",
    "edited_by_another": "not counted: changed by someone other than their author",
    "altered_task": "not counted: the task's data was changed; push again for a clean copy",
    "unknown_task": "not counted: the task is not from this round",
}
"""What can become of an annotation."""


class Pulled(RoundProjects, frozen=True):
    """What became of a round's annotations, and where its items stand."""

    annotations: dict[str, int]
    """By the keys of `COUNTED`."""
    accepted: int
    rejected: int
    awaiting_reviewers: int
    awaiting_expert: int
    facts: FactFigures | None


def pull(
    workspace: Workspace,
    name: str,
    file: Path | None = None,
    scripted: bool = False,
    apply_corrections: Callable[[], object] = lambda: None,
) -> Pulled:
    """Log the round's new verdicts and decide what can be. A server's queues are then updated."""
    counts: Counter[str] = Counter()
    with workspace.locked():
        require_named_experts(workspace)
        round_ = known_round(workspace, name)
        round_ = replace(round_, scripted=round_.scripted or scripted)
        if file:
            _take(workspace, round_, {str(file): read_json(file)}, counts)
            apply_corrections()
        else:
            studio = connect(workspace)
            round_ = _from_server(workspace, studio, round_, counts)
            apply_corrections()
            refer_disputes(workspace, studio, round_)
            close_ended(workspace, studio, name)
        status = round_status(workspace, name)
    return Pulled(
        **{field: getattr(status, field) for field in RoundProjects.__struct_fields__},
        annotations={kind: counts[kind] for kind in COUNTED},
        accepted=status.summary.accepted,
        rejected=status.summary.rejected,
        awaiting_reviewers=status.awaiting_reviewers,
        awaiting_expert=status.awaiting_expert,
        facts=status.summary.facts,
    )


def _from_server(workspace: Workspace, studio: Studio, round_: Round, counts: Counter[str]) -> Round:
    round_ = on_server(studio, round_)
    projects = studio.projects()
    first, expert = find_project(projects, round_, "review"), find_project(projects, round_, "expert")
    exports = {f"Project {project}": studio.export(project) for project in (first, expert) if project}
    round_ = _take(
        workspace, replace(round_, project_id=first or round_.project_id), exports, counts, live=True
    )
    if first is None:
        raise InputError(
            f"{studio.url} has no project for round {round_.name}: it was deleted, or its push never ended. "
            f"The verdicts pulled so far are safe. `turnloom review push {round_.name}` makes the project "
            "again with the tasks that still need verdicts."
        )
    return round_


def _take(
    workspace: Workspace, round_: Round, exports: dict[str, Any], counts: Counter[str], live: bool = False
) -> Round:
    tasks = {task.task: task for task in assignments(workspace, round_)}
    exported = [task for where, each in exports.items() for task in parse_export(each, where, round_, tasks)]
    logged = [verdict for verdict in workspace.entries(VERDICTS) if verdict.round == round_.name]
    reader = Reader(round_, tasks, exported, Vocabulary(workspace), {verdict.key for verdict in logged})
    found = list(reader.verdicts(counts))
    fresh = _fresh(found, logged, counts)
    for verdict in fresh:
        validate("verdict", verdict, f"Annotation {verdict.annotation}")
    # The round goes first, so that no verdict is ever logged without its mark of being scripted.
    save_round(workspace, round_)
    if fresh:
        workspace.append(VERDICTS, fresh)
    # A file may be older than a deletion. The server shows what is so now, even after a restore.
    deleted = set(round_.deleted).difference(verdict.key for verdict in found if live)
    gone = set(reader.taken_back(logged)) - deleted
    counts["deleted"] = len({(each.task, each.annotation) for each in logged if each.key in gone})
    round_ = replace(
        reader.updated_round(),
        deleted=tuple(sorted(deleted | gone)),
        pulled=datetime.now(UTC).isoformat(timespec="seconds"),
    )
    save_round(workspace, round_)
    settle(workspace)
    return round_


def _fresh(found: list[Verdict], logged: list[Verdict], counts: Counter[str]) -> list[Verdict]:
    keys = {verdict.key for verdict in logged}
    annotations = {(verdict.task, verdict.annotation) for verdict in logged}
    voters = {(verdict.task, verdict.reviewer) for verdict in logged}
    fresh = []
    for verdict in sorted(found, key=lambda verdict: (verdict.updated, verdict.annotation)):
        if verdict.key in keys:
            counts["known"] += 1
            continue
        annotation, voter = (verdict.task, verdict.annotation), (verdict.task, verdict.reviewer)
        counts["edited" if annotation in annotations else "repeated" if voter in voters else "new"] += 1
        keys.add(verdict.key)
        annotations.add(annotation)
        voters.add(voter)
        fresh.append(verdict)
    return fresh
