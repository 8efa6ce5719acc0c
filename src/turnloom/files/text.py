"""Opens users' text files, whatever editor or system saved them."""

import codecs
import gzip
import hashlib
import io
import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any, cast

from turnloom.errors import InputError

MAX_LINE_CHARACTERS = 64 * 2**20
_SNIFF_BYTES = 2**20


@contextmanager
def open_text(path: Path) -> Iterator[IO[str]]:
    """Open plain or gzipped UTF-8, UTF-16, UTF-32 or Windows-1252 text, with or without a BOM."""
    with _open_bytes(path) as raw:
        try:
            encoding = _encoding(raw.read(_SNIFF_BYTES))
            raw.seek(0)
            yield io.TextIOWrapper(raw, encoding=encoding, newline=None)
        except UnicodeError as error:
            raise InputError(f"{path} is not readable text ({error}). Save it as UTF-8.") from error
        except (EOFError, gzip.BadGzipFile) as error:
            raise InputError(f"{path} is a damaged gzip file ({error}). Download it again.") from error


def read_json(path: Path) -> Any:
    """Read a whole JSON document."""
    with open_text(path) as text:
        return _parse(text.read(), path, first_line=1)


def read_json_lines(path: Path) -> Iterator[tuple[int, Any]]:
    """Yield each line's number and value, passing over blank lines."""
    with open_text(path) as text:
        for number, line in enumerate(iter(lambda: text.readline(MAX_LINE_CHARACTERS), ""), start=1):
            if len(line) == MAX_LINE_CHARACTERS:
                raise InputError(f"{path}, line {number}: longer than 64 MiB. Put one record on each line.")
            if line.strip("\x1a \t\n"):
                yield number, _parse(line.lstrip("\ufeff").rstrip("\n"), path, first_line=number)


def file_sha256(path: Path) -> str:
    with path.open("rb") as content:
        return hashlib.file_digest(content, "sha256").hexdigest()


def _parse(document: str, path: Path, first_line: int) -> Any:
    try:
        return json.loads(document)
    except json.JSONDecodeError as error:
        place = f"line {first_line + error.lineno - 1}, column {error.colno}"
        raise InputError(f"{path}, {place}: malformed JSON ({error.msg}). Mend that line.") from error
    except (RecursionError, ValueError) as error:
        raise InputError(f"{path}, line {first_line}: JSON too deeply nested or too long to read.") from error


def _open_bytes(path: Path) -> IO[bytes]:
    try:
        with path.open("rb") as probe:
            zipped = probe.read(2) == b"\x1f\x8b"
        return cast(IO[bytes], gzip.open(path)) if zipped else path.open("rb")
    except FileNotFoundError as error:
        raise InputError(f"{path} does not exist. Check the path.") from error
    except IsADirectoryError as error:
        raise InputError(f"{path} is a folder. Name a file inside it.") from error
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from error


def _encoding(head: bytes) -> str:
    guess = json.detect_encoding(head)
    if guess != "utf-8":
        return guess
    try:
        codecs.getincrementaldecoder("utf-8")().decode(head)
    except UnicodeDecodeError:
        return "cp1252"
    return guess
