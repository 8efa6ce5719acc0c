"""Has a model grade a reply, or say what is true of pictures."""

from collections.abc import Callable, Sequence
from statistics import fmean

from turnloom.language.replies import parse_reply
from turnloom.models.chat import Message, Request
from turnloom.records.item import Turn
from turnloom.stages.evaluate.calls import Caller, Reply
from turnloom.stages.evaluate.grading.replies import is_number, json_object
from turnloom.stages.evaluate.strategies import prompts

_BEST = 5
_FIRST_TOKENS = 1024
_OPEN_TURN = Turn(1, "text", "")


class Judge:
    """It is never told which history a reply came from."""

    def __init__(self, ask: Caller) -> None:
        self._ask = ask

    def answer(self, text: str, pictures: Sequence[bytes], can_read: Callable[[str], bool]) -> Reply:
        request = Request((Message("user", text, tuple(pictures)),), max_tokens=_FIRST_TOKENS)
        return self._ask(request, can_read)

    def grade(
        self, prompt: str, rubric: Sequence[str], context: Sequence[tuple[str, bytes]], reply: Reply
    ) -> float | None:
        """The mean of the `marks`."""
        marks = self.marks(prompt, rubric, context, reply)
        return None if marks is None else fmean(marks)

    def marks(
        self, prompt: str, rubric: Sequence[str], context: Sequence[tuple[str, bytes]], reply: Reply
    ) -> list[float] | None:
        """From 0 to 1 for each point. `context` has a label for each picture. None if the judge fails."""
        pictures = [*context, *([("the reply to grade", reply.picture)] if reply.picture else [])]
        shown = [f"Picture {at} is {label}." for at, (label, _) in enumerate(pictures, start=1)]
        if not reply.picture:
            shown.append(f"The reply to grade is: {reply.text!r}")
        points = "\n".join(f"{at}. {point}" for at, point in enumerate(rubric, start=1))
        text = prompts()["rubric"].format(shown=" ".join(shown), prompt=prompt, points=points)

        def can_read(said: str) -> bool:
            scores = json_object(said).get("scores")
            is_list = isinstance(scores, list) and len(scores) == len(rubric)
            return is_list and all(is_number(one, _BEST) for one in scores or ())

        graded = self.answer(text, [content for _, content in pictures], can_read)
        return None if graded.error else [mark / _BEST for mark in json_object(graded.text)["scores"]]

    def resolve(self, turn: Turn, question: str, earlier: Sequence[Message]) -> tuple[str, ...] | None:
        """What is true of the pictures in `earlier`: nothing if no option is, and None if the judge fails."""
        lines = (f"{m.role.capitalize()}: {'[picture] ' * len(m.pictures)}{m.text}".strip() for m in earlier)
        text = prompts()["resolve"].format(transcript="\n".join(lines), question=question)
        reply = self.answer(
            text,
            [picture for message in earlier for picture in message.pictures],
            lambda said: bool(parse_reply(said, turn)) or parse_reply(said, _OPEN_TURN) == ("none",),
        )
        return None if reply.error else parse_reply(reply.text, turn)
