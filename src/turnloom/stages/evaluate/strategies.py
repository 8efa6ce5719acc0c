"""Ways to spend more calls on one turn. Only the final reply enters the history."""

import re
from collections import Counter
from collections.abc import Callable
from dataclasses import replace

from turnloom.language.replies import parse_reply, without_reasoning
from turnloom.models.chat import Message, Output, Request
from turnloom.records.item import Turn
from turnloom.records.run import RunOptions, Strategy
from turnloom.resources import builder_table
from turnloom.stages.evaluate.calls import Reply

_SAMPLING_TEMPERATURE = 0.7
_RATING = re.compile(r"\b(10|\d(?:\.\d+)?)\b")
_SCALE = re.compile(r"(?:0 to|out of|/) ?10")


def prompts() -> dict[str, str]:
    """What judges and strategies tell a model."""
    return builder_table("evaluation.toml")


class _FailedError(Exception):
    """Without one of its calls, a strategy is not the one that is being measured."""


class Attempt:
    """The calls for one turn, and their cost."""

    def __init__(self, ask: Callable[[Request], Reply], options: RunOptions, turn: Turn) -> None:
        self._ask, self._options, self._turn = ask, options, turn
        self._spent: list[Reply] = []

    def reply(self, strategy: Strategy, messages: tuple[Message, ...]) -> Reply:
        ways = {"direct": self._direct, "cot": self._think, "verify": self._verify, "best_of_n": self._best}
        try:
            final = ways[strategy](messages)
        except _FailedError:
            final = self._spent[-1]
        counted = [reply.tokens for reply in self._spent if reply.tokens is not None]
        return replace(final, calls=len(self._spent), tokens=sum(counted) if counted else None)

    def _direct(self, messages: tuple[Message, ...]) -> Reply:
        return self._call(messages, self._turn.output)

    def _think(self, messages: tuple[Message, ...]) -> Reply:
        *earlier, last = messages
        wording = prompts()["think" if self._turn.output == "text" else "plan"]
        asked = (*earlier, replace(last, text=wording.format(prompt=last.text)))
        thought = self._call(asked, "text")
        if self._turn.output == "text":
            return thought
        return self._direct(_continued(asked, thought, prompts()["follow_plan"].format(prompt=last.text)))

    def _verify(self, messages: tuple[Message, ...]) -> Reply:
        first = self._direct(messages)
        is_text = self._turn.output == "text"
        asked = _continued(messages, first, prompts()["verify_text" if is_text else "verify_picture"])
        check = self._call(asked, "text")
        if is_text:
            return check if parse_reply(check.text, self._turn) else first
        if re.match(r"\W*correct\b", without_reasoning(check.text), re.IGNORECASE):
            return first
        return self._direct(_continued(asked, check, prompts()["redraw"].format(prompt=messages[-1].text)))

    def _best(self, messages: tuple[Message, ...]) -> Reply:
        """The candidate that the model rates highest, and among equals the one that it gave most often."""
        seeds = range(1, self._options.best_of + 1)
        drawn = [self._call(messages, self._turn.output, seed) for seed in seeds]
        usable = [(name, reply) for reply in drawn if (name := self._identity(reply))]
        votes, distinct = Counter(name for name, _ in usable), dict(usable)
        if len(distinct) < 2:
            return next(iter(distinct.values()), drawn[0])
        ratings = {name: self._rating(messages, reply) for name, reply in distinct.items()}
        return distinct[max(distinct, key=lambda name: (ratings[name], votes[name]))]

    def _identity(self, reply: Reply) -> tuple[str, ...]:
        if reply.picture_name:
            return (reply.picture_name,)
        return (reply.text,) if self._turn.rubric and reply.text else parse_reply(reply.text, self._turn)

    def _rating(self, messages: tuple[Message, ...], reply: Reply) -> float:
        rated = self._call(_continued(messages, reply, prompts()["rate"]), "text")
        rating = _RATING.search(_SCALE.sub("", without_reasoning(rated.text)))
        return float(rating[1]) if rating else -1

    def _call(self, messages: tuple[Message, ...], output: Output, seed: int = 0) -> Reply:
        temperature = _SAMPLING_TEMPERATURE if seed else 0
        self._spent.append(self._ask(Request(messages, output, temperature=temperature, seed=seed)))
        if self._spent[-1].error:
            raise _FailedError
        return self._spent[-1]


def said(reply: Reply) -> Message:
    """A reply as the next turn sees it."""
    if reply.picture:
        return Message("assistant", pictures=(reply.picture,))
    return Message("assistant", reply.text or "(no reply)")


def _continued(messages: tuple[Message, ...], reply: Reply, text: str) -> tuple[Message, ...]:
    return (*messages, said(reply), Message("user", text))
