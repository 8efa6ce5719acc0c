"""Compares runs on the turns that they share."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import combinations
from pathlib import Path
from typing import Any, NamedTuple, get_args

from msgspec.structs import replace

from turnloom.errors import InputError
from turnloom.records.auditing import Estimate
from turnloom.records.reporting import Column, Contrast, Measure, ModelPair, RunComparison
from turnloom.records.run import HISTORIES, LEAST_SHARE, LOST, History, TurnScore, is_too_few
from turnloom.stages.evaluate.reporting.bias import (
    Pair,
    condition,
    difference_of,
    estimate_of,
    gap_of,
    headline_turns,
    natural_order,
)
from turnloom.stages.evaluate.reporting.consistency import share
from turnloom.stages.evaluate.reporting.report import run_report
from turnloom.stages.evaluate.runs import Run, read_run

Place = tuple[str, int]
Values = Mapping[Place, float | None]
"""One model's figure for each turn. None where it should have had one, and lost it."""

_SLICES: dict[Any, Callable[[TurnScore], object]] = {
    "all": lambda row: "all",
    "class": lambda row: row.family or row.kind,
    "output": lambda row: row.output if row.kind == "chain" else None,
    "domain": lambda row: row.domain,
    "turn": lambda row: row.turn if row.kind == "chain" else None,
}
_SLICED_BY = {"accuracy": tuple(_SLICES), "exposure_bias": ("all", "output", "turn")}


class _Shared(NamedTuple):
    """A column, and what it is made of: its turns, and the values of each model that is in it."""

    column: Column
    rows: list[TurnScore]
    values: dict[int, list[float]]


def compare_runs(folders: Sequence[Path], difference: float) -> RunComparison:
    runs = _read(folders)
    names = _names(runs, folders)
    items = set.intersection(*(_items(run) for run in runs))
    if not items:
        raise InputError(f"No item is in all of {', '.join(map(str, folders))}. Run them on one release.")
    history = next((one for one in HISTORIES if all(one in r.header.options.histories for r in runs)), None)
    if history is None:
        raise InputError("The runs have no history in common. Run `eval` again with --histories own.")
    ids = {item for item, *_ in items}
    scores = [[row for row in run.scores if row.item in ids and row.strategy == "direct"] for run in runs]
    unlike = _judged_unlike(runs, scores)
    scores = [[row for row in rows if (row.item, row.turn) not in unlike] for rows in scores]
    # A run that was scored lately knows more of an item, such as its domain.
    described = sorted((row for rows in scores for row in rows), key=lambda row: row.origin is not None)
    turns = dict(sorted({(row.item, row.turn): row for row in described}.items()))
    shared = [
        found
        for measure in get_args(Measure)
        for found in _columns(measure, turns, [_values(measure, rows, history) for rows in scores])
    ]
    notes = (*_notes(runs, names, len(items), len(unlike)), *_gaps_in(shared, names))
    reports = tuple(run_report(run, difference) for run in runs)
    columns = tuple(found.column for found in shared)
    return RunComparison(names, len(items), history, notes, columns, _pairs(shared, names), reports)


def _read(folders: Sequence[Path]) -> list[Run]:
    for folder, count in Counter(folder.resolve() for folder in folders).items():
        if count > 1:
            raise InputError(f"{folder} is named twice. Name each run once.")
    runs = [read_run(folder) for folder in folders]
    if len({run.header.options.imug_scoring for run in runs}) > 1:
        raise InputError("Only some of the runs have --imug-scoring. Score all alike, with `eval --rescore`.")
    return runs


def _names(runs: Sequence[Run], folders: Sequence[Path]) -> tuple[str, ...]:
    """The models' short names, with their folders where two are alike."""
    models = [run.header.options.model.partition("@")[0].rstrip("/") for run in runs]
    short = [
        name if name.startswith("imug:") else name.rpartition("/")[2].rpartition(":")[2] for name in models
    ]
    short = [name if len(name) > 3 else model for name, model in zip(short, models, strict=True)]
    places = [folder.resolve().name for folder in folders]
    places = places if len(set(places)) == len(places) else list(map(str, folders))
    return tuple(n if short.count(n) == 1 else f"{n} ({at})" for n, at in zip(short, places, strict=True))


def _items(run: Run) -> set[tuple[str, str, str]]:
    """An id that was written by hand, such as 1, may name another item in another file."""
    return {(row.item, row.group, row.task) for row in run.scores}


def _judged_unlike(runs: Sequence[Run], scores: Sequence[Sequence[TurnScore]]) -> set[Place]:
    """The turns that cannot be compared, because the runs had different judges."""
    judges = {
        (h.options.judge, h.judge_fingerprint, h.options.judge_reasoning_effort, h.prompts.get("rubric"))
        if h.options.judge
        else None
        for h in (run.header for run in runs)
    }
    if len(judges) == 1:
        return set()
    judged = {
        (row.item, row.turn)
        for run, rows in zip(runs, scores, strict=True)
        for row in rows
        if run.header.options.judge and (_may_be_judged(row) if row.judged is None else row.judged)
    }
    # A judge gets the pictures that are hard to read, so what it leaves is no fair sample unless it is most.
    drawn = {(r.item, r.turn) for rows in scores for r in rows if r.picture and r.score is not None}
    return judged | drawn if is_too_few(len(drawn - judged), len(drawn & judged)) else judged


def _may_be_judged(row: TurnScore) -> bool:
    return row.scorer == "judge" or row.role == "check" or (row.output == "text" and "state" in row.edges)


