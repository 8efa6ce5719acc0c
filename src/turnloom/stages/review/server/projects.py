"""A round's projects on the server, and making their tasks match the round's own record."""

import time
from collections.abc import Mapping, Sequence
from typing import Literal

from msgspec.structs import replace

from turnloom import progress
from turnloom.errors import InputError
from turnloom.records.reviewing import ReviewStage
from turnloom.stages.review.facts import limits
from turnloom.stages.review.rounds import Assignment, Round
from turnloom.stages.review.screen import Mode, guidelines, label_config, with_controls
from turnloom.stages.review.server.pictures import STORE_CONFIG, addressed, unaddressed, upload_pictures
from turnloom.stages.review.server.studio import RemoteTask, Studio
from turnloom.stages.review.vocabulary import Vocabulary
from turnloom.workspace import Workspace

Role = Literal["review", "expert", "pictures"]

_PURPOSES: dict[Role, str] = {
    "review": "The reviewers' queue.",
    "expert": "For the expert only: it shows the reviewers' votes.",
    "pictures": "Holds this round's pictures. Nothing to label; do not delete.",
}
_TASKS_A_REQUEST = 500
_IMPORT_SECONDS = 120


def mode_of(round_: Round, stage: ReviewStage) -> Mode:
    return "answer" if stage == "review" and round_.hide_gold else stage


def labeling_link(server: str, project: int | None) -> str | None:
    """The project's queue."""
    return None if project is None else f"{server}/projects/{project}/data?labeling=1"


def find_project(projects: Mapping[int, str], round_: Round, role: Role) -> int | None:
    tag = _tag(round_, role)
    return next((project for project, description in projects.items() if tag in description), None)


def on_server(studio: Studio, round_: Round) -> Round:
    """The round with the server's present address and accounts.

    People are known by their ids, so a round stays on one server. Another may have taken its address.
    """
    people = {person.reviewer: person for person in studio.people()}
    projects = studio.projects()
    if round_.project_id is not None and not any(find_project(projects, round_, role) for role in _PURPOSES):
        accounts = {(person.reviewer, person.email) for person in people.values()}
        if studio.url != round_.server or any((p.reviewer, p.email) not in accounts for p in round_.people):
            raise InputError(
                f"Round {round_.name} began on a server at {round_.server}, and the one at {studio.url} "
                "knows nothing of it. Mend LABEL_STUDIO_URL, or push a new round, which takes over the "
                "undecided items."
            )
    people = {person.reviewer: person for person in round_.people} | people
    return replace(round_, server=studio.url, people=tuple(people[account] for account in sorted(people)))


def send(
    workspace: Workspace,
    studio: Studio,
    round_: Round,
    stage: ReviewStage,
    tasks: Sequence[Assignment],
) -> tuple[int, int]:
    """Give the stage's project one intact copy of each task. Returns its id and how many were sent."""
    project = _project(studio, round_, stage)
    studio.require_overlap(project, round_.overlap(stage))
    waiting = {task.task: task for task in tasks}
    addresses = upload_pictures(workspace, studio, _project(studio, round_, "pictures"), waiting.values())
    present = _intact(studio, round_, project, waiting)
    missing, vocabulary = [], Vocabulary(workspace)
    for key, task in sorted(waiting.items()):
        data = addressed(with_controls(task), addresses, studio.url)
        if stage == "expert":
            data["voters"] = list(task.voters)
            data["limits"] = [list(limit) for limit in limits(task, vocabulary)]
        if key not in present:
            missing.append(data)
        elif any(data[name] != shown for name, shown in present[key].data.items() if name in data):
            studio.update_task(present[key].id, present[key].data | data)  # New voters, reason or pictures.
    if missing:
        for start in progress.track(
            range(0, len(missing), _TASKS_A_REQUEST), "Importing tasks, 500 at a time"
        ):
            studio.import_tasks(project, missing[start : start + _TASKS_A_REQUEST])
        _await_import(studio, round_, project, waiting)
    return project, len(missing)


def keep_open(
    studio: Studio, round_: Round, stage: ReviewStage, project: int, wanted: Mapping[str, bool]
) -> None:
    """Close and reopen tasks by key. One that asks for no answers is served to nobody, and loses none."""
    filled = set(round_.filled)
    for remote in studio.tasks(project):
        is_wanted = wanted.get(str(remote.data.get("task")))
        is_open = is_wanted and f"{project}/{remote.id}" not in filled
        if is_open and remote.overlap == 0:
            studio.set_overlap(remote.id, round_.overlap(stage))
        elif is_wanted is not None and not is_open and remote.answers < remote.overlap:
            studio.set_overlap(remote.id, 0)


def _tag(round_: Round, role: Role) -> str:
    return f"[turnloom {role} {round_.marker}]"


def _project(studio: Studio, round_: Round, role: Role) -> int:
    if (project := find_project(studio.projects(), round_, role)) is not None:
        return project
    title, description = f"{round_.name}: {role}", f"{_PURPOSES[role]} {_tag(round_, role)}"
    if role == "pictures":
        return studio.create_project(title, description, STORE_CONFIG)
    if gone := round_.project_id if role == "review" else round_.expert_project_id:
        progress.notice(
            f"Project {gone} was deleted. Making it again with the tasks that still need verdicts."
        )
    mode = mode_of(round_, role)
    return studio.create_project(
        title,
        description,
        label_config(mode, round_.facts),
        expert_instruction=guidelines(mode, round_.facts),
        show_instruction=True,
        maximum_annotations=round_.overlap(role),
        enable_empty_annotation=False,
    )


def _intact(
    studio: Studio, round_: Round, project: int, waiting: Mapping[str, Assignment]
) -> dict[str, RemoteTask]:
    """The first unaltered, open copy of each task. Others stay: anyone may be at work on one."""
    intact: dict[str, RemoteTask] = {}
    filled = set(round_.filled)
    for remote in sorted(studio.tasks(project), key=lambda remote: not remote.answers):
        key = str(remote.data.get("task"))
        if key not in waiting or f"{project}/{remote.id}" in filled:
            continue
        if key not in intact and unaddressed(remote.data) == waiting[key].screen:
            intact[key] = remote
    return intact


def _await_import(studio: Studio, round_: Round, project: int, waiting: Mapping[str, Assignment]) -> None:
    """Editions other than Community import in the background."""
    deadline = time.monotonic() + _IMPORT_SECONDS
    while short := len(waiting) - len(_intact(studio, round_, project, waiting)):
        if time.monotonic() > deadline:
            raise InputError(f"{short} tasks have not appeared in project {project}. Run the command again.")
        time.sleep(2)
