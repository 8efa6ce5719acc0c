"""How much each model's signal counts. `benchmarks/filter_defects.py` and `filter_answers.py` fit these."""

from collections.abc import Mapping

from turnloom.filter.odds import chance_of

Weights = Mapping[tuple[str, ...], tuple[float, ...]]
"""From a check and the names of its signals, to a bias and the weight of each signal."""

WEIGHTS: Weights = {
    ("absent", "asked"): (-0.39, 0.82),
    ("absent", "asked", "found"): (-2.1, 0.31, 0.58),
    ("attribute", "chosen"): (1.64, 0.64),
    ("attribute", "chosen", "matched"): (2.3, 0.57, 0.28),
    ("count", "asked"): (1.87, 0.41),
    ("count", "asked", "found"): (2.14, 0.3, 0.64),
    ("unique", "asked"): (1.61, 0.42),
    ("unique", "asked", "found"): (1.35, 0.09, 0.51),
    ("visible", "asked"): (1.45, 0.99),
    ("visible", "asked", "found", "instead"): (4.43, 0.69, 0.44, 0.69),
    ("visible", "asked", "found", "instead", "matched"): (4.42, 0.61, 0.28, 0.51, 0.34),
    ("visible", "asked", "instead"): (1.65, 0.88, 0.47),
    ("visible", "asked", "instead", "matched"): (2.98, 0.38, 0.28, 0.65),
    ("visible", "asked", "matched"): (2.81, 0.82, 0.55),
    ("answer", "reply", "numeric"): (0.74, 2.29, 1.9),
}
_USUALLY_TRUE = 1.5
"""The bias where none was fitted: annotations are right more often than a model that doubts them."""


def weighed(check: str, signals: Mapping[str, float], weights: Weights = WEIGHTS) -> float:
    """The chance that the premise holds. Signals with no fitted weights are averaged."""
    bias, *factors = weights.get((check, *signals)) or (_USUALLY_TRUE, *[1 / len(signals)] * len(signals))
    return chance_of(bias + sum(w * signal for w, signal in zip(factors, signals.values(), strict=True)))
