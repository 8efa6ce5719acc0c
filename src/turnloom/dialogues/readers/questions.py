"""Lists of lone questions: one a line, a table with a `question` column, or JSON records."""

import csv
import re
from collections.abc import Iterable
from pathlib import Path

import msgspec

from turnloom.dialogues.model import Benchmark, Dialogue, Exchange
from turnloom.dialogues.readers.records import Id, Records, convert, suffixes
from turnloom.errors import InputError
from turnloom.files.text import open_text

_Answer = str | int | float | bool
_HEADER_LINES = 10


class _Question(msgspec.Struct):
    question: str
    id: Id | None = None
    question_id: Id | None = None
    image_id: Id | None = None
    image: Id | None = None
    answer: _Answer | list[_Answer] | None = None
    options: list[_Answer] | None = None
    choices: list[_Answer] | None = None
    correct_choice_idx: int | None = None
    task: str | None = None
    question_type: str | None = None
    split: str | None = None


class _Wrapped(msgspec.Struct):
    questions: list[_Question | str]


def read_text(path: Path) -> Benchmark:
    with open_text(path) as text:
        lines = text.read().replace("\x1a", "").split("\n")
    if any("\0" in line for line in lines):
        raise InputError(f"{path} is not a text file. Name a file of dialogues or questions.")
    if {".csv", ".tsv"} & suffixes(path):
        return _benchmark(path, "line", _table_rows(path, lines))
    return _benchmark(path, "line", ((n, line.strip()) for n, line in enumerate(lines, 1) if line.strip()))


def read_rows(records: Records) -> Benchmark:
    rows = (
        (number, row if isinstance(row, str) else convert(row, _Question, records.where(number)))
        for number, row in records.numbered()
    )
    return _benchmark(records.path, records.unit, rows)


def read_wrapped(records: Records) -> Benchmark:
    rows = (row for _, wrapped in records.typed(_Wrapped) for row in wrapped.questions)
    return _benchmark(records.path, "question", enumerate(rows, start=1))


def _table_rows(path: Path, lines: list[str]) -> Iterable[tuple[int, _Question]]:
    header = re.compile(r"""(?:^|[,;\t])\s*"?question"? *(?:[,;\t]|$)""", re.IGNORECASE)
    start = next((at for at, line in enumerate(lines[:_HEADER_LINES]) if header.search(line)), None)
    if start is None:
        raise InputError(f"{path} has no column named `question`. Add a header line that names one.")
    delimiter = max("\t,;", key=lines[start].count)
    rows = csv.reader((f"{line}\n" for line in lines[start:]), delimiter=delimiter, skipinitialspace=True)
    try:
        names = [name.strip().lower() for name in next(rows)]
        for cells in rows:
            row = {name: cell.strip() for name, cell in zip(names, cells, strict=False) if cell.strip()}
            if "question" in row:
                number = start + rows.line_num
                yield number, convert(row, _Question, f"{path}, line {number}")
    except csv.Error as error:
        raise InputError(f"{path}, line {start + rows.line_num}: {error}. Mend that line.") from error


def _benchmark(path: Path, unit: str, rows: Iterable[tuple[int, _Question | str]]) -> Benchmark:
    dialogues = [_dialogue(f"{unit} {n}", _Question(row) if isinstance(row, str) else row) for n, row in rows]
    return Benchmark(path.name, "questions", dialogues)


def _dialogue(place: str, row: _Question) -> Dialogue:
    image = next((str(name) for name in (row.image_id, row.image) if name is not None), "")
    options = tuple(map(_spelled, row.options or row.choices or ()))
    given = row.answer if isinstance(row.answer, list) else [] if row.answer is None else [row.answer]
    answers = tuple(map(_spelled, given))
    if row.correct_choice_idx is not None:
        answers = options[row.correct_choice_idx :][:1]
    elif options:
        lettered = dict(zip("ABCDEFGHIJ", options, strict=False))
        answers = tuple(answer if answer in options else lettered.get(answer, answer) for answer in answers)
    return Dialogue(
        id=next((str(name) for name in (row.id, row.question_id) if name is not None), place),
        # With no image named, copies of one question are all that is known to be dependent.
        group=image or row.question,
        turns=(Exchange(row.question, options=options, answers=answers, images=(image,) if image else ()),),
        task=row.task or row.question_type or "",
        split=(row.split or "") if image else "",
    )


def _spelled(answer: _Answer) -> str:
    return ("no", "yes")[answer] if isinstance(answer, bool) else str(answer)
