"""Carries an expert's corrections through the stages that review may not import."""

from pathlib import Path

from msgspec.structs import replace

from turnloom.records.base import Record, digest
from turnloom.records.filtering import FilterOutcome, filter_basis
from turnloom.review.pull import Pulled, pull
from turnloom.review.standing import settle
from turnloom.workspace import Workspace, views
from turnloom.workspace.rewordings import REWORDED_PART, REWORDINGS, refresh_rewordings
from turnloom.workspace.tables import ITEMS, OUTCOMES, PATCHES, Table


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
    before = {item.id for item in views.items(workspace)}
    if due.patches != done.patches:
        from turnloom.build import rebuild

        rebuild(workspace)
    refresh_rewordings(workspace)
    _filter_new_items(workspace)
    settle(workspace)
    workspace.replace(APPLIED, [due])
    new = {item.id for item in views.items(workspace)} - before
    reworded = new.intersection(item.id for item in workspace.read(ITEMS, REWORDED_PART))
    return Corrections(rebuilt=len(new - reworded), reworded=len(reworded))


def _filter_new_items(workspace: Workspace) -> None:
    """Premises that were judged keep their outcome, which may have come from other options of `filter`."""
    by_basis = {outcome.basis: outcome for outcome in workspace.read(OUTCOMES)}
    outcomes: dict[str, FilterOutcome | None] = {}
    for item, own in views.judged_items(workspace):
        alike = by_basis.get(filter_basis(item))
        outcomes[item.id] = own or (alike and replace(alike, item=item.id))
    if None in outcomes.values():
        from turnloom.filter import filter_items

        filter_items(workspace)
        outcomes = {fresh.item: outcomes[fresh.item] or fresh for fresh in workspace.read(OUTCOMES)}
    workspace.replace(OUTCOMES, filter(None, outcomes.values()))
