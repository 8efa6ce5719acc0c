import pytest
from hypothesis import given
from hypothesis import strategies as st

from turnloom.language.bridges import with_pointer
from turnloom.language.captions import described_in
from turnloom.language.english import normal_answer


@given(st.text(min_size=1) | st.text("Aa the.,:1 two", min_size=1))
def test_the_normal_form_is_idempotent_and_never_empty(text):
    assert normal_answer(text)
    assert normal_answer(normal_answer(text)) == normal_answer(text)


@pytest.mark.parametrize(
    ("caption", "expected"),
    [
        ("A black and white cat on a bed.", [("cat", "?"), ("bed", "")]),
        ("A big red bus at a train station.", [("bus", "red")]),
        ("A hot dog beside a teddy bear.", [("hot dog", ""), ("teddy bear", "")]),
        ("A stuffed elephant and a toy train.", []),
        ("An orange cat.", [("cat", "orange")]),
    ],
)
def test_captions_name_only_the_things_themselves(caption, expected):
    assert [(each.label, each.color) for each in described_in(caption)] == expected


@pytest.mark.parametrize(
    "question",
    [
        "Is the small elephant touching the big elephant?",
        "What is on the elephant in the back?",
        "Is there an elephant?",
        "How many elephants?",
        "Is the elephant statue old?",
    ],
)
def test_no_pointer_is_forced_where_it_would_not_read_well(question):
    assert with_pointer(question, "elephant") is None
