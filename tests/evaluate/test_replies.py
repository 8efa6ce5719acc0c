import pytest
from hypothesis import given
from hypothesis import strategies as st

from turnloom.language.choices import as_reply, is_right
from turnloom.language.replies import parse_reply
from turnloom.records.item import Turn
from turnloom.stages.evaluate.grading.replies import imug_score

OPTIONS = ("a cat", "None", "2", "dog")
ONE = Turn(1, "text", "Which?", options=OPTIONS)
SEVERAL = Turn(1, "text", "Which?", options=OPTIONS, multiple=True)


@pytest.mark.parametrize(
    "reply",
    [
        *(
            "D",
            " d. ",
            "(D)",
            "**D**",
            "D. dog",
            "D) A pretty dog",
            "Answer: D",
            "The answer is: (D).",
            "It is D",
        ),
        *(
            "The dog.",
            "\\boxed{D}",
            "<think>Answer: A</think>D",
            "A is wrong.\nAnswer: D\nThat is all.",
            "Option D",
        ),
    ],
)
def test_a_plain_choice_is_read(reply):
    assert parse_reply(reply, ONE) == ("dog",)


@pytest.mark.parametrize(
    "reply",
    [
        "",
        "Don't know",
        "A pretty dog",
        "A or B",
        "A, B",
        "E",
        "D. a cat",
        "A. a cat\nB. None",
        "not D",
        "AB",
        "I",
    ],
)
def test_anything_else_is_unparsed(reply):
    assert parse_reply(reply, ONE) == ()


@pytest.mark.parametrize(
    "reply",
    [
        "D, because B. is far away",
        "D since it barks",
        "D, the one on the left",
        "D (dog)",
        "D — it barks",
        "D, not A",
        "D is correct.",
        "Option D is the correct answer.",
        "Dog, because it barks.",
        "D, because the other answers are wrong.",
        "I looked at both.\n\n**D**",
        "I looked at both. Therefore, it is D.",
        "A. a cat: no\nB. None: no\nThe correct choice is (D).",
        "## Answer\nD",
        "Answer: D\nThe answer is based on the ears.",
        "<answer>A</answer> No, wait. <answer>\nD\n</answer>",
        "So \\(\\boxed{\\text{D}}\\) it is.",
        '{"answer": "D"}',
        "I'd go with D.",
    ],
)
def test_a_choice_among_prose_is_read(reply):
    assert parse_reply(reply, ONE) == ("dog",)


@pytest.mark.parametrize(
    "reply",
    [
        "A, or maybe B",
        "A, no wait, B",
        "A\nB",
        "A\n\nOn second thought:\nD",
        "A is wrong, because it barks.",
        "A is not correct.",
        "The answer is not A.",
        "The answer is A. Or the answer is B or C.",
        "<answer>A or B</answer>",
        "A dog is there, so a cat is not.",
        "A. a cat does not fit.\nB. None fits.\nHard to say.",
    ],
)
def test_a_hedge_among_prose_is_not_guessed_at(reply):
    assert parse_reply(reply, ONE) == ()


def test_open_answers_and_several_options_are_read_among_prose():
    turn = Turn(1, "text", "How many?", answers=("three",))
    replies = ("I count \\boxed{3} of them.", "Three, because one is hidden.", "I counted them all twice.\n3")
    assert [parse_reply(reply, turn) for reply in replies] == [("3",)] * 3
    replies = (
        "A and D, because both turn.",
        "Answer:\nA. a cat\nD. dog",
        "So \\boxed{A} and \\boxed{D}",
        "A, D\n\nBoth turn.",
    )
    assert [parse_reply(reply, SEVERAL) for reply in replies] == [("a cat", "dog")] * 4


def test_option_texts_that_look_like_nothing_or_like_numbers_are_read():
    assert [parse_reply(reply, ONE) for reply in ("none", "Two", "cat")] == [("None",), ("2",), ("a cat",)]


def test_an_option_may_start_like_a_lead_in():
    assert parse_reply("It is level.", Turn(1, "text", "?", options=("it is level", "no"))) == (
        "it is level",
    )


@pytest.mark.parametrize(
    "reply", ["A, D", "AD", "D and A.", "a cat, dog", "A. a cat\nD. dog", "Answers: A, and D"]
)
def test_several_options_are_read(reply):
    assert parse_reply(reply, SEVERAL) == ("a cat", "dog")


def test_several_options_must_all_be_named_and_no_more():
    verdicts = [is_right(parse_reply(r, SEVERAL), ("a cat", "dog"), SEVERAL) for r in ("A,D", "A", "A,B,D")]
    assert verdicts == [True, False, False]


def test_open_answers_are_normalised_on_both_sides_and_sentences_are_unparsed():
    turn = Turn(1, "text", "How many?", answers=("three",))
    assert is_right(parse_reply("3.", turn), turn.answers, turn)
    assert parse_reply("four", turn) == ("4",)
    assert parse_reply("I see three, or perhaps four", turn) == ()
    assert parse_reply("No, there is no dog.", Turn(1, "text", "A dog?", answers=("yes",))) == ("no",)


@given(st.text(max_size=40), st.sets(st.sampled_from(OPTIONS), min_size=1))
def test_only_options_are_ever_read_and_the_oracles_reply_is_right(reply, gold):
    assert set(parse_reply(reply, SEVERAL)) <= set(OPTIONS)
    assert len(parse_reply(reply, ONE)) <= 1
    assert set(parse_reply(as_reply(tuple(gold), SEVERAL), SEVERAL)) == gold


@pytest.mark.parametrize(
    ("key", "reply", "score"),
    [
        *(("B", "B", 1), ("B", "B.", 0.75), ("B", "It is B", 0.5), ("B", "A guess: B", 0), ("B", "b", 0)),
        *(
            ("A,C", "A", 0.5),
            ("A,C", "A, C", 0.75),
            ("A,C", "A,B,C", 0.375),
            ("A,C", "AC", 0),
            ("AC", "AC", 0),
        ),
    ],
)
def test_imugs_scores(key, reply, score):
    assert imug_score(key, reply) == score
