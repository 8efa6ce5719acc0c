"""Review is blind: two reviewers and an expert, each in Chromium, on the server that `review serve` runs."""

import pytest

import turnloom
from tests.review.browser import invited_page, open_queue, press, submit, type_into
from tests.review.people import result
from tests.review.sample import chain, sample_workspace
from turnloom.stages.review.pull import pull
from turnloom.workspace.reviews import VERDICTS

REMARK = "the square looks orange"


@pytest.fixture(scope="module")
def pages(browser, running_server):
    links = running_server.invite_url, running_server.invite_url, running_server.expert_invite_url
    return [invited_page(browser, link, f"blind-{n}@example.com") for n, link in enumerate(links)]


@pytest.fixture
def team(pages):
    """An idle page opens its queue by itself, so none stays open for another test's round."""
    yield pages
    for page in pages:
        page.goto("about:blank")


@pytest.fixture
def workspace(tmp_path, server, studio, owner):
    """One item, on a server where no other work waits."""
    for project in studio.projects():
        owner.delete(f"/api/projects/{project}/").raise_for_status()
    return sample_workspace(tmp_path / "ws", [chain])


@pytest.fixture
def pushed(workspace):
    return turnloom.review_push(workspace.root, "r1")


def answer(page, link, *keys):
    """Answer the queue's next task, and return the annotation."""
    open_queue(page, link)
    press(page, *keys)
    return submit(page)


def ask(page, method, path, body=None):
    """A request as Label Studio's own pages make it."""
    (token,) = (cookie["value"] for cookie in page.context.cookies() if cookie["name"] == "csrftoken")
    return page.request.fetch(path, method=method, data=body, headers={"X-CSRFToken": token})


def test_sign_up_leads_to_ones_own_queue_which_ends_without_errors(
    browser, server, workspace, pushed, people
):
    def join_and_work(invitation, email, queue):
        with invited_page(browser, invitation, email) as page:
            assert page.url.startswith(queue)
            failures = []
            page.on("response", lambda reply: reply.status >= 400 and failures.append(reply.url))
            open_queue(page, queue)
            assert failures == []
            submit(page)
            page.get_by_text("No More Tasks Left in Queue").wait_for()
            page.goto("/")
            assert "Nothing is waiting for you" in page.content()

    join_and_work(server.invite_url, "newcomer@example.com", pushed.link)
    people[0].work(pushed.project_id, lambda key: {"verdict_1": ["wrong_answer"]})
    join_and_work(server.expert_invite_url, "new-expert@example.com", pull(workspace, "r1").expert_link)
    assert pull(workspace, "r1").accepted == 1


def test_a_reviewer_neither_sees_nor_changes_a_colleagues_answer(team, workspace, pushed):
    first, second, _ = team
    open_queue(first, pushed.link)
    type_into(first, "correction", REMARK, access_key="o")
    theirs = submit(first)
    project, task, annotation = pushed.project_id, theirs["task"], f"/api/annotations/{theirs['id']}/"
    open_queue(second, pushed.link)
    assert REMARK not in second.content()
    views = [
        annotation,
        f"/api/tasks/{task}/?project={project}",
        f"/api/tasks/{task}/annotations/",
        f"/api/tasks/?project={project}&fields=all",
        f"/api/projects/{project}/export?exportType=JSON&download_all_tasks=true",
    ]
    assert [view for view in views if REMARK in ask(second, "GET", view).text()] == []
    assert ask(second, "PATCH", annotation, {"result": result()}).status == 403
    assert ask(second, "DELETE", annotation).status == 403
    second.goto(f"/projects/{project}/data?task={task}")
    assert second.url.startswith(pushed.link)
    answer(second, pushed.link)
    assert pull(workspace, "r1").awaiting_expert == 1
    assert [verdict.correction for verdict in workspace.entries(VERDICTS)] == [REMARK, ""]


def test_a_reviewer_neither_opens_the_experts_project_nor_overrules_the_expert(team, workspace, pushed):
    first, second, expert = team
    answer(first, pushed.link)
    answer(second, pushed.link, "2")
    link = pull(workspace, "r1").expert_link
    first.goto(link)
    assert "Nothing is waiting for you" in first.content()
    ruling, sound = answer(expert, link, "2"), {"result": result()}
    assert ask(first, "GET", f"/api/tasks/{ruling['task']}/").status == 403
    assert ask(first, "POST", f"/api/tasks/{ruling['task']}/annotations/", sound).status == 403
    assert ask(first, "PATCH", f"/api/annotations/{ruling['id']}/", sound).status == 403
    pulled = pull(workspace, "r1")
    assert (pulled.accepted, pulled.rejected) == (0, 1)


def test_one_persons_table_filter_does_not_empty_anothers_queue(team, owner, workspace, pushed):
    first, second, _ = team
    nothing = {"filter": "filter:tasks:id", "operator": "less", "type": "Number", "value": 0}
    view = {"project": pushed.project_id, "data": {"filters": {"conjunction": "and", "items": [nothing]}}}
    ask(first, "POST", "/api/dm/views/", view)
    saved = owner.post("/api/dm/views/", json=view).raise_for_status().json()
    assert owner.get("/api/tasks/", params={"view": saved["id"]}).json()["total"] == 0
    with second.expect_response(lambda reply: "next_task" in reply.url) as offered:
        second.goto(pushed.link)
    assert offered.value.status == 200
    for reviewer in (first, second):
        answer(reviewer, pushed.link)
    assert pull(workspace, "r1").accepted == 1


def test_a_deleted_verdict_stops_counting_and_its_task_comes_back(team, workspace, pushed):
    first, second, _ = team
    answer(first, pushed.link)
    regretted = answer(second, pushed.link)
    assert pull(workspace, "r1").accepted == 1
    assert ask(second, "DELETE", f"/api/annotations/{regretted['id']}/").ok
    pulled = pull(workspace, "r1")
    assert (pulled.accepted, pulled.awaiting_reviewers) == (0, 1)
    assert pulled.annotations["deleted"] == 1
    answer(second, pushed.link, "2")
    assert pull(workspace, "r1").awaiting_expert == 1
