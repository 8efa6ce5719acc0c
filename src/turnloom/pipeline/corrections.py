"""Carries an expert's corrections through the stages that review may not import."""

from pathlib import Path

from turnloom.records.base import Record, digest
from turnloom.review.pull import Pulled, pull
from turnloom.review.standing import settle
from turnloom.workspace import Workspace, views
from turnloom.workspace.rewordings import REWORDED_PART, REWORDINGS, refresh_rewordings
from turnloom.workspace.tables import ITEMS, PATCHES, Table


class Applied(Record, frozen=True):
    """The corrections that the items reflect. Stored last, so that an interrupted run is repeated."""

    patches: int
    rewordings: str


class Corrections(Record, frozen=True):
    """New items, by the kind of correction that made them."""

    rebuilt: int = 0
    reworded: int = 0


APPLIED = Table("review_applied", Applied)


def pull_and_correct(
    workspace: Workspace, name: str, file: Path | None, scripted: bool
) -> tuple[Pulled, Corrections]:
    with workspace.locked():
        return pull(workspace, name, file, scripted), apply_corrections(workspace)


def apply_corrections(workspace: Workspace) -> Corrections:
    """Rebuild what rests on a corrected fact, reword what was badly put, and filter the new items."""
    due = Applied(len(workspace.entries(PATCHES)), digest(list(workspace.read(REWORDINGS))))
    done = next(workspace.read(APPLIED), Applied(0, digest([])))
    if due == done:
        return Corrections()
    from turnloom.build import rebuild
    from turnloom.filter import filter_items

    before = {item.id for item in views.items(workspace)}
    if due.patches != done.patches:
        rebuild(workspace)
    refresh_rewordings(workspace)
    filter_items(workspace)
    settle(workspace)
    workspace.replace(APPLIED, [due])
    new = {item.id for item in views.items(workspace)} - before
    reworded = new.intersection(item.id for item in workspace.read(ITEMS, REWORDED_PART))
    return Corrections(rebuilt=len(new - reworded), reworded=len(reworded))
