"""Writes a comparison: a page, its JSON, tables for a paper, and figures."""

import base64
from collections.abc import Iterator
from pathlib import Path

from turnloom import pages
from turnloom.files.atomic import refuse_overwrite, write_atomically
from turnloom.pages.figures import MARK, Chart
from turnloom.records.reporting import RunComparison
from turnloom.stages.evaluate.comparing import tables
from turnloom.stages.evaluate.reporting.page import words

_TABLES = {
    "tables.md": (tables.markdown, rb"\A<!-- Written by turnloom"),
    "tables.tex": (tables.latex, rb"\A% Written by turnloom"),
    "scores.csv": (tables.scores_csv, rb"\Amodel,measure,by,"),
    "pairs.csv": (tables.pairs_csv, rb"\Afirst,second,measure,by,"),
}
_UNITS = {"accuracy": "Accuracy (%)", "exposure_bias": "Oracle - own (points)"}
_CHARTS = [("accuracy", by) for by in ("output", "class", "domain", "turn")]
_CHARTS += [("exposure_bias", "output"), ("exposure_bias", "turn")]


def write_comparison(found: RunComparison, folder: Path) -> dict[str, Path]:
    """Files replace only those of an earlier comparison. Returns their paths by name."""
    marks = {name: mark for name, (_, mark) in _TABLES.items()}
    marks |= {f"{_name(*chart)}.{kind}": MARK.encode() for chart in _CHARTS for kind in ("svg", "pdf")}
    for name, mark in marks.items():
        refuse_overwrite(folder / name, "a file of an earlier comparison", mark)
    charts = dict(_charts(found))
    contents: dict[str, str | bytes] = {name: write(found) for name, (write, _) in _TABLES.items()}
    contents |= {f"{name}.{k}": chart.drawn(k) for name, chart in charts.items() for k in ("svg", "pdf")}
    files = pages.write_report(folder, "comparison", found, comparison_page(found), rb'\A\{\s*"names": ')
    for name in marks.keys() - contents.keys():
        (folder / name).unlink(missing_ok=True)
    for name, content in contents.items():
        write_atomically(folder / name, content)
    return files | {name: folder / name for name in contents}


def comparison_page(found: RunComparison) -> str:
    figures = [
        (
            words(name.replace("-", " ")).capitalize(),
            f"data:image/svg+xml;base64,{base64.b64encode(chart.drawn('svg')).decode()}",
        )
        for name, chart in _charts(found)
    ]
    return pages.render(
        "stages/evaluate/reporting/page.html",
        title=f"{len(found.names)} models compared",
        scope=tables.scope_of(found),
        notes=found.notes,
        sections=tables.sections_of(found),
        figures=figures,
    )


def _charts(found: RunComparison) -> Iterator[tuple[str, Chart]]:
    for measure, by in _CHARTS:
        if columns := tables.columns_of(found, measure, by):
            labels = tuple(f"{words(column.name)}\nn {column.turns:,}" for column in columns)
            series = tuple(
                (name, tuple(c.values[at] for c in columns)) for at, name in enumerate(found.names)
            )
            yield _name(measure, by), Chart(labels, series, by.capitalize(), _UNITS[measure], by == "turn")


def _name(measure: str, by: str) -> str:
    return f"{measure.replace('_', '-')}-by-{by}"
