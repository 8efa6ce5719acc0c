"""Follow-ups are as short as they can be with one meaning, and say when an edit makes no difference."""

import re

import pytest
from msgspec.structs import replace

from tests.scenes import PHOTO, RULES, chains_of, farm, gold, run_all, scene_of, thing
from turnloom.programs.proof import is_inert, problems
from turnloom.programs.replay import follow_through


@pytest.fixture(scope="module")
def chains():
    crowded = replace(farm(), objects=(*farm().objects, replace(thing("person", 480, 250, 70, 120), key="p")))
    return [item for seed in range(4) for item in chains_of(crowded, seed)]


def pointing(chains, pointer):
    return [(item, turn) for item in chains for turn in item.turns if pointer in turn.program]


def test_it_stands_only_for_the_subject_of_every_turn_since_and_never_for_a_person(chains):
    found = pointing(chains, '"as","it"')
    assert len(found) > 20
    for item, turn in found:
        assert re.search(r"\bit\b", turn.prompt)
        parent = int(re.search(r'"it",\["\w+",(\d+)', turn.program)[1])
        assert "person" not in item.turns[parent - 1].options
        for between in item.turns[parent : turn.turn - 1]:
            assert (between.output, len(between.objects)) == ("text", 1)


def test_a_turn_on_an_earlier_picture_names_it_and_a_question_on_the_new_one_says_now(chains):
    for item in chains:
        for turn in item.turns:
            made = [each.turn for each in item.turns[: turn.turn - 1] if each.output == "image"]
            read = [edge.turn for edge in turn.depends_on if edge.kind == "state"]
            if (
                made
                and turn.template not in ("undo_last", "undo_first")
                and not re.search("image", turn.prompt)
            ):
                assert '["photo"]' not in turn.program
                assert read in ([], made[-1:])
                assert not read or turn.output == "image" or re.search(r"\b(now|still)\b", turn.prompt)


def test_the_other_one_follows_the_models_own_reply():
    scene = scene_of(thing("dog", 20, 300), thing("cat", 500, 20))
    items = (
        item
        for seed in range(30)
        for item in chains_of(scene, seed, tasks={"negation": 1, "name_then_remove": 1, "crop_and_turn": 1})
    )
    item = next(
        item for item in items if '"other"' in item.turns[1].program and item.turns[1].output == "image"
    )
    (named,), assumed = item.turns[0].answers, item.turns[1]
    other = next(option for option in item.turns[0].options if option != named)
    assert "the other one" in assumed.prompt
    assert other in assumed.standalone
    assert named in follow_through(item, scene, RULES, {1: [other]})[1].rubric[0]


@pytest.mark.parametrize(("axis", "expected"), [("y", True), ("x", False)])
def test_a_mirroring_is_inert_for_top_or_bottom(axis, expected):
    edit, question = ("turn", PHOTO, "mirror"), ("half", ("picture", 1), ("the", "dog"), axis)
    history = run_all(farm(), edit, question)
    assert is_inert(question, history[1].gold, history[:1], 1, edit) is expected


def test_few_edges_are_inert_and_a_false_mark_fails_the_check():
    chains = [item for seed in range(4) for item in chains_of(farm(), seed)]
    marks = [edge.inert for item in chains for turn in item.turns for edge in turn.depends_on]
    assert 0 < sum(marks) < 0.1 * len(marks)
    item = next(
        item for item in chains if item.task == "add_and_count" and not item.turns[-1].depends_on[0].inert
    )
    last = replace(item.turns[-1], depends_on=(replace(item.turns[-1].depends_on[0], inert=True),))
    assert "inert" in problems(replace(item, turns=(*item.turns[:-1], last)), farm(), RULES)[0]


def test_crowds_reflections_and_cut_off_things_are_not_counted_or_sized():
    def templates(scene):
        return {turn.template.partition("_")[0] for item in chains_of(scene) for turn in item.turns}

    people = [thing("person", 20 + 140 * at, 100, 80, 150) for at in range(4)]
    assert "count" in templates(scene_of(*people[:3]))
    assert "count" not in templates(scene_of(*people))
    assert "count" not in templates(scene_of(*people[:3], captions=("Three people by a mirror.",)))
    horse, cat = thing("horse", 250, 50, 300, 300), thing("cat", 130, 20, 55, 55)
    for left, expected in ((10, True), (0, False)):
        chains = [
            i
            for seed in range(5)
            for i in chains_of(scene_of(thing("dog", left, 200, 100, 100), horse, cat), seed)
        ]
        smallest = [
            t
            for i in chains
            for t in i.turns
            if t.template == "by_size" and set(t.options) == {"dog", "horse"}
        ]
        assert bool(smallest) is expected


def test_what_about_repeats_the_last_question_of_another_thing(chains):
    found = [(item, turn) for item in chains for turn in item.turns if turn.template == "what_about"]
    assert found
    for item, turn in found:
        asked = item.turns[turn.turn - 2]
        side = re.search(r'"introduce","(\w+)"', asked.program)[1]
        x, y, width, height = turn.objects[-1].bbox
        towards = {"left": x + width / 2 < 300, "top": y + height / 2 < 200}
        is_there = towards[side] if side in towards else not towards["left" if side == "right" else "top"]
        assert turn.answers == ("yes" if is_there else "no",)
        assert side in turn.standalone
        assert side in asked.prompt


def test_that_side_follows_the_models_own_reply():
    question = ("is_on", PHOTO, ("the", "cat"), ("named_side", 1))
    assert gold(farm(), ("half", PHOTO, ("the", "dog"), "x"), question) == "yes"
    assert gold(farm(), ("half", PHOTO, ("the", "dog"), "y"), question) == "no"
    assert gold(farm(), ("quarter", PHOTO, ("the", "dog")), question) == "void: nothing_named"


def test_a_no_is_only_for_what_is_known_to_be_false():
    color = ("attribute", PHOTO, ("the", "dog"), "color")
    assert [gold(farm(), ("is", value, color)) for value in ("brown", "white", "black")] == [
        "yes",
        "no",
        "void: no_clear_margin",
    ]
    assert ("white",) in [each.rivals for each in run_all(farm(), ("is", "white", color))[0].premises]


@pytest.mark.parametrize(("x", "expected"), [(0, "yes"), (20, "void: no_clear_margin"), (200, "no")])
def test_touching_the_frame_needs_a_margin(x, expected):
    assert gold(scene_of(thing("dog", x, 100, 150, 150)), ("at_frame", PHOTO, ("the", "dog"))) == expected


def test_what_a_screen_shows_and_a_scrap_of_a_person_are_not_asked_about():
    screen, dog = thing("tv", 50, 50, 300, 200), thing("dog", 100, 100, 90, 90)
    scene = scene_of(screen, dog, thing("person", 450, 60, 90, 40), thing("cat", 400, 250, 120, 120))
    asked = {each.label for item in chains_of(scene) for turn in item.turns for each in turn.objects}
    assert "cat" in asked
    assert "dog" not in asked
    assert not any("the person" in turn.prompt for item in chains_of(scene) for turn in item.turns)
