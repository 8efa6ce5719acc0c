"""What steps propose, and what a chain remembers of the turns it has taken."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from turnloom.language.wording import SHORT, Wording
from turnloom.programs.facts import Facts
from turnloom.programs.interpreter import Trace, finish_trace
from turnloom.programs.values import Expression, Target, VoidError
from turnloom.records.item import EdgeKind


class Runner:
    """A program's result is fixed by the turns it reads, so chains share it. Its `history` is left empty."""

    def __init__(self, facts: Facts) -> None:
        self._facts = facts
        # For each program a tree: a fork is a turn that is read and a branch for each run seen there,
        # and a leaf is a run or the reason why there is none.
        self._known: dict[Expression, Any] = {}

    def attempt(self, program: Expression, history: Sequence[Trace]) -> Trace | str:
        """The run, or the reason why the program is void. `history` must have come from here."""
        node = self._known.get(program)
        while type(node) is tuple:
            turn, branches = node
            node = branches.get(id(history[turn - 1])) if turn <= len(history) else None
        return self._learn(program, history) if node is None else node

    def _learn(self, program: Expression, history: Sequence[Trace]) -> Trace | str:
        trace = Trace(self._facts, history)
        result: Trace | str
        try:
            result = finish_trace(program, trace)
        except VoidError as error:
            result = error.reason
        trace.history = ()
        if result != "no_such_turn":
            branches: dict[Any, Any] = self._known
            key: object = program
            for turn in trace.reads:
                branches, key = branches.setdefault(key, (turn, {}))[1], id(history[turn - 1])
            branches[key] = result
        return result


class Phrase(NamedTuple):
    """Part of a turn: how it is computed, how it is worded, and how it is worded without the history."""

    program: Any
    text: str
    alone: str | None
    """None where nothing can stand in for the history."""
    shows: Target | str | None = None
    """The picture that must come with `alone`: a target, or a source picture's name."""
    goes_without_saying: bool = False
    """It is the picture that the talk is about, so a short wording may leave it out."""


class Draft(NamedTuple):
    """A turn that a step proposes. `slots` fill the wording that `template` names."""

    program: Expression
    template: str
    slots: Mapping[str, Phrase | str | int]
    alone_template: str | None = None
    """The standalone twin's wording, where that needs more than other slots."""

    def prompt(self, wording: Wording, variant: int) -> str:
        slots = {name: s.text if isinstance(s, Phrase) else s for name, s in self.slots.items()}
        picture = self.slots.get("picture")
        if (
            isinstance(picture, Phrase)
            and picture.goes_without_saying
            and self.template + SHORT in wording.prompts
        ):
            is_new = picture.shows is not None
            slots |= {"now": " now" * is_new, "then": "now " * (is_new and variant % 7 == 0)}
            return wording.prompt(self.template + SHORT, variant, slots)
        return wording.prompt(self.template, variant, slots)

    def twin(self, wording: Wording, variant: int) -> str | None:
        slots = {name: s.alone if isinstance(s, Phrase) else s for name, s in self.slots.items()}
        if None in slots.values():
            return None
        return wording.prompt(self.alone_template or self.template, variant, slots)


class StuckError(Exception):
    """No draft of a step can be the chain's next turn."""

    def __init__(self, reason: str) -> None:
        self.reason = reason


@dataclass(slots=True)
class BuiltTurn:
    """A turn of the chain being built. Pass it to a later step, which will point back at it."""

    number: int
    draft: Draft
    trace: Trace
    variant: int
    options: tuple[str, ...]
    alternatives: Iterator[Draft]
    """The other turns that the builder could have put here, from which witnesses are drawn."""
    runner: Runner
    history: tuple[Trace, ...]
    """The runs of the turns before it."""
    _siblings: list[tuple[Draft, Trace]] = field(default_factory=list)

    def histories(self, kind: EdgeKind) -> Iterator[tuple[Draft, Trace]]:
        """One alternative for each other result that a read of this kind could get."""
        seen = {_result(self.trace, kind), None}
        for draft, trace in self._sound_alternatives():
            if (result := _result(trace, kind)) not in seen:
                seen.add(result)
                yield draft, trace

    def _sound_alternatives(self) -> Iterator[tuple[Draft, Trace]]:
        """Each is drafted and run only once it is needed, and then kept."""
        yield from self._siblings
        wording = self.trace.facts.wording
        own_prompt = self.draft.prompt(wording, self.variant) if self.trace.free else ""
        for draft in self.alternatives:
            # Where the model is free, the other histories are its other replies to the same prompt.
            if self.trace.free and (
                draft.prompt(wording, self.variant) != own_prompt or self._offers_others(draft)
            ):
                continue
            trace = self.runner.attempt(draft.program, self.history)
            if (
                isinstance(trace, Trace)
                and trace.free == self.trace.free
                and trace.follows == self.trace.follows
            ):
                self._siblings.append((draft, trace))
                yield draft, trace

    def _offers_others(self, draft: Draft) -> bool:
        return self.trace.free == "choice" and draft.program[2:] != self.draft.program[2:]


def _result(trace: Trace, kind: EdgeKind) -> object:
    if kind == "reference":
        return trace.topic
    return trace.rule if kind == "rule" else trace.gold_text
