"""The measurements of review: agreement, reviewers' work, defect rates and the error left unreviewed."""

from collections import Counter, defaultdict
from collections.abc import Collection, Container, Iterable, Iterator, Sequence
from statistics import fmean, median

from turnloom.language.choices import is_right
from turnloom.records.base import Record
from turnloom.records.item import Item
from turnloom.records.reviewing import (
    CountedEstimate,
    ErrorBound,
    FactFigures,
    JudgedFact,
    ReviewerFigures,
    ReviewSummary,
    Verdict,
)
from turnloom.stages.review.rounds import Plant
from turnloom.stages.review.sheets import judged_facts
from turnloom.stages.review.tally import Case, Tally, decisions
from turnloom.statistics.acceptance import most_defects_left
from turnloom.statistics.agreement import krippendorff_alpha
from turnloom.statistics.cluster_robust import numbered, share_estimate
from turnloom.workspace.reviews import item_counts

# A task that was open for longer was left open.
_LONGEST_SECONDS = 600


class TaskDefects(Record, frozen=True):
    """What review found in one task type."""

    task: str
    decided: int
    defects: dict[str, int]
    rate: CountedEstimate | None
    """From the random sample alone: the other items were chosen for being doubtful."""


def summarise(
    tallies: Sequence[Tally], error: ErrorBound | None, standing: Container[str], *, on_facts: bool = False
) -> ReviewSummary:
    """The figures of these rounds together, with reviewers under pseudonyms.

    Agreement and rulings are those on items, or else those `on_facts`.
    """
    cases = [case for each in tallies if each.round.facts == on_facts for case in each.cases]
    # Answering blind is another task than checking, so the two kinds of vote are not pooled.
    checking = [case for case in cases if not case.round.hide_gold and len(case.votes) > 1]
    paired = checking or [case for case in cases if len(case.votes) > 1]
    soundness, turn_verdicts = defaultdict(list), defaultdict(list)
    for case in paired:
        soundness[case.item.group].append([not vote.faulty_turns for vote in case.votes])
        for said in zip(*(vote.turns for vote in case.votes), strict=True):
            turn_verdicts[case.item.group].append([turn.verdict for turn in said])
    agreed = sum(len(set(votes)) == 1 for group in soundness.values() for votes in group)
    voted = [each for each in tallies if each.has_verdicts] or tallies
    counts = item_counts(decisions(tallies).values(), standing)
    return ReviewSummary(
        rounds=tuple(each.round.name for each in voted),
        scripted=any(each.round.scripted for each in voted),
        accepted=counts["accepted"],
        rejected=counts["rejected"],
        pending=counts["pending"],
        superseded=counts["superseded"],
        adjudicated=sum(case.ruling is not None for case in cases),
        reviewers=tuple(reviewer_figures(tallies).values()),
        alpha=krippendorff_alpha(list(soundness.values())),
        turn_alpha=krippendorff_alpha(list(turn_verdicts.values())),
        agreement=agreed / len(paired) if paired else None,
        error=error,
        baseline=_baseline(cases),
        facts=_fact_figures(tallies),
    )


def facts_decided(tallies: Sequence[Tally]) -> Iterator[JudgedFact]:
    for case in (case for each in tallies if each.round.facts for case in each.cases if case.deciders):
        yield from judged_facts(case.item, case.deciders[0], case.round.scripted)


def _fact_figures(tallies: Sequence[Tally]) -> FactFigures | None:
    sheets = [case for each in tallies if each.round.facts for case in each.cases]
    holds = Counter(fact.holds for fact in facts_decided(tallies))
    pending = sum(len(case.item.turns) for case in sheets if not case.deciders)
    pictures = len({case.item.scene for case in sheets})
    return FactFigures(pictures, holds[True], holds[False], pending) if sheets else None


def hours_left(each: Tally, tallies: Sequence[Tally]) -> float | None:
    """Everyone's hours together, at the round's mean pace. Until it has one, at that of rounds like it."""

    def pace(verdicts: Iterable[Verdict | None]) -> float | None:
        seconds = [min(one.seconds, _LONGEST_SECONDS) for one in verdicts if one and one.seconds]
        return fmean(seconds) if seconds else None

    alike = [
        t for t in tallies if (t.round.facts, t.round.scripted) == (each.round.facts, each.round.scripted)
    ]
    cases = [case for one in ([each] if each.has_verdicts else alike) for case in one.cases + one.checks]
    if (vote := pace(vote for case in cases for vote in case.votes)) is None:
        return None
    ruling = pace(case.ruling for case in cases) or vote
    votes = sum(case.votes_lacking for case in each.cases + each.checks)
    return (votes * vote + sum(case.is_for_expert for case in each.cases) * ruling) / 3600


