"""Line-by-line formats: turnloom's own items, and chat messages."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import takewhile
from pathlib import Path
from typing import Any

import msgspec

from turnloom.files.atomic import replacing
from turnloom.files.schemas import validate
from turnloom.language.choices import as_reply, with_options
from turnloom.records.item import Item, Turn
from turnloom.stages.release.exports.origin import Exported, Origin

Message = dict[str, Any]


def write_jsonl(origin: Origin, out: Path) -> Exported:
    by_rules = Counter[str]()
    with replacing(out) as scratch, scratch.open("wb") as lines:
        for item, _ in origin.items:
            validate("item", item, f"Item {item.id}")
            origin.copy_pictures(item, item.picture_names, out.parent)
            lines.write(msgspec.json.encode(item) + b"\n")
            by_rules[item.rules] += 1
    origin.rules.copy(by_rules, out.parent)
    return Exported(by_rules.total(), {})


def write_chat(origin: Origin, out: Path) -> Exported:
    """One conversation for each item, with the gold as the assistant's replies."""
    written, left_out = 0, Counter[str]()
    with replacing(out) as scratch, scratch.open("wb") as lines:
        for item, split in origin.items:
            turns = fixed_turns(item)
            left_out["turns_without_a_fixed_history"] += len(item.turns) - len(turns)
            if turns:
                messages = [message for turn in turns for message in (_question(turn), _reply(turn))]
                images = list(_images(messages))
                origin.copy_pictures(item, images, out.parent)
                record = {"id": item.id, "task": item.task, "split": split, "images": images}
                lines.write(msgspec.json.encode(record | {"messages": messages}) + b"\n")
                written += 1
    return Exported(written, dict(+left_out))


def fixed_turns(item: Item) -> list[Turn]:
    """The turns before the first whose reply is the model's to choose. A check needs the model's picture."""
    turns = (turn for turn in item.turns if turn.role != "check")
    fixed = list(takewhile(lambda turn: turn.reference_image or (turn.answers and not turn.dynamic), turns))
    return fixed if item.kind == "chain" else [turn for turn in fixed if turn.role == "understand"][:1]


def _question(turn: Turn) -> Message:
    return _message("user", turn.images, with_options(turn.prompt, turn))


def _reply(turn: Turn) -> Message:
    if turn.reference_image:
        return _message("assistant", [turn.reference_image], "")
    return _message("assistant", (), as_reply(turn.answers, turn))


def _message(role: str, images: Sequence[str], text: str) -> Message:
    parts = [{"type": "image", "image": name} for name in images]
    return {"role": role, "content": [*parts, {"type": "text", "text": text}] if text else parts}


def _images(messages: Sequence[Message]) -> Iterator[str]:
    return (part["image"] for message in messages for part in message["content"] if part["type"] == "image")
