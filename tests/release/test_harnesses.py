"""Each harness's files give a scripted model the scores that `eval` gives it.

Inspect AI is run. The other two are too large to install here, so their loops are followed by hand;
`benchmarks/export_harnesses.py` runs the real ones.
"""

import csv
import json
import math
from ast import literal_eval
from runpy import run_path

import pytest
from PIL import Image

import turnloom
from benchmarks.export_harnesses import MODEL, eval_scores, inspect_scores
from tests.evaluate.simulated import serving
from turnloom.language.replies import parse_reply
from turnloom.records.item import Turn


@pytest.fixture(scope="module")
def url():
    with serving(MODEL) as server:
        yield f"{server.url}/v1"


@pytest.fixture(scope="module")
def expected(released, url, tmp_path_factory):
    scores = eval_scores(released, url, tmp_path_factory.mktemp("run"), split="test")
    assert {0, 1} <= set(scores.values())
    return scores


@pytest.fixture
def export(released, tmp_path):
    def write(name):
        return turnloom.export(tmp_path, tmp_path / name, format=name, release=released, split="test").out

    return write


def agree(expected, history, scores):
    """`eval` asks a concept's question once, under the own history."""
    assert len(scores) > 3
    assert scores == {turn: expected.get((history, turn), expected["own", turn]) for turn in scores}


def said(role, parts):
    content = [
        {"type": "text", "text": p} if isinstance(p, str) else {"type": "image", "image": p} for p in parts
    ]
    return {"role": role, "content": content}


def test_inspect_ai_runs_the_task_without_turnloom(export, expected, url):
    for history, (accuracy, scores) in inspect_scores(export("inspect"), url).items():
        agree(expected, history, scores)
        assert accuracy == pytest.approx(sum(scores.values()) / len(scores))


@pytest.mark.parametrize("history", ["own", "oracle", "standalone"])
def test_lmms_eval_rebuilds_the_history_each_round(export, expected, history):
    folder = export("lmms-eval")
    task, results = run_path(str(folder / "utils.py")), []
    for line in (folder / f"{history}.jsonl").read_bytes().splitlines():
        doc, replies, is_done = json.loads(line), [], False
        messages = task["doc_to_messages"](doc)
        while not is_done:
            chat = [
                said(m["role"], [part.get("text") or part["url"] for part in m["content"]]) for m in messages
            ]
            replies.append(MODEL.reply(chat))
            rounds = {"round_idx": len(replies), "previous_output": replies}
            messages, is_done, *_ = task["doc_to_messages"](doc, **rounds)
            _, flat, *_ = task["doc_to_text"](doc, **rounds)
            assert is_done or f"Assistant: {replies[-1]}\n" in flat
        results.append(task["process_results"](doc, [replies] if history == "own" else replies)["accuracy"])
    scores = {row["id"]: row["score"] for rows in results for row in rows}
    agree(expected, history, scores)
    assert task["accuracy"](results) == sum(scores.values()) / len(scores)


@pytest.mark.parametrize("history", ["own", "standalone"])
def test_vlmevalkit_gets_reference_pictures_with_the_next_question(export, expected, history):
    folder = export("vlmevalkit")
    scoring, scores = run_path(str(folder / "turnloom_scoring.py")), {}
    with (folder / f"turnloom_{history}.tsv").open(encoding="utf-8", newline="") as table:
        for row in csv.DictReader(table, delimiter="\t"):
            chat, replies, names = [], [], literal_eval(row["image_path"])
            for question in literal_eval(row["question"]):
                shown = [Image.open(folder / names.pop(0)) for _ in range(question.count("<ImageHere>"))]
                chat.append(said("user", [*shown, question.replace("<ImageHere>", "")]))
                replies.append(MODEL.reply(chat))
                chat.append(said("assistant", replies[-1:]))
            assert not names
            scores |= {
                r["id"]: r["score"] for r in scoring["scores_of"](literal_eval(row["samples"]), replies)
            }
    agree(expected, history, scores)


def test_the_exported_parser_is_evals_and_a_failure_has_no_score(export):
    scoring = run_path(str(export("vlmevalkit") / "turnloom_scoring.py"))
    for options, multiple in [(("cat", "dog", "cow"), False), (("cat", "dog", "cow"), True), ((), False)]:
        turn = {"options": options, "answers": ("dog",), "multiple": multiple}
        for reply in [
            "b",
            "AC",
            "A. cat or B. dog",
            "The dog.",
            "x\nAnswer: B",
            "Two",
            "Don't know, sorry, no",
        ]:
            assert scoring["named_in"](reply, {"metadata": turn}) == parse_reply(
                reply, Turn(1, "text", "", **turn)
            )
    ids = list(scoring["SAMPLES"])[:3]
    for failure in ["", "<think>Hm", "Failed to obtain answer via API. A", "[LMMS_EVAL_REQUEST_FAILED after"]:
        rows = scoring["scores_of"](ids, [scoring["SAMPLES"][ids[0]]["reply"], failure, "A"])
        assert [row["score"] for row in rows] == [1, None, None]
        assert math.isnan(scoring["accuracy_of"](rows))
