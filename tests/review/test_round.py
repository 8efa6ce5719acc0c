"""A benchmark's life by its commands: real builders, Label Studio and Chromium, to a second release."""

import json
import re
from collections import Counter, defaultdict
from contextlib import closing

import pytest

import turnloom
from tests.review.browser import invited_page, open_queue, press, submit
from tests.review.people import ScriptedReviewer
from tests.review.sample import built_workspace
from turnloom.stages.review.facts import outlined
from turnloom.stages.review.rounds import ASSIGNMENTS
from turnloom.workspace import views
from turnloom.workspace.packaged import read_items
from turnloom.workspace.tables import PATCHES

SHOWS_TASK = "id => document.querySelector('.lsf-current-task__task-id')?.firstChild.textContent == id"


def work_in_browser(page, link, tasks, keys_for):
    """Empties the queue. `keys_for` gives a task's keys, or None to skip it."""

    def next_task():
        return page.expect_response(lambda reply: "next_task" in reply.url)

    with next_task() as served:
        open_queue(page, link)
    while served.value.ok:
        task = tasks[served.value.json()["data"]["task"]]
        page.wait_for_function(SHOWS_TASK, arg=served.value.json()["id"])
        page.locator(".tl-prompt", has_text=task.item.turns[-1].prompt).last.wait_for()
        with next_task() as served:
            if (keys := keys_for(task)) is None:
                page.get_by_role("button", name="Skip").click()
            else:
                press(page, *keys)
                submit(page)


def draw_box(page, label, box, size):
    page.locator(".tl-canvas").get_by_text(label).click()
    canvas = page.locator(".tl-canvas canvas").first
    canvas.evaluate("canvas => canvas.scrollIntoView({block: 'center'})")
    frame = canvas.bounding_box()
    x, y, width, height = (side * frame["width"] / size[0] for side in box)
    page.mouse.move(frame["x"] + x, frame["y"] + y)
    page.mouse.down()
    page.mouse.move(frame["x"] + x + width, frame["y"] + y + height, steps=4)
    page.mouse.up()


def test_pilot_corrected_box_release_main_round_and_second_release(cli, browser, tmp_path, monkeypatch):
    monkeypatch.delenv("LABEL_STUDIO_URL", raising=False)
    monkeypatch.delenv("LABEL_STUDIO_API_KEY", raising=False)
    workspace = built_workspace(tmp_path, tasks={"outline_and_ask": 1, "neighbour_hop": 1}, max_turns=3)

    def run(*arguments):
        ran = cli(*arguments, "-w", workspace.root, "--json")
        assert ran.code == 0, ran.err
        return ran.json

    def tasks():
        return {task.task: task for task in workspace.read(ASSIGNMENTS)}

    def selected():
        return {item.id for item, _ in views.selected_items(workspace)}

    def keys_for(task):
        if task.item == boxed:
            return None
        return [str(task.plant.turn)] if task.plant else ["1"] * (task.item.id == faulty)

    def review(name, *options):
        """The second reviewer is a script, who marks the faulty item and misses the planted ones."""
        pushed = run("review", "push", name, *options)
        work_in_browser(page, pushed["link"], shown := tasks(), keys_for)
        second.work(pushed["project_id"], lambda key: marks if shown[key].item.id == faulty else {})
        return run("review", "pull", name)

    marks, faulty, size = {"verdict_0": ["wrong_answer"]}, None, len(selected())
    with turnloom.review_serve(workspace.root, port=0) as server:
        page = invited_page(browser, server.invite_url, "first@example.com")
        second = ScriptedReviewer(server.invite_url, "second@example.com")
        assert run("review", "push", "pilot", "--budget", 6)["in_no_round"] == size - 5
        boxed = next(t.item for t in tasks().values() if t.item.task == "outline_and_ask" and not t.plant)
        pulled = review("pilot")
        assert (pulled["accepted"], pulled["awaiting_reviewers"], pulled["awaiting_expert"]) == (4, 0, 1)

        thing = next(turn for turn in boxed.turns if turn.reference_image).objects[0]
        x, y, width, height = thing.bbox
        wider, photo = (x - 6, y - 6, width + 12, height + 12), next(views.scenes(workspace)).photo
        with invited_page(browser, server.expert_invite_url, "expert@example.com") as expert:
            open_queue(expert, pulled["expert_link"])
            number = list(outlined(boxed)).index(thing.bbox) + 1
            draw_box(expert, f"Box {number}", wider, (photo.width, photo.height))
            submit(expert)
        assert run("review", "pull", "pilot")["rebuilt"] >= 1
        (patch,) = workspace.entries(PATCHES)
        assert (patch.action, patch.target, patch.box) == ("move", thing.key, pytest.approx(wider, abs=2))
        (successor,) = (item.id for item in views.items(workspace) if item.lineage == boxed.lineage)
        assert successor in selected() and boxed.id not in selected()
        assert review("pilot")["awaiting_reviewers"] == 0
        first = run("release", "1.0.0")
        early = {item.id for item, _ in read_items(workspace.root / first["release"])}
        assert successor in early and len(selected()) > len(early)
        pushed = run("review", "push", "main")
        assert pushed["in_no_round"] == 0
        faulty = next(t.item.id for t in tasks().values() if t.item.id in selected() - early)
        assert second.work(pushed["project_id"], lambda key: marks if tasks()[key].item.id == faulty else {})
        page.goto("about:blank")

    with turnloom.review_serve(workspace.root), closing(second), page:
        pulled = review("main")
    assert (pulled["rejected"], pulled["awaiting_reviewers"], pulled["in_no_round"]) == (1, 0, 0)
    assert selected() <= {task.item.id for task in tasks().values()}
    folder = workspace.root / run("release", "1.1.0")["release"]
    released = {item.id for item, _ in read_items(folder)}
    assert early < released and run("verify", "1.1.0")["proved"] == len(released)

    log = [json.loads(line) for line in (workspace.root / "logs" / "verdicts.jsonl").read_text().splitlines()]
    planted = {task.item.id for task in tasks().values() if task.plant}
    votes, done = defaultdict(list), Counter(each["reviewer"] for each in log if each["stage"] == "review")
    for verdict in (each for each in log if each["item"] not in planted):
        sound = all(turn["verdict"] == "right" for turn in verdict["turns"]) and not verdict["patches"]
        votes[verdict["item"]].append(sound)
    sound = {item for item, said in votes.items() if all(said)}
    accepted = sound & views.item_ids(workspace)
    assert released <= accepted and planted and votes.keys() - sound == {faulty, boxed.id}
    card = (folder / "README.md").read_text()
    assert f"People verified {len(released)} of the {len(released)} items" in card
    assert (
        f"accepted {len(accepted)} items and rejected 2; 0 were still waiting, and an expert decided 1."
        in card
    )
    superseded = re.search(r"(\d+) more were sent to review", card)
    assert int(superseded[1] if superseded else 0) == len(sound - accepted)
    assert f"from {len(votes) - 1} items." in card and "annotations: 1." in card
    for number, (account, caught) in enumerate(zip(sorted(done), (len(planted), 0), strict=True), start=1):
        assert f"| Reviewer {number} | {done[account]} | 1 | {caught} of {len(planted)} |" in card
    files = [path.read_bytes() for path in folder.rglob("*") if path.is_file()]
    assert not any(secret.encode() in file for secret in (second.email, server.token) for file in files)
