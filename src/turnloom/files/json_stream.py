"""Streams large JSON documents, so that memory follows one record and not the file."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import ijson
import numpy as np

from turnloom.errors import InputError
from turnloom.files.text import open_text, read_json

MAX_NESTING = 64
_NOT_STRUCTURE = bytes(set(range(256)) - set(b'[]{}"'))
_SMALL_FILE_BYTES = 32 * 2**20


def json_items(path: Path, prefix: str) -> Iterator[Any]:
    """Each value at an ijson `prefix`, such as `annotations.item`. JSON Lines have the prefix ``."""
    with _parsing(path) as stream:
        yield from ijson.items(stream, prefix, use_float=True, multiple_values=True)


def json_records(path: Path) -> Iterator[Any]:
    """The members of a JSON list, or the lines of a JSON Lines file."""
    with open_text(path) as text:
        is_list = text.read(2**16).lstrip().startswith("[")
    return json_items(path, "item" if is_list else "")


def json_members(path: Path) -> Iterator[tuple[str, Any]]:
    """Each key and value of the top-level object."""
    with _parsing(path) as stream:
        yield from ijson.kvitems(stream, "", use_float=True)


def json_key_paths(path: Path) -> Iterator[str]:
    """The dotted path of every key, in file order, with `item` for a list's members."""
    with _parsing(path) as stream:
        for prefix, event, value in ijson.parse(stream, multiple_values=True):
            if event == "map_key":
                yield f"{prefix}.{value}" if prefix else value


class _Utf8:
    """The text as bytes for ijson, which takes quadratic time on deep nesting, so that is refused first."""

    def __init__(self, text: IO[str], path: Path) -> None:
        self._text, self._path = text, path
        self._depth = 0
        self._in_string = False
        self._open_escape = b""

    def read(self, size: int) -> bytes:
        chunk = self._text.read(size).replace("\x1a", "").encode()
        plain = (self._open_escape + chunk).replace(b"\\\\", b"").replace(b'\\"', b"")
        self._open_escape = b"\\" if plain.endswith(b"\\") else b""
        if marks := plain.translate(None, _NOT_STRUCTURE):
            codes = np.frombuffer(marks, np.uint8)
            in_string = np.logical_xor.accumulate(codes == ord('"')) ^ self._in_string
            steps = np.isin(codes, list(b"[{")).astype(int) - np.isin(codes, list(b"]}"))
            depths = self._depth + np.cumsum(steps * ~in_string)
            if depths.max() > MAX_NESTING:
                raise InputError(f"{self._path} nests deeper than {MAX_NESTING} levels. Check the file.")
            self._depth, self._in_string = int(depths[-1]), bool(in_string[-1])
        return chunk


@contextmanager
def _parsing(path: Path) -> Iterator[_Utf8]:
    with open_text(path) as text:
        try:
            yield _Utf8(text, path)
        except ijson.JSONError as error:
            if path.stat().st_size < _SMALL_FILE_BYTES and ".jsonl" not in path.suffixes:
                read_json(path)  # fails with the line and column, which ijson does not give
            cause = " ".join(str(error).replace("(right here) ------^", "").split())
            raise InputError(f"{path}: malformed JSON ({cause}). Mend it, or download it again.") from error
