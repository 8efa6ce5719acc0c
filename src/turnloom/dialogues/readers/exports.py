"""turnloom's exports: JSON Lines of items."""

from collections.abc import Iterable, Iterator
from contextlib import suppress

import msgspec

from turnloom.dialogues.items import benchmark_of
from turnloom.dialogues.model import Benchmark
from turnloom.dialogues.readers.records import Records, convert
from turnloom.files.schemas import validate
from turnloom.files.text import MAX_LINE_CHARACTERS, open_text
from turnloom.records.item import Item


class _Row(Item, frozen=True):
    split: str | None = None


def read_export(records: Records) -> Benchmark:
    # The schema is made from the record, so decoding enforces it. The slow way explains a fault better.
    with suppress(msgspec.DecodeError, RecursionError), open_text(records.path) as text:
        lines = iter(lambda: text.readline(MAX_LINE_CHARACTERS), "")
        return _benchmark(records, map(msgspec.json.Decoder(_Row).decode, filter(str.strip, lines)))
    return _benchmark(records, _explained_rows(records))


def _benchmark(records: Records, rows: Iterable[_Row]) -> Benchmark:
    return benchmark_of(((row, row.split or "") for row in rows), records.path.name, "export")


def _explained_rows(records: Records) -> Iterator[_Row]:
    for number, row in records.numbered():
        try:
            yield msgspec.convert(row, _Row)
        except msgspec.ValidationError:
            validate("item", row, records.where(number))
            yield convert(row, _Row, records.where(number))
