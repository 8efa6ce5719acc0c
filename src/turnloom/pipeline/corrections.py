"""Carries corrections, and planted faults, through the stages that review may not import."""

import dataclasses
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from pathlib import Path

from msgspec.structs import asdict, replace

from turnloom.files.spool import Spool, SpooledIndex
from turnloom.records.base import Record, digest
from turnloom.records.filtering import FilterOutcome, filter_basis
from turnloom.records.item import Item
from turnloom.records.scene import Scene
from turnloom.stages.review.experts import name_experts
from turnloom.stages.review.planting import BuildLike
from turnloom.stages.review.pull import Pulled, pull
from turnloom.stages.review.rounds import known_round
from turnloom.stages.review.standing import round_status, settle
from turnloom.stages.review.tally import tally
from turnloom.workspace import Workspace, views
from turnloom.workspace.rewordings import REWORDINGS, refresh_rewordings
from turnloom.workspace.tables import ITEMS, OUTCOMES, PATCHES, REWORDED_PART, SELECTED, WITHDRAWN, Table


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
    """By item, how the expert's wording would spoil its proof. It goes back to the expert."""


class NamedExperts(Record, frozen=True):
    round: str
    experts: tuple[str, ...]
    expert_advice: tuple[str, ...]
    rebuilt: int
    reworded: int
    voided: int


def pull_and_correct(workspace: Workspace, name: str, file: Path | None, scripted: bool) -> PullSummary:
    made: list[Corrections] = []
    pulled = pull(workspace, name, file, scripted, lambda: made.append(apply_corrections(workspace)))
    unused = tally(workspace, known_round(workspace, name)).unused_wordings
    return PullSummary(**asdict(pulled), **asdict(made[0]), unused_wordings=unused)


def builder_of(workspace: Workspace) -> BuildLike:
    """Lets review plant a fault in a scene, and have the builder make an item on it."""
    from turnloom.stages.building.chains import build_chains
    from turnloom.stages.building.concepts import build_concepts
    from turnloom.stages.building.recipes import LoadedRecipe, reloaded

    recipes = {built.name: built for built in views.built_recipes(workspace)}

    @cache
    def for_task(recipe: str, task: str) -> LoadedRecipe:
        loaded = reloaded(recipes[recipe])
        chains = replace(loaded.recipe.chains, tasks={task: 1})
        return dataclasses.replace(loaded, recipe=replace(loaded.recipe, chains=chains))

    def build_like(item: Item, scene: Scene) -> Iterable[Item]:
        built = recipes.get(item.recipe)
        # A script's task types are gone with the script.
        if built is None or built.imported or built.script_tasks:
            return ()
        build = build_concepts if item.kind == "concept" else build_chains
        items = build(scene, for_task(item.recipe, item.task), Counter())
        return (each for each in items if each.task == item.task)

    return build_like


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
    refused = {each.item for each in workspace.read(OUTCOMES, only=("item", new)) if each.outcome == "reject"}
    successors = {after[item]: item for item in sorted(new - in_new_words - refused)}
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
