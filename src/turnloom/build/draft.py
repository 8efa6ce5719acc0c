"""What steps propose, and what a chain remembers of the turns it has taken."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from turnloom.build.runner import Runner
from turnloom.language import wording
from turnloom.programs.interpreter import Run
from turnloom.programs.values import Expression, Picture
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


@dataclass(slots=True)
class Said:
    """A turn of the chain being built. Pass it to a later step, which will point back at it."""

    number: int
    draft: Draft
    run: Run
    variant: int
    options: tuple[str, ...]
    alternatives: Iterator[Draft]
    """The other turns that the builder could have put here, from which witnesses are drawn."""
    runner: Runner
    history: tuple[Run, ...]
    """The runs of the turns before it."""
    _siblings: list[tuple[Draft, Run]] = field(default_factory=list)

    def histories(self, kind: EdgeKind) -> Iterator[tuple[Draft, Run]]:
        """One alternative for each other result that a read of this kind could get."""
        seen = {_result(self.run, kind), None}
        for draft, run in self._sound_alternatives():
            if (result := _result(run, kind)) not in seen:
                seen.add(result)
                yield draft, run

    def _sound_alternatives(self) -> Iterator[tuple[Draft, Run]]:
        """Each is drafted and run only once it is needed, and then kept."""
        yield from self._siblings
        own_prompt = self.draft.prompt(self.variant) if self.run.free else ""
        for draft in self.alternatives:
            # Where the model is free, the other histories are its other replies to the same prompt.
            if self.run.free and (draft.prompt(self.variant) != own_prompt or self._offers_others(draft)):
                continue
            run = self.runner.attempt(draft.program, self.history)
            if isinstance(run, Run) and run.free == self.run.free and run.follows == self.run.follows:
                self._siblings.append((draft, run))
                yield draft, run

    def _offers_others(self, draft: Draft) -> bool:
        return self.run.free == "choice" and draft.program[2:] != self.draft.program[2:]


def _result(run: Run, kind: EdgeKind) -> object:
    if kind == "reference":
        return run.topic
    return run.rule if kind == "rule" else run.gold_text
