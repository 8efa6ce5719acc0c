"""Carries corrections through the stages that review may not import."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from msgspec.structs import asdict, replace

from turnloom.files.spool import Spool, SpooledIndex
from turnloom.records.base import Record, digest
from turnloom.records.filtering import FilterOutcome, filter_basis
from turnloom.stages.review.experts import name_experts
from turnloom.stages.review.pull import Pulled, pull
from turnloom.stages.review.rounds import known_round
from turnloom.stages.review.standing import round_status, settle
from turnloom.stages.review.tally import decisions, tally
from turnloom.workspace import Workspace, views
from turnloom.workspace.rewordings import REWORDED_PART, REWORDINGS, refresh_rewordings
from turnloom.workspace.tables import ITEMS, OUTCOMES, PATCHES, SELECTED, WITHDRAWN, Table


class Applied(Record, frozen=True):
    """The corrections that the items reflect. Stored last, so that an interrupted run is repeated."""

    patches: int
    """How many were logged, and how many withdrawn, added up."""
    rewordings: str
    withdrawn: str = ""
    """Which were withdrawn: the count stays the same if one comes back as another goes."""


class Corrections(Record, frozen=True):
    """What corrections did to the items."""

    rebuilt: int = 0
    reworded: int = 0
    voided: int = 0
    """Items that no longer hold, and have no successor."""


APPLIED = Table("review_applied", Applied)


class PullSummary(Pulled, frozen=True):
    """A pull, with the new items that its corrections made."""

    rebuilt: int
    reworded: int
    voided: int
    unused_wordings: dict[str, str]
    """By item, how the expert's wording would spoil its proof. The item stays rejected."""


class NamedExperts(Record, frozen=True):
    round: str
    experts: tuple[str, ...]
    expert_advice: tuple[str, ...]
    rebuilt: int
    reworded: int
    voided: int


def pull_and_correct(workspace: Workspace, name: str, file: Path | None, scripted: bool) -> PullSummary:
    with workspace.locked():
        pulled = pull(workspace, name, file, scripted)
        corrections = apply_corrections(workspace)
        each = tally(workspace, known_round(workspace, name))
    # Only now is it known which rewordings hold.
    pulled = replace(pulled, accepted=sum(d.status == "accepted" for d in decisions([each]).values()))
    return PullSummary(**asdict(pulled), **asdict(corrections), unused_wordings=each.unused_wordings)


def name_and_correct(workspace: Workspace, name: str, experts: Sequence[str]) -> NamedExperts:
    """Name a round's experts, and let their rulings, and no others, take effect."""
    with workspace.locked():
        name_experts(workspace, name, experts)
        settle(workspace)
        corrections, status = apply_corrections(workspace), round_status(workspace, name)
    return NamedExperts(name, status.experts, status.expert_advice, **asdict(corrections))


def apply_corrections(workspace: Workspace) -> Corrections:
    """Rebuild what rests on a corrected fact, reword what was badly put, and filter the new items."""
    withdrawn = list(workspace.read(WITHDRAWN))
    changes = len(workspace.entries(PATCHES)) + len(withdrawn)
    due = Applied(changes, digest(list(workspace.read(REWORDINGS))), digest(withdrawn) if withdrawn else "")
    done = next(workspace.read(APPLIED), Applied(0, digest([])))
    if due == done:
        return Corrections()
    before = _lineages(workspace)
    if (due.patches, due.withdrawn) != (done.patches, done.withdrawn):
        from turnloom.stages.building.stage import rebuild

        rebuild(workspace)
    refresh_rewordings(workspace)
    if workspace.parts(OUTCOMES):
        _filter_new_items(workspace)
    after, in_new_words = _lineages(workspace), views.item_ids(workspace, REWORDED_PART)
    new = after.keys() - before.keys()
    successors = {after[item]: item for item in sorted(new - in_new_words)}
    gone = {item: successors.get(before[item]) for item in before.keys() - after.keys()}
    _reselect(workspace, gone)
    settle(workspace)
    workspace.replace(APPLIED, [due])
    return Corrections(len(new - in_new_words), len(new & in_new_words), list(gone.values()).count(None))


def _lineages(workspace: Workspace) -> dict[str, str]:
    return dict(zip(workspace.column(ITEMS, "id"), workspace.column(ITEMS, "lineage"), strict=True))


def _reselect(workspace: Workspace, successors: Mapping[str, str | None]) -> None:
    """A rebuilt item takes its forerunner's place in the selection, from which rounds draw."""
    rows = list(workspace.read(SELECTED))
    if any(row.item in successors for row in rows):
        moved = (replace(row, item=item) for row in rows if (item := successors.get(row.item, row.item)))
        workspace.replace(SELECTED, sorted(moved, key=lambda row: row.item))


def _filter_new_items(workspace: Workspace) -> None:
    """Premises that were judged keep their outcome, which may have come from other options of `filter`."""
    by_basis = SpooledIndex(FilterOutcome, workspace.read(OUTCOMES), lambda outcome: outcome.basis)
    outcomes: Spool[FilterOutcome] = Spool(FilterOutcome)
    unjudged = set()
    for item, own in views.judged_items(workspace):
        if alike := own or by_basis.get(filter_basis(item)):
            outcomes.append(replace(alike, item=item.id))
        else:
            unjudged.add(item.id)
    if unjudged:
        from turnloom.stages.filter import filter_items

        filter_items(workspace)
        for fresh in workspace.read(OUTCOMES, only=("item", unjudged)):
            outcomes.append(fresh)
    workspace.replace(OUTCOMES, outcomes)
