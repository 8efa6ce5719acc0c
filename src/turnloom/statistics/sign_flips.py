"""A permutation test for many scores at once, on clustered observations."""

import numpy as np

from turnloom.statistics.cluster_robust import Floats

PERMUTATIONS = 9999
_MAX_BLOCKS = 500


def corrected_p_values(excess: Floats, seed: int = 0) -> Floats:
    """One-sided p-values that each column of `excess` (clusters by tests) has a positive mean.

    Each permutation flips the sign of whole clusters. A column's studentised sum is compared with the
    largest in each permutation (Westfall and Young), which holds the error rate of the whole family.

    >>> corrected_p_values(np.array([[1.0, 1.0], [1.0, -1.0]] * 20)).round(1).tolist()
    [0.0, 0.8]
    """
    # Unions of independent clusters are independent too, and bound the cost.
    blocks = np.zeros((min(len(excess), _MAX_BLOCKS), excess.shape[1]))
    np.add.at(blocks, np.arange(len(excess)) % _MAX_BLOCKS, excess)
    blocks = blocks.round(9)
    norms = np.sqrt((blocks**2).sum(axis=0))
    scaled = blocks / np.where(norms > 0, norms, 1)
    signs = np.random.default_rng(seed).integers(0, 2, (PERMUTATIONS, len(blocks)), dtype=np.int8) * 2 - 1
    largest = (signs @ scaled).max(axis=1, keepdims=True)
    as_large = (largest >= scaled.sum(axis=0) - 1e-9).sum(axis=0)
    return np.where(norms > 0, (1 + as_large) / (1 + PERMUTATIONS), 1.0)
