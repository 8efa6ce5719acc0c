"""How much each model's signal counts. `benchmarks/filter_defects.py` and `filter_answers.py` fit these."""

from collections.abc import Mapping

from turnloom.filter.odds import chance_of

Weights = Mapping[tuple[str, ...], tuple[float, ...]]
"""From a check and the names of its signals, to a bias and the weight of each signal."""

WEIGHTS: Weights = {
    ("answer", "reply", "numeric"): (1.4, 1.6, 2.0),
}


def weighed(check: str, signals: Mapping[str, float], weights: Weights = WEIGHTS) -> float:
    """The chance that the premise holds. Signals with no fitted weights are averaged."""
    bias, *factors = weights.get((check, *signals)) or (0.0, *[1 / len(signals)] * len(signals))
    return chance_of(bias + sum(w * signal for w, signal in zip(factors, signals.values(), strict=True)))
