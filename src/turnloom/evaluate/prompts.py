"""The words that models and judges are given."""

import tomllib
from functools import cache
from string import ascii_uppercase

from turnloom.records.item import Turn
from turnloom.resources import data_folder


@cache
def prompts() -> dict[str, str]:
    return tomllib.loads((data_folder("builders") / "evaluation.toml").read_text(encoding="utf-8"))


def with_options(prompt: str, turn: Turn) -> str:
    """The prompt with its lettered options, and how to reply."""
    if not turn.options:
        return prompt
    options = (f"{letter}. {option}" for letter, option in zip(ascii_uppercase, turn.options, strict=False))
    reply = "the letters of all the right options, separated by commas" if turn.multiple else "one letter"
    return "\n".join([prompt, *options, f"Answer with {reply}."])


def letters_of(answers: tuple[str, ...], turn: Turn) -> list[str]:
    lettered = zip(ascii_uppercase, turn.options, strict=False)
    return [letter for letter, option in lettered if option in answers]


def as_reply(answers: tuple[str, ...], turn: Turn) -> str:
    """What a model that follows the instruction would write to give these answers."""
    return ", ".join(letters_of(answers, turn)) if turn.options else answers[0]
