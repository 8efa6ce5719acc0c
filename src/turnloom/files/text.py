"""Opens users' text files, whatever editor or system saved them."""

import codecs
import hashlib
import io
import json
import re
import unicodedata
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any, cast

from turnloom.errors import InputError
from turnloom.files.archives import open_stored, open_unpacked

MAX_LINE_CHARACTERS = 64 * 2**20
_MAX_DOCUMENT_BYTES = 2**30
_SNIFF_BYTES = 2**20
_UNPRINTABLE = re.compile(r"\x1b\[[0-9;]*m|[\x00\u200b\ufeff\ud800-\udfff]")
_CURLY_APOSTROPHE = re.compile(r"(?<=\w)\u2019")


@contextmanager
def open_text(path: Path) -> Iterator[IO[str]]:
    """Open plain or compressed UTF-8, UTF-16, UTF-32 or Windows-1252 text, with or without a BOM."""
    with open_unpacked(path) as raw:
        try:
            encoding = _encoding(raw.read(_SNIFF_BYTES))
            raw.seek(0)
            yield io.TextIOWrapper(raw, encoding=encoding, newline=None)
        except UnicodeError as error:
            raise InputError(f"{path} is not readable text ({error}). Save it as UTF-8.") from error


def read_json(path: Path) -> Any:
    """Read a whole JSON document."""
    if path.is_file() and path.stat().st_size > _MAX_DOCUMENT_BYTES:
        raise InputError(f"{path} is over 1 GiB, too large to read as one JSON document. Split it.")
    try:
        with open_text(path) as text:
            return _parse(text.read().rstrip("\x1a"), path, first_line=1)
    except MemoryError:
        raise InputError(f"{path} does not fit in memory as one JSON document. Split it.") from None


def read_json_lines(path: Path) -> Iterator[tuple[int, Any]]:
    """Yield each line's number and value, passing over blank lines."""
    for number, line in read_lines(path):
        if line.strip():
            yield number, _parse(line.rstrip("\n"), path, first_line=number)


def read_lines(path: Path) -> Iterator[tuple[int, str]]:
    """Yield each line's number and text, without the marks that joining files or DOS leaves."""
    with open_text(path) as text:
        for number, line in enumerate(iter(lambda: text.readline(MAX_LINE_CHARACTERS), ""), start=1):
            if len(line) == MAX_LINE_CHARACTERS:
                raise InputError(f"{path}, line {number}: longer than 64 MiB. Put one record on each line.")
            yield number, line.lstrip("\ufeff").replace("\x1a", "")


def tidy(text: str) -> str:
    """One line, without what word processors and terminals leave in a text.

    >>> tidy(" the\\xa0dog\\u2019s\\n bed\\x00")
    "the dog's bed"
    """
    if not (text.isascii() and text.isprintable()):
        text = unicodedata.normalize("NFC", _CURLY_APOSTROPHE.sub("'", _UNPRINTABLE.sub("", text)))
    return " ".join(text.split())


def file_sha256(path: Path) -> str:
    with open_stored(path) as content:
        return hashlib.file_digest(cast(io.BufferedIOBase, content), "sha256").hexdigest()


def _parse(document: str, path: Path, first_line: int) -> Any:
    try:
        return json.loads(document)
    except json.JSONDecodeError as error:
        place = f"line {first_line + error.lineno - 1}, column {error.colno}"
        raise InputError(f"{path}, {place}: malformed JSON ({error.msg}). Mend that line.") from error
    except (RecursionError, ValueError) as error:
        raise InputError(f"{path}, line {first_line}: JSON too deeply nested or too long to read.") from error


def _encoding(head: bytes) -> str:
    guess = json.detect_encoding(head)
    if guess != "utf-8":
        return guess
    try:
        codecs.getincrementaldecoder("utf-8")().decode(head)
    except UnicodeDecodeError:
        return "cp1252"
    return guess
