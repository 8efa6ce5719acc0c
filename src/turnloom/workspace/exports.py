"""Items as a JSONL file, with their pictures in an `images` folder beside it."""

import shutil
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Literal

import msgspec

from turnloom.errors import InputError
from turnloom.files.atomic import replacing
from turnloom.files.schemas import validate
from turnloom.files.text import read_json_lines
from turnloom.progress import track
from turnloom.records.item import Item
from turnloom.workspace import views
from turnloom.workspace.store import Workspace
from turnloom.workspace.tables import SELECTED

Stage = Literal["built", "filtered", "selected"]


def stage_items(workspace: Workspace, stage: Stage) -> Iterator[Item]:
    if stage == "built":
        return views.items(workspace)
    if stage == "filtered":
        return (item for item, _ in views.filtered_items(workspace))
    if not workspace.parts(SELECTED):
        raise InputError(f"{workspace.root} has no selection yet. Run `turnloom select`.")
    return (item for item, _ in views.selected_items(workspace))


def write_export(workspace: Workspace, items: Iterable[Item], out: Path) -> int:
    """Write the items and their pictures, and return how many there were."""
    written = 0
    with replacing(out) as scratch, scratch.open("wb") as lines:
        for item in track(items, "Exporting"):
            validate("item", item, f"Item {item.id}")
            for name in item.picture_names:
                if not (out.parent / name).is_file():
                    with replacing(out.parent / name, durable=False) as copy:
                        shutil.copyfile(workspace.images.path(name, item.drawings), copy)
            lines.write(msgspec.json.encode(item) + b"\n")
            written += 1
    return written


def read_export(path: Path) -> Iterator[Item]:
    for number, document in read_json_lines(path):
        validate("item", document, f"{path}, line {number}")
        try:
            yield msgspec.convert(document, Item)
        except msgspec.ValidationError as error:
            raise InputError(f"{path}, line {number}: {error}.") from error