def reviewer_figures(tallies: Sequence[Tally]) -> dict[str, ReviewerFigures]:
    """Pseudonymous figures, by each reviewer's address, or their user id where that is unknown."""
    emails = {(each.round.server, p.reviewer): p.email for each in tallies for p in each.round.people}
    work: dict[str, list[tuple[Verdict, Plant | None]]] = defaultdict(list)
    for each in tallies:
        votes = [(vote, case.assignment.plant) for case in each.cases + each.checks for vote in case.votes]
        for vote, plant in sorted(votes, key=lambda pair: pair[0].reviewer):
            work[emails.get((each.round.server, vote.reviewer), f"user {vote.reviewer}")].append(
                (vote, plant)
            )
    figures = {}
    for number, (person, done) in enumerate(work.items(), start=1):
        seconds = [vote.seconds for vote, _ in done if vote.seconds]
        figures[person] = ReviewerFigures(
            name=f"Reviewer {number}",
            tasks=len(done),
            flagged=sum(bool(vote.faulty_turns) for vote, plant in done if not plant),
            median_seconds=round(median(seconds), 1) if seconds else None,
            planted=sum(plant is not None for _, plant in done),
            caught=sum(
                not vote.faulty_turns.isdisjoint((plant.turn, *plant.also)) for vote, plant in done if plant
            ),
        )
    return figures


def error_bound(each: Tally, unreviewed: Collection[str]) -> ErrorBound | None:
    """The bound for `unreviewed`, which are items of the round's frame. None without them or a verdict."""
    sample = set(each.round.sample)
    statuses = Counter(c.decision.status for c in each.cases if c.item.id in sample and not c.gone)
    decided = len(sample) - statuses["pending"]
    if not decided or not unreviewed:
        return None
    # Items that stay undecided, or were corrected away, are no random part of the sample: take the worst.
    left = most_defects_left(len(each.round.frame), len(sample), len(sample) - statuses["accepted"])
    others = set(each.round.frame) - sample
    found = sum(case.decision.status == "rejected" for case in each.cases if case.item.id in others)
    return ErrorBound(
        round=each.round.name,
        population=len(each.round.frame),
        sampled=len(sample),
        defective=decided - statuses["accepted"],
        undecided=statuses["pending"],
        unreviewed=len(unreviewed),
        rate=1 - statuses["accepted"] / decided,
        bound=min(1.0, max(0, left - found) / len(unreviewed)),
        sequential=True,
    )


def defects_by_task(each: Tally) -> tuple[TaskDefects, ...]:
    sample = set(each.round.sample)
    by_task = defaultdict(list)
    for case in each.cases:
        if case.decision.status != "pending" and not each.round.facts:
            by_task[case.item.task].append(case)
    return tuple(
        TaskDefects(
            task,
            len(cases),
            dict(Counter(c.decision.reason for c in cases if c.decision.status == "rejected")),
            _share([(c.item.group, c.decision.status == "rejected") for c in cases if c.item.id in sample]),
        )
        for task, cases in sorted(by_task.items())
    )


def _baseline(cases: Sequence[Case]) -> CountedEstimate | None:
    """Disputed items count, or the turns that people miss would drop out; rejected ones do not."""
    return _share(
        [
            (case.item.group, is_right(said.reply, turn.answers, turn))
            for case in cases
            if case.round.hide_gold and case.item.kind == "chain" and case.decision.status != "rejected"
            for vote in case.votes
            for turn, said in zip(case.item.turns, vote.turns, strict=True)
            if said.reply and turn.turn not in _given_away(case.item)
        ]
    )


def _given_away(item: Item) -> set[int]:
    """Turns that an image turn builds on: its target and checklist are shown, and may hold their answers."""
    turns: set[int] = set()
    for turn in reversed(item.turns):
        if turn.output == "image" or turn.turn in turns:
            turns.update(edge.turn for edge in turn.depends_on)
    return turns


def _share(observations: Sequence[tuple[str, bool]]) -> CountedEstimate | None:
    """The share of hits, with an interval that allows for observations on the same picture."""
    if not observations:
        return None
    groups, hits = zip(*observations, strict=True)
    share = share_estimate(hits, numbered(groups))
    if share is None or share.low is None or share.high is None:  # One picture says nothing of others.
        return CountedEstimate(sum(hits) / len(hits), 0.0, 1.0, len(hits))
    return CountedEstimate(share.value, share.low, share.high, len(hits))
