"""How a turn is put to a model, and which replies are right: the same in runs, exports and review."""

from string import ascii_uppercase

from turnloom.language.english import normal_answer
from turnloom.records.item import Turn


def lettered(options: tuple[str, ...]) -> dict[str, str]:
    return dict(zip(ascii_uppercase, options, strict=False))


def with_options(prompt: str, turn: Turn) -> str:
    """The prompt with its lettered options, and how to reply."""
    if not turn.options:
        return prompt
    options = (f"{letter}. {option}" for letter, option in lettered(turn.options).items())
    reply = "the letters of all the right options, separated by commas" if turn.multiple else "one letter"
    return "\n".join([prompt, *options, f"Answer with {reply}."])


def letters_of(answers: tuple[str, ...], turn: Turn) -> list[str]:
    return [letter for letter, option in lettered(turn.options).items() if option in answers]


def as_reply(answers: tuple[str, ...], turn: Turn) -> str:
    """What a model that follows the instruction would write to give these answers."""
    return ", ".join(letters_of(answers, turn)) or answers[0]


def is_right(named: tuple[str, ...], answers: tuple[str, ...], turn: Turn) -> bool:
    """Whether a reply that named these option texts, or gave this open answer, is right."""
    if not named:
        return False
    if not turn.options:
        return normal_answer(named[0]) in map(normal_answer, answers)
    return set(named) == set(answers) if turn.multiple else named[0] in answers
