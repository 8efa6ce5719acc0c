"""IMUG-Bench's files, and runs in XTC-Bench's layout."""

import json
import shutil

import pytest
from PIL import Image

from tests.evaluate.simulated import Simulated, texts


def test_the_xtc_vector_gives_the_table_scripts_values(cli, data, tmp_path):
    folder = shutil.copytree(data / "xtc" / "test-vector" / "run", tmp_path / "run")
    report = cli("report", folder, "--json").json
    rows = {row["name"]: row for row in report["consistency"]}
    assert (report["ccta"], report["aw_ccta"], rows["all"]["facts"]) == (0.5, 0.32, 6)
    assert (rows["all"]["g"]["value"], rows["all"]["matched_g"], rows["all"]["u"]["value"]) == (
        0.6,
        0.85,
        0.6,
    )
    assert (rows["all"]["quadrants"], rows["all"]["cir"]) == ({"AC": 2, "AH": 1, "GD": 1, "UD": 2}, 0.6667)
    by_kind = [
        rows[kind][name]["value"] for name in ("ccta", "aw_ccta") for kind in ("attribute", "relation")
    ]
    assert by_kind == pytest.approx([0.333, 0.7, 0.333, 0.22], abs=5e-4)
    shutil.copytree(folder / "vqa_outputs" / "toy", folder / "vqa_outputs" / "second")
    assert "Choose one" in cli("report", folder).err
    assert cli("report", folder, "--model", "toy", "--json").json["ccta"] == 0.5


def write_imug(folder, keys):
    def task(turn, key):
        text = f"Question {turn}? A. one B. two C. three"
        return {"turn": turn, "modality": "text", "input": [{"text": text}], "output": {"answer": key}}

    drawing = {"turn": 1, "modality": "image", "input": [{"text": "Draw."}, {"image": "a.jpg"}]}
    tasks = [drawing | {"output": {"evaluation_points": ["Drawn."]}}, *map(task, range(2, 9), keys)]
    (folder / "data" / "images").mkdir(parents=True)
    Image.new("RGB", (8, 8)).save(folder / "data" / "images" / "a.jpg")
    sample = {"domain": "Storage", "subdomain": "shelf", "sample_id": 1, "tasks": tasks}
    (folder / "data" / "benchmark.jsonl").write_text(json.dumps(sample))
    return folder


def test_the_flag_gives_imugs_scores_from_the_same_replies(run, tmp_path):
    cases = [
        ("B", "B."),
        ("A,C", "A"),
        ("A,C", "A, C"),
        ("AC", "AC"),
        ("<DYNAMIC>", "B"),
        ("A+<DYNAMIC>", "A,B"),
    ]

    class Model:
        def reply(self, messages):
            asked = texts(messages, "user")
            assert asked[-1] == f"Question {len(asked)}? A. one B. two C. three"
            return cases[len(asked) - 2][1]

        def draw(self, messages):
            return Image.new("RGB", (8, 8))

    def judge(messages):
        return '{"scores": [4]}' if "grading" in texts(messages, "user")[0] else "B"

    folder, model = write_imug(tmp_path / "imug", [key for key, _ in cases]), Model()
    ours = run(folder, model, "--histories", "own", judge=judge)
    assert [row.score for row in ours.scores] == [0.8, 1, 0, 1, 1, 1, 1]
    theirs = run(folder, model, "--histories", "own", "--imug-scoring", out=ours.folder, judge=judge)
    assert [row.score for row in theirs.scores] == [0.8, 0.75, 0.5, 0.75, 0, 1, 0]
    assert theirs.json["calls"] == 0


def test_our_export_to_imug_can_be_run(run, cli, worlds, tmp_path):
    assert cli("export", "--release", worlds, "--format", "imug", "--out", tmp_path / "imug").code == 0
    result = run(tmp_path / "imug", Simulated(worlds), "--histories", "own", "--limit", 5)
    assert {row.family for row in result.scores} <= {"static_spatial", "temporal_causal", "hybrid"}
    assert {row.status for row in result.scores if row.output == "image"} == {"no_judge"}


def test_links_without_prompts_are_refused(cli, data, tmp_path):
    assert "no prompts" in cli("eval", data / "imug", "--model", "hf:x", "--out", tmp_path).err
