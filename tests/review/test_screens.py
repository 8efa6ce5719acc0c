"""Every screen in Chromium, signed in by invitation and worked by keyboard alone."""

import pytest

import turnloom
from tests.review.browser import confirm, invited_page, open_queue, press, submit, type_into
from tests.review.sample import chain, concept, cycle, long_chain, sample_workspace
from turnloom.stages.review.pull import pull
from turnloom.stages.review.rounds import assignments, known_round
from turnloom.workspace.reviews import VERDICTS

PICTURES = """async () => Promise.all([...document.querySelectorAll('.tl img')].map(async picture => {
    await picture.decode();
    picture.scrollIntoView({block: 'center'});
    const box = picture.getBoundingClientRect(), frame = picture.parentElement;
    const corners = [[box.left + 1, box.top + 1], [box.right - 2, box.top + 1],
                     [box.left + 1, box.bottom - 2], [box.right - 2, box.bottom - 2]];
    return {
        size: [picture.naturalWidth, picture.naturalHeight],
        stretch: (box.width / box.height) / (picture.naturalWidth / picture.naturalHeight),
        whole: corners.every(corner => frame.contains(document.elementFromPoint(...corner))),
        longest: Math.max(box.width, box.height),
        outlines: [...frame.querySelectorAll('.tl-box')].map(outline => outline.getBoundingClientRect()).map(
            o => [o.left - box.left, o.top - box.top, o.width, o.height].map(
                length => length * picture.naturalWidth / box.width)),
    };
}))"""


@pytest.fixture(scope="module")
def page(browser, running_server):
    return invited_page(browser, running_server.invite_url, "browser@example.com")


def test_every_picture_is_whole_and_no_turn_is_confirmed_unseen(page, server, tmp_path):
    workspace = sample_workspace(tmp_path / "ws", [long_chain, chain, chain, concept, chain, cycle])
    link = turnloom.review_push(workspace.root, "r1", reviewers=1).link
    # On other servers, the task table would show other reviewers' answers.
    assert link.endswith("?labeling=1")
    assert "Needs no history" in open_queue(page, link)
    sizes, headings = set(), set()
    for task in sorted(assignments(workspace, known_round(workspace, "r1")), key=lambda task: task.task):
        turns = task.item.turns
        page.wait_for_function(
            "html => document.querySelector('.tl-side')?.innerHTML.includes(html)",
            arg=(task.item.photo[7:30] if turns[0].images else "A prompt, and questions"),
        )
        assert page.locator(".tl-turn .tl-prompt").all_inner_texts() == [turn.prompt for turn in turns]
        assert page.locator(".tl-turn").first.bounding_box()["y"] > 0
        views = confirm(page)
        assert {turn for view in views for turn in view} == {turn.turn for turn in turns}
        assert (len(views) == 1) == (len(turns) <= 3)
        pictures = page.evaluate(PICTURES)
        assert len(pictures) == sum(len(turn.images) + bool(turn.reference_image) for turn in turns)
        for picture in pictures:
            assert picture["whole"] and picture["longest"] >= min(250, max(picture["size"]))
            assert picture["stretch"] == pytest.approx(1, abs=0.02)
            sizes.add(tuple(picture["size"]))
        if pictures:
            assert pictures[0]["outlines"][0] == pytest.approx(turns[0].objects[0].bbox, abs=3)
        headings.add(page.inner_text(".tl-side h3").split()[1])
        submit(page)
    assert sizes == {(640, 480), (320, 130), (300, 1500), (1600, 900), (64, 64)}
    assert headings == {"conversation", "fact,", "prompt,"}
    assert pull(workspace, "r1").accepted == 6


def test_marks_and_a_correction_reach_the_expert_who_corrects_by_keyboard(browser, page, server, tmp_path):
    workspace = sample_workspace(tmp_path / "ws", [long_chain])
    open_queue(page, turnloom.review_push(workspace.root, "r1", reviewers=1).link)
    press(page, "1", "1", "2", "w", "u", "l", "Shift+1", "Shift+d")
    type_into(page, "correction", "object 1 is a <b>box", access_key="o")
    submit(page)
    link = pull(workspace, "r1").expert_link
    with invited_page(browser, server.expert_invite_url, "browser-expert@example.com") as expert:
        open_queue(expert, link)
        assert "corrects: object 1 is a <b>box" in expert.inner_text(".tl-side")
        type_into(expert, "wording_1", "Which colour is it?")
        type_into(expert, "fact_0", "it is a vase", access_key="o")
        confirm(expert)
        said = []
        expert.on("dialog", lambda dialog: (said.append(dialog.message), dialog.accept()))
        with expert.expect_event("dialog"):
            press(expert, "Control+Enter")
        assert '"it is a vase" is not a known label' in said[0]
        expert.get_by_text("it is a vase").hover()
        expert.locator(".tl-fact").first.locator("button").last.click()
        type_into(expert, "fact_0", "A vase.", access_key="o")
        submit(expert)
    pull(workspace, "r1")
    vote, ruling = workspace.entries(VERDICTS)
    marked = {turn.turn: turn.verdict for turn in vote.turns if turn.verdict != "right"}
    assert marked == {2: "ambiguous", 7: "ambiguous", 8: "bad_wording", 9: "wrong_answer", 11: "no_history"}
    assert ruling.turns[1].wording == "Which colour is it?"
    assert [(patch.action, patch.value) for patch in ruling.patches] == [("relabel", "vase")]


def test_with_the_gold_hidden_every_sort_of_turn_can_be_answered(page, server, tmp_path):
    workspace = sample_workspace(tmp_path / "ws", [long_chain])
    open_queue(page, turnloom.review_push(workspace.root, "r1", reviewers=1, hide_gold=True).link)
    assert page.locator(".tl-gold, .tl-box").count() == 0
    press(page, "q", "2", "4", "f", "7", "8", "Alt+1", "Alt+2", "Alt+3", "Alt+4")
    type_into(page, "reply_4", "A circle.")
    submit(page)
    assert pull(workspace, "r1").accepted == 1
    assert workspace.entries(VERDICTS)[0].turns[3].reply == ("red", "blue")
