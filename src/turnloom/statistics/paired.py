"""Paired differences between scores from 0 to 1, where pairs come in dependent clusters."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy import optimize, special

from turnloom.statistics.cluster_robust import Floats, Ints


@dataclass(frozen=True)
class Difference:
    """A mean difference. Its interval and its test share one t statistic, so they always agree."""

    value: float
    errors: Floats
    """Independent parts of its error, whose squares add up to its variance."""
    clusters: float
    """The effective number, which is smaller where their weights are uneven."""

    def interval(self, comparisons: int = 1) -> tuple[float, float] | None:
        """With a chance of 95%, this many such intervals all hold (Bonferroni)."""
        if self.clusters < 2:
            return None
        margin = -special.stdtrit(self.clusters - 1, 0.025 / comparisons) * np.linalg.norm(self.errors)
        return float(self.value - margin), float(self.value + margin)

    def p_value(self, comparisons: int = 1) -> float | None:
        """Two-sided, and corrected like the interval."""
        if self.clusters < 2:
            return None
        tail = special.stdtr(self.clusters - 1, -abs(self.value) / np.linalg.norm(self.errors))
        return min(float(2 * tail * comparisons), 1.0)

    def growth_needed(self, difference: float, pairs: int, comparisons: int = 1) -> float:
        """How many times these data would find a true `difference` with a chance of 80%.

        A difference needs pairs that differ, so the variance that it brings is added, unless they show it.
        """
        shown = max(abs(self.value) - 2 * float(np.linalg.norm(self.errors)), 0)
        brought = max(difference * (1 - difference) - shown * (1 - shown), 0)
        spread = (self.errors**2).sum() + brought / pairs

        def shortfall(growth: float) -> float:
            clusters = self.clusters * growth
            # The last two terms are those that `mean_difference` adds, and matter in a small run.
            variance = spread / growth + (pairs * growth) ** -2 + (difference / clusters) ** 2
            reach = special.stdtrit(clusters - 1, 0.8) - special.stdtrit(clusters - 1, 0.025 / comparisons)
            return reach * np.sqrt(variance) - difference

        return optimize.brentq(shortfall, 2 / self.clusters, 1e9, xtol=1e-4)


def mean_difference(differences: ArrayLike, clusters: Ints, weights: ArrayLike = 1) -> Difference:
    """A paired t statistic with a cluster-robust variance.

    One more pair that differs is added to the variance, so that the interval keeps a width where few do.

    >>> [round(end, 3) for end in mean_difference([0] * 30, np.arange(30)).interval()]
    [-0.068, 0.068]
    """
    each = np.broadcast_to(np.asarray(weights, float), clusters.shape)
    sums, sizes = np.bincount(clusters, each * np.asarray(differences, float)), np.bincount(clusters, each)
    total = sizes.sum()
    mean, count = sums.sum() / total, total**2 / (sizes**2).sum()
    # A heavy cluster pulls the mean towards itself, so its residual is scaled up (Bell and McCaffrey).
    residuals = (sums - sizes * mean) / np.sqrt(np.maximum(1 - sizes / total, 1e-12))
    pair = (each**2).sum() / total
    # Where a few clusters all agree, their residuals vanish, and only their number limits the certainty.
    agreement = mean / count
    return Difference(float(mean), np.append(np.append(residuals, pair) / total, agreement), float(count))
