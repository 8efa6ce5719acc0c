"""Finds a witness for each read of a drafted turn, and measures what is left to a solver with no history."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import product
from random import Random

from turnloom.build.draft import Draft, Said
from turnloom.build.options import choose_options
from turnloom.programs.interpreter import Run, program_text, run_program
from turnloom.programs.proof import evidence_for, is_witness, under_witness, witness_reply
from turnloom.programs.values import VoidError
from turnloom.records.item import Edge, Witness

_HISTORIES_PER_PARENT = 8


@dataclass(frozen=True)
class Counterfactual:
    """Another earlier turn, and the drafted turn under it."""

    draft: Draft
    earlier: Run
    later: Run


@dataclass(frozen=True)
class Proof:
    options: tuple[str, ...]
    edges: tuple[Edge, ...]
    witnesses: tuple[Counterfactual, ...]
    floor: float | None


def prove(draft: Draft, run: Run, said: Sequence[Said], plausible: Collection[str], random: Random) -> Proof:
    """Options and edges for a turn. Raises `VoidError` if it could be answered without a turn it reads."""
    provable = [turn for turn in sorted(run.reads) if evidence_for(run, turn) == "witness"]
    others = {turn: _counterfactuals(draft, run, said[turn - 1]) for turn in provable}
    options: tuple[str, ...] = ()
    if run.answer is not None:
        rivals = [[c.later.answer for c in each if c.later.answer] for each in others.values()]
        options = choose_options(run.answer, rivals, plausible, random)
        if not run.answer.fits(options) or len(options) == 1:
            raise VoidError("too_few_options")

    witnesses = {}
    for turn, each in others.items():
        found = [other for other in each if is_witness(run, other.later, options)]
        if not found:
            raise VoidError("no_witness")
        if said[turn - 1].run.free and any(c.later.answer and not c.later.answer.fits(options) for c in each):
            raise VoidError("choice_leaves_no_answer")
        witnesses[turn] = random.choice(found)

    edges = tuple(
        Edge(turn, kind, evidence_for(run, turn), _witness(witnesses.get(turn), said[turn - 1], random))
        for turn, kind in sorted(run.reads.items())
    )
    floor = _floor(draft, run, others, options) if others and options and not run.follows else None
    return Proof(options, edges, tuple(witnesses.values()), floor)


def _counterfactuals(draft: Draft, run: Run, parent: Said) -> list[Counterfactual]:
    found = []
    for other_draft, other in parent.histories(run.reads[parent.number]):
        try:
            later = under_witness(draft.program, run.history, parent.number, other)
        except VoidError:
            if parent.run.free:
                raise VoidError("choice_leaves_no_answer") from None
            continue
        found.append(Counterfactual(other_draft, other, later))
        enough = later.gold != run.gold if run.answer is None else len(found) == _HISTORIES_PER_PARENT
        if enough and not parent.run.free:
            break
    if all(other.later.gold == run.gold for other in found):
        raise VoidError("no_witness")
    return found


def _witness(other: Counterfactual | None, parent: Said, random: Random) -> Witness | None:
    if other is None:
        return None
    answer = other.earlier.answer
    options: tuple[str, ...] = ()
    if answer is not None:
        options = parent.options if answer.fits(parent.options) else choose_options(answer, (), (), random)
    return Witness(
        prompt=other.draft.prompt(parent.variant),
        answers=witness_reply(other.earlier),
        then=other.later.gold_text,
        options=options,
        program=program_text(other.draft.program),
    )


def _floor(
    draft: Draft, run: Run, others: dict[int, list[Counterfactual]], options: tuple[str, ...]
) -> float:
    """The chance of being right by picking the answer that most of the possible histories give."""
    if len(others) == 1:
        (each,) = others.values()
        outcomes = [run, *(other.later for other in each)]
    else:
        outcomes = []
        for earlier in product(
            *([run.history[t - 1], *(c.earlier for c in each)] for t, each in others.items())
        ):
            history = list(run.history)
            for turn, other in zip(others, earlier, strict=True):
                history[turn - 1] = other
            try:
                outcomes.append(run_program(draft.program, run.facts, history))
            except VoidError:
                continue
    tally = Counter(each.gold for each in outcomes if each.answer and each.answer.fits(options))
    commonest = [gold for gold, times in tally.items() if times == max(tally.values())]
    return round((run.gold in commonest) / len(commonest), 4)
