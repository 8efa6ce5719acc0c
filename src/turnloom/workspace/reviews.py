"""What review means for selection and release: the items that the policy allows, and the card's figures."""

from collections import Counter
from collections.abc import Collection, Container, Iterable, Mapping
from dataclasses import dataclass

from msgspec.structs import replace

from turnloom.errors import InputError
from turnloom.records.base import Record
from turnloom.records.reviewing import (
    Covered,
    Decision,
    JudgedFact,
    ReviewSettings,
    ReviewSummary,
    Verdict,
    claims_of,
    fact_key,
)
from turnloom.workspace.store import Workspace
from turnloom.workspace.tables import DECISIONS, ITEMS, Log, Table
from turnloom.workspace.views import item_ids, leading_recipe


class _Naming(Record, frozen=True):
    """The columns of a round that say whose rulings count."""

    name: str
    named: tuple[int, ...] | None = None


NAMINGS = Table("review_rounds", _Naming)
VERDICTS = Log("verdicts", Verdict)
REVIEW_SUMMARY = Table("review_summary", ReviewSummary)
COVERED = Table("review_covered", Covered)
JUDGED_FACTS = Table("review_facts", JudgedFact)


@dataclass(frozen=True)
class ReviewStanding:
    """Review as of the last `turnloom review pull`.

    Select among the items that `allows` passes. Stop a reviewed release if there is an `obstacle`.
    On the card, print `summary` and `verified(released ids)`; if `summary.scripted`, say that no
    person gave the verdicts.
    """

    settings: ReviewSettings
    decisions: Mapping[str, Decision]
    summary: ReviewSummary | None
    """Null until a verdict has been pulled."""
    covered: frozenset[str]
    """Unreviewed items that the policy allows, because a sample of their population bounds their errors."""

    def allows(self, item: str, *, unreviewed: bool = False) -> bool:
        """Whether the item may be released. `unreviewed` waives the policy, but never a rejection."""
        decision = self.decisions.get(item)
        if decision is None:
            return unreviewed or item in self.covered
        return decision.status == "accepted" or (unreviewed and decision.status == "pending")

    def verified(self, items: Collection[str]) -> int:
        """How many of these items people accepted. Scripted verdicts do not count."""
        found = (self.decisions.get(item) for item in items)
        return sum(d is not None and d.status == "accepted" and not d.scripted for d in found)

    @property
    def obstacle(self) -> str | None:
        """Why the policy allows no release yet, and what to do; None if it allows one."""
        if self.summary is None:
            return (
                "No item has been reviewed. Run `turnloom review serve`, then `turnloom review push ROUND` "
                "and `turnloom review pull ROUND`."
            )
        error, limit = self.summary.error, self.settings.max_error
        if self.settings.policy == "sample" and error and error.bound > limit:
            mend = "Finish its sample" if error.undecided else "Push it again with a larger --budget"
            return (
                f"Round {error.round} bounds the error rate of unreviewed items at {error.bound:.1%}, over "
                f'the recipe\'s max_error of {limit:.1%}. {mend}, or set the review policy to "all".'
            )
        if not self.summary.accepted:
            return "Review has accepted no item yet. `turnloom review status ROUND` shows what is waiting."
        return None


def review_standing(workspace: Workspace) -> ReviewStanding:
    """Read review's results under the leading recipe's policy. Works where nothing was reviewed."""
    require_named_experts(workspace)
    settings = leading_recipe(workspace).review
    summary = next(workspace.read(REVIEW_SUMMARY), None)
    error = summary.error if summary else None
    bounded = settings.policy == "sample" and error is not None and error.bound <= settings.max_error
    decisions, refuted = {each.item: each for each in workspace.read(DECISIONS)}, refuted_items(workspace)
    if summary:  # A build may have changed the items since the last pull.
        counts = item_counts(decisions.values(), item_ids(workspace) - refuted.keys())
        facts = summary.facts and replace(summary.facts, items_out=len(refuted))
        summary = replace(summary, **counts, facts=facts)
    return ReviewStanding(
        settings=settings,
        decisions=decisions | refuted,
        summary=summary,
        covered=frozenset(row.item for row in workspace.read(COVERED)) if bounded else frozenset(),
    )


def item_counts(decisions: Iterable[Decision], standing: Container[str]) -> dict[str, int]:
    """A rejection counts for good, and any other decision only while its item stands."""
    counts = Counter(
        d.status if d.status == "rejected" or d.item in standing else "superseded" for d in decisions
    )
    return {name: counts[name] for name in ("accepted", "rejected", "pending", "superseded")}


def refuted_items(workspace: Workspace) -> dict[str, Decision]:
    """The built items that rest on a fact which review refuted, whenever they were built."""
    refuted = {key: fact for fact in workspace.read(JUDGED_FACTS) if not fact.holds for key in fact.keys}
    if not refuted:
        return {}
    pictures = {fact.scene for fact in refuted.values()}
    scenes = {
        key for key in workspace.column(ITEMS, "scene") if key and pictures.intersection(key.split("+"))
    }
    return {
        item.id: Decision(item.id, "rejected", "false_fact", fact.round, fact.scripted)
        for item in workspace.read(ITEMS, only=("scene", scenes))
        for claim in claims_of(item)
        if (fact := refuted.get(fact_key(*claim)))
    }


def named_experts(workspace: Workspace) -> dict[str, tuple[int, ...] | None]:
    """Each round's named experts.

    Format 1 named none, and counted anyone's ruling. An account that gave all of such a round's rulings
    and no vote is its expert. If the rulings came about in any other way, the result is None.
    """
    named = {round_.name: round_.named for round_ in workspace.read(NAMINGS)}
    for name in [name for name, accounts in named.items() if accounts is None]:
        verdicts = [verdict for verdict in workspace.entries(VERDICTS) if verdict.round == name]
        rulers = {verdict.reviewer for verdict in verdicts if verdict.stage == "expert"}
        voters = {verdict.reviewer for verdict in verdicts if verdict.stage == "review"}
        if len(rulers) <= 1 and not rulers & voters:
            named[name] = tuple(rulers)
    return named


def require_named_experts(workspace: Workspace) -> None:
    """Refuse to go on from decisions that may rest on a reviewer's ruling."""
    for name, accounts in named_experts(workspace).items():
        if accounts is None:
            raise InputError(
                f"Round {name} holds rulings that may not be the expert's. `turnloom review status {name}` "
                f"shows who gave them. Name the expert with `turnloom review expert {name} EMAIL`."
            )
