"""The statistics of a run, ours or in XTC-Bench's layout."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from msgspec.structs import replace

from turnloom.errors import InputError
from turnloom.records.reporting import Accuracy, Consistency, Report
from turnloom.records.run import LEAST_SHARE, LOST, TurnScore, is_too_few
from turnloom.stages.evaluate.calls import failure_notes
from turnloom.stages.evaluate.reporting.bias import (
    ablations_of,
    bias_of,
    natural_order,
    strategies_of,
)
from turnloom.stages.evaluate.reporting.consistency import (
    concept_facts,
    consistency_of,
    cycles_of,
    is_lost_answer,
    share,
)
from turnloom.stages.evaluate.reporting.inflation import inflation_of, inflation_under_weights
from turnloom.stages.evaluate.runs import Run, is_run, read_run
from turnloom.stages.evaluate.xtc import xtc_facts, xtc_models

_SLICES: dict[str, Callable[[TurnScore], object]] = {
    "class": lambda row: row.family or row.kind,
    "domain": lambda row: row.domain,
    "origin": lambda row: row.origin,
    "output": lambda row: row.output,
    "turn": lambda row: row.turn,
    "depth": lambda row: row.depth,
    "task": lambda row: row.task,
}
# In concept and cycle items, turns are no conversation, and a text turn may be a check of a picture.
_OF_CHAINS = ("output", "turn", "depth")
_SAME_ON_BOTH_SIDES = ("model", "image_model", "reasoning_effort", "judge", "text_only", "imug_scoring")


def report_of(
    folder: Path,
    difference: float,
    conversations: Path | None = None,
    weights: Path | None = None,
    model: str | None = None,
) -> Report:
    """`conversations` is a run on real conversations. `model` picks one in XTC-Bench's layout."""
    if conversations and weights:
        raise InputError("Give either --conversations or --weights.")
    if not is_run(folder) and not (conversations or weights) and xtc_models(folder):
        return _xtc_report(folder, model)
    run = read_run(folder)
    if model:
        raise InputError(f"--model goes with XTC-Bench's layout, and {folder} has one model. Leave it out.")
    report = run_report(run, difference)
    if weights:
        test, warnings = inflation_under_weights(run.scores, weights)
        return replace(report, inflation=test, notes=(*warnings, *report.notes))
    if conversations:
        other = read_run(conversations)
        for name in _SAME_ON_BOTH_SIDES:
            if getattr(run.header.options, name) != getattr(other.header.options, name):
                flag = f"--{name.replace('_', '-')}"
                raise InputError(f"{folder} and {conversations} differ in {flag}. Run both with the same.")
        return replace(report, inflation=inflation_of(run.scores, other.scores))
    return report


def run_report(run: Run, difference: float) -> Report:
    options = run.header.options
    direct = [row for row in run.scores if row.strategy == "direct"]
    statuses: dict[str, Counter[str]] = defaultdict(Counter)
    for row in run.scores:
        statuses[row.history if row.strategy == "direct" else row.strategy][row.status] += 1
    order: list[str] = [*sorted(options.histories, key=lambda name: name != "own"), "own"]
    histories = sorted(_accuracies(direct, lambda row: row.history), key=lambda one: order.index(one.name))
    ran = {row.history for row in direct if row.score is not None or row.status in LOST}
    first = min(ran, key=order.index, default=None)
    leading = [row for row in direct if row.history == first]
    chains = [row for row in leading if row.kind == "chain"]
    bias = bias_of(run.scores, difference)
    fixed, followed = (bias.overall.fixed, bias.overall.follow_through) if bias else (None, None)
    report = Report(
        options.model,
        run.header.benchmark,
        options.judge,
        accuracy=next((one.accuracy.value for one in histories if one.name == first), None),
        exposure_bias=fixed.difference.value if fixed else None,
        follow_through_bias=followed.difference.value if followed else None,
        failed_calls=run.header.failed_calls,
        items=run.header.items,
        split=options.split,
        limit=options.limit,
        statuses={name: dict(counts) for name, counts in statuses.items()},
        histories=tuple(histories),
        accuracy_by={
            name: _accuracies(chains if name in _OF_CHAINS else leading, key) for name, key in _SLICES.items()
        },
        bias=bias,
        ablations=ablations_of(run.scores, options.model),
        strategies=strategies_of(run.scores),
        cycles=cycles_of(direct),
    )
    report = _with_consistency(report, consistency_of(concept_facts(direct)))
    lost_pairs = bool(bias and bias.left_out.keys() & set(LOST))
    lost_facts = any(is_lost_answer(row) for row in direct if row.kind == "concept")
    has_losses = {
        "accuracy": any(row.status in LOST for row in leading),
        "exposure_bias": lost_pairs,
        "follow_through_bias": lost_pairs,
        "ccta": lost_facts,
        "aw_ccta": lost_facts,
    }
    withheld = tuple(name for name, lost in has_losses.items() if lost and getattr(report, name) is None)
    notes = _notes(run, Counter(row.status for row in leading or direct), withheld)
    return replace(report, withheld=withheld, notes=tuple(notes))


