"""The review policy, the verdicts given, what review decided, and the figures that a release reports."""

from collections.abc import Iterator
from typing import Annotated, Literal

import msgspec
from msgspec.structs import replace

from turnloom.records.auditing import Estimate
from turnloom.records.base import Record, Settings, digest
from turnloom.records.item import Item
from turnloom.records.patch import Patch
from turnloom.records.scene import Premise


class ReviewSettings(Settings, frozen=True):
    """The `[review]` table of a recipe."""

    policy: Literal["all", "sample"] = "all"
    """Release only accepted items, or unreviewed ones too when a random sample bounds their error rate."""
    max_error: Annotated[float, msgspec.Meta(ge=0, le=1)] = 0.05
    """Under `sample`, the highest 95% bound on that error rate which allows a release."""
    reviewers: Annotated[int, msgspec.Meta(ge=1, le=20)] = 2
    """Independent reviewers for each item."""
    uncertain_share: Annotated[float, msgspec.Meta(ge=0, le=0.8)] = 0.2
    """The share of a round's budget for the items that the filter is least sure of."""
    planted_share: Annotated[float, msgspec.Meta(ge=0, le=0.2)] = 0.1
    """The share of a round's tasks that are planted checks."""


class Decision(Record, frozen=True):
    """Where review stands on one item. An item with no decision was never pushed."""

    item: str
    status: Literal["accepted", "rejected", "pending"]
    reason: str = ""
    """The verdict behind a rejection, or what a pending item waits for."""
    round: str = ""
    scripted: bool = False
    """It rests on verdicts that no person gave."""


class CountedEstimate(Estimate, frozen=True):
    """An estimate from `count` observations, which always has an interval."""

    low: float
    high: float
    count: int


class ErrorBound(Record, frozen=True):
    """What one round's uniform sample says of the items that it was drawn from, and of no others."""

    round: str
    population: int
    sampled: int
    defective: int
    """Sampled items that were rejected, or that a correction took away."""
    undecided: int
    """Sampled items that still wait for a verdict. The bound counts them as defective."""
    unreviewed: int
    """The items of the population that nobody was asked about."""
    rate: float | None
    """The share of decided sampled items that were defective."""
    bound: float
    """With 95% confidence, at most this share of the unreviewed items is defective."""
    sequential: bool = False
    """The bound holds whenever sampling stopped. Otherwise, only for a size that was set beforehand."""


class ReviewerFigures(Record, frozen=True):
    """One first-stage reviewer's work."""

    name: str
    tasks: int
    flagged: int
    """Tasks, planted ones aside, in which they marked a defect."""
    median_seconds: float | None
    planted: int
    caught: int
    """Planted checks in which they marked the faulty turn."""


class JudgedFact(Record, frozen=True):
    """What a round on facts decided about one statement."""

    scene: str
    keys: tuple[str, ...]
    """The `fact_key` of each premise that it states."""
    holds: bool
    round: str
    scripted: bool


def fact_key(scene: str, premise: Premise) -> str:
    """The same for every item that rests on the premise, whatever its wrong options."""
    return digest(scene, replace(premise, rivals=()))


def claims_of(item: Item) -> Iterator[tuple[str, Premise]]:
    """Each premise of the item, with the key of the scene that it is about."""
    for scene, premises in zip(item.picture_keys, item.premises_by_photo.values(), strict=False):
        yield from ((scene, premise) for premise in premises)


class FactFigures(Record, frozen=True):
    """What rounds on facts decided."""

    pictures: int
    verified: int
    refuted: int
    """Found false or unclear."""
    pending: int
    items_out: int = 0
    """Built items that rest on a refuted fact, and are never selected."""


class ReviewSummary(Record, frozen=True):
    """The figures of one round or of all. Planted checks count only in `reviewers`."""

    rounds: tuple[str, ...]
    scripted: bool
    """Scripts gave the verdicts: none of these figures may be reported as human review."""
    accepted: int
    rejected: int
    pending: int
    adjudicated: int
    reviewers: tuple[ReviewerFigures, ...] = ()
    """Under pseudonyms."""
    alpha: CountedEstimate | None = None
    """Krippendorff's alpha on whether an item is sound. Null with no overlap, or if no vote differs."""
    turn_alpha: CountedEstimate | None = None
    """The same on each turn's verdict."""
    agreement: float | None = None
    """Among items with several votes, the share on whose soundness all votes agree."""
    error: ErrorBound | None = None
    baseline: CountedEstimate | None = None
    """Reviewers' accuracy on turns that they answered with the gold hidden."""
    superseded: int = 0
    """Accepted or waiting items that no longer exist, or rest on a refuted fact. No other count has them."""
    facts: FactFigures | None = None


class Covered(Record, frozen=True):
    """An unreviewed item to which the summary's error bound applies."""

    item: str


class UnusedRewording(Record, frozen=True):
    """The reworded `item` is left out, since the new words spoil its proof."""

    item: str
    problem: str


class Rewording(Record, frozen=True):
    """An expert's new prompts for the item `item`, one for each turn."""

    item: str
    prompts: tuple[str, ...]
    origin: str
    """The key of the verdict that asked for it."""


Defect = Literal["wrong_answer", "ambiguous", "no_history", "bad_wording"]
ReviewStage = Literal["review", "expert"]


class TurnVerdict(Record, frozen=True):
    """The judgement of one turn."""

    turn: int
    verdict: Literal["right", Defect]
    reply: tuple[str, ...] = ()
    """The reviewer's own answer, where the gold was hidden."""
    wording: str = ""
    """An expert's new prompt."""


class Verdict(Record, frozen=True):
    """One version of one annotation. A reviewer's latest on a task is the one that counts."""

    key: str
    round: str
    stage: ReviewStage
    task: str
    item: str
    """The id of what the reviewer saw. A planted check has an id that no built item has."""
    reviewer: int
    """The user's id on the round's server."""
    annotation: int
    updated: str
    """ISO 8601, in UTC."""
    turns: tuple[TurnVerdict, ...]
    seconds: float | None = None
    correction: str = ""
    """A first-stage reviewer's proposal, in their own words."""
    patches: tuple[Patch, ...] = ()
    """An expert's factual corrections."""
    note: str = ""
    server_task: int | None = None
    """The id on the server of the copy of the task that was answered."""

    @property
    def faulty_turns(self) -> set[int]:
        return {turn.turn for turn in self.turns if turn.verdict != "right"}
