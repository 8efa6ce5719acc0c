"""The one way to spill to disk: records that outgrow memory wait in a file, and are decoded on each use."""

import os
import weakref
from array import array
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import SpooledTemporaryFile
from typing import IO, Any, Generic, TypeVar

import msgspec

T = TypeVar("T")

_IN_MEMORY_BYTES = 16 * 2**20
_LENGTH_BYTES = 4


def spill(stream: IO[bytes], content: bytes) -> int:
    """Append to a spool's file. With the offset that this returns, any process can `read_back`."""
    offset = stream.tell()
    stream.write(len(content).to_bytes(_LENGTH_BYTES) + content)
    return offset


def read_back(stream: IO[bytes], offset: int) -> bytes:
    stream.seek(offset)
    return stream.read(int.from_bytes(stream.read(_LENGTH_BYTES)))


@dataclass(frozen=True)
class Portion(Generic[T]):
    """Some records of a spool with a named file. Cheap to send to a worker that can see that file."""

    record: Any
    path: Path
    offsets: Sequence[int]

    def __len__(self) -> int:
        return len(self.offsets)

    def __iter__(self) -> Iterator[T]:
        decode = msgspec.msgpack.Decoder(self.record).decode
        with self.path.open("rb") as file:
            yield from (decode(read_back(file, offset)) for offset in self.offsets)

    def cut(self, most: int) -> Iterator["Portion[T]"]:
        """In order, as the fewest even pieces of `most` records or less."""
        count = -(-len(self) // most)
        for piece in range(count):
            start, end = (len(self) * each // count for each in (piece, piece + 1))
            yield replace(self, offsets=self.offsets[start:end])


class Spool(Sequence[T]):
    """Records of one type, for one thread. Without a `path`, not even a kill leaves a file behind."""

    def __init__(self, record: Any, records: Iterable[T] = (), path: Path | None = None) -> None:
        self._record = record
        self._file: IO[bytes] = (
            path.absolute().open("wb+") if path else SpooledTemporaryFile(_IN_MEMORY_BYTES)  # noqa: SIM115
        )
        weakref.finalize(self, self._file.close)
        self._offsets = array("q")
        self._encode = msgspec.msgpack.Encoder().encode
        self._decode = msgspec.msgpack.Decoder(record).decode
        self._was_read = False
        for each in records:
            self.append(each)

    def append(self, record: T | msgspec.Raw) -> None:
        if self._was_read:
            self._file.seek(0, os.SEEK_END)
            self._was_read = False
        self._offsets.append(spill(self._file, self._encode(record)))

    def __len__(self) -> int:
        return len(self._offsets)

    def __getitem__(self, position: Any) -> Any:
        self._was_read = True
        return self._decode(read_back(self._file, self._offsets[position]))

    def portion(self, positions: Iterable[int]) -> Portion[T]:
        self._file.flush()
        return Portion(
            self._record, Path(self._file.name), array("q", (self._offsets[at] for at in positions))
        )


class SpooledIndex(Mapping[str, T]):
    """Spooled records by key. Of two with one key, the later counts."""

    def __init__(
        self, record: Any, records: Iterable[T], key: Callable[[T], str], path: Path | None = None
    ) -> None:
        self._spool: Spool[T] = Spool(record, path=path)
        self._positions: dict[str, int] = {}
        for each in records:
            self._positions[key(each)] = len(self._spool)
            self._spool.append(each)

    def __len__(self) -> int:
        return len(self._positions)

    def __iter__(self) -> Iterator[str]:
        return iter(self._positions)

    def __contains__(self, key: object) -> bool:
        return key in self._positions

    def __getitem__(self, key: str) -> T:
        return self._spool[self._positions[key]]

    def portion(self, keys: Iterable[str | None]) -> Portion[T]:
        """Of those keys that it has."""
        return self._spool.portion(sorted(self._positions[key] for key in keys if key and key in self))


class Groups(Generic[T]):
    """Spooled records by key, for files that spread one picture's records all over."""

    def __init__(self, record: type[T]) -> None:
        self._spool: Spool[T] = Spool(record)
        self._positions: dict[str, array[int]] = defaultdict(lambda: array("I"))

    def add(self, key: str, record: T) -> None:
        self._positions[key].append(len(self._spool))
        self._spool.append(record)

    def __getitem__(self, key: str) -> list[T]:
        """A key's records, in the order in which they were added."""
        return [self._spool[position] for position in self._positions.get(key, ())]

    def sizes(self) -> dict[str, int]:
        return {key: len(self._positions[key]) for key in sorted(self._positions)}
