"""Files that appear whole or not at all, and never over something else."""

import os
import re
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from turnloom.errors import InputError

SCRATCH_PATTERN = ".*.partial"
_HEAD_BYTES = 2**20


def refuse_overwrite(path: Path, what: str, mark: bytes) -> None:
    """A file that the user names may replace only an earlier `what`, whose start matches `mark`."""
    if path.is_dir():
        raise InputError(f"{path} is a folder, and {what} is one file. Name that with --out.")
    for folder in path.resolve().parents:
        if b'"seal": "' in _head(folder / "manifest.json"):
            raise InputError(f"{path} lies in a release, which never changes. Name another place with --out.")
    if (head := _head(path)) and not re.search(mark, head):
        raise InputError(f"{path} exists, and is not {what}. Name another place with --out, or delete it.")


def _head(path: Path) -> bytes:
    if not path.is_file():
        return b""
    with path.open("rb") as file:
        return file.read(_HEAD_BYTES)


def scratch_name(path: Path) -> Path:
    """A new hidden name in the same folder, from which a rename is atomic."""
    return path.with_name(SCRATCH_PATTERN.replace("*", uuid.uuid4().hex))


def flush_to_disk(path: Path) -> None:
    with path.open("rb+") as written:
        os.fsync(written.fileno())


@contextmanager
def replacing(path: Path, *, durable: bool = True) -> Iterator[Path]:
    """Yield a scratch path that becomes `path` if the block succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = scratch_name(path)
    try:
        yield scratch
        if durable:
            flush_to_disk(scratch)
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


@contextmanager
def scratch_beside(path: Path) -> Iterator[Path]:
    """A folder to write in, which is gone afterwards unless it was moved."""
    scratch = scratch_name(path.resolve())
    scratch.mkdir(parents=True)
    try:
        yield scratch
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


def write_atomically(path: Path, content: bytes | str) -> None:
    with replacing(path) as scratch:
        scratch.write_bytes(content.encode() if isinstance(content, str) else content)
