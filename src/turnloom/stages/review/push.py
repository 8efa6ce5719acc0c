"""Starts or tops up a round: draws its items, records them, and then makes the server match the record."""

import dataclasses

from msgspec.structs import asdict, replace

from turnloom import progress
from turnloom.errors import InputError
from turnloom.stages.review.assigning import assign, candidates_for, new_round, unassigned
from turnloom.stages.review.experts import close_ended, refer_disputes
from turnloom.stages.review.planting import BuildLike
from turnloom.stages.review.rounds import PushOptions, Round, check_name, find_round, save_round
from turnloom.stages.review.server.projects import on_server, send
from turnloom.stages.review.server.studio import connect
from turnloom.stages.review.standing import RoundProjects, projects_of, settle
from turnloom.stages.review.tally import tally
from turnloom.workspace import Workspace
from turnloom.workspace.reviews import require_named_experts


class Pushed(RoundProjects, frozen=True):
    """A round whose projects are up to date."""

    added: int
    """Tasks that this run sent."""
    random: int
    planted: int
    reviewers: int


def push(workspace: Workspace, name: str, options: PushOptions, build_like: BuildLike) -> Pushed:
    check_name(name)
    if options.facts and options.hide_gold:
        raise InputError("Facts have no gold to hide. Use --facts and --hide-gold in different rounds.")
    with workspace.locked():
        require_named_experts(workspace)
        earlier = find_round(workspace, name)
        options = _continued(earlier, options) if earlier else options
        studio = connect(workspace)
        projects = studio.projects()
        candidates = candidates_for(workspace, options, projects)
        if earlier is None:
            round_ = new_round(workspace, name, options, candidates, studio.url, projects)
        else:
            round_ = replace(earlier, budget=options.budget, scripted=options.scripted)
        if earlier and options.budget is None:  # It is for every item, so also for those that came since.
            later = unassigned(workspace, options, candidates, projects) - set(round_.population)
            round_ = replace(round_, population=(*round_.population, *sorted(later)))
        redraw = not earlier or (earlier.budget, earlier.population) != (round_.budget, round_.population)
        round_ = assign(workspace, on_server(studio, round_), candidates, build_like, redraw)
        settle(workspace)
        each = tally(workspace, round_)
        unfinished = [case.assignment for case in each.cases + each.checks if case.is_for_reviewers]
        project, added = send(workspace, studio, round_, "review", unfinished)
        round_ = replace(round_, project_id=project)
        save_round(workspace, round_)
        round_ = refer_disputes(workspace, studio, round_)
        close_ended(workspace, studio, name)
    return Pushed(
        **asdict(projects_of(workspace, dataclasses.replace(each, round=round_))),
        added=added,
        random=len(round_.sample),
        planted=len(each.checks),
        reviewers=round_.reviewers,
    )


def _continued(round_: Round, options: PushOptions) -> PushOptions:
    changed = {
        "--reviewers": options.reviewers not in (None, round_.reviewers),
        "--stage": options.pool not in (None, round_.pool),
        "--facts": options.facts and not round_.facts,
        "--hide-gold": options.hide_gold and not round_.hide_gold,
    }
    for flag, differs in changed.items():
        if differs:
            raise InputError(
                f"Round {round_.name} began with another {flag}. Leave it out, or name a new round."
            )
    budget = round_.budget
    if options.budget is not None and budget is not None and options.budget >= budget:
        budget = options.budget
    elif options.budget is not None:
        progress.notice(f"Round {round_.name} keeps the larger budget that it already has.")
    return replace(round_.options, budget=budget, scripted=round_.scripted or options.scripted)
