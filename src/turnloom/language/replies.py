"""Reads replies strictly. What does not plainly name an answer is unparsed, and is never guessed at.

Exports carry the source of this module, `choices` and `english`, so these use only the standard library.
"""

import re

from turnloom.language.choices import lettered
from turnloom.language.english import normal_answer
from turnloom.records.item import Turn

LONGEST_READ = 20_000
_MOST_OPEN_WORDS = 3
_MOST_ANNOUNCEMENTS = 5
_TAGGED = re.compile(
    r"<answer>((?:(?!<answer>).)*?)</answer>|\\boxed\s*\{((?:[^{}]|\{[^{}]*\})*)\}|<\|begin_of_box\|>([^<]*)",
    re.IGNORECASE | re.DOTALL,
)
_MARKUP = re.compile(r"\\(?:text|math)[a-z]*|\\[()\[\]]|</?answer>|[*`${}\"]|^#+ ", re.MULTILINE)
_ANNOUNCED = re.compile(
    r"\b(?:answers?|(?:correct|right|best|final|my) (?:option|choice)s?)"
    r"(?: (?:is|are|would be|must be|should be)\b:?| ?[:\uff1a]|$)\s*",
    re.IGNORECASE | re.MULTILINE,
)
_LEAD_IN = re.compile(
    r"^(?:.*[.,] (?=(?:so|therefore|thus|hence)\b))?"
    r"(?:(?:so|therefore|thus|hence|it is|it's|options?|choice"
    r"|i(?: would|'d|'ll| will)? (?:choose|pick|select|say|go with))[:,]? )+",
    re.IGNORECASE,
)
_REASON = re.compile(
    r"[,;]? \(?(?:because|since)\b|[,;] (?:as|which|not)\b"
    r"| (?:is|are) (?:the )?(?:correct|right answer|best)\b",
    re.IGNORECASE,
)
_SEPARATOR = re.compile(r"\s*(?:[,;&\n]|\band\b)\s*")
_LETTER = re.compile(r"[(\[]?([A-Za-z])[)\]]?[.:,!]?")
_LABELLED = re.compile(r"[(\[]?([A-Z])(?:[.:,)\]]+\s+| [-\u2013] | ?— ?| (?=\())(.+)")
_ANY_LABEL = re.compile(r"(?<!\w)([A-Z])(?:[.:,)\]](?!\w)|$)|\b(?:or|and) \(?([A-Z])\b")
_YES_OR_NO = re.compile(r"(yes|no)[,.!]", re.IGNORECASE)


def parse_reply(reply: str, turn: Turn) -> tuple[str, ...]:
    """The option texts that a reply names, or its short open answer. Empty where it is unparsed."""
    text = without_reasoning(reply)[-LONGEST_READ:]
    if tags := list(_TAGGED.finditer(text)):
        last_line = text.rfind("\n", 0, tags[-1].start())
        chosen = [tag for tag in tags if tag.start() > last_line] if turn.multiple else tags[-1:]
        text = ", ".join("".join(tag.groups("")) for tag in chosen)
    text = _MARKUP.sub("", text).strip()
    # The last announcement decides, unless it is only talk: "the other answers are wrong".
    for announcement in reversed(list(_ANNOUNCED.finditer(text))[-_MOST_ANNOUNCEMENTS:]):
        if not re.search(r"\b(other|this|that) $", text[: announcement.start()][-6:], re.IGNORECASE):
            paragraph = text[announcement.end() :].partition("\n\n")[0]
            line = paragraph.partition("\n")[0]
            named = (turn.multiple and _named(paragraph, turn)) or _named(line, turn)
            if named or re.search(r"\b[A-Z]\b", line):
                return named
    lines = [line for line in map(str.strip, text.splitlines()) if line and not line.endswith(":")]
    if len(lines) < 2:
        return _named("".join(lines) or text, turn)
    if turn.multiple and (named := _named(text.partition("\n\n")[0], turn)):
        return named
    # Among prose, the first or the last line is the answer, if no line names another.
    readings = [_named(line, turn) for line in lines]
    return readings[0] or readings[-1] if len(set(readings) - {()}) == 1 else ()


def without_reasoning(reply: str) -> str:
    return reply.rpartition("</think>")[2]


def _named(statement: str, turn: Turn) -> tuple[str, ...]:
    """What a statement names, without its lead-in and its reason. An option may look like either."""
    text = statement.strip()
    bare = _REASON.split(text)[0].strip()
    for form in (text, bare):
        if _spelled(form, turn.options or turn.answers):
            return _read(form, turn)
    return _read(_LEAD_IN.sub("", bare), turn)


def _read(text: str, turn: Turn) -> tuple[str, ...]:
    if not turn.options:
        return _open_answer(text, turn.answers)
    named = (turn.multiple and _several_options(text, turn.options)) or _one_option(text, turn.options)
    return tuple(option for option in turn.options if option in named)


def _open_answer(text: str, accepted: tuple[str, ...]) -> tuple[str, ...]:
    if not text:
        return ()
    known = set(map(normal_answer, accepted))
    if known <= {"yes", "no"} and (opening := _YES_OR_NO.match(text)):
        return (opening[1].lower(),)
    answer = normal_answer(text)
    return (answer,) if answer in known or len(answer.split()) <= _MOST_OPEN_WORDS else ()


def _one_option(text: str, options: tuple[str, ...]) -> set[str]:
    by_letter = lettered(options)
    if (bare := _LETTER.fullmatch(text)) and bare[1].upper() in by_letter:
        return {by_letter[bare[1].upper()]}
    if spelled := _spelled(text, options):
        return spelled
    labelled = _LABELLED.fullmatch(text)
    if not labelled or labelled[1] not in by_letter:
        return set()
    chosen, rest = by_letter[labelled[1]], labelled[2]
    if chosen in _spelled(rest, options):
        return {chosen}
    rivals = {first or second for first, second in _ANY_LABEL.findall(rest)} - {labelled[1]}
    return set() if _spelled(rest, options) or rivals & by_letter.keys() else {chosen}


def _several_options(text: str, options: tuple[str, ...]) -> set[str]:
    by_letter = lettered(options)
    if spelled := _spelled(text, options):
        return spelled
    letters = re.sub(r"[\s.]", "", text)
    if set(letters) <= by_letter.keys() and len(set(letters)) == len(letters):
        return {by_letter[letter] for letter in letters}
    parts = [_one_option(part, options) for part in _SEPARATOR.split(text) if part]
    return set().union(*parts) if all(parts) else set()


def _spelled(text: str, options: tuple[str, ...]) -> set[str]:
    matches = {option for option in options if text and normal_answer(option) == normal_answer(text)}
    return matches if len(matches) == 1 else set()
