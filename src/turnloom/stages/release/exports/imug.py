"""Chains as IMUG-Bench's files. A family is a class and a domain, and a task type is a subdomain."""

import json
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import msgspec

from turnloom.language.choices import letters_of, with_options
from turnloom.records.item import Item, Turn
from turnloom.stages.release.exports.origin import Exported, Origin

_DYNAMIC = "<DYNAMIC>"
_MOST_OPTIONS = 7


def write_imug(origin: Origin, folder: Path) -> Exported:
    (folder / "data" / "images").mkdir(parents=True)
    written, left_out, domains = 0, Counter[str](), set()
    with ExitStack() as stack:
        samples, image_links, dynamic_links = (
            stack.enter_context((folder / "data" / f"{name}.jsonl").open("wb"))
            for name in ("benchmark", "image_references", "dynamic_references")
        )
        for item, _ in origin.items:
            if item.kind != "chain":
                left_out["items_that_are_not_chains"] += 1
                continue
            domain = (item.family or "hybrid").title()
            key = {"domain": domain, "subdomain": item.task, "sample_id": item.id}
            shown = dict.fromkeys(name for turn in item.turns for name in turn.images)
            names = {name: f"{'__'.join(key.values())}__img_{at}.jpg" for at, name in enumerate(shown)}
            for name, file_name in names.items():
                origin.write_jpeg(item, name, folder / "data" / "images" / Path(file_name).name)
            samples.write(_line(key, tasks=[_task(item, turn, names) for turn in item.turns]))
            if links := list(_reference_links(item)):
                image_links.write(_line(key, reference_links=links))
            for turn in item.turns:
                if _answer(item, turn) == _DYNAMIC:
                    dynamic_links.write(_line(key, turn_idx=turn.turn, ref_turn_idxs=_ancestors(item, turn)))
                left_out["text_turns_left_unscored"] += turn.output == "text" and not _answer(item, turn)
            domains.add(domain)
            written += 1
    classes = {domain.replace("_", " "): [domain] for domain in sorted(domains)}
    (folder / "config").mkdir()
    (folder / "config" / "domain_classes.json").write_text(json.dumps(classes, indent=2), encoding="utf-8")
    return Exported(written, dict(+left_out))


def _task(item: Item, turn: Turn, names: dict[str, str]) -> dict[str, Any]:
    return {
        "turn": turn.turn,
        "modality": turn.output,
        "input": [
            {"text": with_options(turn.prompt, turn)},
            *({"image": names[name]} for name in turn.images),
        ],
        "output": {"answer": _answer(item, turn)}
        if turn.output == "text"
        else {"evaluation_points": turn.rubric},
    }


def _answer(item: Item, turn: Turn) -> str:
    """Its scorers read only the letters A to G.

    Its judge picks one option, and sees the model's pictures: neither its words, nor a supplied picture.
    """
    if turn.output == "image" or not 0 < len(turn.options) <= _MOST_OPTIONS:
        return ""
    if turn.dynamic:
        is_drawn = any(item.turns[number - 1].output == "image" for number in _ancestors(item, turn))
        return (
            _DYNAMIC if turn.resolver == "judge" and is_drawn and not (turn.images or turn.multiple) else ""
        )
    return ",".join(letters_of(turn.answers, turn))


def _reference_links(item: Item) -> Iterator[dict[str, Any]]:
    """The judge sees the pictures that a turn builds on, or else the last one that was supplied."""
    for turn in (turn for turn in item.turns if turn.output == "image"):
        parents = [item.turns[edge.turn - 1] for edge in turn.depends_on]
        refs = {(parent.turn, "output") for parent in parents if parent.output == "image"}
        supplied = [earlier.turn for earlier in item.turns[: turn.turn] if earlier.images]
        if supplied and (
            turn.images or not any(edge.kind == "state" for edge in turn.depends_on) or not refs
        ):
            refs.add((supplied[-1], "input"))
        if refs:
            yield {
                "turn_idx": turn.turn,
                "refs": [{"ref_turn": at, "ref_type": kind} for at, kind in sorted(refs)],
            }


def _ancestors(item: Item, turn: Turn) -> list[int]:
    """The parents, and for a parent that gave no picture, the turns that its own words rest on."""
    found = set()
    for edge in turn.depends_on:
        parent = item.turns[edge.turn - 1]
        found |= {edge.turn, *(_ancestors(item, parent) if parent.output == "text" else ())}
    return sorted(found)


def _line(key: dict[str, str], **fields: object) -> bytes:
    return msgspec.json.encode(key | fields) + b"\n"
