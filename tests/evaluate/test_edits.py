"""Edits of photographs are scored from their pixels, and a wrong picture is one mistake."""

import json
from functools import partial
from importlib.resources import files

import pytest
from msgspec.structs import replace
from PIL import Image, ImageDraw

from benchmarks.evaluate_edits import COPIES, REMAKES
from tests.evaluate.conftest import released
from tests.evaluate.simulated import Simulated, texts
from tests.scenes import RULES
from turnloom.drawing import draw
from turnloom.drawing.edits import apply_edits
from turnloom.files.pictures import png_bytes
from turnloom.language.choices import as_reply
from turnloom.models.chat import opened
from turnloom.programs.replay import follow_through
from turnloom.records.recipe import ChainSettings
from turnloom.records.run import RunOptions
from turnloom.stages.evaluate.calls import Reply
from turnloom.stages.evaluate.grading.edits import Edit
from turnloom.stages.evaluate.grading.judging import Judge
from turnloom.stages.evaluate.playing import Player, Setup
from turnloom.stages.evaluate.suites import open_suite
from turnloom.workspace.packaged import Release

BOX, NEAR, FAR = (60, 40, 200, 180), (54, 44, 208, 184), (240, 150, 380, 290)


def photograph(name):
    content = files("turnloom.sample").joinpath(f"corpus/pictures/{name}.jpg").read_bytes()
    return opened(content).resize((400, 300))


def edit_of(stroke):
    photo = photograph("coffee")
    return Edit(photo, apply_edits(photo, [stroke]), stroke)


@pytest.mark.parametrize(
    ("asked", "made", "verdict"),
    [
        (("turn", "mirror"), [("turn", "mirror")], True),
        (("turn", "mirror"), [], False),
        (("turn", "clockwise"), [("turn", "counterclockwise")], False),
        (("crop", BOX), [("crop", NEAR)], True),
        (("crop", BOX), [("crop", FAR)], False),
        (("crop", BOX), [("crop", (0, 0, 300, 260))], None),
        (("crop", (0, 0, 200, 300)), [("crop", (200, 0, 400, 300))], False),
        (("outline", BOX, "blue"), [("outline", NEAR, "blue")], True),
        (("outline", BOX, "blue"), [("outline", FAR, "blue")], False),
        (("outline", BOX, "blue"), [("outline", BOX, "white")], False),
        (("outline", BOX, "blue"), [("mask", BOX, "blue")], None),
        (("outline", BOX, "blue"), [("outline", BOX, "blue"), ("outline", FAR, "blue")], None),
        (("mask", BOX, "black"), [("mask", NEAR, "black")], True),
        (("mask", BOX, "black"), [("mask", FAR, "black")], False),
    ],
)
def test_a_verdict_survives_compression_and_resizing(asked, made, verdict):
    edit = edit_of(asked)
    assert [edit.verdict(change(apply_edits(edit.before, made))) for change in COPIES] == [verdict] * 3


@pytest.mark.parametrize("stroke", [("turn", "flip"), ("crop", (0, 0, 400, 150)), ("outline", BOX, "blue")])
def test_a_right_picture_that_is_drawn_anew_is_never_rejected(stroke):
    edit = edit_of(stroke)
    assert False not in [edit.verdict(change(edit.after)) for change in REMAKES]


def test_an_open_edit_is_wrong_only_if_nothing_or_everything_changed():
    photo = photograph("coffee")

    def with_disc(box):
        picture = photo.copy()
        ImageDraw.Draw(picture).ellipse(box, "green")
        return picture

    edit = Edit(photo, with_disc(BOX), ("paste",))
    replies = [edit.after, with_disc(FAR), photo, photograph("camera"), Image.new("RGB", (64, 64), "gray")]
    assert [edit.verdict(COPIES[0](reply)) for reply in replies] == [True, None, False, False, False]


@pytest.fixture(scope="module")
def edited(tmp_path_factory):
    chains = ChainSettings(max_turns=3, dynamic_turns=False, candidates_per_image=12)
    return released(tmp_path_factory.mktemp("edited"), builders=("chains",), chains=chains)


