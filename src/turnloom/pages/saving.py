"""Gives tables and figures links that save them, with no script, and labels cells for narrow screens.

The markup comes from our templates, in which every value is escaped, so patterns can find its elements.
"""

import base64
import csv
import html
import io
import re
from collections import Counter
from collections.abc import Iterable
from importlib.resources import files

from markupsafe import Markup

_PARTS = re.compile(
    r"<h[23]\b[^>]*>(?P<heading>.*?)</h[23]>|(?P<table><table\b.*?</table>)"
    r'|(?P<figure><svg [^>]*role="img"(?:<svg\b.*?</svg>|.)*?</svg>)(?:</a>)?',
    re.DOTALL,
)
_ROW = re.compile(r"<tr\b.*?</tr>", re.DOTALL)
_CELL = re.compile(r"<(t[dh])\b([^>]*)>(.*?)</\1>", re.DOTALL)
_FORMULA = re.compile(r"[=@]|[+-](?![\d., ()+\-]*(?:to[\d., ()+\-]*)?(?:n [\d,]+, p [<\d. ]+)?$)")
_COLOURS = "svg { --ink: #1c2430; --muted: #5b6675; --line: #dde2e9; --accent: #2457c5; --bad: #b3261e; }"
_MOST_COLUMNS_SIDE_BY_SIDE = 3


def savable(body: str) -> Markup:
    """A table of class `plain` is left as it is. Files are named after the heading above them."""
    heading, used = "table", Counter[str]()
    style = f"<style>{_COLOURS}{files(__package__).joinpath('plots.css').read_text(encoding='utf-8')}</style>"

    def link(name: str, kind: str, media: str, content: str) -> str:
        name = "-".join(re.findall(r"[a-z0-9]+", name.lower()))[:60] or kind
        used[name + kind] += 1
        number = f"-{used[name + kind]}" if used[name + kind] > 1 else ""
        address = f"data:{media};base64,{base64.b64encode(content.encode()).decode()}"
        return f'<a class="save" download="{name}{number}.{kind}" href="{address}">Save {kind.upper()}</a>'

    def with_link(part: re.Match[str]) -> str:
        nonlocal heading
        if figure := part["figure"]:
            opening, _, rest = figure.partition(">")
            alone = f'{opening} xmlns="http://www.w3.org/2000/svg">{style}{rest}'
            label = re.search(r'aria-label="([^"]*)"', opening)
            return part[0] + link(label[1] if label else heading, "svg", "image/svg+xml", alone)
        if (table := part["table"]) and not table.startswith('<table class="plain'):
            return _labelled(table) + link(heading, "csv", "text/csv;charset=utf-8", _csv(table))
        heading = _text(part["heading"]) if part["heading"] else heading
        return part[0]

    return Markup(_PARTS.sub(with_link, str(body)))


def _csv(table: str) -> str:
    """
    >>> _csv("<tr><th>a</th><th>b</th></tr><tr><td>=1+1</td><td>-2.0 (-3.1 to +1.0)</td></tr>").split()
    ['a,b', "'=1+1,-2.0", '(-3.1', 'to', '+1.0)']
    """
    return csv_text([_text(cell) for _, _, cell in _CELL.findall(row)] for row in _ROW.findall(table))


def csv_text(rows: Iterable[Iterable[object]]) -> str:
    def inert(cell: object) -> object:
        """A spreadsheet would run a user's text that looks like a formula."""
        return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell

    out = io.StringIO()
    csv.writer(out).writerows(map(inert, row) for row in rows)
    return out.getvalue()


def _labelled(table: str) -> str:
    """A wide table with each cell's heading on it, so that a narrow screen can stack the cells."""
    labels = [html.escape(_text(cell)) for tag, _, cell in _CELL.findall(table) if tag == "th"]
    if len(labels) <= _MOST_COLUMNS_SIDE_BY_SIDE:
        return table

    def labelled(row: re.Match[str]) -> str:
        names = iter(labels)
        return re.sub(r"<td\b", lambda _: f'<td data-label="{next(names, "")}"', row[0])

    return _ROW.sub(labelled, table).replace("<table", "<table data-wide", 1)


def _text(markup: str) -> str:
    spaced = re.sub(r"<svg\b.*?</svg>|<br>", " ", markup, flags=re.DOTALL)
    return " ".join(html.unescape(re.sub(r"<[^>]*>", "", spaced)).split())
