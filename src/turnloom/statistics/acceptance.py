"""Acceptance sampling: what a uniform sample, drawn without replacement, says of the rest."""

from bisect import bisect_left


def most_defects_left(population: int, sampled: int, defective: int, confidence: float = 0.95) -> int:
    """The exact one-sided upper bound on the number of defective items outside the sample.

    It is the most that there could be while a sample as clean as this one keeps a chance above
    `1 - confidence` (the hypergeometric form of the Clopper-Pearson bound).

    >>> most_defects_left(population=1000, sampled=100, defective=0)
    28
    """
    from scipy.stats import hypergeom

    def ruled_out(left: int) -> bool:
        return hypergeom.cdf(defective, population, defective + left, sampled) <= 1 - confidence

    return bisect_left(range(population - sampled + 1), True, key=ruled_out) - 1
