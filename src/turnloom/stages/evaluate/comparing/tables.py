"""A comparison as titled tables, and those as Markdown, LaTeX and CSV."""

import re
from collections.abc import Iterator, Sequence

from msgspec.structs import astuple

from turnloom.pages import p_value
from turnloom.pages.saving import csv_text
from turnloom.records.reporting import Column, Gap, RunComparison
from turnloom.stages.evaluate.reporting.page import Section, points, words

_MOST_COLUMNS = 4
_ABSENT = "n/a"
_LATEX = {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
_LATEX |= {"<": "$<$", ">": "$>$", "|": "$|$", "[": "{[}", "*": "{*}"} | {
    sign: f"\\{sign}" for sign in "&%$#_{}"
}


def scope_of(found: RunComparison) -> str:
    return (
        f"{len(found.names)} models on {found.items:,} shared items of "
        f"{' and '.join(dict.fromkeys(report.benchmark for report in found.models))}. A column holds the n "
        "turns that all its models have a score for. Intervals are 95%, clustered by image."
    )


def columns_of(found: RunComparison, measure: str, *by: str) -> list[Column]:
    return [column for one in by for column in found.columns if (column.measure, column.by) == (measure, one)]


def sections_of(found: RunComparison) -> Iterator[Section]:
    remark = f"In percent, under the {found.history} history."
    yield from _scores(found, "Accuracy by output", columns_of(found, "accuracy", "all", "output"), remark)
    for by in ("class", "domain"):
        yield from _scores(found, f"Accuracy by {by}", columns_of(found, "accuracy", by), remark)
    biases = columns_of(found, "exposure_bias", "all", "output") + columns_of(
        found, "follow_through_bias", "all"
    )
    yield from _scores(found, "Exposure bias", biases, "Oracle minus own on dependent turns, in points.")
    headlines = [(f"{pair.first} - {pair.second}", pair.accuracy) for pair in found.pairs if pair.accuracy]
    yield Section(
        "Paired tests of accuracy",
        ("Models", "Turns", "Difference", "p"),
        [(name, *_tested(gap)) for name, gap in headlines],
        _corrected([gap for _, gap in headlines]),
        {"Difference": [gap.difference for _, gap in headlines]},
    )
    for pair in found.pairs:
        yield Section(
            f"Further paired tests: {pair.first} - {pair.second}",
            ("On", "Turns", "Difference", "p"),
            [(words(f"{one.measure}, {one.name}"), *_tested(one.gap)) for one in pair.others],
            _corrected([one.gap for one in pair.others]),
            {"Difference": [one.gap.difference for one in pair.others]},
            is_detail=True,
        )


def markdown(found: RunComparison) -> str:
    def text(cell: object) -> str:
        return re.sub(r"([\\`*_\[\]<>|&$~#])", r"\\\1", " ".join(str(cell).split()))

    parts = ["<!-- Written by turnloom report. -->", *map(text, (scope_of(found), *found.notes))]
    for section in (section for section in sections_of(found) if section.rows):
        rule = ["---", *["---:"] * (len(section.columns) - 1)]
        rows = [map(text, section.columns), rule, *(map(text, row) for row in section.rows)]
        parts += [f"## {text(section.title)}", text(section.remark)]
        parts.append("\n".join(f"| {' | '.join(row)} |" for row in rows))
    return "\n\n".join(parts) + "\n"


def latex(found: RunComparison) -> str:
    def text(said: object) -> str:
        escaped = "".join(_LATEX.get(sign, sign) for sign in " ".join(str(said).split()))
        return re.sub(r"(?<![\w.])-(?=[\d ])", "$-$", escaped)

    def line(row: Sequence[object]) -> str:
        # An interval stands under its figure, so that a table fits the page.
        cells = [r"\\ \scriptsize ".join(map(text, str(cell).split("\n"))) for cell in row]
        stacked = (
            rf"\begin{{tabular}}{{@{{}}c@{{}}}}{c}\end{{tabular}}" if r"\\ " in c else c for c in cells
        )
        return " & ".join(stacked) + r" \\"

    lines = ["% Written by turnloom report. It needs \\usepackage{booktabs}."]
    lines += (f"% {' '.join(note.split())}" for note in found.notes)
    for section in (section for section in sections_of(found) if section.rows):
        lines += ["", r"\begin{table}[ht]", r"\centering\small"]
        lines.append(rf"\caption{{{text(f'{section.title}. {section.remark} {scope_of(found)}')}}}")
        lines += [rf"\begin{{tabular}}{{l{'c' * (len(section.columns) - 1)}}}", r"\toprule"]
        lines += [line(section.columns), r"\midrule", *map(line, section.rows)]
        lines += [r"\bottomrule", r"\end{tabular}", r"\end{table}"]
    return "\n".join(lines) + "\n"


def scores_csv(found: RunComparison) -> str:
    rows = (
        (model, column.measure, column.by, column.name, column.turns, *astuple(value))
        for column in found.columns
        for model, value in zip(found.names, column.values, strict=True)
        if value
    )
    return csv_text([("model", "measure", "by", "name", "turns", "value", "low", "high"), *rows])


def pairs_csv(found: RunComparison) -> str:
    rows = (
        (pair.first, pair.second, *where, gap.turns, *astuple(gap.difference), gap.p_value, gap.comparisons)
        for pair in found.pairs
        for *where, gap in (("accuracy", "all", "all", pair.accuracy), *map(astuple, pair.others))
        if gap
    )
    names = (
        "first",
        "second",
        "measure",
        "by",
        "name",
        "turns",
        "difference",
        "low",
        "high",
        "p",
        "corrected_for",
    )
    return csv_text([names, *rows])


def _scores(found: RunComparison, title: str, columns: Sequence[Column], remark: str) -> Iterator[Section]:
    for start in range(0, len(columns), _MOST_COLUMNS):
        part = columns[start : start + _MOST_COLUMNS]
        heads = (
            "Follow-through" if c.measure == "follow_through_bias" else words(c.name).capitalize()
            for c in part
        )
        yield Section(
            f"{title}, continued" if start else title,
            ("Model", *(f"{head}\nn {column.turns:,}" for head, column in zip(heads, part, strict=True))),
            [(name, *(_cell(column, at) for column in part)) for at, name in enumerate(found.names)],
            remark,
        )


def _cell(column: Column, model: int) -> str:
    if (value := column.values[model]) is None:
        return _ABSENT
    figure = f"{value:.1%}".replace("%", "") if column.measure == "accuracy" else points(value)
    return figure.replace(" (", "\n(")


def _tested(gap: Gap) -> tuple[str, str, str]:
    return f"{gap.turns:,}", points(gap.difference), p_value(gap.p_value)


def _corrected(gaps: Sequence[Gap]) -> str:
    count = max((gap.comparisons for gap in gaps), default=1)
    return "In points." + (
        f" Intervals and p are corrected for {count:,} tests (Bonferroni)." if count > 1 else ""
    )
