import json

import numpy as np
import pytest
from msgspec.structs import replace
from scipy import stats

from benchmarks.evaluate_statistics import (
    against_conversations,
    error_rates,
    planned_power,
    simulated,
    under_weights,
)
from tests.evaluate.simulated import Simulated
from turnloom.stages.evaluate.reporting.bias import bias_of
from turnloom.stages.evaluate.reporting.inflation import inflation_of
from turnloom.statistics.paired import mean_difference


@pytest.fixture
def random():
    return np.random.default_rng(0)


def test_with_one_pair_an_image_the_test_is_near_students(random):
    first, second = random.random((2, 400))
    assert mean_difference(first - second, np.arange(400)).p_value() == pytest.approx(
        stats.ttest_rel(first, second).pvalue, rel=0.05
    )


def test_copying_turns_within_an_image_adds_no_certainty(random):
    differences, images = random.integers(-1, 2, 60), np.arange(60)
    copied = mean_difference(np.repeat(differences, 5), np.repeat(images, 5))
    assert copied.interval() == pytest.approx(mean_difference(differences, images).interval(), abs=0.01)


def test_three_images_that_agree_prove_nothing():
    assert mean_difference([1] * 30, np.arange(30) % 3).p_value() > 0.05


def test_the_interval_covers_a_planted_bias_and_the_test_seldom_fires_without_one(random):
    assert 0.92 <= error_rates(random, 400, 40, 0.15)[0] <= 0.98
    assert error_rates(random, 400, 40, 0)[1] <= 0.075


def test_a_run_of_the_stated_size_finds_the_stated_bias(random):
    assert 0.7 <= planned_power(random, 60, 0.1) <= 0.9


def test_a_bias_in_pictures_is_reported_there_and_not_in_text(random):
    pictures = [replace(row, output="image", origin="composite") for row in simulated(random, 80, 0.15)]
    words = [replace(row, origin="people") for row in simulated(random, 80, 0, task="w")]
    bias = bias_of(pictures + words)
    image, text = (row.fixed.difference for row in bias.by_output)
    assert text.low < 0 < text.high
    assert 0 < image.low < 0.15 < image.high
    assert [(row.name, row.fixed.difference.value) for row in bias.by_origin] == [
        ("composite", image.value),
        ("people", text.value),
    ]


def test_unproved_edges_stay_out_of_the_headline(random):
    proved = simulated(random, 30, 0)
    bridged = [replace(row, evidence="bridge") for row in simulated(random, 30, 0.4, task="b")]
    assert bias_of(proved + bridged).overall == bias_of(proved).overall
    assert bias_of(bridged).evidence == "bridge"


def test_the_inflation_test_tells_inflated_from_honest(random):
    assert [against_conversations(random, 0.3, real) for real in (0.1, 0.42)] == ["overstated", "holds"]
    assert [under_weights(random, 0.3, natural) for natural in (0.1, 0.3)] == ["overstated", "holds"]
    assert inflation_of(simulated(random, 100, 0.3), simulated(random, 8, 0.25)).verdict == "inconclusive"


def test_a_mitigation_that_stops_working_is_overstated_and_one_that_lacks_data_is_inconclusive(random):
    def with_strategy(scores, helps):
        own = [row for row in scores if row.history == "own"]
        return scores + [replace(row, strategy="cot", score=1 if helps else row.score) for row in own]

    built, real = with_strategy(simulated(random, 200, 0.2), True), simulated(random, 200, 0.4)
    verdicts = [
        inflation_of(built, one).verdict
        for one in (with_strategy(real, True), with_strategy(real, False), real)
    ]
    assert verdicts == ["holds", "overstated", "inconclusive"]


def test_the_report_takes_the_audits_weights(run, cli, worlds, tmp_path):
    result = run(worlds, Simulated(worlds, slip=0.4, spiral=1), "--histories", "own,oracle")
    assert cli("audit", worlds, "--reference", "magicbrush", "--out", tmp_path).code == 0
    weights = tmp_path / "weights.jsonl"
    test = cli("report", result.folder, "--weights", weights, "--json").json["inflation"]
    assert test["benchmark"]["difference"]["value"] == result.report["exposure_bias"]
    assert test["reference"] != test["benchmark"]
    assert "Inflation test" in cli("report", result.folder, "--conversations", result.folder).out
    weights.write_text(json.dumps({"id": "another", "weight": 1}))
    assert "has no weight for" in cli("report", result.folder, "--weights", weights).err