def _values(measure: Measure, rows: Sequence[TurnScore], history: History) -> Values:
    if measure == "accuracy":
        asked = (row for row in rows if row.history == history or row.kind != "chain")
        return {
            (row.item, row.turn): row.score for row in asked if row.score is not None or row.status in LOST
        }
    values: dict[Place, float | None] = {}
    oracle = condition(rows, "oracle")
    for place, own in headline_turns(condition(rows, "own")).items():
        if place in oracle:
            gold, score = oracle[place].score, own.score if measure == "exposure_bias" else own.follow_through
            unscored = {row.status for row in (own, oracle[place]) if row.score is None}
            if gold is not None and score is not None:
                values[place] = gold - score
            elif unscored and unscored <= set(LOST):
                values[place] = None
    return values


def _columns(
    measure: Measure, turns: Mapping[Place, TurnScore], models: Sequence[Values]
) -> Iterator[_Shared]:
    for by in _SLICED_BY.get(measure, ("all",)):
        parts = defaultdict(list)
        for place, row in turns.items():
            parts[_SLICES[by](row)].append(place)
        for name in sorted(parts.keys() - {None}, key=natural_order):
            having = {at: values for at, values in enumerate(models) if _has_enough(values, parts[name])}
            places = [p for p in parts[name] if all(values.get(p) is not None for values in having.values())]
            if having and places:
                rows = [turns[place] for place in places]
                found = {at: [values[place] or 0 for place in places] for at, values in having.items()}
                figures = (
                    _figure(measure, rows, found[at]) if at in found else None for at in range(len(models))
                )
                yield _Shared(Column(measure, by, str(name), len(rows), tuple(figures)), rows, found)


def _has_enough(values: Values, places: Sequence[Place]) -> bool:
    is_lost = [values[place] is None for place in places if place in values]
    return bool(is_lost) and not is_too_few(is_lost.count(False), sum(is_lost))


def _figure(measure: Measure, rows: Sequence[TurnScore], values: Sequence[float]) -> Estimate:
    if measure == "accuracy":
        return share(values, [row.group for row in rows])
    return estimate_of(difference_of([Pair(row, value, 0) for row, value in zip(rows, values, strict=True)]))


def _pairs(shared: Sequence[_Shared], names: Sequence[str]) -> tuple[ModelPair, ...]:
    """Turns are only plotted, and a slice that is the whole is not tested again: both would cost power."""
    whole = {found.column.measure: found.values for found in shared if found.column.by == "all"}
    tested = [
        found
        for found in shared
        if found.column.by == "all"
        or (found.column.by != "turn" and found.values != whole.get(found.column.measure))
    ]
    counts = Counter(_is_headline(f.column) for f in tested for _ in combinations(f.values, 2))
    pairs = []
    for first, second in combinations(range(len(names)), 2):
        pair = ModelPair(names[first], names[second], None, ())
        for column, rows, values in tested:
            both = list(map(Pair, rows, values.get(first, ()), values.get(second, ())))
            if gap := gap_of(both, comparisons=counts[_is_headline(column)]):
                others = (*pair.others, Contrast(column.measure, column.by, column.name, gap))
                pair = replace(pair, accuracy=gap) if _is_headline(column) else replace(pair, others=others)
        pairs.append(pair)
    return tuple(pairs)


def _is_headline(column: Column) -> bool:
    return (column.measure, column.by) == ("accuracy", "all")


def _notes(runs: Sequence[Run], names: Sequence[str], items: int, unlike: int) -> Iterator[str]:
    headers = dict(zip(names, (run.header for run in runs), strict=True))

    def each(said: Callable[[Any], object]) -> str:
        return "; ".join(f"{name}: {said(header)}" for name, header in headers.items())

    if len({(header.benchmark, header.fingerprint) for header in headers.values()}) > 1:
        yield f"The runs are on different versions or benchmarks ({each(lambda header: header.benchmark)})."
    if any(header.items != items for header in headers.values()):
        yield f"Only the {items:,} items that all runs share are compared ({each(lambda h: f'{h.items:,}')})."
    if unlike or len({header.options.judge for header in headers.values()}) > 1:
        yield (
            f"The runs had different judges ({each(lambda header: header.options.judge or 'none')}), so they "
            f"are compared only on turns that were scored without one. Turns left out: {unlike:,}."
        )
    if 0 < len(mute := [name for name, header in headers.items() if not header.draws]) < len(names):
        yield (
            f"Drew nothing: {', '.join(mute)}. So only the column of images holds picture turns, and such a "
            "model answered after the reference pictures, where the others answered after their own."
        )
    if len({header.options.max_tokens for header in headers.values()}) > 1:
        yield f"The runs differ in --max-tokens ({each(lambda h: h.options.max_tokens or 'unset')})."
    for name, run in zip(names, runs, strict=True):
        if lost := sum(row.status in LOST for row in run.scores):
            yield f"Turns of {name} that lost their score: {lost:,}. They are left out for every model."
        if any(row.origin is None for row in run.scores):
            yield f"An earlier turnloom scored {name}. Score it again with `turnloom eval --rescore`."
        if unparsed := sum(row.status == "unparsed" for row in run.scores):
            read = sum(row.output == "text" and row.score is not None for row in run.scores)
            yield f"Replies of {name} that named no clear answer, and score 0: {unparsed:,} of {read:,}."
        if waiting := sum(row.status == "no_judge" for row in run.scores):
            yield f"Turns of {name} that need a judge, and have no score: {waiting:,}."


def _gaps_in(shared: Sequence[_Shared], names: Sequence[str]) -> Iterator[str]:
    present = next((found.values for found in shared if _is_headline(found.column)), {})
    if absent := [name for at, name in enumerate(names) if at not in present]:
        yield f"Withheld, as under {LEAST_SHARE:.0%} of turns have a score: {', '.join(absent)}."
