"""The statistics of a run, ours or in XTC-Bench's layout."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from msgspec.structs import replace

from turnloom.errors import InputError
from turnloom.evaluate.bias import ablations_of, bias_of, natural_order, strategies_of
from turnloom.evaluate.consistency import concept_facts, consistency_of, cycles_of, share
from turnloom.evaluate.inflation import inflation_of, read_weights
from turnloom.evaluate.runs import Run, is_run, read_run
from turnloom.evaluate.xtc import xtc_facts, xtc_models
from turnloom.records.auditing import Ablation
from turnloom.records.reporting import Accuracy, Consistency, Report
from turnloom.records.run import TurnScore
from turnloom.workspace.packaged import is_release, read_manifest

_SLICES: dict[str, Callable[[TurnScore], object]] = {
    "class": lambda row: row.family or row.kind,
    "output": lambda row: row.output,
    "turn": lambda row: row.turn,
    "depth": lambda row: row.depth,
    "task": lambda row: row.task,
}
_SAME_ON_BOTH_SIDES = ("model", "image_model", "judge", "text_only", "imug_scoring")


def report_of(
    folder: Path, conversations: Path | None = None, weights: Path | None = None, model: str | None = None
) -> Report:
    """`conversations` is a run on real conversations. `model` picks one in XTC-Bench's layout."""
    if conversations and weights:
        raise InputError("Give either --conversations or --weights.")
    if not is_run(folder) and not (conversations or weights) and xtc_models(folder):
        return _xtc_report(folder, model)
    run = read_run(folder)
    if model:
        raise InputError(f"--model goes with XTC-Bench's layout, and {folder} has one model. Leave it out.")
    report = _run_report(run)
    if weights:
        return replace(
            report, inflation=inflation_of(run.scores, run.scores, read_weights(weights, run.scores))
        )
    if conversations:
        other = read_run(conversations)
        for name in _SAME_ON_BOTH_SIDES:
            if getattr(run.header.options, name) != getattr(other.header.options, name):
                flag = f"--{name.replace('_', '-')}"
                raise InputError(f"{folder} and {conversations} differ in {flag}. Run both with the same.")
        return replace(report, inflation=inflation_of(run.scores, other.scores))
    return report


def ablations_in(folders: Sequence[Path], audited: Path) -> tuple[Ablation, ...]:
    """The ablations of these runs, for the audit of the benchmark that they were run on."""
    found: list[Ablation] = []
    for folder in folders:
        run = read_run(folder)
        if is_release(audited) and read_manifest(audited).seal != run.header.fingerprint:
            raise InputError(
                f"{folder} is a run on another benchmark than {audited}. Name a run on this one."
            )
        ablations = ablations_of(run.scores, run.header.options.model)
        if not ablations:
            raise InputError(f"{folder} has no ablations. Run `turnloom eval` again with --ablations all.")
        found += ablations
    return tuple(found)


def _run_report(run: Run) -> Report:
    options = run.header.options
    direct = [row for row in run.scores if row.strategy == "direct"]
    statuses: dict[str, Counter[str]] = defaultdict(Counter)
    for row in run.scores:
        statuses[row.history if row.strategy == "direct" else row.strategy][row.status] += 1
    order: list[str] = [*options.histories, "own"]
    histories = sorted(_accuracies(direct, lambda row: row.history), key=lambda one: order.index(one.name))
    leading = [row for row in direct if histories and row.history == histories[0].name]
    bias = bias_of(run.scores)
    fixed, followed = (bias.overall.fixed, bias.overall.follow_through) if bias else (None, None)
    report = Report(
        options.model,
        run.header.benchmark,
        options.judge,
        accuracy=histories[0].accuracy.value if histories else None,
        exposure_bias=fixed.difference.value if fixed else None,
        follow_through_bias=followed.difference.value if followed else None,
        notes=(*run.header.notes, *_notes(run, Counter(row.status for row in leading or direct))),
        statuses={name: dict(counts) for name, counts in statuses.items()},
        histories=tuple(histories),
        accuracy_by={name: _accuracies(leading, key) for name, key in _SLICES.items()},
        bias=bias,
        ablations=ablations_of(run.scores, options.model),
        strategies=strategies_of(run.scores),
        cycles=cycles_of(direct),
    )
    return _with_consistency(report, consistency_of(concept_facts(direct)))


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
    parts = defaultdict(list)
    for row in rows:
        if row.score is not None:
            parts[key(row)].append((row.score, row.group))
    return tuple(
        Accuracy(str(name), len(parts[name]), share(*zip(*parts[name], strict=True)))
        for name in sorted(parts, key=natural_order)
    )


def _notes(run: Run, statuses: Counter[str]) -> Iterator[str]:
    options = run.header.options
    if not run.header.draws and statuses["not_drawn"]:
        yield (
            "The model drew nothing and was shown the reference pictures, so its own history differs from "
            "the oracle's only in its text replies."
        )
    if statuses["no_judge"]:
        yield f"Turns that need a judge, and have no score: {statuses['no_judge']:,}. Add --judge to `eval`."
    if statuses["unparsed"]:
        yield f"Replies that named no clear answer, and score 0: {statuses['unparsed']:,}."
    if failed := sum(row.status == "failed" for row in run.scores):
        yield f"Turns, in all histories, that score 0 as a call failed: {failed:,}. Run `eval` again."
    if failed := sum(row.status == "judge_failed" for row in run.scores):
        yield f"Turns, in all histories, that score 0 as the judge gave no usable reply: {failed:,}."
    if run.header.draws and not options.judge and any(row.kind == "concept" for row in run.scores):
        yield "With no judge, the model checked its own pictures, so G also reflects its understanding."
    if options.imug_scoring:
        yield "Choices are scored as IMUG-Bench scores them, with its weights for format and its defects."
