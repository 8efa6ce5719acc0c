"""Exposure bias, ablations and strategies: each a paired comparison on the same turns."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from statistics import fmean
from typing import NamedTuple

import numpy as np

from turnloom.records.auditing import Ablation, Estimate
from turnloom.records.item import Evidence
from turnloom.records.reporting import Bias, BiasRow, Gap, SampleSize, StrategyResult
from turnloom.records.run import ABLATIONS, LOST, STRATEGIES, History, Strategy, TurnScore, is_too_few
from turnloom.statistics.cluster_robust import numbered
from turnloom.statistics.paired import Difference, mean_difference

Turns = Mapping[tuple[str, int], TurnScore]
ItemWeights = Mapping[str, float]

_FEWEST_TO_PLAN_FROM = 5
"""Pictures. Fewer say too little of how scores vary."""


class Pair(NamedTuple):
    row: TurnScore
    first: float
    second: float


def condition(scores: Iterable[TurnScore], history: History, strategy: Strategy = "direct") -> Turns:
    """The chains' turns under one history, in an order that does not depend on storage."""
    rows = (row for row in scores if (row.kind, row.history, row.strategy) == ("chain", history, strategy))
    return {(row.item, row.turn): row for row in sorted(rows, key=lambda row: (row.item, row.turn))}


def lost_pairs(first: Turns, second: Turns) -> int:
    """The turns that would be a pair, but for a failure."""
    both = ((first[place], row) for place, row in second.items() if place in first)
    statuses = ({row.status for row in rows if row.score is None} for rows in both)
    return sum(bool(unscored) and unscored <= set(LOST) for unscored in statuses)


def paired(first: Turns, second: Turns, follow_through: bool = False) -> list[Pair]:
    """None at all, where failures have left too few."""
    pairs = []
    for place, row in second.items():
        one = first[place].score if place in first else None
        other = row.follow_through if follow_through else row.score
        if one is not None and other is not None:
            pairs.append(Pair(row, one, other))
    return [] if is_too_few(len(pairs), lost_pairs(first, second)) else pairs


def gap_of(pairs: Sequence[Pair], weights: ItemWeights | None = None, comparisons: int = 1) -> Gap | None:
    each = _each(pairs, weights)
    if not sum(each):
        return None
    first, second = np.array([pair[1:] for pair in pairs], float).T
    difference = difference_of(pairs, weights)
    p_value = difference.p_value(comparisons)
    counted = [pair.row.group for pair, weight in zip(pairs, each, strict=True) if weight]
    return Gap(
        len(counted),
        len(set(counted)),
        round(float(np.average(first, weights=each)), 4),
        round(float(np.average(second, weights=each)), 4),
        estimate_of(difference, comparisons),
        None if p_value is None else float(f"{p_value:.4g}"),
        comparisons,
    )


def difference_of(pairs: Sequence[Pair], weights: ItemWeights | None = None) -> Difference:
    differences = [pair.first - pair.second for pair in pairs]
    return mean_difference(differences, numbered(pair.row.group for pair in pairs), _each(pairs, weights))


def estimate_of(difference: Difference, comparisons: int = 1) -> Estimate:
    interval = difference.interval(comparisons)
    if interval is None:
        return Estimate(round(difference.value, 4))
    # Significant digits, so that rounding moves no end onto zero.
    most = max(1, abs(difference.value))
    low, high = (float(f"{end:.4g}") for end in np.clip(interval, -most, most))
    return Estimate(round(difference.value, 4), low, high)


def _each(pairs: Sequence[Pair], weights: ItemWeights | None) -> list[float]:
    return [1.0 if weights is None else weights.get(pair.row.item, 0.0) for pair in pairs]


_STRONGEST_FIRST: tuple[Evidence, ...] = ("witness", "bridge", "declared")


