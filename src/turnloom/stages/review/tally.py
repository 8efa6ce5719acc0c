"""From verdicts to decisions: agreeing reviewers decide, and otherwise the expert does."""

from collections import Counter, defaultdict
from collections.abc import Container, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

from turnloom.records.item import Item
from turnloom.records.reviewing import Decision, Rewording, Verdict
from turnloom.stages.review.rounds import Assignment, Round, all_rounds, assignments
from turnloom.workspace import Workspace, views
from turnloom.workspace.reviews import VERDICTS, refuted_items
from turnloom.workspace.rewordings import UNUSED_REWORDINGS, reworded

_PRECEDENCE = {"pending": 0, "accepted": 1, "rejected": 2}


@dataclass(frozen=True)
class Case:
    """A first-stage task, with each reviewer's latest verdict and the expert's."""

    round: Round
    assignment: Assignment
    votes: tuple[Verdict, ...]
    ruling: Verdict | None
    voters: frozenset[int] = frozenset()
    """Everyone who ever voted on it, even if the vote was deleted. None of them may rule."""
    ignored: tuple[Verdict, ...] = ()
    """Rulings by someone who is no expert, or who voted."""
    skipped: int = 0
    """Reviewers who skipped it, and have no vote."""
    gone: bool = False
    """Its item no longer exists, or rests on a refuted fact."""
    wording_problem: str = ""
    """Why the expert's wording of it is not used."""

    @property
    def item(self) -> Item:
        return self.assignment.item

    @property
    def has_quorum(self) -> bool:
        return len(self.votes) >= self.round.reviewers

    @property
    def votes_lacking(self) -> int:
        """A skip takes the place of a vote: there may be nobody else to give one."""
        if not self.is_for_reviewers:
            return 0
        return max(0, self.round.reviewers - len(self.votes) - self.skipped)

    @property
    def is_for_reviewers(self) -> bool:
        return not (self.gone or self.has_quorum or self.ruling)

    @property
    def is_for_expert(self) -> bool:
        return not self.gone and (self.decision.reason == "awaiting_expert" or bool(self.wording_problem))

    @property
    def deciders(self) -> tuple[Verdict, ...]:
        return (self.ruling,) if self.ruling else self.votes if self._unanimous else ()

    @property
    def decision(self) -> Decision:
        decide = partial(Decision, self.item.id, round=self.round.name, scripted=self.round.scripted)
        if not (deciders := self.deciders):
            is_heard = len(self.votes) + self.skipped >= self.round.reviewers
            return decide("pending", "awaiting_expert" if is_heard else "awaiting_reviewers")
        defects = Counter(t.verdict for vote in deciders for t in vote.turns if t.verdict != "right")
        if defects:
            return decide("rejected", max(sorted(defects), key=defects.__getitem__))
        # An item that comes through a better box unchanged was right all along.
        is_wrong = any(patch.action != "move" or self.gone for patch in deciders[0].patches)
        return decide("rejected", "wrong_answer") if is_wrong else decide("accepted")

    @property
    def rewording(self) -> Rewording | None:
        """The expert's new prompts, if they mend all that the expert found."""
        if self.ruling is None or self.ruling.patches or not self.ruling.faulty_turns:
            return None
        for said in self.ruling.turns:
            if said.verdict != "right" and not (
                said.wording and said.verdict in ("bad_wording", "ambiguous")
            ):
                return None
        pairs = zip(self.ruling.turns, self.item.turns, strict=True)
        return Rewording(
            self.item.id, tuple(said.wording or turn.prompt for said, turn in pairs), self.ruling.key
        )

    @property
    def reworded_id(self) -> str:
        """The id of the item in the expert's words; empty if there are none."""
        return reworded(self.item, rewording.prompts).id if (rewording := self.rewording) else ""

    @property
    def _unanimous(self) -> bool:
        if not self.has_quorum or any(vote.correction for vote in self.votes):
            return False
        faulty = [vote.faulty_turns for vote in self.votes]
        if self.round.facts:
            return all(marked == faulty[0] for marked in faulty)
        # Reviewers who all miss a hidden answer may have met a hard item, not a wrong one.
        return not any(faulty) or (not self.round.hide_gold and bool(set.intersection(*faulty)))


