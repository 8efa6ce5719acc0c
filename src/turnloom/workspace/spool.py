"""Lists of records that outgrow memory: they wait in a temporary file, and are decoded on each use."""

import weakref
from array import array
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from tempfile import SpooledTemporaryFile
from typing import Any, TypeVar

import msgspec

T = TypeVar("T")

_IN_MEMORY_BYTES = 16 * 2**20


class Spool(Sequence[T]):
    """Records of one type. The file has no name, so not even a kill leaves it behind. For one thread."""

    def __init__(self, record: Any, records: Iterable[T] = ()) -> None:
        self._file = SpooledTemporaryFile(_IN_MEMORY_BYTES)  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        self._ends = array("q", [0])
        self._encode = msgspec.msgpack.Encoder().encode
        self._decode = msgspec.msgpack.Decoder(record).decode
        self._was_read = False
        for each in records:
            self.append(each)

    def append(self, record: T) -> None:
        if self._was_read:
            self._file.seek(self._ends[-1])
            self._was_read = False
        self._ends.append(self._ends[-1] + self._file.write(self._encode(record)))

    def __len__(self) -> int:
        return len(self._ends) - 1

    def __getitem__(self, position: Any) -> Any:
        position = range(len(self))[position]
        self._was_read = True
        start = self._file.seek(self._ends[position])
        return self._decode(self._file.read(self._ends[position + 1] - start))


class Subset(Sequence[T]):
    """The records at some positions of a sequence, which is not copied."""

    def __init__(self, records: Sequence[T], positions: Iterable[int]) -> None:
        self._records = records
        self._positions = array("q", positions)

    def __len__(self) -> int:
        return len(self._positions)

    def __getitem__(self, position: Any) -> Any:
        return self._records[self._positions[position]]


class SpooledIndex(Mapping[str, T]):
    """Spooled records by key. Of two with one key, the later counts."""

    def __init__(self, record: Any, records: Iterable[T], key: Callable[[T], str]) -> None:
        self._spool: Spool[T] = Spool(record)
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


def kept(records: Sequence[T], test: Callable[[T], object]) -> Sequence[T]:
    """
    >>> list(kept(Spool(int, [3, 0, 2]), bool))
    [3, 2]
    """
    return Subset(records, (position for position, record in enumerate(records) if test(record)))


def ordered(records: Sequence[T], key: Callable[[T], Any]) -> Sequence[T]:
    """
    >>> list(ordered(Spool(str, ["ccc", "a", "bb"]), len))
    ['a', 'bb', 'ccc']
    """
    keys = [key(record) for record in records]
    return Subset(records, sorted(range(len(keys)), key=keys.__getitem__))
