"""Works out from the verdict log where review stands, and stores that for the other stages."""

from collections.abc import Sequence
from typing import Any

from msgspec.structs import asdict, replace

from turnloom.records.base import Record
from turnloom.records.patch import Patch
from turnloom.records.reviewing import Covered, ReviewerFigures, ReviewSummary
from turnloom.stages.review.experts import expert_advice
from turnloom.stages.review.figures import (
    TaskDefects,
    defects_by_task,
    error_bound,
    facts_decided,
    hours_left,
    reviewer_figures,
    summarise,
)
from turnloom.stages.review.rounds import all_rounds, known_round
from turnloom.stages.review.server.projects import labeling_link
from turnloom.stages.review.tally import Tally, all_tallies, decisions, in_force, standing_items
from turnloom.workspace import Workspace
from turnloom.workspace.reviews import (
    COVERED,
    JUDGED_FACTS,
    REVIEW_SUMMARY,
    VERDICTS,
    refuted_items,
    require_named_experts,
)
from turnloom.workspace.rewordings import REWORDINGS
from turnloom.workspace.tables import DECISIONS, PATCHES, SELECTED, UNDONE, WITHDRAWN, Table


class RoundProjects(Record, frozen=True):
    """What push, pull and status all say of a round."""

    round: str
    project_id: int | None
    tasks: int
    link: str | None
    expert_project_id: int | None
    expert_link: str | None
    expert_advice: tuple[str, ...]
    in_no_round: int
    """Selected items that no round has been sent."""


class RoundStatus(RoundProjects, frozen=True):
    """One round, as of its last pull."""

    planted: int
    experts: tuple[str, ...]
    pulled: str | None
    drawn_from: str
    population: int
    votes: int
    votes_needed: int
    awaiting_reviewers: int
    awaiting_expert: int
    hours_left: float | None
    """Of all its people together, at the measured pace, without disputes that are yet to arise."""
    summary: ReviewSummary
    reviewers: dict[str, ReviewerFigures]
    task_types: tuple[TaskDefects, ...]


def projects_of(workspace: Workspace, each: Tally) -> RoundProjects:
    round_ = each.round
    sent = decisions(one for one in all_tallies(workspace) if round_.scripted or not one.round.scripted)
    return RoundProjects(
        round=round_.name,
        project_id=round_.project_id,
        tasks=len(each.cases) + len(each.checks),
        link=labeling_link(round_.server, round_.project_id),
        expert_project_id=round_.expert_project_id,
        expert_link=labeling_link(round_.server, round_.expert_project_id),
        expert_advice=tuple(expert_advice(each)),
        in_no_round=len(
            standing_items(workspace).intersection(workspace.column(SELECTED, "item")) - sent.keys()
        ),
    )


def settle(workspace: Workspace) -> None:
    """Store decisions, corrections and figures. They all follow from the log, so a rerun changes nothing."""
    require_named_experts(workspace)
    if any(round_.facts for round_ in all_rounds(workspace)):  # These decide which items still stand.
        workspace.replace(JUDGED_FACTS, facts_decided(in_force(all_tallies(workspace))))
    tallies, standing = in_force(all_tallies(workspace)), standing_items(workspace)
    cases = [case for each in tallies for case in each.cases]
    logged = set(workspace.entries(PATCHES))
    rulings = sorted((case.ruling for case in cases if case.ruling), key=lambda ruling: ruling.updated)
    if patches := [patch for ruling in rulings for patch in ruling.patches if patch not in logged]:
        workspace.append(PATCHES, patches)
    voted = [each for each in tallies if each.has_verdicts]
    unreviewed = _unreviewed(tallies, standing)
    bounds = [
        (len(covered), not each.round.hide_gold, each.round.order, error, covered)
        for each in voted
        if (error := error_bound(each, covered := unreviewed.intersection(each.round.frame)))
    ]
    # The round is chosen by what it covers. Choosing the lowest bound would spoil its confidence.
    error, covered = max(bounds, key=lambda bound: bound[:3])[3:] if bounds else (None, set())
    tables: dict[Table[Any], Sequence[Any]] = {
        DECISIONS: sorted(decisions(tallies).values(), key=lambda decision: decision.item),
        REWORDINGS: [rewording for case in cases if (rewording := case.rewording)],
        WITHDRAWN: _withdrawn(workspace, tallies),
        REVIEW_SUMMARY: [summarise(tallies, error, standing)] if voted else [],
        COVERED: [Covered(item) for item in sorted(covered)],
    }
    workspace.commit({(table, "all"): [workspace.write_shard(table, rows)] for table, rows in tables.items()})


def _withdrawn(workspace: Workspace, tallies: Sequence[Tally]) -> list[Patch]:
    """The logged corrections that were undone, and those of rulings that no longer count."""
    standing = {case.ruling.key for each in tallies for case in each.cases if case.ruling}
    replaced = {verdict.key for verdict in workspace.entries(VERDICTS)} - standing
    undone = set(workspace.entries(UNDONE))
    return [patch for patch in workspace.entries(PATCHES) if patch.origin in replaced or patch in undone]


def round_status(workspace: Workspace, name: str) -> RoundStatus:
    """Needs no server."""
    round_ = known_round(workspace, name)
    tallies = all_tallies(workspace)
    (each,) = (each for each in tallies if each.round.name == name)
    standing = standing_items(workspace)
    unreviewed = _unreviewed([each, *in_force(tallies)], standing).intersection(round_.frame)
    summary = summarise([each], error_bound(each, unreviewed), standing, on_facts=round_.facts)
    if summary.facts:
        out = sum(decision.round == name for decision in refuted_items(workspace).values())
        summary = replace(summary, facts=replace(summary.facts, items_out=out))
    first_stage = each.cases + each.checks
    votes = sum(min(len(case.votes), round_.reviewers) for case in first_stage)
    return RoundStatus(
        **asdict(projects_of(workspace, each)),
        planted=len(each.checks),
        experts=tuple(map(round_.address, sorted(round_.experts))),
        pulled=round_.pulled,
        drawn_from=round_.pool,
        population=len(round_.population),
        votes=votes,
        votes_needed=votes + sum(case.votes_lacking for case in first_stage),
        awaiting_reviewers=sum(case.votes_lacking > 0 for case in each.cases),
        awaiting_expert=sum(case.is_for_expert for case in each.cases),
        hours_left=hours_left(each, tallies),
        summary=summary,
        reviewers=reviewer_figures([each]),
        task_types=defects_by_task(each),
    )


def _unreviewed(tallies: Sequence[Tally], standing: set[str]) -> set[str]:
    """The items in the rounds' frames that nobody was asked about."""
    return (
        standing.intersection(item for each in tallies for item in each.round.frame)
        - decisions(tallies).keys()
    )
