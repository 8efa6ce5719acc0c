"""Reads a file or folder of dialogues, telling its format from its content."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path

import msgspec

from turnloom.dialogues.model import MAX_TURNS, Benchmark, Dialogue
from turnloom.dialogues.readers import chat, clevr_dialog, exports, imug, questions, sequences, visdial
from turnloom.dialogues.readers.records import JSON_SUFFIXES, Records, is_json, open_records, suffixes
from turnloom.errors import InputError
from turnloom.files.text import tidy

_MAX_FILES = 50
# VisDial offers the same few answers over and over, and they should stay one string each.
_tidy = lru_cache(maxsize=2**19)(tidy)
_SUFFIXES = JSON_SUFFIXES | {".txt", ".csv", ".tsv"}
_KNOWN = (
    "turnloom reads its own exports, IMUG-Bench, VisDial, VisPro, CLEVR-Dialog, MagicBrush, TREC CAsT, "
    "LLaVA and OpenAI-style chat logs, and lists of questions"
)


@dataclass(frozen=True)
class _Format:
    keys: set[str]
    """What the first record must have."""
    read: Callable[[Records], Benchmark]


_FORMATS = (
    _Format({"turns", "source"}, exports.read_export),
    _Format({"subdomain", "tasks"}, imug.read_beside),
    _Format({"subdomain", "reference_links"}, imug.read_beside),
    _Format({"subdomain", "ref_turn_idxs"}, imug.read_beside),
    _Format({"data"}, visdial.read_native),
    _Format({"img", "dialog"}, visdial.read_flat),
    _Format({"sentences", "pronoun_info"}, visdial.read_vispro),
    _Format({"image_index", "dialogs"}, clevr_dialog.read_clevr_dialog),
    _Format({"img_id", "instruction"}, sequences.read_magicbrush),
    _Format({"number", "turn"}, sequences.read_cast),
    _Format({"conversations"}, chat.read_llava),
    _Format({"messages"}, chat.read_openai),
    _Format({"role", "content"}, chat.read_one_conversation),
    _Format({"questions"}, questions.read_wrapped),
    _Format({"question"}, questions.read_rows),
)


def read_dialogues(path: Path, scenes: Path | None = None) -> Benchmark:
    """Read a file, or the one benchmark in a folder. `scenes` is the scene file of CLEVR-Dialog."""
    if path.is_dir():
        if imug.is_folder(path):
            return _checked(imug.read_folder(path), path)
        path = _only_benchmark(path)
    if not is_json(path):
        benchmark = questions.read_text(path)
    else:
        records = open_records(path)
        read = _reader(records)
        if read is None:
            raise InputError(f"{path} is in no known format of dialogues. {_KNOWN}.")
        with_scenes = scenes and read is clevr_dialog.read_clevr_dialog
        benchmark = clevr_dialog.read_clevr_dialog(records, scenes) if with_scenes else read(records)
    if scenes and benchmark.format != "clevr_dialog":
        raise InputError(f"--scenes goes with CLEVR-Dialog, and {path} is {benchmark.format}. Leave it out.")
    return _checked(benchmark, path)


def _reader(records: Records) -> Callable[[Records], Benchmark] | None:
    if isinstance(records.first, str):
        return questions.read_rows
    if isinstance(records.first, list):
        return chat.read_message_lists
    keys = set(records.first) if isinstance(records.first, dict) else set()
    return next((format.read for format in _FORMATS if format.keys <= keys), None)


def _only_benchmark(folder: Path) -> Path:
    files = [path for path in sorted(folder.iterdir()) if path.is_file() and _SUFFIXES & suffixes(path)]
    files = files[:_MAX_FILES]
    found = [path for path in files if is_json(path) and _reader(open_records(path))]
    found = found or [path for path in files if "question" in path.name.lower()]
    if len(found) != 1:
        held = f"holds {', '.join(path.name for path in found)}" if found else "holds no benchmark"
        raise InputError(f"{folder} {held}. Name one file. {_KNOWN}.")
    return found[0]


def _checked(benchmark: Benchmark, path: Path) -> Benchmark:
    """Leave out empty dialogues, refuse overlong ones, tidy their text and make ids unique."""
    dialogues = []
    seen: Counter[str] = Counter()
    for dialogue in benchmark.dialogues:
        if len(dialogue.turns) > MAX_TURNS:
            raise InputError(f"{path}: dialogue {dialogue.id} has over {MAX_TURNS:,} turns. Split it.")
        if dialogue.turns:
            dialogue = dialogue if benchmark.format == "export" else _tidied(dialogue)
            seen[dialogue.id] += 1
            copy = seen[dialogue.id]
            dialogues.append(
                msgspec.structs.replace(dialogue, id=f"{dialogue.id}#{copy}") if copy > 1 else dialogue
            )
    if not dialogues:
        raise InputError(f"{path} holds no dialogue with a turn in it. Check that it is the right file.")
    empty = len(benchmark.dialogues) - len(dialogues)
    notes = (f"Dialogues left out for having no turn: {empty:,}.",) if empty else ()
    return replace(benchmark, dialogues=dialogues, notes=benchmark.notes + notes)


def _tidied(dialogue: Dialogue) -> Dialogue:
    turns = tuple(
        msgspec.structs.replace(
            turn,
            prompt=_tidy(turn.prompt),
            options=tuple(map(_tidy, turn.options)),
            answers=tuple(map(_tidy, turn.answers)),
        )
        for turn in dialogue.turns
    )
    return msgspec.structs.replace(dialogue, turns=turns, context=_tidy(dialogue.context))
