"""Acceptance sampling: what a uniform sample, drawn without replacement, says of the rest."""

import numpy as np


def most_defects_left(population: int, sampled: int, defective: int, confidence: float = 0.95) -> int:
    """An upper bound on the defective items outside the sample, which holds at every sample size at once.

    So the sample may grow until the bound is low enough. A total is ruled out when the smaller totals, on
    average, make the sample `1 / (1 - confidence)` times as likely as it does. For the true total that
    ratio is a supermartingale, and Ville's inequality limits the chance that it ever gets so high. The
    average is uniform in the square root of the total, which favours the clean samples that matter.

    >>> most_defects_left(population=1000, sampled=100, defective=0)
    34
    """
    from scipy.special import gammaln

    left = np.arange(population - sampled + 1)
    total, sound = defective + left, population - defective - left
    likelihood = gammaln(total + 1) - gammaln(left + 1)
    likelihood += gammaln(sound + 1) - gammaln(population - sampled - left + 1)
    weighed = np.logaddexp.accumulate(likelihood + np.log(np.sqrt(total + 1) - np.sqrt(total)))
    ratio = weighed[:-1] - np.log(total[1:]) / 2 - likelihood[1:]
    return int(left[1:][ratio < -np.log(1 - confidence)].max(initial=0))
