"""The second stage: items that reviewers disagree on, skip or would correct go to an expert."""

from collections import Counter
from collections.abc import Sequence
from typing import get_args

from msgspec.structs import replace

from turnloom.errors import InputError
from turnloom.records.base import digest
from turnloom.records.reviewing import ReviewStage
from turnloom.stages.review.facts import correctable_facts
from turnloom.stages.review.rounds import Assignment, Round, known_round, save_round
from turnloom.stages.review.screen import screen
from turnloom.stages.review.server.projects import find_project, keep_open, on_server, send
from turnloom.stages.review.server.studio import Studio, connect
from turnloom.stages.review.tally import Tally, all_tallies, tally
from turnloom.workspace import Workspace, views
from turnloom.workspace.reviews import VERDICTS

_INVITE = "Send your expert the expert's invitation, which `turnloom review serve` prints, and pull again."


def refer_disputes(workspace: Workspace, studio: Studio, round_: Round) -> Round:
    if tasks := record_disputes(workspace, round_):
        project, _ = send(workspace, studio, round_, "expert", tasks)
        round_ = replace(round_, expert_project_id=project)
        save_round(workspace, round_)
    return round_


def record_disputes(workspace: Workspace, round_: Round) -> list[Assignment]:
    """A task for each item that waits for the expert, showing the votes as they were when it first did."""
    each = tally(workspace, round_)
    disputed = [case for case in each.cases if case.is_for_expert]
    referred = {task.item.id: task for task in each.tasks if task.stage == "expert"}
    new = [case for case in disputed if case.item.id not in referred]
    scenes = views.scenes_of(workspace, (case.item for case in new))
    for case in new:
        item, scene = case.item, scenes.get(case.item.scene)
        task = digest(round_.name, "expert", item.id)
        facts = correctable_facts(item, scene) if scene else ()
        shown = screen(task, item, scene, "expert", case.votes, facts, skipped=case.skipped)
        photo = scene.photo if scene and not scene.pair and item.photo in item.picture_names else None
        size = (photo.width, photo.height) if photo else None
        referred[item.id] = Assignment(task, "expert", item, shown, facts=facts, size=size)
    save_round(workspace, round_, [referred[case.item.id] for case in new])
    refusals, tasks = {refusal.task: refusal.reason for refusal in round_.refusals}, []
    for case in disputed:
        dispute = referred[case.item.id]
        unused = case.wording_problem and f"In your wording, {case.wording_problem}."
        tasks.append(
            replace(dispute, voters=tuple(sorted(case.voters)), returned=refusals.get(dispute.task, unused))
        )
    return tasks


def close_ended(workspace: Workspace, studio: Studio, name: str) -> None:
    """Close the tasks that need no answer any more: in this round, and in others that a correction hit."""
    projects = studio.projects()
    for each in all_tallies(workspace):
        if each.round.name != name and not any(case.gone and not case.deciders for case in each.cases):
            continue
        cases = {case.item.id: case for case in each.cases}
        for stage in get_args(ReviewStage):
            if (project := find_project(projects, each.round, stage)) is not None:
                asked = ((t.task, cases[t.item.id]) for t in each.tasks if t.stage == stage and not t.plant)
                wanted = {
                    task: c.is_for_expert if stage == "expert" else c.is_for_reviewers for task, c in asked
                }
                keep_open(studio, each.round, stage, project, wanted)


def name_experts(workspace: Workspace, name: str, accounts: Sequence[str]) -> None:
    """Make these the round's named experts. Each is an address or a user id."""
    round_ = known_round(workspace, name)
    logged = workspace.entries(VERDICTS)
    rulers = {verdict.reviewer for verdict in logged if (verdict.round, verdict.stage) == (name, "expert")}
    wanted = {account.strip().lower() for account in accounts}
    if wanted - _candidates(round_, rulers).keys():
        round_ = on_server(connect(workspace), round_)
    candidates = _candidates(round_, rulers)
    if unknown := ", ".join(sorted(wanted - candidates.keys())):
        if _invites_experts(round_):
            raise InputError(f"{unknown} has not come by the expert's invitation. {_INVITE}")
        raise InputError(
            f"{round_.server} has no account {unknown}. Name an expert once they have signed up."
        )
    save_round(workspace, replace(round_, named=tuple(sorted({candidates[account] for account in wanted}))))


def _candidates(round_: Round, rulers: set[int]) -> dict[str, int]:
    """The accounts that may be named, by address and by id.

    An address belongs to whoever signs up with it first. So the account must exist, and on our server
    it must have come by the expert's invitation, unless it ruled before there was one.
    """
    accounts = rulers | {person.reviewer for person in round_.people if person.invited_expert is not False}
    return {name: account for account in accounts for name in (str(account), round_.address(account).lower())}


def expert_advice(each: Tally) -> list[str]:
    """What keeps the round's disputes from being decided, other than the expert's time."""
    round_, advice = each.round, []
    naming = f"Name one with `turnloom review expert {round_.name} EMAIL`."
    mend = _INVITE if _invites_experts(round_) else naming
    waiting = [case for case in each.cases if case.is_for_expert]
    if not round_.experts:
        advice.append(f"No expert is named. {mend}")
    elif stuck := sum(round_.experts <= case.voters for case in waiting):
        advice.append(f"{stuck:,} disputes need another expert: nobody rules where they voted. {mend}")
    ignored = Counter(ruling.reviewer for case in each.cases for ruling in case.ignored)
    for account, count in sorted(ignored.items()):
        why = "they voted on those items" if account in round_.experts else "that is no named expert"
        advice.append(f"{count:,} rulings by {round_.address(account)} do not count: {why}.")
    return advice


def _invites_experts(round_: Round) -> bool:
    return any(person.invited_expert is not None for person in round_.people)
