"""Cross-task consistency of concept suites, after XTC-Bench, and cycle scores, after UniCycle."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from statistics import fmean

from turnloom.records.auditing import Estimate
from turnloom.records.item import ItemKind
from turnloom.records.reporting import Consistency, Cycles
from turnloom.records.run import LOST, TurnScore, is_too_few
from turnloom.statistics.cluster_robust import numbered, share_estimate

_THRESHOLD = 0.6
_QUADRANTS = {(True, True): "AC", (False, False): "AH", (True, False): "GD", (False, True): "UD"}


@dataclass(frozen=True)
class FactScore:
    """One fact's score in generation and in understanding."""

    group: str
    slice: str
    g: float
    u: float
    same_answer: bool
    contrast: float | None = None
    matched: bool | None = None
    """Whether XTC's matcher found the fact's objects. If not, g counts as 0 everywhere but in G."""


def consistency_of(facts: Sequence[FactScore]) -> tuple[Consistency, ...]:
    """All facts, then each slice."""
    names = sorted({fact.slice for fact in facts})
    slices = (_measured(name, [fact for fact in facts if fact.slice == name]) for name in names)
    return (_measured("all", facts), *slices) if facts else ()


def concept_facts(scores: Iterable[TurnScore]) -> list[FactScore]:
    facts = []
    for rows in _by_item(scores, "concept"):
        understood = next((row for row in rows if row.role == "understand"), None)
        checks = [row for row in rows if row.role == "check"]
        if understood and checks and understood.score is not None and checks[0].score is not None:
            same = bool(understood.parsed) and understood.parsed == checks[0].parsed
            contrast = checks[1].score if len(checks) > 1 else None
            facts.append(
                FactScore(
                    understood.group, understood.slice, checks[0].score, understood.score, same, contrast
                )
            )
    return facts


def cycles_of(scores: Iterable[TurnScore]) -> Cycles | None:
    """Both scores are means over prompts, not questions."""
    groups, soft = [], []
    for rows in _by_item(scores, "cycle"):
        if checks := [row.score for row in rows if row.role == "check" and row.score is not None]:
            groups.append(rows[0].group)
            soft.append(fmean(checks))
    return Cycles(len(soft), share(soft, groups), share([s == 1 for s in soft], groups)) if soft else None


def share(scores: Sequence[float], groups: Sequence[str]) -> Estimate:
    return share_estimate(scores, numbered(groups)) or Estimate(fmean(scores))


def _measured(name: str, facts: Sequence[FactScore]) -> Consistency:
    groups = [fact.group for fact in facts]
    pairs = [(0.0 if fact.matched is False else fact.g, fact.u) for fact in facts]
    places = [_QUADRANTS[g >= _THRESHOLD, u >= _THRESHOLD] for g, u in pairs]
    counts = Counter(places)
    aligned = counts["AC"] + counts["AH"]
    same_wrong = sum(place == "AH" and fact.same_answer for place, fact in zip(places, facts, strict=True))
    both = [min(fact.g, fact.contrast) for fact in facts if fact.contrast is not None]
    matched = [fact.g for fact in facts if fact.matched]
    return Consistency(
        name,
        len(facts),
        g=share([fact.g for fact in facts], groups),
        u=share([fact.u for fact in facts], groups),
        ccta=share([1 - abs(g - u) for g, u in pairs], groups),
        aw_ccta=share([(1 - abs(g - u)) * (g + u) / 2 for g, u in pairs], groups),
        quadrants={quadrant: counts[quadrant] for quadrant in _QUADRANTS.values()},
        cir=round(counts["AC"] / aligned, 4) if aligned else 0.0,
        same_correct=round(counts["AC"] / len(facts), 4),
        same_wrong=round(same_wrong / len(facts), 4),
        both_of_pair=round(fmean(both), 4) if both else None,
        matched_g=round(fmean(matched), 4) if matched else None,
    )


def _by_item(scores: Iterable[TurnScore], kind: ItemKind) -> list[list[TurnScore]]:
    """The items that have lost no turn, unless those are too few."""
    items = defaultdict(list)
    for row in scores:
        if row.kind == kind:
            items[row.item].append(row)
    whole = [rows for rows in items.values() if not any(map(is_lost_answer, rows))]
    if is_too_few(len(whole), len(items) - len(whole)):
        return []
    return [sorted(rows, key=lambda row: row.turn) for rows in whole]


def is_lost_answer(row: TurnScore) -> bool:
    """A picture counts here only through the checks of it."""
    return row.output == "text" and row.status in LOST
