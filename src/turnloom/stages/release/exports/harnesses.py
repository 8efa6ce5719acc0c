"""Text turns as tasks for Inspect AI, lmms-eval and VLMEvalKit. None of them needs turnloom to run."""

import csv
import inspect
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from importlib.resources import files
from itertools import takewhile
from pathlib import Path
from typing import Any

import msgspec

from turnloom.language import choices, english, replies
from turnloom.models.chat import Message, with_pictures_from_user
from turnloom.records.item import Item, Turn
from turnloom.records.run import LEAST_SHARE
from turnloom.stages.release.exports.conversations import fixed_turns
from turnloom.stages.release.exports.origin import Exported, Origin

_PICTURE_TAG = "<ImageHere>"


@dataclass(frozen=True)
class _Chain:
    """What a model that does not draw can be asked of an item."""

    turns: list[Turn]
    samples: list[dict[str, Any]]
    """One for each text turn."""


def write_inspect(origin: Origin, folder: Path) -> Exported:
    (folder / "task.py").write_text(_template("task.py"), encoding="utf-8")
    return _write_samples(origin, folder)[0]


def write_lmms_eval(origin: Origin, folder: Path) -> Exported:
    """A task for each history. Few of its back ends take several rounds, which only `own` needs."""
    exported, chains = _write_samples(origin, folder)
    samples = [sample for chain in chains for sample in chain.samples]
    documents = {
        "own": [chain.samples for chain in chains],
        "oracle": [[sample] for sample in samples],
        "standalone": [[sample] for sample in samples if sample["none"]],
    }
    (folder / "utils.py").write_text(_template("utils.py"), encoding="utf-8")
    for history, groups in documents.items():
        rows = (
            {"history": history, "samples": [s["id"] for s in group], "answers": [s["reply"] for s in group]}
            for group in groups
        )
        if groups:
            (folder / f"{history}.jsonl").write_bytes(msgspec.json.Encoder().encode_lines(rows))
            kind = "generate_until_multi_round" if history == "own" else "generate_until"
            task = _template("task.yaml").replace("HISTORY", history).replace("OUTPUT_TYPE", kind)
            (folder / f"turnloom_{history}.yaml").write_text(task, encoding="utf-8")
    return exported


def write_vlmevalkit(origin: Origin, folder: Path) -> Exported:
    """It always shows a model its own replies, so there is no oracle history."""
    exported, chains = _write_samples(origin, folder)
    own = [(chain.samples, list(_questions(chain.turns))) for chain in chains]
    twins = [
        ([sample], [_tagged(turn.standalone_images, choices.with_options(turn.standalone, turn))])
        for chain in chains
        for sample, turn in zip(chain.samples, (t for t in chain.turns if t.output == "text"), strict=True)
        if turn.standalone
    ]
    (folder / "run_turnloom.py").write_text(_template("run_turnloom.py"), encoding="utf-8")
    for history, rows in (("own", own), ("standalone", twins)):
        if rows:
            with (folder / f"turnloom_{history}.tsv").open("w", encoding="utf-8", newline="") as file:
                table = csv.writer(file, delimiter="\t")
                table.writerow(["index", "question", "answer", "image_path", "samples"])
                for index, (samples, asked) in enumerate(rows):
                    questions, pictures = (
                        [text for _, text in asked],
                        [p for shown, _ in asked for p in shown],
                    )
                    answers, ids = ([sample[key] for sample in samples] for key in ("reply", "id"))
                    table.writerow([index, *map(repr, (questions, answers, pictures, ids))])
    return exported


def _write_samples(origin: Origin, folder: Path) -> tuple[Exported, list[_Chain]]:
    """`samples.jsonl`, its pictures, and the module that scores replies to it."""
    chains, left_out = [], Counter[str]()
    for item, split in origin.items:
        turns = list(takewhile(lambda t: t.output == "image" or t.options or not t.rubric, fixed_turns(item)))
        samples = [_sample(item, split, turns[: at + 1]) for at, t in enumerate(turns) if t.output == "text"]
        left_out["turns_without_a_fixed_history"] += len(item.turns) - len(turns)
        left_out["image_turns"] += len(turns) - len(samples)
        if samples:
            shown = (message for sample in samples for message in sample["gold"] + sample["none"])
            origin.copy_pictures(item, (name for message in shown for name in message["images"]), folder)
            chains.append(_Chain(turns, samples))
    lines = msgspec.json.Encoder().encode_lines(sample for chain in chains for sample in chain.samples)
    (folder / "samples.jsonl").write_bytes(lines)
    # The very source that `eval` runs. Without turnloom's imports, its annotations must not be evaluated.
    parser = "\n\n".join(inspect.getsource(module) for module in (english, choices, replies))
    parser = re.sub(r"^from turnloom\..*\n", "", parser, flags=re.MULTILINE)
    scoring = _template("turnloom_scoring.py").replace("SHARE_KEPT", str(LEAST_SHARE))
    (folder / "turnloom_scoring.py").write_text(scoring.replace("PARSER", parser), encoding="utf-8")
    return Exported(len(chains), dict(+left_out)), chains


def _sample(item: Item, split: str, turns: Sequence[Turn]) -> dict[str, Any]:
    """The last of `turns`, in the messages that `eval` sends to a chat model."""
    *earlier, turn = turns
    history = [
        message
        for one in earlier
        for message in (
            _message(one.images, one, one.prompt),
            Message("assistant", pictures=(one.reference_image.encode(),))
            if one.reference_image
            else Message("assistant", choices.as_reply(one.answers, one)),
        )
    ]
    twin = [_message(turn.standalone_images, turn, turn.standalone)] if turn.standalone else []
    return {
        "id": f"{item.id}-{turn.turn}",
        "gold": _plain([*history, _message(turn.images, turn, turn.prompt)]),
        "none": _plain(twin),
        "reply": choices.as_reply(turn.answers, turn),
        "metadata": {
            "item": item.id,
            "turn": turn.turn,
            "task": item.task,
            "split": split,
            "group": item.group,
            "options": turn.options,
            "answers": turn.answers,
            "multiple": turn.multiple,
            "dependent": any(not edge.inert for edge in turn.depends_on),
        },
    }


def _message(pictures: Sequence[str], turn: Turn, prompt: str) -> Message:
    """Names stand in for the pictures' bytes."""
    return Message("user", choices.with_options(prompt, turn), tuple(name.encode() for name in pictures))


def _plain(messages: Sequence[Message]) -> list[dict[str, Any]]:
    return [
        {"role": message.role, "images": [name.decode() for name in message.pictures], "text": message.text}
        for message in with_pictures_from_user(tuple(messages))
    ]


def _questions(turns: Sequence[Turn]) -> Iterator[tuple[list[str], str]]:
    """Each text turn's pictures and text. A request for a picture, and that picture, ride on the next one."""
    parts = []
    for turn in turns:
        parts.append(_tagged(turn.images, choices.with_options(turn.prompt, turn)))
        if turn.reference_image:
            parts.append(([turn.reference_image], f"(Take this as the image that you made.){_PICTURE_TAG}"))
        else:
            yield [name for names, _ in parts for name in names], "\n".join(text for _, text in parts)
            parts = []


def _tagged(pictures: Sequence[str], text: str) -> tuple[list[str], str]:
    return list(pictures), _PICTURE_TAG * len(pictures) + text.replace(_PICTURE_TAG, "<Image Here>")


def _template(name: str) -> str:
    return files(__package__).joinpath("harness_files", f"{name}.in").read_text(encoding="utf-8")
