"""The items that an export holds, and reading one back."""

from collections.abc import Iterator
from pathlib import Path
from typing import Literal

import msgspec

from turnloom.errors import InputError
from turnloom.files.schemas import validate
from turnloom.files.text import read_json_lines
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


def read_export(path: Path) -> Iterator[Item]:
    for number, document in read_json_lines(path):
        validate("item", document, f"{path}, line {number}")
        try:
            yield msgspec.convert(document, Item)
        except msgspec.ValidationError as error:
            raise InputError(f"{path}, line {number}: {error}.") from error
