"""A workspace folder. Shards are written first; one atomic catalog change then makes them live."""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cache
from itertools import islice
from pathlib import Path
from typing import Any

import msgspec
import pyarrow as pa
import pyarrow.parquet as pq
from filelock import BaseFileLock, FileLock, Timeout

from turnloom.errors import InputError, refuse_later_format
from turnloom.files.atomic import replacing, write_atomically
from turnloom.files.logs import append_records, logged_lines
from turnloom.files.text import read_json
from turnloom.records.base import digest
from turnloom.workspace.arrow import Only, arrow_schema, read_records, to_table
from turnloom.workspace.images import ImageStore
from turnloom.workspace.tables import Log, R, Table

FORMAT_VERSION = 2
"""From format 2, items name the rules that prove them. A workspace takes this number at its next change."""
CATALOG = "workspace.json"
_ROWS_PER_SHARD = 20_000
_ROWS_PER_GROUP = 2_500

Parts = dict[str, list[str]]
"""The live shard keys of a table, by part. A part is what one command replaces, such as a recipe's items."""


class Workspace:
    """A folder that holds every stage's records. Cheap to make and to send to a worker."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self.images = ImageStore(root / "images")

    def __reduce__(self) -> tuple[Any, ...]:
        # A worker has another working directory.
        return Workspace, (self.root.absolute(),)

    @staticmethod
    def exists(root: Path) -> bool:
        return (root / CATALOG).is_file()

    @classmethod
    def open(cls, root: Path) -> "Workspace":
        if not cls.exists(root):
            raise InputError(f"{root} is not a workspace. Run `turnloom ingest` first, or name one with -w.")
        workspace = cls(root)
        workspace._catalog()
        return workspace

    @classmethod
    def open_or_create(cls, root: Path) -> "Workspace":
        occupied = root.exists() and (not root.is_dir() or any(p.name[0] != "." for p in root.iterdir()))
        if not cls.exists(root):
            if occupied:
                raise InputError(
                    f"{root} holds other files and is not a workspace. Name a new folder with -w."
                )
            root.mkdir(parents=True, exist_ok=True)
            # Another command may be creating it at this very moment.
            with cls(root).locked():
                if not cls.exists(root):
                    cls(root)._save_catalog({})
        return cls.open(root)

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Keep other commands from changing the workspace. Re-entrant, and released if the process dies."""
        lock = _lock(self.root.resolve())
        try:
            lock.acquire(timeout=0)
        except Timeout as error:
            raise InputError(f"Another command is changing {self.root}. Wait for it to end.") from error
        try:
            yield
        finally:
            lock.release()

    def shard_path(self, table: str, key: str) -> Path:
        return self.root / "tables" / table / f"{key}.parquet"

    def has_shard(self, table: Table[R], key: str) -> bool:
        return self.shard_path(table.name, key).is_file()

    def write_shard(self, table: Table[R], rows: Iterable[R], key: str | None = None) -> str:
        """Write a shard, named after its inputs by `key` or else after its content. It is not yet live."""
        if not key:
            rows = list(rows)
            key = digest(rows)
        with (
            replacing(self.shard_path(table.name, key)) as scratch,
            pq.ParquetWriter(scratch, arrow_schema(table.record), compression="zstd") as writer,
        ):
            for chunk in _chunks(rows, _ROWS_PER_GROUP):
                writer.write_table(to_table(table.record, chunk))
        return key

    def write_shards(self, table: Table[R], rows: Iterable[R]) -> list[str]:
        """Write any number of rows, holding one shard's in memory."""
        chunks = _chunks(rows, _ROWS_PER_SHARD)
        return [self.write_shard(table, chunk) for chunk in chunks] or [self.write_shard(table, [])]

    def read_shard(self, table: Table[R], key: str, only: Only | None = None) -> Iterator[R]:
        with self._reading(table, key) as path:
            yield from read_records(table.record, path, only)

    def parts(self, table: Table[R]) -> Parts:
        return self._catalog().get(table.name, {})

    def live_shards(self) -> dict[str, list[str]]:
        return {name: _keys(parts) for name, parts in self._catalog().items()}

    def commit(self, changes: Mapping[tuple[Table[Any], str], Sequence[str]]) -> None:
        """Make these the shards of each (table, part), all at once."""
        with self.locked():
            tables = self._catalog()
            for (table, part), keys in changes.items():
                tables.setdefault(table.name, {})[part] = list(keys)
            self._save_catalog(tables)

    def replace(self, table: Table[R], rows: Iterable[R], part: str = "all") -> None:
        """Make `rows` the whole of one part."""
        self.commit({(table, part): self.write_shards(table, rows)})

    def read(self, table: Table[R], part: str | None = None, only: Only | None = None) -> Iterator[R]:
        for key in self._live_keys(table, part):
            yield from self.read_shard(table, key, only)

    def column(self, table: Table[R], name: str, part: str | None = None) -> Iterator[Any]:
        for key in self._live_keys(table, part):
            with self._reading(table, key) as path, pq.ParquetFile(path) as shard:
                yield from shard.read([name])[name].to_pylist()

    def count(self, table: Table[R]) -> int:
        total = 0
        for key in self._live_keys(table, None):
            with self._reading(table, key) as path:
                total += pq.read_metadata(path).num_rows
        return total

    def append(self, log: Log[R], records: Iterable[R]) -> None:
        with self.locked():
            append_records(self.root / "logs" / f"{log.name}.jsonl", records)

    def entries(self, log: Log[R]) -> list[R]:
        path = self.root / "logs" / f"{log.name}.jsonl"
        try:
            return msgspec.json.Decoder(log.record).decode_lines(b"\n".join(logged_lines(path)))
        except msgspec.MsgspecError as error:
            raise InputError(f"{path} has a damaged entry ({error}). Restore it from a backup.") from error

    def _live_keys(self, table: Table[R], part: str | None) -> list[str]:
        parts = self.parts(table)
        return _keys(parts) if part is None else parts.get(part, [])

    @contextmanager
    def _reading(self, table: Table[R], key: str) -> Iterator[Path]:
        path = self.shard_path(table.name, key)
        try:
            yield path
        except (FileNotFoundError, pa.ArrowInvalid) as error:
            raise InputError(
                f"{path} is missing or damaged. Delete it and rerun the stage that made it."
            ) from error

    def _catalog(self) -> dict[str, Parts]:
        catalog = read_json(self.root / CATALOG)
        if not isinstance(catalog, dict) or not isinstance(catalog.get("format"), int):
            raise InputError(f"{self.root / CATALOG} is not a turnloom catalog. Name another folder with -w.")
        refuse_later_format(self.root, catalog["format"], FORMAT_VERSION)
        return catalog["tables"]

    def _save_catalog(self, tables: dict[str, Parts]) -> None:
        catalog = {"format": FORMAT_VERSION, "tables": tables}
        write_atomically(self.root / CATALOG, json.dumps(catalog, indent=1, sort_keys=True))


def _chunks(rows: Iterable[R], size: int) -> Iterator[list[R]]:
    remaining = iter(rows)
    return iter(lambda: list(islice(remaining, size)), [])


def _keys(parts: Parts) -> list[str]:
    return [key for part in sorted(parts) for key in parts[part]]


@cache
def _lock(root: Path) -> BaseFileLock:
    return FileLock(root / ".lock")
