import numpy as np
import pytest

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


@pytest.mark.parametrize(("pictures", "items", "rate"), [(20, 1, 0.2), (20, 4, 0.2), (60, 4, 0.05)])
def test_alphas_interval_covers_the_truth_where_defects_are_rare_and_come_by_the_picture(
    pictures, items, rate
):
    """Each of two raters finds nine defects in ten, and flags one sound picture in 200."""
    random, covered, widths = np.random.default_rng(1), 0, []
    flagged = rate * 0.9 + (1 - rate) * 0.005
    truth = 1 - (rate * 0.9 * 0.1 + (1 - rate) * 0.005 * 0.995) / (flagged * (1 - flagged))
    for _ in range(150):
        votes = random.random((pictures, 2)) < np.where(random.random((pictures, 1)) < rate, 0.9, 0.005)
        if alpha := krippendorff_alpha([[unit] * items for unit in votes.tolist()], resamples=300):
            covered += alpha.low <= truth <= alpha.high
            widths.append(alpha.high - alpha.low)
    assert covered / len(widths) >= 0.93
    assert np.mean(widths) < 0.8


def test_a_few_pictures_give_no_interval_and_perfect_agreement_is_not_certain():
    few, perfect = krippendorff_alpha(units("aab", "abb")), krippendorff_alpha(units("ab" * 6, "ab" * 6))
    assert (few.low, few.high) == (-1, 1)
    assert perfect.value == perfect.high == 1 and perfect.low < 0.8


def test_copies_within_a_cluster_do_not_narrow_the_interval():
    once = units("aabbabbbaaab", "aabbbbbaaaab")
    alone, copied = krippendorff_alpha(once), krippendorff_alpha([cluster * 20 for cluster in once])
    assert copied.high - copied.low == pytest.approx(alone.high - alone.low, rel=0.15)


@pytest.mark.parametrize("population", [30, 150])
def test_the_bound_holds_at_every_sample_size_at_once_for_every_number_of_defects(population):
    """Follows every order of drawing exactly: `paths[d, k]` is the chance of k found, and no miss so far."""
    defects, found = np.ogrid[: population + 1, : population + 1]
    paths = (found == 0) * np.ones_like(defects, dtype=float)
    for sampled in range(1, population + 1):
        hits = paths * (defects - found) / (population - sampled + 1)
        paths += np.roll(hits, 1, axis=1) - hits
        most = [k + most_defects_left(population, sampled, k) for k in range(sampled + 1)]
        paths[:, : sampled + 1] *= defects <= np.array(most)
    assert 0.95 <= paths.sum(1).min() < 0.98


def test_a_census_leaves_nothing_and_a_wholly_defective_sample_rules_nothing_out():
    assert most_defects_left(50, 50, 7) == 0
    assert most_defects_left(50, 5, 5) == 45
