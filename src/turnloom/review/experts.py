"""The second stage: items on which reviewers disagree, or propose a correction, go to an expert."""

from msgspec.structs import replace

from turnloom.records.base import digest
from turnloom.review.facts import correctable_facts
from turnloom.review.projects import send
from turnloom.review.rounds import Assignment, Round, save_round
from turnloom.review.screen import screen
from turnloom.review.studio import Studio
from turnloom.review.tally import tally
from turnloom.workspace import Workspace, views


def refer_disputes(workspace: Workspace, studio: Studio, round_: Round) -> Round:
    if tasks := record_disputes(workspace, round_):
        project, _ = send(workspace, studio, round_, "expert", tasks)
        round_ = replace(round_, expert_project_id=project)
        save_round(workspace, round_)
    return round_


def record_disputes(workspace: Workspace, round_: Round) -> list[Assignment]:
    """A task for each item that waits for the expert, showing the votes as they were when it first did."""
    each = tally(workspace, round_)
    disputed = [case for case in each.cases if case.decision.reason == "awaiting_expert"]
    referred = {task.item.id: task for task in each.tasks if task.stage == "expert"}
    new = [case for case in disputed if case.item.id not in referred]
    scenes = {scene.key: scene for scene in views.scenes(workspace, {case.item.scene for case in new})}
    for case in new:
        item, scene = case.item, scenes.get(case.item.scene or "")
        task = digest(round_.name, "expert", item.id)
        facts = correctable_facts(item, scene) if scene else ()
        shown = screen(task, item, scene, "expert", case.votes, facts)
        referred[item.id] = Assignment(task, "expert", item, shown, facts=facts)
    save_round(workspace, round_, [referred[case.item.id] for case in new])
    return [referred[case.item.id] for case in disputed]
