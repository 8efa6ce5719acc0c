"""Vector figures for a paper."""

import io
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
from matplotlib import rc_context
from matplotlib.figure import Figure

from turnloom.records.auditing import Estimate

MARK = "turnloom report"
"""A figure's metadata names this as its creator."""

# Okabe and Ito's colours, with markers that tell the series apart in grey too.
_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000")
_MARKERS = "osD^vP<X>*"
_MOST_SIDE_BY_SIDE = 6
# Publishers refuse Type 3 fonts, a model's name is no formula, and the same data gives the same bytes.
_STYLE: Any = {"font.size": 9, "pdf.fonttype": 42, "text.parse_math": False, "svg.hashsalt": MARK}


@dataclass(frozen=True)
class Chart:
    """Shares with their intervals: for each named series, one for each label."""

    labels: tuple[str, ...]
    series: tuple[tuple[str, tuple[Estimate | None, ...]], ...]
    label_title: str
    value_title: str
    is_ordered: bool = False
    """Lines join a series."""

    def drawn(self, kind: str) -> bytes:
        """As `svg` or `pdf`."""
        return _drawn(self, kind)


@lru_cache(maxsize=16)
def _drawn(chart: Chart, kind: str) -> bytes:
    count, lying = len(chart.series), len(chart.labels) > _MOST_SIDE_BY_SIDE and not chart.is_ordered
    with rc_context(_STYLE):
        height = 0.8 + len(chart.labels) * max(0.36, 0.12 * count) if lying else 2.5
        figure = Figure(figsize=(5.5, height + 0.2 * (count // 2)), layout="constrained")
        axes: Any = figure.subplots()
        marks = []
        for at, (_, estimates) in enumerate(chart.series):
            values, lows, highs = 100 * np.array([_ends(estimate) for estimate in estimates]).T
            places = np.arange(len(values)) + (at - (count - 1) / 2) * min(0.14, 0.7 / count)
            errors = {"xerr" if lying else "yerr": np.abs([values - lows, highs - values])}
            style = _MARKERS[at % len(_MARKERS)] + "-" * chart.is_ordered
            points = (values, places) if lying else (places, values)
            marks.append(
                axes.errorbar(*points, fmt=style, color=_COLOURS[at % len(_COLOURS)], ms=4, lw=1, **errors)
            )
        named, valued = (axes.yaxis, axes.xaxis) if lying else (axes.xaxis, axes.yaxis)
        named.set_ticks(range(len(chart.labels)), chart.labels)
        named.set_label_text(chart.label_title)
        valued.set_label_text(chart.value_title)
        valued.grid(color="0.9")
        ends = (-0.5, len(chart.labels) - 0.5)
        axes.set(**({"ylim": ends[::-1]} if lying else {"xlim": ends}))
        (axes.axvline if lying else axes.axhline)(0, color="0.4", lw=0.8)
        axes.spines[["top", "right"]].set_visible(False)
        figure.legend(
            marks, [name for name, _ in chart.series], loc="outside upper center", ncols=2, frameon=False
        )
        out = io.BytesIO()
        figure.savefig(
            out, format=kind, metadata={"Creator": MARK, "Date" if kind == "svg" else "CreationDate": None}
        )
    return out.getvalue()


def _ends(estimate: Estimate | None) -> list[float]:
    ends = (estimate.value, estimate.low, estimate.high) if estimate else (None,) * 3
    return [np.nan if end is None else end for end in ends]