def played(folder, is_wanted, respond, judge=None, most=2):
    """Some wanted items' rows under the own history. `respond` gets the turn and the pictures so far."""
    suite = open_suite(folder, None, None, None)
    items = list(filter(is_wanted, suite.items))[:most]
    assert items

    def ask(item, request):
        shown = [opened(picture) for message in request.messages for picture in message.pictures]
        made = respond(item.turns[len(request.messages) // 2], shown)
        return Reply(made) if isinstance(made, str) else Reply(picture=png_bytes(made))

    options = RunOptions("scripted", histories=("own",))
    setups = (Setup(suite, options, partial(ask, item), True, judge) for item in items)
    return [list(Player(setup, item, None).scores()) for setup, item in zip(setups, items, strict=True)]


def turns_its_first_picture(item):
    first, second = item.turns[:2]
    return first.reference_image and second.program.startswith('["turn",["picture",1]')


@pytest.mark.parametrize(
    ("spoil", "scores"),
    [
        (lambda right, photo: right, (1, 1)),
        (lambda right, photo: photo, (0, 1)),
        (lambda right, photo: right.rotate(180), (0, 1)),
        (lambda right, photo: Image.new("RGB", (64, 64)), (0, None)),
    ],
)
def test_a_faithful_edit_of_ones_own_wrong_picture_is_no_second_mistake(edited, spoil, scores):
    def respond(turn, shown):
        if turn.turn == 1:
            return spoil(Release(edited).picture(turn.reference_image), shown[0])
        return apply_edits(shown[-1], [("turn", json.loads(turn.program)[2])]) if turn.turn == 2 else "A"

    rows = played(edited, turns_its_first_picture, respond)
    assert {(second.score, second.follow_through) for _, second, *_ in rows} == {scores}


def test_an_edit_that_is_not_faithful_is_a_second_mistake(edited):
    rows = played(edited, turns_its_first_picture, lambda turn, shown: shown[0] if turn.turn < 3 else "A")
    assert {(second.score, second.follow_through) for _, second, *_ in rows} == {(0, 0)}


def test_the_judge_is_asked_whether_an_edit_is_faithful_where_pixels_cannot_tell(edited):
    def judge(request, can_read):
        points = request.messages[0].text.split("\n\n")[1].count("\n")
        return Reply(json.dumps({"scores": [5 * ("own faults" in request.messages[0].text)] * points}))

    def respond(turn, shown):
        if turn.turn == 2:
            return REMAKES[0](apply_edits(shown[-1], [("turn", json.loads(turn.program)[2])]))
        return photograph("coffee") if turn.turn == 1 else "A"

    rows = played(edited, turns_its_first_picture, respond, Judge(judge))
    assert {(second.score, second.follow_through) for _, second, *_ in rows} == {(0, 1)}


def test_where_pixels_settle_few_edits_none_counts_until_there_is_a_judge(run, edited):
    def judge(messages):
        points = texts(messages, "user")[0].split("\n\n")[1].count("\n")
        return f'{{"scores": {[5] * points}}}'

    model = Simulated(edited, slip=0.3)
    exact = model.draw
    model.draw = lambda messages: REMAKES[0](exact(messages))
    alone = run(edited, model, "--histories", "oracle", "--limit", 6)
    assert {row.status for row in alone.scores if row.picture} == {"no_judge"}
    assert alone.report["withheld"] == []
    judged = run(edited, model, "--histories", "oracle", "--limit", 6, judge=judge, out=alone.folder)
    assert {("exact_edit", 0), ("judge", 1)} <= {(row.scorer, row.score) for row in judged.scores}


def test_what_follows_from_a_misdrawn_world_is_no_second_mistake(worlds):
    def is_wanted(item):
        programs = [json.loads(turn.program) for turn in item.turns]
        builds_on = [program[:2] for program in programs[1:]]
        return programs[0][0] == "act" and builds_on[:2] == [["act", ["picture", 1]], ["ask", ["picture", 2]]]

    items = [item for item, _ in Release(worlds).items() if is_wanted(item)]

    def respond(turn, shown):
        """Leaves the first picture as it was, and reasons truly from there."""
        (item,) = (item for item in items if turn in item.turns)
        unchanged = replace(item.turns[0], program=json.dumps(json.loads(item.turns[0].program)[1]))
        gold = follow_through(replace(item, turns=(unchanged, *item.turns[1:])), None, RULES, {})[
            turn.turn - 1
        ]
        if turn.output == "text":
            return as_reply(gold.answers, turn) if gold else "A"
        return draw(gold.drawing.spec, None) if gold else shown[-1]

    after = [row for rows in played(worlds, is_wanted, respond, most=6) for row in rows[1:3]]
    assert {row.follow_through for row in after} - {None} == {1}
    assert {row.output for row in after if (row.score, row.follow_through) == (0, 1)} == {"text", "image"}
