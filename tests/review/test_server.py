"""Pushing and pulling, against the real Label Studio."""

import json
import os
import shutil
import signal
import socket
import subprocess
import sys
from collections import Counter

import httpx
import pytest

from tests.review.sample import chain, concept, cycle, long_chain, sample_workspace
from turnloom.review.pictures import unaddressed
from turnloom.review.projects import find_project
from turnloom.review.rounds import VERDICTS, known_round
from turnloom.review.studio import Studio
from turnloom.workspace import Workspace
from turnloom.workspace.reviews import review_standing

WRONG = {"verdict_1": ["wrong_answer"]}


@pytest.fixture
def workspace(tmp_path, server):
    return sample_workspace(tmp_path / "ws", [chain, long_chain, concept, cycle, chain, chain])


@pytest.fixture
def review(cli, workspace):
    """Run a command on round r1, and return its JSON."""

    def run(command, *options, where=workspace):
        ran = cli("review", command, "r1", *options, "-w", where.root, "--json")
        assert ran.code == 0, ran.err
        return ran.json

    return run


def project_of(studio, workspace, role):
    return find_project(studio.projects(), known_round(workspace, "r1"), role)


def test_pushing_again_sends_only_what_a_larger_budget_adds(review, studio, workspace):
    first = review("push", "--budget", 3)
    before = studio.tasks(first["project_id"])
    assert first["tasks"] == first["added"] == len(before) == 3
    assert review("push") == first | {"added": 0}
    larger = review("push", "--budget", 7)
    assert (larger["tasks"], larger["added"], larger["planted"]) == (7, 4, 1)
    tasks = studio.tasks(first["project_id"])
    assert tasks[:3] == before and len(tasks) == 7
    assert {tuple(task.data) for task in tasks} == {("panel", "summary", "task", "turns")}
    assert len(studio.uploads(project_of(studio, workspace, "pictures"))) == 6


def test_each_task_goes_to_two_reviewers_and_no_third(review, people):
    project = review("push", "--budget", 2)["project_id"]
    assert [person.work(project) for person in people] == [2, 2, 0]
    assert review("pull")["accepted"] == 2
    status = review("status")
    assert list(status["reviewers"]) == ["first@example.com", "second@example.com"]
    assert "@" not in json.dumps(status["summary"])


def test_a_real_export_with_every_irregularity(review, studio, people, tmp_path):
    first, second, _ = people
    project = review("push")["project_id"]
    skipped, drafted, edited, doubled, invalid, altered, meddled = studio.tasks(project)
    annotation = first.submit(edited.id)
    assert review("pull")["annotations"]["new"] == 1
    first.patch(f"/api/annotations/{annotation}/", json={"lead_time": 9}).raise_for_status()
    first.post(f"/api/tasks/{skipped.id}/annotations/", json={"result": [], "was_cancelled": True})
    first.post(f"/api/tasks/{drafted.id}/drafts", json={"result": []}).raise_for_status()
    first.submit(doubled.id)
    first.submit(doubled.id, **WRONG)
    first.submit(invalid.id, verdict_0=["superb"])
    first.submit(altered.id)
    studio.update_task(altered.id, altered.data | {"panel": "something else"})
    second.patch(f"/api/annotations/{first.submit(meddled.id)}/", json={"lead_time": 1}).raise_for_status()
    (tmp_path / "export.json").write_text(json.dumps(studio.export(project)), encoding="utf-16")
    counts = review("pull", "--file", tmp_path / "export.json")["annotations"]
    assert counts == dict.fromkeys(counts, 1) | {"known": 0, "unknown_task": 0}
    assert review("pull")["annotations"] == counts | {"known": 3, "new": 0, "edited": 0, "repeated": 0}
    assert review("push")["added"] == 2  # Clean copies of the altered and the doubled task.


def test_a_task_filled_up_by_answers_that_do_not_count_is_offered_again(review, studio, people):
    first, second, _ = people
    project = review("push", "--budget", 1)["project_id"]
    (task,) = studio.tasks(project)
    first.submit(task.id)
    first.submit(task.id)
    assert review("pull")["awaiting_reviewers"] == 1
    assert review("push")["added"] == 1
    assert review("push")["added"] == 0
    assert second.work(project) == 1
    assert review("pull")["accepted"] == 1


def test_deleted_projects_lose_no_verdict_and_are_made_again(review, cli, studio, people, workspace):
    project = review("push", "--budget", 3)["project_id"]
    done = studio.tasks(project)[0]
    for person in people[:2]:
        person.submit(done.id)
    review("pull")
    people[0].delete(f"/api/projects/{project_of(studio, workspace, 'pictures')}/").raise_for_status()
    assert review("push")["added"] == 0
    assert f"/upload/{project_of(studio, workspace, 'pictures')}/" in json.dumps(studio.tasks(project)[1:])
    people[0].delete(f"/api/projects/{project}/").raise_for_status()
    ran = cli("review", "pull", "r1", "-w", workspace.root)
    assert ran.code == 2 and "it was deleted" in ran.err
    assert review("status")["summary"]["accepted"] == 1
    assert review("push")["added"] == 2


def test_a_personal_access_token_works(review, people, monkeypatch):
    monkeypatch.setenv("LABEL_STUDIO_API_KEY", people[2].post("/api/token/").json()["token"])
    assert review("push", "--budget", 1)["tasks"] == review("pull")["awaiting_reviewers"] == 1


