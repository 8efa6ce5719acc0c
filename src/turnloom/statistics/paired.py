"""Paired differences between scores from 0 to 1, where pairs come in dependent clusters."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import special

from turnloom.statistics.cluster_robust import Floats, Ints

RESAMPLES = 2000
_PRIOR_WEIGHT = 0.25
_CELLS_AT_ONCE = 4_000_000


@dataclass(frozen=True)
class Resampled:
    """A mean difference, and its bootstrap distribution."""

    value: float
    draws: Floats
    clusters: float
    """The effective number, which is smaller where their weights are uneven."""

    @property
    def interval(self) -> tuple[float, float] | None:
        """The 95% percentile interval, widened as a t interval is for having few clusters (Hesterberg)."""
        if self.clusters < 2:
            return None
        widened = np.sqrt((self.clusters + 1) / (self.clusters - 1)) * special.stdtrit(
            self.clusters - 1, 0.025
        )
        tail = special.ndtr(widened)
        low, high = np.quantile(self.draws, [tail, 1 - tail])
        return float(min(low, self.value)), float(max(high, self.value))


def resampled_mean(
    differences: ArrayLike, clusters: Ints, weights: ArrayLike = 1, seed: int = 0
) -> Resampled:
    """A Bayesian bootstrap of whole clusters. The same seed and clusters give the same resamples.

    A quarter of a pair is added at +1 and at -1, so that the interval keeps a width where no pair differs.

    >>> low, high = resampled_mean([0] * 30, np.arange(30)).interval
    >>> -0.1 < low < -0.03 and 0.03 < high < 0.1
    True
    """
    each = np.broadcast_to(np.asarray(weights, float), clusters.shape)
    sums, sizes = np.bincount(clusters, each * np.asarray(differences, float)), np.bincount(clusters, each)
    pair = (each**2).sum() / each.sum()
    random = np.random.default_rng(seed)
    up, down = random.gamma(_PRIOR_WEIGHT, pair, (2, RESAMPLES))
    totals, counts = up - down, up + down
    step = _CELLS_AT_ONCE // RESAMPLES
    for start in range(0, len(sums), step):
        shares = random.standard_exponential((RESAMPLES, len(sums[start : start + step])))
        totals = totals + shares @ sums[start : start + step]
        counts = counts + shares @ sizes[start : start + step]
    return Resampled(float(sums.sum() / sizes.sum()), totals / counts, _effective_count(sizes))


def paired_p_value(differences: ArrayLike, clusters: Ints, weights: ArrayLike = 1) -> float | None:
    """A two-sided paired t-test with a cluster-robust variance. With one pair a cluster, it is Student's.

    >>> round(paired_p_value([1, 0, 1, 1, -1, 1], np.arange(6)), 4)
    0.2031
    """
    each = np.broadcast_to(np.asarray(weights, float), clusters.shape)
    sums, sizes = np.bincount(clusters, each * np.asarray(differences, float)), np.bincount(clusters, each)
    count = _effective_count(sizes)
    if count < 2:
        return None
    mean = sums.sum() / sizes.sum()
    # A heavy cluster pulls the mean towards itself, so its residual is scaled up (Bell and McCaffrey).
    error = np.sqrt(((sums - sizes * mean) ** 2 / (1 - sizes / sizes.sum())).sum()) / sizes.sum()
    if error < 1e-12:
        # Every cluster agrees, and a sign test is all that the data support.
        return 1.0 if abs(mean) < 1e-12 else 0.5 ** (count - 1)
    return float(2 * special.stdtr(count - 1, -abs(mean) / error))


def _effective_count(sizes: NDArray[Any]) -> float:
    return float(sizes.sum() ** 2 / (sizes**2).sum())
