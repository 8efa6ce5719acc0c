"""The formats that ingest reads, and telling them apart by content."""

import re
from collections.abc import Iterable
from itertools import islice
from pathlib import Path

from turnloom.corpora import clevr, coco, gqa, prompts, series, vqa
from turnloom.corpora.entries import Format
from turnloom.errors import InputError
from turnloom.files.json_stream import json_key_paths
from turnloom.files.schemas import nearest
from turnloom.files.text import open_text

FORMATS = {
    known.name: known
    for known in (
        coco.INSTANCES,
        coco.CAPTIONS,
        vqa.QUESTIONS,
        vqa.ANNOTATIONS,
        gqa.SCENE_GRAPHS,
        clevr.SCENES,
        series.MAGICBRUSH,
        series.VIST,
        prompts.DSG,
        prompts.TIFA,
        prompts.GENEVAL,
    )
}
_HEADER_LINES = 20


def format_of(path: Path, name: str | None = None) -> Format:
    """The format called `name`, or else the one that the file's content shows."""
    if name is not None:
        if name not in FORMATS:
            raise InputError(f"There is no format '{name}'. {nearest(name, list(FORMATS))}")
        return FORMATS[name]
    with open_text(path) as text:
        head = text.read(2**16).lstrip()
    if not head:
        raise InputError(f"{path} is empty. Check the download.")
    clues = json_key_paths(path) if head[0] in "[{" else islice(head.splitlines(), _HEADER_LINES)
    if detected := _first_match(clues):
        return detected
    raise InputError(
        f"{path} is in no format that turnloom recognises, or holds no annotations. "
        f"Name its format with --format: {', '.join(FORMATS)}."
    )


def _first_match(clues: Iterable[str]) -> Format | None:
    tried = set()
    for clue in clues:
        if clue not in tried:
            tried.add(clue)
            for candidate in FORMATS.values():
                if re.fullmatch(candidate.signature, clue):
                    return candidate
    return None
