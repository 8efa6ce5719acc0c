"""Pushing and pulling, against the real Label Studio."""

import json
import shutil
import socket
import subprocess
import sys
from collections import Counter
from contextlib import closing
from itertools import count

import httpx
import pytest

from tests.review.people import ScriptedReviewer
from tests.review.sample import chain, concept, cycle, long_chain, sample_workspace, store_items
from turnloom.stages.review.rounds import known_round
from turnloom.stages.review.server import install
from turnloom.stages.review.server.pictures import unaddressed
from turnloom.stages.review.server.projects import find_project
from turnloom.stages.review.server.serve import serving
from turnloom.stages.review.server.studio import Studio
from turnloom.workspace import Workspace, views
from turnloom.workspace.reviews import VERDICTS, review_standing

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
    assert {tuple(task.data) for task in tasks} == {("confirm", "panel", "summary", "task", "turns")}
    assert len(studio.uploads(project_of(studio, workspace, "pictures"))) == 6


def test_each_task_goes_to_two_reviewers_and_no_third(review, server, people):
    project = review("push", "--budget", 2)["project_id"]
    with closing(ScriptedReviewer(server.invite_url, "third@example.com")) as third:
        assert [person.work(project) for person in (*people[:2], third)] == [2, 2, 0]
    assert review("pull")["accepted"] == 2
    status = review("status")
    assert list(status["reviewers"]) == ["first@example.com", "second@example.com"]
    assert "@" not in json.dumps(status["summary"])


def test_people_at_work_together_are_not_given_a_task_that_needs_only_one(review, people):
    project = review("push", "--budget", 2, "--reviewers", 1)["project_id"]
    assert len({person.get(f"/api/projects/{project}/next/").json()["id"] for person in people[:2]}) == 2


def test_a_real_export_with_every_irregularity(review, studio, people, owner, tmp_path):
    first = people[0]
    project = review("push")["project_id"]
    skipped, drafted, edited, doubled, invalid, altered, meddled = studio.tasks(project)
    annotation = first.submit(edited.id)
    assert review("pull")["annotations"]["new"] == 1
    first.patch(f"/api/annotations/{annotation}/", json={"lead_time": 9}).raise_for_status()
    first.skip(skipped.id)
    first.post(f"/api/tasks/{drafted.id}/drafts", json={"result": []}).raise_for_status()
    owner.submit(doubled.id)
    owner.submit(doubled.id, **WRONG)
    first.submit(invalid.id, verdict_0=["superb"])
    first.submit(altered.id)
    studio.update_task(altered.id, altered.data | {"panel": "something else"})
    owner.patch(f"/api/annotations/{first.submit(meddled.id)}/", json={"lead_time": 1}).raise_for_status()
    (tmp_path / "export.json").write_text(json.dumps(studio.export(project)), encoding="utf-16")
    counts = review("pull", "--file", tmp_path / "export.json")["annotations"]
    assert counts == dict.fromkeys(counts, 1) | {"known": 0, "deleted": 0, "unknown_task": 0}
    assert review("pull")["annotations"] == counts | {"known": 3, "new": 0, "edited": 0, "repeated": 0}
    assert review("push")["added"] == 2  # Clean copies of the altered and the doubled task.


def test_a_task_filled_up_by_answers_that_do_not_count_is_offered_again(review, studio, people, owner):
    project = review("push", "--budget", 1)["project_id"]
    (task,) = studio.tasks(project)
    owner.submit(task.id)
    owner.submit(task.id)
    assert review("pull")["awaiting_reviewers"] == 1
    assert review("push")["added"] == 1
    assert review("push")["added"] == 0
    assert people[1].work(project) == 1
    assert review("pull")["accepted"] == 1


def test_deleted_projects_lose_no_verdict_and_are_made_again(review, cli, studio, people, owner, workspace):
    project = review("push", "--budget", 3)["project_id"]
    done = studio.tasks(project)[0]
    for person in people[:2]:
        person.submit(done.id)
    review("pull")
    owner.delete(f"/api/projects/{project_of(studio, workspace, 'pictures')}/").raise_for_status()
    assert review("push")["added"] == 0
    assert f"/upload/{project_of(studio, workspace, 'pictures')}/" in json.dumps(studio.tasks(project)[1:])
    owner.delete(f"/api/projects/{project}/").raise_for_status()
    ran = cli("review", "pull", "r1", "-w", workspace.root)
    assert ran.code == 2 and "it was deleted" in ran.err
    assert review("status")["summary"]["accepted"] == 1
    assert review("push")["added"] == 2


