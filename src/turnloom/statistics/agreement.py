"""Agreement between raters: Krippendorff's alpha for nominal labels, with a bootstrap interval."""

from collections import Counter
from collections.abc import Hashable, Sequence

import numpy as np
from numpy.typing import NDArray

from turnloom.records.reviewing import CountedEstimate

Unit = Sequence[Hashable]
"""The labels that raters gave one thing. Who gave which does not matter, nor do missing ratings."""

_FEWEST_CLUSTERS = 10


def krippendorff_alpha(clusters: Sequence[Sequence[Unit]], resamples: int = 2000) -> CountedEstimate | None:
    """One less observed over expected disagreement, with a 95% interval.

    Units of one cluster, such as the turns about one picture, are resampled together. A unit with a
    single label is left out. None where alpha is undefined: no pairs, or only one label in use.
    With fewer than ten clusters, the interval is the whole range.

    >>> round(krippendorff_alpha([[["a", "a"]], [["b", "b"]], [["a", "b"]], [["b", "b"]]]).value, 3)
    0.533
    """
    paired = [units for cluster in clusters if (units := [unit for unit in cluster if len(unit) > 1])]
    used = Counter(label for cluster in paired for unit in cluster for label in unit)
    labels = [label for label, _ in used.most_common()]
    if len(labels) < 2:
        return None
    sums = np.array([sum(_tally(unit, labels) for unit in cluster) for cluster in paired])
    alpha = float(_alpha(sums.sum(0)))
    low, high = _interval(sums, labels, resamples) if len(paired) >= _FEWEST_CLUSTERS else (-1.0, 1.0)
    return CountedEstimate(alpha, min(low, alpha), max(high, alpha), sum(map(len, paired)))


def _interval(sums: NDArray[np.float64], labels: Sequence[Hashable], resamples: int) -> tuple[float, float]:
    """A Bayesian bootstrap, with Jeffreys' half a cluster for each way that the two commonest labels pair.

    A plain bootstrap never draws a disagreement that it has not seen, and is far too sure where one label
    is rare. Faults come by the picture, so the prior's clusters are as large as the real ones. Percentiles
    run narrow with few clusters, so they are widened as Student's t widens the normal interval, by the
    effective number of clusters that hold the rarer labels.
    """
    from scipy.stats import norm, t

    first, second = labels[:2]
    pairs, rarer = sums[:, 1:].sum(1).mean() / 2, sums[:, 2:].sum(1)
    prior = [pairs * _tally(pair, labels) for pair in [(first, first), (first, second), (second, second)]]
    tallies, shapes = np.vstack([sums, prior]), np.repeat([1.0, 0.5], [len(sums), len(prior)])
    random = np.random.default_rng(0)
    drawn = np.vstack(
        [random.gamma(shapes, size=(50, len(shapes))) @ tallies for _ in range(resamples // 50)]
    )
    count = min(len(sums), _FEWEST_CLUSTERS + rarer.sum() ** 2 / (rarer @ rarer))
    tail = norm.cdf(t.ppf(0.025, count - 1) * np.sqrt(count / (count - 1)))
    low, high = np.quantile(_alpha(drawn), (tail, 1 - tail))
    return float(low), float(high)


def _tally(unit: Unit, labels: Sequence[Hashable]) -> NDArray[np.float64]:
    """The unit's weight off the diagonal of the coincidence matrix, then its count of each label."""
    counts = Counter(unit)
    unlike = (len(unit) ** 2 - sum(count**2 for count in counts.values())) / (len(unit) - 1)
    return np.array([unlike, *(counts[label] for label in labels)], dtype=float)


def _alpha(tallies: NDArray[np.float64]) -> NDArray[np.float64]:
    unlike, counts = tallies[..., 0], tallies[..., 1:]
    total = counts.sum(-1)
    return 1 - unlike * (total - 1) / (total**2 - (counts**2).sum(-1))