@pytest.mark.parametrize(
    ("variables", "message"),
    [
        ({"LABEL_STUDIO_API_KEY": "0" * 40}, "legacy tokens work only"),
        ({"LABEL_STUDIO_API_KEY": "tökén"}, "is not a token"),
        ({"LABEL_STUDIO_URL": "{closed}"}, "cannot be reached"),
        ({"LABEL_STUDIO_URL": "{url}/projects/none"}, "the server's root"),
        ({"LABEL_STUDIO_URL": "studio"}, "a whole address"),
        ({"LABEL_STUDIO_URL": ""}, "turnloom review serve"),
    ],
)
def test_a_bad_connection_is_explained(cli, workspace, server, monkeypatch, variables, message):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        for name, value in variables.items():
            address = f"http://127.0.0.1:{closed.getsockname()[1]}"
            monkeypatch.setenv(name, value.format(closed=address, url=server.login.url))
        ran = cli("review", "push", "r1", "-w", workspace.root)
    assert ran.code == 2 and message in ran.err
    assert server.login.token not in ran.err
    assert review_standing(workspace).decisions == {}


def test_push_fails_if_pictures_do_not_load(cli, workspace, monkeypatch):
    monkeypatch.setattr(Studio, "fetch", lambda self, address: b"<html>Please log in</html>")
    ran = cli("review", "push", "r1", "-w", workspace.root)
    assert ran.code == 2 and "is not a picture" in ran.err


KILLER = """
import os, signal, sys
import label_studio_sdk.projects.client_ext, label_studio_sdk.users.client
from turnloom.cli import main
from turnloom.review import projects, push, pull
import turnloom.pipeline.corrections
from label_studio_sdk import LabelStudio
from turnloom.review.studio import Studio
from turnloom.workspace import Workspace

projects._TASKS_A_REQUEST = 4
left = 0

def deadly(step):
    def run(*arguments, **options):
        global left
        value = step(*arguments, **options)
        if (left := left - 1) == 0:
            os.kill(os.getpid(), signal.SIGKILL)
        return value
    return run

for owner, names in [(Studio, "create_project upload import_tasks"), (Workspace, "append")]:
    for name in names.split():
        setattr(owner, name, deadly(getattr(owner, name)))
kills = 0
while True:
    if (child := os.fork()) == 0:
        left = 1 if kills < int(sys.argv[1]) else -1
        main(sys.argv[2:])
    if (code := os.waitstatus_to_exitcode(os.wait()[1])) != -signal.SIGKILL:
        print(kills)
        sys.exit(code)
    kills += 1
"""
"""Runs a command again and again, each time killing it right after its first lasting step."""


def killed_until_done(command, workspace):
    arguments = [sys.executable, "-c", KILLER, "20", "review", command, "r1", "-w", workspace.root]
    return int(subprocess.run(arguments, capture_output=True, check=True, text=True).stdout.split()[-1])


def test_killing_push_and_pull_at_every_step_changes_nothing(review, studio, people, workspace, tmp_path):
    crashed = Workspace(shutil.copytree(workspace.root, tmp_path / "crashed"))
    review("push")
    assert killed_until_done("push", crashed) == 5
    for each in (workspace, crashed):
        people[0].work(project_of(studio, each, "review"))
        people[1].work(project_of(studio, each, "review"), lambda key: WRONG if key < "8" else {})
    review("pull")
    assert killed_until_done("pull", crashed) == 3

    def state(each):
        tasks = [studio.tasks(project_of(studio, each, role)) for role in ("review", "expert")]
        return (
            [[unaddressed(task.data) for task in project] for project in tasks],
            len(studio.uploads(project_of(studio, each, "pictures"))),
            sum(known_round(each, "r1").marker in text for text in studio.projects().values()),
            Counter((verdict.task, verdict.reviewer, verdict.turns) for verdict in each.entries(VERDICTS)),
            review_standing(each),
        )

    assert state(crashed) == state(workspace)


def test_serve_prints_one_line_keeps_its_secrets_and_ends_with_its_parent(running_server, tmp_path, cli):
    root = sample_workspace(tmp_path / "ws", [chain]).root
    command = [sys.executable, "-m", "turnloom", "review", "serve", "--port", "0", "-w", root, "--json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            ready = json.loads(process.stdout.readline())
            assert ready["url"].startswith("http://127.0.0.1:")
            assert httpx.get(ready["invite_url"]).status_code == 200
            assert httpx.get(f"{ready['url']}/heidi-tips/").status_code == 404
            form = {"email": "stranger@example.com", "password": "uninvited-123", "how_find_us": "Other"}
            with httpx.Client(base_url=ready["url"]) as stranger:
                form["csrfmiddlewaretoken"] = stranger.get("/user/signup/").cookies["csrftoken"]
                assert stranger.post("/user/signup/", data=form).status_code == 403
            assert cli("review", "push", "r1", "-w", root, "--json").json["link"].startswith(ready["url"])
        finally:
            os.kill(process.pid, signal.SIGKILL)
    with pytest.raises(httpx.TransportError):
        for _ in range(100):
            httpx.get(f"{ready['url']}/health")
    log = (root / ".label-studio" / "server.log").read_text()
    assert "/user/signup/?token=[hidden]" in log
    assert not any(secret in log for secret in (ready["token"], ready["password"], ready["invite_url"][-30:]))
    assert (root / ".label-studio").stat().st_mode & 0o077 == 0


def test_serve_refuses_a_busy_port(cli, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as busy:
        ran = cli("review", "serve", "--port", busy.getsockname()[1], "-w", tmp_path)
    assert ran.code == 2 and "--port" in ran.err
