import json

import pytest

from tests.filter.samples import photo


@pytest.fixture
def score(tmp_path, cli):
    (tmp_path / "pictures").mkdir()
    photo("chelsea").save(tmp_path / "pictures" / "cat.jpg")

    def run(rows, *options, encoding="utf-8"):
        text = rows if isinstance(rows, str) else "".join(json.dumps(row) + "\n" for row in rows)
        (tmp_path / "rows.jsonl").write_text(text, encoding=encoding)
        out = tmp_path / "out.jsonl"
        result = cli(
            "score", tmp_path / "rows.jsonl", "--out", out, "-w", tmp_path / "new", "--json", *options
        )
        result.rows = [json.loads(line) for line in out.read_bytes().splitlines()] if out.exists() else None
        return result

    return run


def row(question, **fields):
    return {"image": "pictures/cat.jpg", "question": question, **fields}


def test_rows_keep_their_order_and_fields_and_a_new_threshold_runs_no_model(score, loads):
    rows = [
        row("What is the cat's name?", reason="mine"),
        row("What animal is this?", answer="cat", note="\ud83d"),
        row("What animal is this?", answer="giraffe"),
        row("How many cats are there?", answer=1),
    ]
    result = score(rows)
    assert all(ours.items() >= theirs.items() for ours, theirs in zip(result.rows, rows, strict=True))
    assert [one["filter"]["outcome"] for one in result.rows] == ["reject", "keep", "review", "keep"]
    assert [one["reject"] for one in result.rows] == [True, False, False, False]
    name, cat, giraffe, _ = (one["ambiguity"] for one in result.rows)
    assert 0 <= cat == giraffe < 0.2 < 0.8 < name <= 1
    loads.clear()
    assert (score(rows, "--reject-above", 1).json["rejected"], loads) == (0, [])


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_human_answers_come_before_any_model(score, loads, encoding):
    rows = [
        row("Colour?", human_answers=["Grey", "gray", "gray.", "brown"], image="pictures\\cat.jpg"),
        row("Name?", human_answers=["unanswerable"] * 3 + ["Tom"]),
    ]
    assert [(one["ambiguity"], one["reject"]) for one in score(rows, encoding=encoding).rows] == [
        (0.25, False),
        (0.75, True),
    ]
    assert loads == []


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("", "has no rows"),
        ('{"image": \n', "line 1"),
        ([[row("Why?")]], "one object on each line"),
        ([row("Why?"), {"image": "pictures/cat.jpg"}], "line 2: 'question' is a required"),
        ([row(" ")], "line 1: 'question'"),
        ([row("Why?" * 5000)], "line 1: 'question'"),
        ([row("Why?", image="gone.jpg")], "line 1: there is no picture 'gone.jpg'"),
        ([row("Why?", image="x" * 5000)], "line 1: there is no picture"),
        ([row("Why?", image="rows.jsonl")], "rows.jsonl is not a picture"),
    ],
)
def test_bad_rows_are_named_and_nothing_is_written(score, rows, message):
    result = score(rows)
    assert (result.code, result.rows) == (2, None)
    assert message in result.err
