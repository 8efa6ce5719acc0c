"""Pairs the scores of one turn under two conditions."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from turnloom.records.auditing import Estimate
from turnloom.records.reporting import Gap
from turnloom.records.run import History, Strategy, TurnScore
from turnloom.statistics.cluster_robust import numbered, rounded_estimate
from turnloom.statistics.paired import Resampled, paired_p_value, resampled_mean

Turns = Mapping[tuple[str, int], TurnScore]
Weights = Mapping[str, float]


class Pair(NamedTuple):
    row: TurnScore
    first: float
    second: float


def condition(scores: Iterable[TurnScore], history: History, strategy: Strategy = "direct") -> Turns:
    """The chains' turns under one history, in an order that does not depend on storage."""
    rows = (row for row in scores if (row.kind, row.history, row.strategy) == ("chain", history, strategy))
    return {(row.item, row.turn): row for row in sorted(rows, key=lambda row: (row.item, row.turn))}


def paired(first: Turns, second: Turns, follow_through: bool = False) -> list[Pair]:
    pairs = []
    for place, row in second.items():
        one = first[place].score if place in first else None
        other = row.follow_through if follow_through else row.score
        if one is not None and other is not None:
            pairs.append(Pair(row, one, other))
    return pairs


def gap_of(pairs: Sequence[Pair], weights: Weights | None = None) -> Gap | None:
    each = _each(pairs, weights)
    if not sum(each):
        return None
    first, second = np.array([pair[1:] for pair in pairs], float).T
    p_value = paired_p_value(first - second, numbered(pair.row.group for pair in pairs), each)
    counted = [pair.row.group for pair, weight in zip(pairs, each, strict=True) if weight]
    return Gap(
        len(counted),
        len(set(counted)),
        round(float(np.average(first, weights=each)), 4),
        round(float(np.average(second, weights=each)), 4),
        estimate_of(resampled(pairs, weights)),
        None if p_value is None else float(f"{p_value:.3g}"),
    )


def resampled(pairs: Sequence[Pair], weights: Weights | None = None, seed: int = 0) -> Resampled:
    differences = [pair.first - pair.second for pair in pairs]
    return resampled_mean(
        differences, numbered(pair.row.group for pair in pairs), _each(pairs, weights), seed
    )


def estimate_of(mean: Resampled) -> Estimate:
    interval = mean.interval
    return rounded_estimate(mean.value, *interval) if interval else Estimate(round(mean.value, 4))


def _each(pairs: Sequence[Pair], weights: Weights | None) -> list[float]:
    return [1.0 if weights is None else weights.get(pair.row.item, 0.0) for pair in pairs]
