"""What steps propose, and what a chain remembers of the turns it has taken."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

from turnloom.language import wording
from turnloom.programs.interpreter import Run, run_program
from turnloom.programs.values import Expression, Picture, VoidError
from turnloom.records.item import EdgeKind


class Phrase(NamedTuple):
    """Part of a turn: how it is computed, how it is worded, and how it is worded without the history."""

    program: Any
    text: str
    alone: str | None
    """None where nothing can stand in for the history."""
    shows: Picture | None = None
    """The picture that must come with `alone`."""


class Draft(NamedTuple):
    """A turn that a step proposes. `slots` fill the wording that `template` names."""

    program: Expression
    template: str
    slots: Mapping[str, Phrase | str | int]
    alone_template: str | None = None
    """The standalone twin's wording, where that needs more than other slots."""

    def prompt(self, variant: int) -> str:
        slots = {name: s.text if isinstance(s, Phrase) else s for name, s in self.slots.items()}
        return wording.prompt(self.template, variant, **slots)

    def twin(self, variant: int) -> str | None:
        slots = {name: s.alone if isinstance(s, Phrase) else s for name, s in self.slots.items()}
        if None in slots.values():
            return None
        return wording.prompt(self.alone_template or self.template, variant, **slots)


class StuckError(Exception):
    """No draft of a step can be the chain's next turn."""

    def __init__(self, reason: str) -> None:
        self.reason = reason


@dataclass
class Said:
    """A turn of the chain being built. Pass it to a later step, which will point back at it."""

    number: int
    draft: Draft
    run: Run
    variant: int
    options: tuple[str, ...]
    alternatives: Iterable[Draft]

    @cached_property
    def siblings(self) -> list[tuple[Draft, Run]]:
        """The other turns that the same step could have put here, from which witnesses are drawn."""
        own_prompt = self.draft.prompt(self.variant)
        found = []
        for draft in self.alternatives:
            # Where the model is free, the other histories are its other replies to the same prompt.
            if self.run.free and (draft.prompt(self.variant) != own_prompt or self._offers_others(draft)):
                continue
            try:
                found.append((draft, run_program(draft.program, self.run.facts, self.run.history)))
            except VoidError:
                continue
        return found

    def histories(self, kind: EdgeKind) -> list[tuple[Draft, Run]]:
        """One sibling for each other result that a read of this kind could get."""
        distinct = {_result(self.run, kind): (self.draft, self.run)}
        for draft, run in self.siblings:
            distinct.setdefault(_result(run, kind), (draft, run))
        return list(distinct.values())[1:]

    def _offers_others(self, draft: Draft) -> bool:
        return self.run.free == "choice" and draft.program[2:] != self.draft.program[2:]


def _result(run: Run, kind: EdgeKind) -> object:
    if kind == "reference":
        return run.topic
    return run.rule if kind == "rule" else run.gold_text
