"""Reads files where they lie: plain, gzipped, or in a zip, which a path passes through like a folder."""

import gzip
import io
import os
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path, PurePosixPath
from typing import IO, Any, cast

from turnloom.errors import InputError

MAX_EXPANSION = 200
MAX_INDEX_BYTES = 128 * 2**20
_ANY_EXPANSION_BYTES = 64 * 2**20
_METHODS = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)
_ENCRYPTED = 0x1
_DAMAGE = (EOFError, gzip.BadGzipFile, zipfile.BadZipFile, zlib.error)


@contextmanager
def open_stored(path: Path) -> Iterator[IO[bytes]]:
    """The bytes of a file, or of a member such as `annotations.zip/captions.json`."""
    try:
        with _opened(path) as stream:
            yield stream
    except _DAMAGE as error:
        raise InputError(f"{path} is a damaged archive ({error}). Download it again.") from error


@contextmanager
def open_unpacked(path: Path) -> Iterator[IO[bytes]]:
    """The same, decompressed if it is gzip or a zip of one file."""
    if is_zip(path):
        names = members(path)
        if len(names) != 1:
            example = f", such as {path / names[0]}" if names else ""
            raise InputError(f"{path} is a zip of {len(names):,} files. Name one of them{example}.")
        path /= names[0]
    with open_stored(path) as stored:
        gzipped = stored.read(2) == b"\x1f\x8b"
        stored.seek(0)
        if gzipped:
            _check_gzip(path.absolute(), stamp(path))
        yield cast(IO[bytes], gzip.GzipFile(fileobj=stored)) if gzipped else stored


def is_zip(path: Path) -> bool:
    if not os.path.isfile(path):  # noqa: PTH113, since Path.is_file raises for a name that is too long
        return False
    with open_stored(path) as stored:
        return stored.read(4) in (b"PK\x03\x04", b"PK\x05\x06")


def split_at_zip(path: Path) -> tuple[Path, str] | None:
    """The zip that `path` is or lies in, and the rest of the path."""
    for place in (path, *path.parents):
        if os.path.exists(place):  # noqa: PTH110
            return (place, "/".join(path.parts[len(place.parts) :])) if is_zip(place) else None
    return None


def members(path: Path) -> list[str]:
    """The files in a zip, or under a folder inside one, by their paths from there."""
    archive, folder = split_at_zip(path) or (None, "")
    if archive is None:
        return []
    prefix = f"{folder}/" if folder else ""
    return [name.removeprefix(prefix) for name in _archive(archive).files if name.startswith(prefix)]


def stamp(path: Path) -> tuple[int, int]:
    """A file's size, and a number that changes with its content."""
    try:
        status = path.stat()
    except NotADirectoryError:
        _, member = _member(path)
        return member.file_size, member.CRC
    return status.st_size, status.st_mtime_ns


def refuse_expansion(path: Path, packed: int, unpacked: int) -> None:
    if unpacked > max(_ANY_EXPANSION_BYTES, MAX_EXPANSION * packed):
        raise InputError(
            f"{path} expands to over {MAX_EXPANSION} times its size, which no corpus does. Check the file."
        )


@lru_cache(maxsize=64)
def _check_gzip(path: Path, version: tuple[int, int]) -> None:
    """Decompress it once for nothing, since reading the records up to the limit would take minutes."""
    with open_stored(path) as stored, gzip.GzipFile(fileobj=stored) as unpacked:
        while unpacked.read(2**20):
            refuse_expansion(path, stored.tell(), unpacked.tell())


class _ZipStream(io.FileIO):
    """`zipfile` takes in a zip's whole index with one read, so this is where an outsize one is met."""

    def read(self, size: int | None = -1, /) -> Any:
        if size is not None and size > MAX_INDEX_BYTES:
            raise InputError(f"{self.name} lists its files in over 128 MiB. Split it into several zips.")
        return super().read(size)


class _Archive:
    def __init__(self, path: Path) -> None:
        self._stream = _ZipStream(path)
        try:
            self.zip = zipfile.ZipFile(self._stream)
        except (zipfile.BadZipFile, NotImplementedError, OSError, ValueError) as error:
            raise InputError(f"{path} is a damaged archive ({error}). Download it again.") from error
        listed = self.zip.infolist()
        refuse_expansion(path, path.stat().st_size, sum(member.file_size for member in listed))
        self.files: dict[str, zipfile.ZipInfo] = {}
        for member in sorted(listed, key=lambda member: member.filename):
            name = PurePosixPath(member.filename.replace("\\", "/").lstrip("/"))
            # This also passes over every name that climbs out with "..".
            hidden = any(part.startswith((".", "__MACOSX")) for part in name.parts)
            if name.parts and not hidden and not member.filename.endswith(("/", "\\")):
                self.files[str(name)] = member

    def __del__(self) -> None:
        self._stream.close()


def _archive(path: Path) -> _Archive:
    return _cached_archive(path.absolute(), stamp(path), os.getpid())


@lru_cache(maxsize=8)
def _cached_archive(path: Path, version: tuple[int, int], process: int) -> _Archive:
    """Reading the index of 118,000 pictures takes a second, and forks must not share a file position."""
    return _Archive(path)


def _member(path: Path) -> tuple[zipfile.ZipFile, zipfile.ZipInfo]:
    if place := split_at_zip(path):
        archive = _archive(place[0])
        if member := archive.files.get(place[1]):
            return archive.zip, member
    raise InputError(f"{path} does not exist. Check the path.")


def _opened(path: Path) -> IO[bytes]:
    try:
        return path.open("rb")
    except (FileNotFoundError, NotADirectoryError):
        archive, member = _member(path)
    except IsADirectoryError as error:
        raise InputError(f"{path} is a folder. Name a file inside it.") from error
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from error
    # `zipfile` puts no bound on what the other methods expand to.
    if member.compress_type not in _METHODS or member.flag_bits & _ENCRYPTED:
        raise InputError(f"{path} has a password, or a compression other than deflate. Unpack the zip.")
    refuse_expansion(path, member.compress_size, member.file_size)
    try:
        return archive.open(member)
    except (NotImplementedError, OSError, ValueError) as error:
        raise zipfile.BadZipFile(error) from error
