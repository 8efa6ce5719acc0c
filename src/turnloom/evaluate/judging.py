"""The two things that a judge is asked: to grade on a rubric, and to read a model's own pictures."""

from collections.abc import Callable, Sequence

from turnloom.evaluate.calls import Reply
from turnloom.evaluate.models.protocol import Message, Request
from turnloom.evaluate.prompts import prompts
from turnloom.evaluate.replies import is_number, json_object, parse_reply
from turnloom.language.english import normal_answer
from turnloom.records.item import Turn

_BEST = 5
_MOST_TOKENS = 1024


class Judge:
    """It is never told which history a reply came from."""

    def __init__(self, ask: Callable[[Request], Reply]) -> None:
        self._ask = ask

    def answer(self, text: str, pictures: Sequence[bytes]) -> Reply:
        return self._ask(Request((Message("user", text, tuple(pictures)),), max_tokens=_MOST_TOKENS))

    def grade(
        self, prompt: str, rubric: Sequence[str], context: Sequence[tuple[str, bytes]], reply: Reply
    ) -> float | None:
        """The mean of the points, from 0 to 1. `context` has a label for each picture. None if it fails."""
        pictures = [*context, *([("the reply to grade", reply.picture)] if reply.picture else [])]
        shown = [f"Picture {at} is {label}." for at, (label, _) in enumerate(pictures, start=1)]
        if not reply.picture:
            shown.append(f"The reply to grade is: {reply.text!r}")
        points = "\n".join(f"{at}. {point}" for at, point in enumerate(rubric, start=1))
        text = prompts()["rubric"].format(shown=" ".join(shown), prompt=prompt, points=points)
        scores = json_object(self.answer(text, [content for _, content in pictures]).text).get("scores")
        if not isinstance(scores, list) or len(scores) != len(rubric):
            return None
        return sum(scores) / len(scores) / _BEST if all(is_number(one, _BEST) for one in scores) else None

    def resolve(self, turn: Turn, question: str, earlier: Sequence[Message]) -> tuple[str, ...] | None:
        """What is true of the pictures in `earlier`: nothing if no option is, and None if the judge fails."""
        lines = (f"{m.role.capitalize()}: {'[picture] ' * len(m.pictures)}{m.text}".strip() for m in earlier)
        text = prompts()["resolve"].format(transcript="\n".join(lines), question=question)
        reply = self.answer(text, [picture for message in earlier for picture in message.pictures])
        return parse_reply(reply.text, turn) or (() if normal_answer(reply.text) == "none" else None)