def _xtc_report(folder: Path, model: str | None) -> Report:
    models = xtc_models(folder)
    model = model or (models[0] if len(models) == 1 else None)
    if model is None or model not in models:
        raise InputError(f"{folder} holds runs of {', '.join(models)}. Choose one with --model.")
    facts, notes = xtc_facts(folder, model)
    return _with_consistency(Report(model, "XTC-Bench", notes=tuple(notes)), consistency_of(facts))


def _with_consistency(report: Report, rows: tuple[Consistency, ...]) -> Report:
    if not rows:
        return report
    return replace(report, consistency=rows, ccta=rows[0].ccta.value, aw_ccta=rows[0].aw_ccta.value)


def _accuracies(rows: Sequence[TurnScore], key: Callable[[TurnScore], object]) -> tuple[Accuracy, ...]:
    parts, lost = defaultdict(list), Counter(key(row) for row in rows if row.status in LOST)
    for row in rows:
        if row.score is not None and key(row) is not None:
            parts[key(row)].append((row.score, row.group))
    return tuple(
        Accuracy(str(name), len(parts[name]), share(*zip(*parts[name], strict=True)))
        for name in sorted(parts, key=natural_order)
        if not is_too_few(len(parts[name]), lost[name])
    )


def run_notes(run: Run) -> Iterator[str]:
    """What went wrong in a run, and what it left out."""
    header = run.header
    yield from failure_notes(header.failures)
    if unreadable := sum(row.status == "unreadable" for row in run.scores):
        yield f"Pictures that the pixels do not settle, and have no score: {unreadable:,}. Add --judge."
    for role, names in header.dropped_settings.items():
        noise = " Its replies are sampled, which adds noise to every gap." if "temperature" in names else ""
        yield f"The {role}'s server refused {' and '.join(names)}, so calls went without.{noise}"
    yield from header.notes


def _notes(run: Run, statuses: Counter[str], withheld: Sequence[str]) -> Iterator[str]:
    options = run.header.options
    if withheld:
        yield f"Withheld: {', '.join(withheld)}."
    if lost := sum(row.status in LOST for row in run.scores):
        yield (
            f"Turns, over all histories, that lost their score: {lost:,}. They are in no pair, and a figure "
            f"or row that keeps under {LEAST_SHARE:.0%} of its turns is left out."
        )
    yield from run_notes(run)
    if not run.header.draws and statuses["not_drawn"]:
        yield (
            "The model drew nothing and was shown the reference pictures, so its own history differs from "
            "the oracle's only in its text replies."
        )
    if statuses["no_judge"]:
        yield f"Turns that need a judge, and have no score: {statuses['no_judge']:,}. Add --judge to `eval`."
    if statuses["unparsed"]:
        yield f"Replies that named no clear answer, and score 0: {statuses['unparsed']:,}."
    if statuses["refused"]:
        yield f"Questions that the model refused, which score 0: {statuses['refused']:,}."
    if run.header.draws and not options.judge and any(row.kind == "concept" for row in run.scores):
        yield "With no judge, the model checked its own pictures, so G also reflects its understanding."
    if any(row.origin is None for row in run.scores):
        yield (
            "This run was scored before origins and domains were recorded, and edits of photographs read "
            "from their pixels. `turnloom eval --rescore` adds them."
        )
    if options.imug_scoring:
        yield "Choices are scored as IMUG-Bench scores them, with its weights for format and its defects."
