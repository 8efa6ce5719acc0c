"""Collects records by key on disk, for files that spread one picture's records all over."""

import errno
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from itertools import groupby
from typing import Any, Generic, TypeVar

import msgspec

T = TypeVar("T")


class Groups(Generic[T]):
    def __init__(self, database: sqlite3.Connection, record: Any) -> None:
        self._database = database
        self._decode = msgspec.msgpack.Decoder(record).decode

    def add(self, key: str, record: T) -> None:
        self._database.execute("INSERT INTO records VALUES (?, ?)", (key, msgspec.msgpack.encode(record)))

    def __getitem__(self, key: str) -> list[T]:
        """A key's records, in the order in which they were added."""
        rows = self._database.execute("SELECT record FROM records WHERE key = ? ORDER BY rowid", (key,))
        return [self._decode(record) for (record,) in rows]

    def sizes(self) -> Iterator[tuple[str, int]]:
        return self._database.execute("SELECT key, count(*) FROM records GROUP BY key ORDER BY key")

    def items(self) -> Iterator[tuple[str, list[T]]]:
        rows = self._database.execute("SELECT key, record FROM records ORDER BY key, rowid")
        for key, group in groupby(rows, lambda row: row[0]):
            yield key, [self._decode(record) for _, record in group]


@contextmanager
def grouping(record: type[T]) -> Iterator[Groups[T]]:
    # With no name, SQLite spills to a temporary file that is gone even if the process is killed.
    with closing(sqlite3.connect("", check_same_thread=False)) as database:
        try:
            database.executescript(
                "PRAGMA journal_mode = OFF; PRAGMA cache_size = -64000;"
                "CREATE TABLE records (key TEXT, record BLOB); CREATE INDEX by_key ON records (key);"
            )
            yield Groups(database, record)
        except sqlite3.OperationalError as error:
            raise OSError(errno.ENOSPC, f"{error} in the temporary folder, which TMPDIR names") from error
