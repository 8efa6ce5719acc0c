"""Paired differences between scores from 0 to 1, where pairs come in dependent clusters."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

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

        A difference needs pairs that differ, so the variance that it brings beyond the observed one is added.
        """
        brought = max(difference * (1 - difference) - abs(self.value) * (1 - abs(self.value)), 0)
        variance = (self.errors**2).sum() + brought / pairs
        critical = -special.ndtri(0.025 / comparisons)
        # The second term is the price of a t test over a normal one (Guenther).
        return float(
            variance * ((critical + special.ndtri(0.8)) / difference) ** 2 + critical**2 / 2 / self.clusters
        )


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