def bias_of(scores: Sequence[TurnScore], difference: float = 0.05) -> Bias | None:
    """`difference` is the bias for which the number of chains is planned."""
    own, oracle, twins = (
        condition(scores, "own"),
        condition(scores, "oracle"),
        condition(scores, "standalone"),
    )
    headline = headline_turns(own)
    if not headline or not (oracle or twins):
        return None

    def sides(turns: Turns) -> list[list[Pair]]:
        return [paired(oracle, turns), paired(oracle, turns, follow_through=True), paired(twins, turns)]

    def split(turns: Turns, names: Callable[[TurnScore], Iterable[object]]) -> dict[str, list[list[Pair]]]:
        parts: dict[object, dict[tuple[str, int], TurnScore]] = defaultdict(dict)
        for place, turn in turns.items():
            for name in names(turn):
                parts[name][place] = turn
        return {str(name): sides(parts[name]) for name in sorted(parts, key=natural_order)}

    controls = {
        place: turn for place, turn in own.items() if turn.inert or (turn.turn > 1 and not turn.edges)
    }
    outputs = split(headline, lambda turn: [turn.output])
    tables = {
        "by_edge": split(
            {**headline, **controls}, lambda turn: ["inert"] if turn.inert else turn.edges or ["none"]
        ),
        "by_family": split(headline, lambda turn: [turn.family] if turn.family else []),
        "by_turn": split(headline, lambda turn: [turn.turn]),
        "by_depth": split(headline, lambda turn: [turn.depth]),
        "by_origin": split(headline, lambda turn: [turn.origin] if turn.origin else []),
        "by_evidence": split(own, lambda turn: [turn.evidence] if turn.evidence else []),
    }
    fixed, followed, twinned = sides(headline)
    # All but the two headlines are looked through for whatever stands out, so they share one error rate.
    # The split by output is what these benchmarks are for, and gets half of it.
    planned = 2 * sum(bool(pairs) for row in outputs.values() for pairs in row[:2])
    others = [twinned, *(row[2] for row in outputs.values())]
    others += [pairs for table in tables.values() for row in table.values() for pairs in row]
    count = 2 * sum(map(bool, others))

    def rows(table: Mapping[str, list[list[Pair]]], *counts: int) -> tuple[BiasRow, ...]:
        return tuple(
            BiasRow(name, *(gap_of(pairs, comparisons=n) for pairs, n in zip(row, counts, strict=True)))
            for name, row in table.items()
            if any(row)
        )

    chains = len({item for item, _ in own})
    plans = [("all", fixed, 1), *((name, row[0], planned) for name, row in outputs.items())]
    needed = (
        SampleSize(name, difference, math.ceil(chains * found.growth_needed(difference, len(pairs), n)))
        for name, pairs, n in plans
        if pairs and (found := difference_of(pairs)).clusters >= _FEWEST_TO_PLAN_FROM
    )
    unpaired = (
        next((one.status for one in (turn, oracle[place]) if one.score is None), None)
        for place, turn in headline.items()
        if place in oracle
    )
    return Bias(
        evidence=next(iter(headline.values())).evidence or "declared",
        overall=BiasRow(
            "dependent turns", gap_of(fixed), gap_of(followed), gap_of(twinned, comparisons=count)
        ),
        left_out=dict(Counter(status for status in unpaired if status)),
        without_follow_through=sum(pair.row.follow_through is None for pair in fixed),
        by_output=rows(outputs, planned, planned, count),
        chains=chains,
        chains_needed=tuple(needed),
        **{name: rows(table, count, count, count) for name, table in tables.items()},
    )


def bias_pairs(scores: Sequence[TurnScore]) -> list[Pair]:
    """Oracle and own scores of the turns in the headline figure."""
    return paired(condition(scores, "oracle"), headline_turns(condition(scores, "own")))


def strategy_pairs(scores: Sequence[TurnScore], strategy: Strategy) -> list[Pair]:
    return paired(condition(scores, "own", strategy), condition(scores, "own"))


def ablations_of(scores: Sequence[TurnScore], model: str) -> tuple[Ablation, ...]:
    oracle = condition(scores, "oracle")
    ablated = {name: turns for name in ABLATIONS if (turns := condition(scores, name))}
    gaps = {name: gap_of(paired(oracle, turns), comparisons=len(ablated)) for name, turns in ablated.items()}
    return tuple(
        Ablation(model, name, gap.turns, gap.first, gap.second, gap.difference, gap.p_value)
        for name, gap in gaps.items()
        if gap
    )


def strategies_of(scores: Sequence[TurnScore]) -> tuple[StrategyResult, ...]:
    results = []
    count = len({row.strategy for row in scores} - {"direct"})
    for name in STRATEGIES:
        turns, pairs = condition(scores, "own", name), strategy_pairs(scores, name)
        if gain := gap_of(pairs, comparisons=count):
            rows = [turns[pair.row.item, pair.row.turn] for pair in pairs]
            spent, usual = (sum(row.tokens or 0 for row in side) for side in (rows, [p.row for p in pairs]))
            ratio = round(spent / usual, 2) if spent and usual else None
            results.append(StrategyResult(name, gain, round(fmean(row.calls for row in rows), 2), ratio))
    return tuple(results)


def natural_order(name: object) -> tuple[int, str]:
    return (name, "") if isinstance(name, int) else (name == "none", str(name))


def headline_turns(own: Turns) -> Turns:
    """The dependent turns with the strongest evidence that the benchmark has, less the inert ones."""
    present = {turn.evidence for turn in own.values()}
    best = next((evidence for evidence in _STRONGEST_FIRST if evidence in present), "witness")
    return {place: turn for place, turn in own.items() if turn.evidence == best and not turn.inert}
