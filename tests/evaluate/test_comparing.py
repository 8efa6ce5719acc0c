import csv
import shutil
from pathlib import Path

import msgspec
import numpy as np
import pytest
from msgspec.structs import replace

import turnloom
from benchmarks.evaluate_statistics import simulated
from turnloom.records.run import RunHeader, RunOptions

STORED = Path(__file__).parent / "stored" / "run-1" / "run"


@pytest.fixture
def stored(tmp_path):
    """Writes a run of these scores."""

    def write(name, scores, benchmark="b 1.0.0", draws=True, **options):
        folder, options = tmp_path / name, RunOptions(**{"model": f"hf:lab/{name}"} | options)
        header = RunHeader(
            2, benchmark, benchmark, options, draws, len({r.item for r in scores}), {}, (), True
        )
        folder.mkdir()
        (folder / "run.json").write_bytes(msgspec.json.encode(header))
        (folder / "scores.jsonl").write_bytes(msgspec.json.Encoder().encode_lines(scores))
        return folder

    return write


@pytest.fixture(scope="module")
def scores():
    """Turn 3 is a picture, and a third of the items are in a domain."""
    return [
        replace(
            row,
            output="image" if row.turn == 3 else "text",
            picture="pictures/0.png" if row.turn == 3 else None,
            family="hybrid",
            domain="chemistry" if int(row.group[1:]) % 3 == 0 else None,
            origin="drawn",
            judged=False,
        )
        for row in simulated(np.random.default_rng(0), 60, 0.2)
    ]


def perfect(scores):
    return [replace(row, score=1, follow_through=1) for row in scores]


def column(found, measure, by, name):
    return next((c for c in found.columns if (c.measure, c.by, c.name) == (measure, by, name)), None)


def test_one_command_writes_the_tables_and_figures_of_a_paper(cli, stored, scores, tmp_path):
    runs = [
        stored("weak", scores),
        stored("twin", scores),
        stored("x", perfect(scores), model="hf:=a_b&|<i>$"),
    ]
    done = cli("report", *runs, "--out", tmp_path / "out", "--json")
    assert done.code == 0, done.err
    assert [m["accuracy"] for m in done.json["models"]] == [turnloom.report(run).accuracy for run in runs]
    same, worse, _ = (pair["accuracy"] for pair in done.json["pairs"])
    assert (same["difference"]["value"], same["p_value"], same["comparisons"]) == (0, 1, 3)
    assert worse["difference"]["value"] == pytest.approx(done.json["models"][0]["accuracy"] - 1)
    assert worse["p_value"] < 0.001
    others = [one for pair in done.json["pairs"] for one in pair["others"]]
    assert {one["gap"]["comparisons"] for one in others} == {len(others)}
    text = {path.name: path.read_bytes().decode(errors="replace") for path in (tmp_path / "out").iterdir()}
    rows = list(csv.DictReader(text["scores.csv"].splitlines()))
    assert {row["by"] for row in rows} == {"all", "class", "domain", "output", "turn"}
    bias = {
        row["model"]: float(row["value"]) for row in rows if row["measure"] + row["by"] == "exposure_biasall"
    }
    assert bias == dict.fromkeys(["weak", "twin"], done.json["models"][0]["exposure_bias"]) | {
        "'=a_b&|<i>$": 0
    }
    assert r"=a\_b\&$|$$<$i$>$\$ &" in text["tables.tex"]
    assert r"| =a\_b\&\|\<i\>\$ |" in text["tables.md"]
    assert "<i>" not in text["comparison.html"]
    assert text["accuracy-by-domain.pdf"].startswith("%PDF")
    assert "<image" not in text["exposure-bias-by-turn.svg"]
    (tmp_path / "out" / "tables.tex").write_text("My own table")
    assert "tables.tex exists" in cli("report", *runs, "--out", tmp_path / "out").err


def test_versions_are_compared_on_the_items_that_they_share(stored, scores):
    fewer = [row for row in scores if int(row.group[1:]) < 30]
    grown = fewer + perfect(row for row in scores if int(row.group[1:]) >= 30)
    found = turnloom.report([stored("early", fewer), stored("late", grown, "b 1.1.0")])
    assert found.models[0].accuracy < found.models[1].accuracy
    assert {value.value for value in column(found, "accuracy", "all", "all").values} == {
        found.models[0].accuracy
    }
    assert "different versions" in found.notes[0]
    assert f"Only the {found.models[0].items} items" in found.notes[1]


@pytest.mark.parametrize(("judge", "is_compared"), [("hf:kind", True), ("hf:harsh", False), (None, False)])
def test_what_different_judges_scored_is_not_compared(stored, scores, judge, is_compared):
    half = [replace(row, judged=row.turn == 3 and row.item.endswith("0")) for row in scores]
    found = turnloom.report([stored("first", half, judge="hf:kind"), stored("second", scores, judge=judge)])
    assert bool(column(found, "accuracy", "output", "image")) == is_compared
    assert any("different judges" in note for note in found.notes) != is_compared


def test_a_model_that_does_not_draw_or_mostly_fails_costs_the_others_no_column(stored, scores):
    mute = [replace(row, status="not_drawn", score=None) if row.picture else row for row in scores]
    broken = [replace(row, status="failed", score=None) if row.turn == 2 else row for row in scores]
    found = turnloom.report(
        [stored("draws", scores), stored("mute", mute, draws=False), stored("broken", broken)]
    )
    overall, text, image = (
        column(found, "accuracy", *at) for at in [("all", "all"), ("output", "text"), ("output", "image")]
    )
    assert overall.turns == text.turns == sum(row.history == "own" and not row.picture for row in scores)
    assert [[bool(value) for value in one.values] for one in (overall, image)] == [[1, 1, 0], [1, 0, 1]]
    assert found.notes[-1].endswith("broken.")


def test_a_run_of_an_earlier_format_is_compared_and_two_of_one_model_are_told_apart(cli, tmp_path):
    done = cli("report", STORED, shutil.copytree(STORED, tmp_path / "again"))
    assert (done.code, "(again)" in done.out, "An earlier turnloom" in done.out) == (0, True, True)


def test_runs_that_cannot_be_compared_are_refused(cli, stored, scores):
    run = stored("first", scores)
    for other, said in [
        (run, "named twice"),
        (stored("imug", scores, imug_scoring=True), "--imug-scoring"),
        (stored("elsewhere", [replace(row, group="x") for row in scores]), "No item"),
        (run.parent, "is not a run"),
    ]:
        done = cli("report", run, other)
        assert (done.code, said in done.err) == (2, True), done.err
