"""A report as titled tables, which the terminal and the HTML page both show."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from turnloom import pages
from turnloom.pages import p_value
from turnloom.records.auditing import Ablation, Estimate
from turnloom.records.reporting import (
    Accuracy,
    Bias,
    BiasRow,
    Consistency,
    Gap,
    Inflation,
    Report,
    StrategyResult,
)

_GAPS = ("Oracle - own", "Follow-through", "Twin - own")


@dataclass(frozen=True)
class Section:
    title: str
    columns: Sequence[str]
    rows: Sequence[Sequence[object]]
    remark: str = ""
    plot: dict[str, list[Estimate | None]] = field(default_factory=dict)
    """For each series, an estimate for each row."""
    is_detail: bool = False
    """Only the page shows it."""


def write_report(report: Report, folder: Path) -> dict[str, Path]:
    """Write the page and the JSON, and return their paths by kind."""
    mark = rb'\A\{\s*"model": .*\s*"benchmark": '
    return pages.write_report(folder, "report", report, report_page(report), mark)


def report_page(report: Report) -> str:
    return pages.render(
        "stages/evaluate/reporting/page.html",
        title=f"{report.model} on {report.benchmark}",
        scope=(f"Judged by {report.judge}. " if report.judge else "") + scope_of(report),
        notes=report.notes,
        sections=sections_of(report),
        figures=(),
    )


def scope_of(report: Report) -> str:
    """What was run, and how to read the figures."""
    said = ["Intervals are 95%, clustered by image."]
    if report.items is not None:
        split = f"the {report.split} split" if report.split else "all splits"
        sample = f", a sample under --limit {report.limit}" if report.limit else ""
        said.insert(0, f"{report.items:,} items of {split}{sample}.")
    if report.bias or report.ablations or report.strategies:
        said.append("Gaps other than the two headline biases are corrected for their number.")
    return " ".join(said)


def sections_of(report: Report) -> Iterator[Section]:
    if report.inflation:
        yield _inflation(report.inflation)
    if report.histories:
        remark = "Each history scores the turns that it can, so compare them by the paired figures."
        yield _accuracy("history", report.histories, remark)
    if report.bias:
        yield from _bias(report.bias)
    if report.ablations:
        yield _ablations(report.ablations)
    if report.strategies:
        yield _strategies(report.strategies)
    if report.consistency:
        yield from _consistency(report.consistency)
    if cycles := report.cycles:
        row = (cycles.prompts, _percent(cycles.soft), _percent(cycles.hard))
        yield Section("Cycles", ("Prompts", "Soft", "Hard"), [row])
    yield from (_accuracy(name, rows) for name, rows in report.accuracy_by.items() if rows)
    if report.statuses:
        names = sorted({status for counts in report.statuses.values() for status in counts})
        rows = [
            (words(name), *(counts.get(name, 0) for counts in report.statuses.values())) for name in names
        ]
        yield Section("What became of each turn", ("Status", *map(words, report.statuses)), rows)


def points(estimate: Estimate) -> str:
    """A difference of shares, in percentage points.

    >>> points(Estimate(0.02, -0.011, 0.05))
    '+2.0 (-1.1 to +5.0)'
    """
    return format(estimate, "+.1%").replace("%", "")


def _accuracy(by: str, rows: Sequence[Accuracy], remark: str = "") -> Section:
    return Section(
        f"Accuracy by {by}",
        (by.capitalize(), "Turns", "Accuracy"),
        [(words(row.name), row.turns, _percent(row.accuracy)) for row in rows],
        remark,
        {"Accuracy": [row.accuracy for row in rows]},
        is_detail=by in ("task", "origin"),
    )


def _ablations(rows: Sequence[Ablation]) -> Section:
    return Section(
        "Ablations",
        ("Ablation", "Turns", "Oracle", "Ablated", "Loss", "p"),
        [
            (
                words(a.name),
                a.turns,
                f"{a.intact:.1%}",
                f"{a.ablated:.1%}",
                points(a.loss),
                p_value(a.p_value),
            )
            for a in rows
        ],
        "A small loss means that this model does not need, or cannot use, what was taken away.",
        {"Loss": [one.loss for one in rows]},
    )


def _strategies(rows: Sequence[StrategyResult]) -> Section:
    return Section(
        "Strategies",
        ("Strategy", "Turns", "Gain", "p", "Calls a turn", "Tokens, times direct"),
        [(s.name, s.gain.turns, *_tested(s.gain), s.calls_per_turn, s.token_ratio) for s in rows],
        "Against a direct reply on the same turns, under the model's own history.",
        {"Gain": [one.gain.difference for one in rows]},
    )


def _bias(bias: Bias) -> Iterator[Section]:
    gaps = [(name, gap) for name, gap in zip(_GAPS, _gaps(bias.overall), strict=True) if gap]
    left_out = ", ".join(f"{count:,} {words(reason)}" for reason, count in bias.left_out.items()) or "none"
    edges = "proved edges" if bias.evidence == "witness" else f"{bias.evidence} edges, which are not proved"
    shares = (
        ", ".join(f"{row.fixed.turns:,} {row.name}" for row in rows if row.fixed)
        for rows in (bias.by_output, bias.by_origin)
    )
    made_of = "".join(
        f"Pairs by {by}: {said}. " for by, said in zip(("output", "origin"), shares, strict=True) if said
    )
    yield Section(
        "Exposure bias, in points",
        ("", "Turns", "Images", "Oracle or twin", "Own", "Gap", "p"),
        [(n, g.turns, g.images, _percent(g.first), _percent(g.second), *_tested(g)) for n, g in gaps],
        f"On turns with {edges}. {made_of}Left out of the pairs: {left_out}. "
        f"Pairs with no follow-through gold: {bias.without_follow_through:,}. "
        "Own is the score after the model's own replies, and oracle after the gold ones. Follow-through "
        "scores a turn as if the model's earlier answers and pictures were right. A twin is a turn worded "
        "to stand alone.",
        {"Gap": [gap.difference for _, gap in gaps]},
    )
    yield _bias_by("output", bias.by_output)
    yield _bias_by("origin", bias.by_origin, "The weakest source of an item's facts.")
    if needed := bias.chains_needed:
        yield Section(
            f"Chains needed to find a bias of {100 * needed[0].difference:g} points",
            ("Output", "Chains"),
            [(row.name, row.chains) for row in needed],
            f"With a chance of 80%, if they vary as this run's {bias.chains:,} do. See --difference.",
        )
    remark = "A turn counts under each kind of edge that it has. Those with none are controls."
    yield _bias_by("edge", bias.by_edge, remark)
    yield _bias_by("class", bias.by_family)
    yield _bias_by("turn", bias.by_turn)
    yield _bias_by("depth", bias.by_depth, "Edges on the longest path that ends at the turn.")
    if len(bias.by_evidence) > 1:
        yield _bias_by("evidence", bias.by_evidence)


def _bias_by(by: str, rows: Sequence[BiasRow], remark: str = "") -> Section:
    def scores(gap: Gap | None) -> tuple[str, str]:
        return (_percent(gap.first), _percent(gap.second)) if gap else ("", "")

    return Section(
        f"Exposure bias by {by}",
        (by.capitalize(), "Oracle", "Own", *_GAPS),
        [(words(row.name), *scores(row.fixed), *map(_gap, _gaps(row))) for row in rows],
        remark,
        {name: [_difference(_gaps(row)[at]) for row in rows] for at, name in enumerate(_GAPS)},
        is_detail=by not in ("output", "origin", "edge"),
    )


def _consistency(rows: Sequence[Consistency]) -> Iterator[Section]:
    yield Section(
        "Cross-task consistency",
        ("Facts", "n", "G", "U", "CCTA", "AW-CCTA"),
        [(row.name, row.facts, *map(_percent, (row.g, row.u, row.ccta, row.aw_ccta))) for row in rows],
        "G: the share of facts that the model draws. U: the share that it recognises. CCTA: how often the "
        "two agree on a fact. AW-CCTA weights that agreement by accuracy.",
        plot={"G": [row.g for row in rows], "U": [row.u for row in rows]},
    )
    last = "Matched G" if rows[0].both_of_pair is None else "Both of pair"
    yield Section(
        "Quadrants",
        ("Facts", *rows[0].quadrants, "CIR", "Same correct", "Same wrong", last),
        [
            (
                row.name,
                *row.quadrants.values(),
                *map(_percent, (row.cir, row.same_correct, row.same_wrong)),
                _percent(row.matched_g if row.both_of_pair is None else row.both_of_pair),
            )
            for row in rows
        ],
        "AC: both right. AH: both wrong. GD: only generation. UD: only understanding.",
    )


def _inflation(test: Inflation) -> Section:
    compared = [
        ("bias", test.benchmark, test.reference),
        *((m.name, m.benchmark, m.reference) for m in test.mitigations),
    ]
    return Section(
        f"Inflation test: {test.verdict}",
        ("", "Benchmark", "Real conversations" if test.against == "conversations" else "Under the weights"),
        [(name, _gap(ours), _gap(theirs)) for name, ours, theirs in compared],
        f"{test.reason} The reference's bias minus 85% of the benchmark's is {points(test.margin)} points.",
        {
            "Benchmark": [_difference(ours) for _, ours, _ in compared],
            "Reference": [_difference(theirs) for _, _, theirs in compared],
        },
    )


def _gaps(row: BiasRow) -> tuple[Gap | None, ...]:
    return row.fixed, row.follow_through, row.standalone


def _difference(gap: Gap | None) -> Estimate | None:
    return gap.difference if gap else None


def _tested(gap: Gap) -> tuple[str, str]:
    return points(gap.difference), p_value(gap.p_value)


def _gap(gap: Gap | None) -> str:
    return f"{points(gap.difference)}\nn {gap.turns:,}, p {p_value(gap.p_value)}" if gap else "unavailable"


def _percent(share: Estimate | float | None) -> str:
    return "" if share is None else f"{share:.1%}"


def words(name: str) -> str:
    return name.replace("_", " ")
