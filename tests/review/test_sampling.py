import random

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from tests.review.sample import chain, sample_workspace
from turnloom.records.filtering import FilterOutcome
from turnloom.records.reviewing import ReviewSettings, TurnVerdict, Verdict
from turnloom.stages.review.assigning import by_uncertainty, draw
from turnloom.stages.review.figures import error_bound
from turnloom.stages.review.rounds import Assignment, Round
from turnloom.stages.review.tally import Case, Tally
from turnloom.workspace import views

SETTINGS = ReviewSettings()


def round_of(size, budget, referred=0, **fields):
    population = tuple(f"{number:04}" for number in range(size))
    return Round("r", "m", 0, "", 1, "filtered", population, size, referred, budget=budget, **fields)


def drawn(round_, seed=0):
    return draw(round_, set(round_.population), SETTINGS, seed)


def test_the_budget_is_split_between_doubtful_random_and_planted():
    plan = drawn(round_of(1000, budget=100))
    assert plan.uncertain == [f"{number:04}" for number in range(18)]
    assert (len(plan.sample), len(plan.frame), plan.planted) == (72, 982, 10)


def test_referred_items_come_first_and_then_those_nearest_the_threshold():
    margins = {"none": None, "far": 0.5, "near": 0.1}
    outcomes = [FilterOutcome(item, "", "keep", margin=margin) for item, margin in margins.items()]
    ranked = by_uncertainty([*outcomes, FilterOutcome("referred", "", "review", margin=0.2)])
    assert [outcome.item for outcome in ranked] == ["referred", "near", "far", "none"]


def test_a_baseline_round_is_uniform():
    assert drawn(round_of(1000, budget=100, hide_gold=True)).uncertain == []


@given(st.integers(1, 80), st.integers(1, 100), st.integers(0, 30), st.integers(0, 80))
def test_a_larger_budget_only_adds_and_is_never_overspent(size, budget, more, referred):
    small = drawn(first := round_of(size, budget, min(referred, size)))
    large = drawn(replace(first, budget=budget + more, frame=tuple(small.frame), sample=tuple(small.sample)))
    assert len({*large.uncertain, *large.sample}) + large.planted <= budget + more
    assert len(large.sample) == size or not small.frame or large.frame == small.frame
    items = small.uncertain + small.sample
    assert len(set(items)) == len(items) == min(size, budget - round(budget / 10))
    assert len(items) + small.planted <= budget
    assert set(items) <= set(large.uncertain + large.sample)
    assert all(int(item) >= referred for item in set(small.frame) - set(small.sample))


@pytest.fixture(scope="module")
def items(tmp_path_factory):
    return list(views.items(sample_workspace(tmp_path_factory.mktemp("w"), [chain])))


@pytest.mark.parametrize(("rate", "skipped"), [(0.02, 0), (0.1, 0), (0.3, 0), (0.1, 0.5)])
def test_the_error_bound_covers_the_truth_in_simulated_rounds(items, rate, skipped):
    """Defects gather where the filter is unsure, and reviewers may skip defective items only."""
    chance, rounds, covered, slack = random.Random(0), 400, 0, 0
    round_ = round_of(300, budget=80)
    tasks = {name: Assignment(name, "review", replace(items[0], id=name), "") for name in round_.population}
    votes = {
        faulty: (Verdict("", "r", "review", "", "", 1, 1, "", (TurnVerdict(1, verdict),)),)
        for faulty, verdict in [(False, "right"), (True, "ambiguous")]
    }
    for seed in range(rounds):
        faulty = {name: chance.random() < rate * (3 if int(name) < 30 else 1) for name in round_.population}
        plan = drawn(round_, seed)
        drew = replace(round_, frame=tuple(plan.frame), sample=tuple(plan.sample))
        cases = [
            Case(
                drew,
                tasks[name],
                () if faulty[name] and chance.random() < skipped else votes[faulty[name]],
                None,
            )
            for name in plan.uncertain + plan.sample
        ]
        rest = set(plan.frame) - set(plan.sample)
        margin = error_bound(Tally(drew, [], cases, []), rest).bound - sum(faulty[n] for n in rest) / len(
            rest
        )
        covered += margin >= 0
        slack += margin
    assert covered / rounds >= 0.95
    assert slack / rounds < 0.25
