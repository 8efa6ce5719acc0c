"""Items as Parquet that `datasets` opens alone, with the pictures inside the turns that name them."""

import json
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec
import pyarrow as pa
import pyarrow.parquet as pq

from turnloom.records.item import Item
from turnloom.workspace.arrow import arrow_schema
from turnloom.workspace.packaged import PICTURE_LISTS

# A size after decoding. The Hub's viewer refuses row groups of about 300 MB.
ROW_GROUP_BYTES = 32 * 2**20
_ROWS_PER_GROUP = 1000

_PICTURE = pa.struct([("bytes", pa.binary()), ("path", pa.string())])

Pictures = Callable[[str], bytes | None]
"""A picture's bytes by name, or None to hold it by reference."""


@dataclass(frozen=True)
class Row:
    values: dict[str, Any]
    pictures: dict[str, bytes | None]
    size: int


def row_of(item: Item, pictures: Pictures, **extra: str | None) -> Row:
    held = {name: pictures(name) for name in item.picture_names}
    values = msgspec.to_builtins(item) | extra
    size = len(msgspec.json.encode(values))
    for turn in values["turns"]:
        reference = turn["reference_image"]
        names = [reference, *(name for field in PICTURE_LISTS for name in turn[field])]
        size += sum(len(held[name] or b"") for name in names if name)
        turn["reference_image"] = reference and {"bytes": held[reference], "path": reference}
        turn.update({field: [{"bytes": held[n], "path": n} for n in turn[field]] for field in PICTURE_LISTS})
    return Row(values, held, size)


def item_schema(*extra: str, decode: bool = True, metadata: Mapping[bytes, bytes] = {}) -> pa.Schema:
    """The item's fields and `extra` text columns, with the features that make `datasets` decode pictures."""
    schema = arrow_schema(Item)
    types = {"reference_image": _PICTURE} | dict.fromkeys(PICTURE_LISTS, pa.list_(_PICTURE))
    turn = pa.struct([(f.name, types.get(f.name, f.type)) for f in schema.field("turns").type.value_type])
    fields = [(f.name, pa.list_(turn) if f.name == "turns" else f.type) for f in schema]
    fields += [(name, pa.string()) for name in extra]
    features = {name: _feature(kind, decode) for name, kind in fields}
    return pa.schema(fields, {b"huggingface": json.dumps({"info": {"features": features}}), **metadata})


def write_shard(rows: Iterable[Row], schema: pa.Schema, path: Path) -> dict[str, int]:
    """Write the rows in order, holding one row group in memory. Gives the first that holds each picture."""
    places: dict[str, int] = {}
    with _writer(path, schema) as writer:
        for index, group in enumerate(_row_groups(rows)):
            writer.write_table(pa.Table.from_pylist([row.values for row in group], schema))
            for name in (name for row in group for name, content in row.pictures.items() if content):
                places.setdefault(name, index)
    return places


def _writer(path: Path, schema: pa.Schema) -> pq.ParquetWriter:
    # A dictionary as large as the row group stores a picture once, however many turns show it.
    return pq.ParquetWriter(
        path,
        schema,
        compression="zstd",
        compression_level=3,
        dictionary_pagesize_limit=2**30,
        write_statistics=["id"],
        write_page_index=True,
    )


def _row_groups(rows: Iterable[Row]) -> Iterator[list[Row]]:
    group: list[Row] = []
    size = 0
    for row in rows:
        if group and (size + row.size > ROW_GROUP_BYTES or len(group) == _ROWS_PER_GROUP):
            yield group
            group, size = [], 0
        group.append(row)
        size += row.size
    if group:
        yield group


def _feature(kind: pa.DataType, decode: bool) -> dict[str, Any]:
    if kind == _PICTURE:
        return {"_type": "Image"} if decode else {"_type": "Image", "decode": False}
    if pa.types.is_struct(kind):
        return {field.name: _feature(field.type, decode) for field in kind}
    if pa.types.is_list(kind):
        return {"_type": "List", "feature": _feature(kind.value_type, decode)}
    return {"_type": "Value", "dtype": "float64" if pa.types.is_floating(kind) else str(kind)}