@dataclass(frozen=True)
class Tally:
    """One round's tasks, and the verdicts on them that count."""

    round: Round
    tasks: list[Assignment]
    cases: list[Case]
    checks: list[Case]
    """The planted tasks, which decide nothing."""

    @property
    def unused_wordings(self) -> dict[str, str]:
        return {case.item.id: case.wording_problem for case in self.cases if case.wording_problem}

    @property
    def has_verdicts(self) -> bool:
        return any(case.votes for case in self.cases + self.checks)


def standing_items(workspace: Workspace) -> set[str]:
    return views.item_ids(workspace) - refuted_items(workspace).keys()


def tally(workspace: Workspace, round_: Round, standing: Container[str] | None = None) -> Tally:
    standing = standing_items(workspace) if standing is None else standing
    tasks = assignments(workspace, round_)
    logged = sorted((each for each in workspace.entries(VERDICTS) if each.round == round_.name), key=_age)
    voters: dict[str, set[int]] = defaultdict(set)
    for verdict in logged:
        if verdict.stage == "review":
            voters[verdict.item].add(verdict.reviewer)
    newest = {(verdict.task, verdict.annotation, verdict.reviewer): verdict for verdict in logged}
    latest: dict[tuple[str, str], dict[int, Verdict]] = defaultdict(dict)
    deleted, experts = set(round_.deleted), round_.experts
    for verdict in sorted(newest.values(), key=_age):
        if verdict.key not in deleted:
            latest[verdict.stage, verdict.item][verdict.reviewer] = verdict

    skippers: dict[str, set[int]] = defaultdict(set)
    for skip in round_.skips:
        skippers[skip.task].add(skip.reviewer)
    problems = {row.item: row.problem for row in workspace.read(UNUSED_REWORDINGS)}

    def case_of(task: Assignment) -> Case:
        item = task.item.id
        rulings, entitled = latest["expert", item].values(), experts - voters[item]
        case = Case(
            round_,
            task,
            votes=tuple(vote for _, vote in sorted(latest["review", item].items())),
            ruling=max((each for each in rulings if each.reviewer in entitled), key=_age, default=None),
            voters=frozenset(voters[item]),
            ignored=tuple(each for each in rulings if each.reviewer not in entitled),
            skipped=len(skippers[task.task] - latest["review", item].keys()),
            gone=not (round_.facts or task.plant or item in standing),
        )
        return replace(case, wording_problem=problems.get(case.reworded_id, ""))

    cases = [case_of(task) for task in sorted(tasks, key=lambda task: task.task) if task.stage == "review"]
    checks = [case for case in cases if case.assignment.plant]
    return Tally(round_, tasks, [case for case in cases if not case.assignment.plant], checks)


def all_tallies(workspace: Workspace) -> list[Tally]:
    standing = standing_items(workspace)
    return [tally(workspace, round_, standing) for round_ in all_rounds(workspace)]


def in_force(tallies: Sequence[Tally]) -> list[Tally]:
    """Scripted rounds are rehearsals: they stop counting once people have given a verdict."""
    by_people = [each for each in tallies if not each.round.scripted]
    return by_people if any(each.has_verdicts for each in by_people) else list(tallies)


def decisions(tallies: Iterable[Tally]) -> dict[str, Decision]:
    """Over several rounds, a rejection outweighs an acceptance, and either outweighs waiting."""
    standing: dict[str, Decision] = {}
    for decision in (decision for each in tallies for decision in _round_decisions(each)):
        earlier = standing.setdefault(decision.item, decision)
        if _PRECEDENCE[decision.status] > _PRECEDENCE[earlier.status]:
            standing[decision.item] = decision
    return standing


def _round_decisions(each: Tally) -> Iterator[Decision]:
    for case in () if each.round.facts else each.cases:
        yield case.decision
        if case.rewording and not case.wording_problem:
            yield Decision(case.reworded_id, "accepted", "", each.round.name, each.round.scripted)


def _age(verdict: Verdict) -> tuple[str, int]:
    return verdict.updated, verdict.annotation
