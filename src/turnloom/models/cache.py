"""One model's stored readings, in packs: files that each hold what one call gave for a group of pictures.

A pack never changes, so any worker on any node adds its own with no lock. It has the length of a list of
pictures, that list, and their readings. Older workspaces have a file for each picture, which is read too.
"""

import hashlib
import os
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any, BinaryIO, Generic

import msgspec

from turnloom.files.atomic import replacing
from turnloom.models.readings import Query, Result, View
from turnloom.records.base import digest

_LENGTH_BYTES = 3
# A file that is gone, or that a power cut damaged, counts as empty, and its readings are made again.
_UNREADABLE = (FileNotFoundError, msgspec.MsgspecError, UnicodeDecodeError)


class ReadingCache(Generic[Query, Result]):
    def __init__(self, folder: Path, stored: Any) -> None:
        """`stored` is the type of a picture's readings."""
        self._folder, self._decoder = folder, msgspec.msgpack.Decoder(stored)
        self._has_single_files = any(folder.glob("??"))

    def read(self, pictures: Collection[str]) -> dict[str, dict[tuple[View, Query], Result]]:
        known: dict[str, dict[tuple[View, Query], Result]] = {picture: {} for picture in pictures}
        for picture, content in self._contents(known):
            with suppress(*_UNREADABLE):
                known[picture].update(self._decoder.decode(content))
        return known

    def add(self, readings: Mapping[str, Mapping[tuple[View, Query], Result]]) -> None:
        pictures = msgspec.msgpack.encode(list(readings))
        body = msgspec.msgpack.encode([list(own.items()) for own in readings.values()])
        content = len(pictures).to_bytes(_LENGTH_BYTES) + pictures + body
        pack = f"{hashlib.sha256(content).hexdigest()[:20]}.pack"
        with replacing(self._index.folder / pack, durable=False) as scratch:
            scratch.write_bytes(content)
        self._index.note(pack, readings)

    @cached_property
    def _index(self) -> "_Index":
        index = _index_of((self._folder / "packs").absolute())
        index.refresh()
        return index

    def _contents(self, pictures: Collection[str]) -> Iterator[tuple[str, bytes | msgspec.Raw]]:
        for picture in pictures if self._has_single_files else ():
            name = digest(picture)
            with suppress(FileNotFoundError):
                yield picture, (self._folder / name[:2] / f"{name}.msgpack").read_bytes()
        for pack in sorted({pack for picture in pictures for pack in self._index.packs_of(picture)}):
            with suppress(*_UNREADABLE), (self._index.folder / pack).open("rb") as file:
                names, contents = (
                    _pictures_in(file),
                    msgspec.msgpack.decode(file.read(), type=list[msgspec.Raw]),
                )
                yield from (one for one in zip(names, contents, strict=False) if one[0] in pictures)


class _Index:
    """Which packs may hold a picture. Names are kept as hashes, since every worker has all of them."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._noted: set[str] = set()
        self._packs: dict[int, tuple[str, ...]] = {}

    def packs_of(self, picture: str) -> tuple[str, ...]:
        return self._packs.get(hash(picture), ())

    def note(self, pack: str, pictures: Collection[str]) -> None:
        self._noted.add(pack)
        for picture in pictures:
            self._packs[hash(picture)] = (*self.packs_of(picture), pack)

    def refresh(self) -> None:
        names = set(os.listdir(self.folder)) if self.folder.is_dir() else set()  # noqa: PTH208
        for pack in (name for name in names - self._noted if name.endswith(".pack")):
            with suppress(*_UNREADABLE), (self.folder / pack).open("rb") as file:
                self.note(pack, _pictures_in(file))


_index_of = lru_cache(8)(_Index)
"""A process reads each pack's list once, and not for each of its jobs."""


def _pictures_in(pack: BinaryIO) -> list[str]:
    return msgspec.msgpack.decode(pack.read(int.from_bytes(pack.read(_LENGTH_BYTES))), type=list[str])