def test_an_expert_who_voted_is_not_asked_to_rule(review, server, studio, people):
    project = review("push", "--budget", 1)["project_id"]
    with closing(ScriptedReviewer(server.invite_url, "promoted@example.com")) as promoted:
        promoted.work(project, lambda key: WRONG)
        people[0].work(project)
        disputes = review("pull")["expert_project_id"]
        promoted.get(server.expert_invite_url, follow_redirects=True)
        assert promoted.work(disputes) == 0
    assert people[2].work(disputes) == 1
    assert review("pull")["accepted"] == 1
    assert "promoted@example.com" in review("status")["experts"]


def test_push_deletes_and_doubles_nothing_on_a_server_that_caps_its_pages(review, workspace, monkeypatch):
    monkeypatch.setitem(install._PRIVATE, "TASK_API_PAGE_SIZE_MAX", "3")
    monkeypatch.delenv("LABEL_STUDIO_URL")
    monkeypatch.delenv("LABEL_STUDIO_API_KEY")
    with serving(workspace, port=0) as capped:
        studio = Studio(capped.login.url, capped.login.token)
        project = review("push")["project_id"]
        page = studio._request("GET", "api/tasks/", params={"project": project, "page_size": 1000}).json()
        assert (len(page["tasks"]), page["total"]) == (3, 7)
        before = studio.export(project)
        assert review("push")["added"] == 0
        assert studio.export(project) == before


def test_a_skip_goes_to_the_expert_who_is_not_asked_once_the_dispute_has_ended(
    review, server, studio, people
):
    first, second, expert = people
    project = review("push", "--budget", 1)["project_id"]
    first.work(project)
    second.skip(studio.tasks(project)[0].id)
    pulled = review("pull")
    assert (pulled["awaiting_reviewers"], pulled["awaiting_expert"]) == (0, 1)
    disputes = pulled["expert_project_id"]
    expert.skip(studio.tasks(disputes)[0].id)
    review("pull")
    assert expert.get(f"/api/projects/{disputes}/next/").status_code == 200
    with closing(ScriptedReviewer(server.invite_url, "latecomer@example.com")) as third:
        assert third.work(project) == 1
    assert review("pull")["accepted"] == 1
    assert expert.work(disputes) == 0


def test_an_item_leaves_the_queue_while_it_does_not_exist(review, people, workspace):
    project = review("push", "--budget", 3)["project_id"]
    built = list(views.items(workspace))
    people[0].work(project)
    store_items(workspace, [])
    assert (review("pull")["awaiting_reviewers"], people[1].work(project)) == (0, 0)
    store_items(workspace, built)
    assert (review("push")["added"], people[1].work(project)) == (0, 3)
    assert review("pull")["accepted"] == 3


def test_a_ruling_that_pull_refuses_comes_back_with_the_reason(review, studio, people, owner):
    """The owner is served as everyone is on other servers, where nothing stops the submission."""
    project = review("push", "--budget", 1)["project_id"]
    people[0].work(project)
    people[1].work(project, lambda key: WRONG)
    disputes = review("pull")["expert_project_id"]
    owner.submit(studio.tasks(disputes)[0].id, fact_0="it is <b>round")
    assert review("pull")["annotations"]["invalid"] == 1
    again = people[2].get(f"/api/projects/{disputes}/next/").json()
    assert "it is &lt;b&gt;round&#34; is not " in again["data"]["panel"]
    assert people[2].work(disputes) == review("pull")["accepted"] == 1


def test_requests_that_get_429_are_repeated_and_double_nothing(review, studio, monkeypatch):
    send, calls = httpx.HTTPTransport.handle_request, count()

    def limited(transport, request):
        if next(calls) % 2:
            return send(transport, request)
        return httpx.Response(429, headers={"Retry-After": "0"})

    monkeypatch.setattr(httpx.HTTPTransport, "handle_request", limited)
    assert len(studio.tasks(review("push", "--budget", 2)["project_id"])) == 2


def test_a_personal_access_token_works(review, owner, monkeypatch):
    monkeypatch.setenv("LABEL_STUDIO_API_KEY", owner.post("/api/token/").json()["token"])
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
from turnloom.stages.review import push, pull
from turnloom.stages.review.server import projects
import turnloom.pipeline.corrections
from label_studio_sdk import LabelStudio
from turnloom.stages.review.server.studio import Studio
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
