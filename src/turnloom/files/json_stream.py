"""Streams large JSON documents, so that memory follows one record and not the file."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import ijson

from turnloom.errors import InputError
from turnloom.files.text import open_text, read_json

MAX_NESTING = 64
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
        depth = 0
        for prefix, event, value in ijson.parse(stream, multiple_values=True):
            if event == "map_key":
                yield f"{prefix}.{value}" if prefix else value
            elif event in ("start_map", "start_array"):
                depth += 1
                if depth > MAX_NESTING:
                    raise InputError(f"{path} nests deeper than {MAX_NESTING} levels. Check the file.")
            elif event in ("end_map", "end_array"):
                depth -= 1


class _Utf8:
    def __init__(self, text: IO[str]) -> None:
        self._text = text

    def read(self, size: int) -> bytes:
        return self._text.read(size).replace("\x1a", "").encode()


@contextmanager
def _parsing(path: Path) -> Iterator[_Utf8]:
    with open_text(path) as text:
        try:
            yield _Utf8(text)
        except ijson.JSONError as error:
            if path.stat().st_size < _SMALL_FILE_BYTES and ".jsonl" not in path.suffixes:
                read_json(path)  # fails with the line and column, which ijson does not give
            cause = " ".join(str(error).replace("(right here) ------^", "").split())
            raise InputError(f"{path}: malformed JSON ({cause}). Mend it, or download it again.") from error
