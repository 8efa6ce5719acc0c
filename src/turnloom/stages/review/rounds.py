"""A round as the workspace remembers it. It is stored before anything is sent, so a rerun can finish it."""

import re
from collections.abc import Sequence
from typing import Literal

from msgspec.structs import replace

from turnloom.errors import InputError, nearest
from turnloom.records.base import Record
from turnloom.records.item import Item
from turnloom.records.patch import Patch
from turnloom.records.reviewing import Defect, ReviewStage
from turnloom.workspace import Workspace
from turnloom.workspace.reviews import NAMINGS, named_experts
from turnloom.workspace.tables import Table

ItemStage = Literal["selected", "filtered"]


class PushOptions(Record, frozen=True):
    """What is unset keeps the round's earlier value, or takes the recipe's."""

    budget: int | None = None
    reviewers: int | None = None
    pool: ItemStage | None = None
    hide_gold: bool = False
    scripted: bool = False
    facts: bool = False


class Person(Record, frozen=True):
    """A reviewer's account. It never leaves the workspace."""

    reviewer: int
    email: str
    invited_expert: bool | None = None
    """Whether they came by the expert's invitation. Null on a server that has none."""


class Skip(Record, frozen=True):
    task: str
    reviewer: int


class Refusal(Record, frozen=True):
    """Why the latest ruling on a task could not be used."""

    task: str
    reason: str


class Round(Record, frozen=True):
    """One batch of review: who judges which items, on which server."""

    name: str
    marker: str
    """Written in the round's projects, by which they are found: titles and ids are not unique."""
    order: int
    server: str
    reviewers: int
    pool: ItemStage
    population: tuple[str, ...]
    """The items that the round draws from, the least certain first. A budget fixes them at its first push."""
    uncertain: int
    """How many at the head of `population` the filter gave a score."""
    referred: int
    """How many at the head of `population` the filter left to people."""
    hide_gold: bool = False
    scripted: bool = False
    budget: int | None = None
    frame: tuple[str, ...] = ()
    """The part of `population` of which `sample` is a uniform draw."""
    sample: tuple[str, ...] = ()
    project_id: int | None = None
    expert_project_id: int | None = None
    people: tuple[Person, ...] = ()
    pulled: str | None = None
    filled: tuple[str, ...] = ()
    """Tasks on the server that had all their answers when pulled. If too few counted, a new copy is sent.

    Each is `project/task`: the server gives the task ids of a deleted project out again.
    """
    named: tuple[int, ...] | None = None
    """The accounts that were named as experts. Null in a round of format 1, until that is settled."""
    deleted: tuple[str, ...] = ()
    """The keys of logged verdicts that have since been taken back on the server."""
    facts: bool = False
    """Its tasks are sheets of facts, and not items."""
    skips: tuple[Skip, ...] = ()
    refusals: tuple[Refusal, ...] = ()

    @property
    def experts(self) -> set[int]:
        """The accounts whose rulings count."""
        return {*(self.named or ()), *(person.reviewer for person in self.people if person.invited_expert)}

    @property
    def options(self) -> PushOptions:
        return PushOptions(self.budget, self.reviewers, self.pool, self.hide_gold, self.scripted, self.facts)

    def address(self, account: int) -> str:
        return next((person.email for person in self.people if person.reviewer == account), f"user {account}")

    def overlap(self, stage: ReviewStage) -> int:
        return self.reviewers if stage == "review" else 1


class Plant(Record, frozen=True):
    """The defect that was put into a check."""

    turn: int
    defect: Defect
    cause: str = ""
    """What was spoilt in its scene, if anything was."""
    also: tuple[int, ...] = ()
    """Other turns in which a reviewer may rightly mark it."""


class Assignment(Record, frozen=True):
    """One task. It keeps its own copy of the item, which may later be rebuilt or never have been built."""

    task: str
    stage: ReviewStage
    item: Item
    screen: str
    """The task's data as JSON, with pictures by name instead of by address."""
    plant: Plant | None = None
    facts: tuple[Patch, ...] = ()
    """What an expert may correct, in the order shown, each with its present value."""
    voters: tuple[int, ...] = ()
    """Who may not rule on it, for our server to keep it out of their queues. Set when it is sent."""
    returned: str = ""
    """Why the expert gets it again. Set when it is sent."""
    size: tuple[int, int] | None = None
    """Of the picture on which the expert may draw boxes."""


ROUNDS = Table(NAMINGS.name, Round)
ASSIGNMENTS = Table("review_tasks", Assignment)


def check_name(name: str) -> None:
    if not re.fullmatch(r"\w[\w .-]{0,29}", name):
        raise InputError(f"{name!r} cannot name a round. Use up to 30 letters, digits, dots and dashes.")


def all_rounds(workspace: Workspace) -> list[Round]:
    named = named_experts(workspace)
    rounds = (replace(round_, named=named[round_.name]) for round_ in workspace.read(ROUNDS))
    return sorted(rounds, key=lambda round_: round_.order)


def find_round(workspace: Workspace, name: str) -> Round | None:
    return next((round_ for round_ in all_rounds(workspace) if round_.name == name), None)


def known_round(workspace: Workspace, name: str) -> Round:
    if round_ := find_round(workspace, name):
        return round_
    names = [round_.name for round_ in all_rounds(workspace)]
    mend = nearest(name, names) if names else "Start one with `turnloom review push`."
    raise InputError(f"{workspace.root} has no round {name!r}. {mend}")


def assignments(workspace: Workspace, round_: Round) -> list[Assignment]:
    return list(workspace.read(ASSIGNMENTS, round_.name))


def save_round(workspace: Workspace, round_: Round, added: Sequence[Assignment] = ()) -> None:
    shards = workspace.parts(ASSIGNMENTS).get(round_.name, [])
    if added:
        shards = [*shards, workspace.write_shard(ASSIGNMENTS, added)]
    workspace.commit(
        {(ROUNDS, round_.name): [workspace.write_shard(ROUNDS, [round_])], (ASSIGNMENTS, round_.name): shards}
    )
