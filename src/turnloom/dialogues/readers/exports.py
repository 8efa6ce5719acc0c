"""turnloom's exports: JSON Lines of items."""

from collections.abc import Iterator

import msgspec

from turnloom.dialogues.items import benchmark_of
from turnloom.dialogues.model import Benchmark
from turnloom.dialogues.readers.records import Records, convert
from turnloom.files.schemas import validate
from turnloom.records.item import Item


def read_export(records: Records) -> Benchmark:
    return benchmark_of(_items(records), records.path.name, "export")


def _items(records: Records) -> Iterator[tuple[Item, str]]:
    for number, row in records.numbered():
        try:
            item = msgspec.convert(row, Item)
        except (msgspec.ValidationError, UnicodeError):
            # The schema is made from the same record, and explains a fault better but far more slowly.
            validate("item", row, records.where(number))
            item = convert(row, Item, records.where(number))
        yield item, str(row.get("split") or "")
