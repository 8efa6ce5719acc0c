"""Permutation tests that flip the signs of whole clusters, for many hypotheses at once.

Each statistic is compared with the largest of all in every permutation (Westfall and Young), which holds
the error rate of the whole family. Clusters are merged into a few blocks, which are independent too.
"""

from collections.abc import Sequence
from functools import cache

import numpy as np
from scipy import sparse

from turnloom.statistics.cluster_robust import Floats

PERMUTATIONS = 9999
BLOCKS = 64


def mean_p_values(excess: Floats) -> Floats:
    """One-sided p-values that each column of `excess` (clusters by tests) has a positive mean.

    >>> mean_p_values(np.array([[1.0, 1.0], [1.0, -1.0]] * 20)).round(1).tolist()
    [0.0, 0.8]
    """
    blocks = (_merger(len(excess)) @ excess).round(9)
    norms = np.sqrt((blocks**2).sum(axis=0))
    return _corrected(_signs() @ (blocks / np.where(norms > 0, norms, 1)), norms > 0)


def agreement_p_values(tests: Sequence[sparse.csr_array]) -> Floats:
    """For each matrix (clusters by features), a p-value that its rows point the same way.

    The statistic is the sum of the products of different rows: how well a linear model learnt on the other
    clusters predicts each one. Flipping a cluster thus retrains the model as well as rescoring it. A test
    on fixed cross-validated predictions would ignore that folds learn from each other, and be too eager.
    """
    statistics = np.zeros((1 + PERMUTATIONS, len(tests)))
    for column, rows in enumerate(tests):
        blocks = _merger(rows.shape[0]) @ rows
        products = (blocks @ blocks.T).toarray().round(9)
        np.fill_diagonal(products, 0)
        if products.any():
            products /= np.sqrt(2 * (products**2).sum())
            standard = np.einsum("ij,ij->i", _signs() @ products, _signs())
            # These sums are skewed, and unequally; Wilson and Hilferty's cube root makes them comparable.
            skew = max(8 * float(((products @ products) * products).sum()), 1e-3)
            statistics[:, column] = 6 / skew * (np.cbrt(1 + skew * standard / 2) - 1) + skew / 6
    return _corrected(statistics, np.count_nonzero(statistics, axis=0) > 0)


def _corrected(statistics: Floats, informative: np.ndarray) -> Floats:
    """The first row is what was observed, and the others are permutations."""
    largest = statistics.max(axis=1, keepdims=True, initial=-np.inf, where=informative)
    return np.where(informative, (largest >= statistics[0] - 1e-9).mean(axis=0), 1.0)


def _merger(clusters: int) -> sparse.csr_array:
    each = np.arange(clusters)
    return sparse.csr_array((np.ones(clusters), (each % BLOCKS, each)), shape=(BLOCKS, clusters))


@cache
def _signs() -> Floats:
    flipped = np.random.default_rng(0).integers(0, 2, (PERMUTATIONS, BLOCKS)) * 2.0 - 1
    return np.vstack([np.ones(BLOCKS), flipped])
