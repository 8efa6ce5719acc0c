"""The verdicts here are scripted, and the readings are put in the cache so that the truth is known."""

import tomllib
from random import Random

import msgspec
import numpy as np
import pytest

from tests.filter.samples import BLIP, item, outcomes, use_settings
from turnloom.models.readings import WHOLE, YES_NO, Reading
from turnloom.models.roles import Answerer, Runtime
from turnloom.records.filtering import FilterSettings
from turnloom.records.reviewing import Decision
from turnloom.records.scene import Premise
from turnloom.stages.filter import filter_items
from turnloom.stages.filter.fitting import (
    FAR,
    ReviewedItems,
    fit_shifts,
    held_out_rejections,
    rejected_by,
    sampling_weights,
)
from turnloom.stages.filter.probes import presence
from turnloom.stages.filter.weights import chance_of
from turnloom.workspace.tables import DECISIONS, ITEMS


def sample(seed, size=300, second_check_reads_high=0.0):
    random = np.random.default_rng(seed)
    bad, check = random.random(size) < 0.25, random.integers(2, size=size)
    margins = np.full((size, 2), FAR)
    margins[np.arange(size), check] = random.normal(np.where(bad, 0, 2.5) + second_check_reads_high * check)
    return ReviewedItems(margins, bad, np.ones(size), np.arange(size) // 3)


def test_the_budget_holds_on_new_items():
    fresh = sample(1000, size=20_000)
    rejected = np.array(
        [rejected_by(fresh.margins, fit_shifts(sample(seed), [0.1])[0]) for seed in range(20)]
    )
    assert 0.06 < rejected[:, ~fresh.bad].mean() <= 0.1
    assert rejected[:, fresh.bad].mean() > 0.8


def test_a_check_whose_scores_run_high_gets_a_higher_threshold():
    first, second = fit_shifts(sample(0, size=2000, second_check_reads_high=3), [0.1])[0]
    assert second - first == pytest.approx(3, abs=0.5)


def test_a_picture_s_own_verdicts_do_not_move_its_held_out_decisions():
    one = sample(0)
    own = one.pictures % 5 == 0
    flipped = ReviewedItems(one.margins, one.bad ^ own, one.weights, one.pictures)
    assert (held_out_rejections(one, [0.1])[0, own] == held_out_rejections(flipped, [0.1])[0, own]).all()


def test_items_that_review_favoured_count_for_less():
    margins = np.array([[0.5]] * 2 + [[5.0]] * 8 + [[-3.0]])
    weights, unrepresented = sampling_weights(margins, np.arange(11) < 4)
    assert weights.tolist() == pytest.approx([0.4, 0.4, 1.6, 1.6])
    assert unrepresented.tolist() == [False] * 10 + [True]


@pytest.fixture
def reviewed(workspace):
    """200 items on 50 pictures, where the model is so generous that the defaults reject next to none."""
    use_settings(workspace, FilterSettings(detector="", matcher=""))
    random, answerer = Random(0), Answerer(BLIP, Runtime(workspace))
    items, decisions = [], []
    for number in range(200):
        picture, label, bad = (
            f"picture {number // 4}",
            ("cat", "dog", "cow", "bus")[number % 4],
            number % 5 == 0,
        )
        yes = chance_of(random.gauss(2 if bad else 5.5, 1))
        reading = {(WHOLE, presence(label)): Reading((yes, 1 - yes), YES_NO)}
        answerer.cache.add({picture: reading})
        items.append(item(str(number), picture, Premise("visible", label), task=f"<{label}>"))
        decisions.append(Decision(str(number), *(("rejected", "ambiguous") if bad else ("accepted",))))
    decisions[1:3] = Decision("1", "rejected", "bad_wording"), Decision("2", "pending")
    workspace.replace(ITEMS, items)
    workspace.replace(DECISIONS, decisions)
    return workspace


def test_calibration_fits_reports_and_applies(reviewed, cli, loads):
    assert filter_items(reviewed).rejected == 0
    done = cli("filter", "calibrate", "-w", reviewed.root, "--budget", 0.05, "--json").json
    assert (done["good"], done["bad"], done["pictures"]) == (158, 40, 50)
    assert done["current"]["caught"]["value"] == 0 and done["fitted"]["caught"]["value"] > 0.85
    assert done["fitted"]["lost"]["value"] < 0.07
    page = (reviewed.root / "calibration.html").read_text()
    assert "&lt;cat&gt;" in page and "<polyline" in page
    assert filter_items(reviewed).rejected == 0

    printed = cli("filter", "calibrate", "-w", reviewed.root, "--budget", 0.05, "--apply").out
    rejected = sum(one.outcome == "reject" for one in outcomes(reviewed).values())
    assert rejected == sum(task["rejected"] for task in done["tasks"]) == filter_items(reviewed).rejected
    assert loads == []
    table = tomllib.loads(printed[printed.index("[filter.") : printed.index("Applied")])["filter"]
    assert msgspec.convert(table, FilterSettings).reject_below == done["reject_below"]


def test_a_recipe_s_own_thresholds_are_not_overridden(reviewed, cli):
    use_settings(reviewed, FilterSettings(detector="", reject_below=0.3))
    result = cli("filter", "calibrate", "-w", reviewed.root, "--apply")
    assert result.code == 2 and "recipe sets thresholds" in result.err


def test_too_few_verdicts_are_counted_out(reviewed, cli):
    reviewed.replace(DECISIONS, [Decision("1", "accepted")])
    result = cli("filter", "calibrate", "-w", reviewed.root)
    assert result.code == 2 and "There are 1 and 0, on 1" in result.err
