import numpy as np
import pytest
from scipy.stats import hypergeom

from turnloom.statistics.acceptance import most_defects_left
from turnloom.statistics.agreement import krippendorff_alpha


def units(*raters):
    return [[[label for label in unit if label != "."]] for unit in zip(*raters, strict=True)]


def test_alpha_matches_krippendorffs_example_with_four_observers_and_missing_data():
    alpha = krippendorff_alpha(units("123321412...", "1233224125.3", ".3332342251.", "12332441251."))
    assert alpha.value == pytest.approx(0.743, abs=5e-4)
    assert alpha.count == 11


def test_alpha_matches_krippendorffs_binary_example():
    assert krippendorff_alpha(units("0100000010", "1110010000")).value == pytest.approx(0.095, abs=5e-4)


@pytest.mark.parametrize("raters", [("aaa", "aaa"), ("a.b", ".b."), ("", "")])
def test_alpha_is_undefined_without_variation_or_pairs(raters):
    assert krippendorff_alpha(units(*raters)) is None


def test_alphas_interval_covers_the_truth():
    """Two raters who each flip a fair coin's side one time in ten have an alpha of 0.64."""
    random, covered = np.random.default_rng(1), 0
    for _ in range(100):
        votes = (random.random((150, 1)) < 0.5) ^ (random.random((150, 2)) < 0.1)
        alpha = krippendorff_alpha([[unit] for unit in votes.tolist()], resamples=300)
        covered += alpha.low <= 0.64 <= alpha.high
    assert 90 <= covered < 100


def test_copies_within_a_cluster_do_not_narrow_the_interval():
    once = units("aabbabbbaaab", "aabbbbbaaaab")
    alone, copied = krippendorff_alpha(once), krippendorff_alpha([cluster * 20 for cluster in once])
    assert copied.high - copied.low == pytest.approx(alone.high - alone.low, abs=0.06)


@pytest.mark.parametrize(("population", "sampled"), [(30, 10), (200, 59), (500, 40)])
def test_the_bound_has_exact_coverage_for_every_number_of_defects(population, sampled):
    found = np.arange(sampled + 1)
    most = found + [most_defects_left(population, sampled, k) for k in found]
    coverage = [hypergeom.pmf(found[most >= d], population, d, sampled).sum() for d in range(population + 1)]
    assert 0.95 <= min(coverage) < 0.96


def test_a_census_leaves_nothing_and_a_wholly_defective_sample_rules_nothing_out():
    assert most_defects_left(50, 50, 7) == 0
    assert most_defects_left(50, 5, 5) == 45
