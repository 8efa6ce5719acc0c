"""Intervals and tests for observations that come in dependent clusters, such as the turns on one image."""

from collections.abc import Hashable, Iterable

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import special

from turnloom.records.auditing import Estimate

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]

_DIGITS = 4


def numbered(labels: Iterable[Hashable]) -> Ints:
    """Number labels in order of first appearance.

    >>> numbered("abac").tolist()
    [0, 1, 0, 2]
    """
    numbers: dict[Hashable, int] = {}
    return np.array([numbers.setdefault(label, len(numbers)) for label in labels], dtype=np.int64)


def mean_estimate(totals: ArrayLike, clusters: Ints, sizes: ArrayLike = 1) -> Estimate | None:
    """sum(totals) / sum(sizes) of a quantity that is never negative, with a cluster-robust t interval."""
    sums, counts = _by_cluster(totals, sizes, clusters)
    if len(counts) < 2:
        return _point(sums, counts)
    mean = sums.sum() / counts.sum()
    margin = special.stdtrit(len(counts) - 1, 0.975) * np.sqrt(_variance(sums, counts))
    return rounded_estimate(mean, max(mean - margin, 0), mean + margin)


def share_estimate(hits: ArrayLike, clusters: Ints, sizes: ArrayLike = 1) -> Estimate | None:
    """A share, with a Clopper-Pearson interval at the effective sample size (Korn and Graubard).

    Unlike a t interval, it keeps its width when nothing, or everything, is a hit.

    >>> share_estimate([0] * 30, numbered(range(30)))
    Estimate(value=0.0, low=0.0, high=0.1157)
    """
    sums, counts = _by_cluster(hits, sizes, clusters)
    if len(counts) < 2:
        return _point(sums, counts)
    share = sums.sum() / counts.sum()
    size = _effective_size(sums, counts)
    good, bad = share * size, (1 - share) * size
    low = special.betaincinv(good, bad + 1, 0.025) if good > 0 else 0
    high = special.betaincinv(good + 1, bad, 0.975) if bad > 0 else 1
    return rounded_estimate(share, low, high)


def share_p_value(hits: ArrayLike, clusters: Ints, tolerated: float) -> float:
    """A one-sided binomial test, at the effective sample size, that the share of hits exceeds `tolerated`."""
    sums, counts = _by_cluster(hits, 1, clusters)
    if not sums.any():
        return 1.0
    size = _effective_size(sums, counts) if len(counts) > 1 else 1.0
    good = sums.sum() / counts.sum() * size
    return float(special.betainc(good, size - good + 1, min(tolerated, 1)))


def rounded_estimate(value: float, low: float, high: float) -> Estimate:
    return Estimate(*(round(float(number), _DIGITS) for number in (value, low, high)))


def _by_cluster(totals: ArrayLike, sizes: ArrayLike, clusters: Ints) -> tuple[Floats, Floats]:
    sums, counts = (
        np.bincount(clusters, np.broadcast_to(np.asarray(values, float), clusters.shape)).astype(float)
        for values in (totals, sizes)
    )
    return sums[counts > 0], counts[counts > 0]


def _point(sums: Floats, counts: Floats) -> Estimate | None:
    return Estimate(round(float(sums[0] / counts[0]), _DIGITS)) if len(counts) else None


def _variance(sums: Floats, counts: Floats) -> float:
    residuals = sums - counts * sums.sum() / counts.sum()
    return float((residuals**2).sum() / counts.sum() ** 2 * len(counts) / (len(counts) - 1))


def _effective_size(sums: Floats, counts: Floats) -> float:
    share, variance = sums.sum() / counts.sum(), _variance(sums, counts)
    if share in (0, 1):
        # The data cannot show how alike a cluster's members are, so each cluster counts once.
        return float(counts.sum() ** 2 / (counts**2).sum())
    size = min(share * (1 - share) / variance, counts.sum()) if variance > 0 else counts.sum()
    few_clusters = (special.ndtri(0.975) / special.stdtrit(len(counts) - 1, 0.975)) ** 2
    return float(max(size * few_clusters, 1))
