"""Reads CSV and TSV as spreadsheets save them. Every cell stays text, "None" and "NA" included."""

import csv
import re
from collections.abc import Collection, Iterator
from pathlib import Path

from turnloom.errors import InputError
from turnloom.files.text import open_text

_DELIMITERS = ",;\t|"
_TITLE_LINES = 20


def table_rows(path: Path, columns: Collection[str]) -> Iterator[tuple[int, dict[str, str]]]:
    """Each row's line number and cells, below the first line that names all of `columns`."""
    with open_text(path) as text:
        header, delimiter, skipped = _header(path, text, columns)
        rows = csv.reader(text, delimiter=delimiter, skipinitialspace=True, strict=True)
        try:
            for cells in rows:
                if not any(cell.strip(" \t\x1a\xa0") for cell in cells) or list(map(_name, cells)) == header:
                    continue
                if any(cell.strip() for cell in cells[len(header) :]):
                    raise csv.Error(f"it has {len(cells)} cells under {len(header)} headings")
                cells += [""] * (len(header) - len(cells))
                yield skipped + rows.line_num, dict(zip(header, map(str.strip, cells), strict=False))
        except csv.Error as error:
            raise InputError(f"{path}, line {skipped + rows.line_num}: {error}. Check its quotes.") from error


def _header(path: Path, lines: Iterator[str], columns: Collection[str]) -> tuple[list[str], str, int]:
    for number, line in zip(range(1, _TITLE_LINES + 1), lines, strict=False):
        for delimiter in _DELIMITERS:
            header = [_name(cell) for cell in line.split(delimiter)]
            if set(columns) <= set(header):
                if repeated := [name for name in columns if header.count(name) > 1]:
                    raise InputError(
                        f"{path}, line {number}: two columns are called {repeated[0]}. Rename one."
                    )
                return header, delimiter, number
    raise InputError(f"{path} has no header line with the columns {', '.join(columns)}. Add one.")


def _name(cell: str) -> str:
    return re.sub(r"[\s-]+", "_", cell.strip().strip('"\ufeff').strip()).lower()
