"""Infers dependencies from English text: pronouns, pointers, ellipsis and repeated entities."""

import dataclasses
from functools import cache
from importlib.resources import files

import msgspec
from msgspec.structs import replace

from turnloom.dialogues.cues import Cues, Noun, agrees, cues_of, is_pointed_at
from turnloom.dialogues.model import CONTEXT, Benchmark, Dialogue, Link
from turnloom.dialogues.words import PICTURE_WORDS
from turnloom.records.auditing import InferenceScore

_LOOK_BACK = 30


def with_inferred_edges(benchmark: Benchmark) -> Benchmark:
    """The benchmark with inferred links in place of any that it declares."""
    dialogues = [infer_links(dialogue) for dialogue in benchmark.dialogues]
    return dataclasses.replace(benchmark, dialogues=dialogues, edges="inferred")


def infer_links(dialogue: Dialogue) -> Dialogue:
    """
    >>> from turnloom.dialogues.model import Exchange
    >>> prompts = ("Is there a man?", "Any trees?", "Is he old?", "Is it sunny?")
    >>> dialogue = Dialogue("1", "1", tuple(Exchange(prompt, images=("a.jpg",)) for prompt in prompts))
    >>> [turn.parents for turn in infer_links(dialogue).turns]
    [(), (), (1,), ()]
    """
    history = History(dialogue.context, has_picture=any(turn.images for turn in dialogue.turns))
    turns = []
    for turn in dialogue.turns:
        cues = cues_of(turn.prompt)
        turns.append(replace(turn, links=tuple(map(Link, sorted(history.used_by(cues))))))
        history.add(cues, turn.answers[0] if turn.answers else "")
    return replace(dialogue, turns=tuple(turns))


@cache
def inference_scores() -> tuple[InferenceScore, ...]:
    """How well the inference does on held-out labelled dialogues. A test keeps the stored figures true."""
    stored = files("turnloom.dialogues").joinpath("inference_scores.json").read_bytes()
    return msgspec.json.decode(stored, type=tuple[InferenceScore, ...])


class History:
    """What the caption (turn 0) and each earlier turn named."""

    def __init__(self, context: str, has_picture: bool) -> None:
        caption = cues_of(context)
        self._has_picture = has_picture
        self._first = CONTEXT if context else 1
        self._nouns = [caption.nouns]
        self._denied = [False]
        self._last_named = dict.fromkeys(caption.stems, CONTEXT)
        self._captioned = caption.stems
        self._introduced: set[str] = set()
        self._last_meant: dict[str, tuple[int, int]] = {}
        """For each kind of pronoun, the turn that last used it and the turn that it pointed to."""

    def add(self, prompt: Cues, reply: str) -> None:
        number = len(self._nouns)
        for pronoun in prompt.pronouns:
            self._last_meant[pronoun] = (number, self.antecedent(pronoun))
        answer = cues_of(reply)
        denied = reply.lower().split()[:1] in (["no"], ["no,"], ["no."], ["nope"], ["none"], ["0"])
        self._nouns.append((*prompt.nouns, *answer.nouns))
        self._denied.append(denied)
        # "The dog" in one turn and again in a later one is twice a look at the picture, and no dependency.
        brought = [noun for noun in prompt.nouns if noun.determiner != "the"] + list(answer.nouns)
        self._introduced |= {noun.stem for noun in brought if noun.stem not in self._last_named}
        self._last_named |= dict.fromkeys(prompt.stems | answer.stems, number)

    def used_by(self, prompt: Cues) -> set[int]:
        previous = len(self._nouns) - 1
        if previous < self._first:
            return set()
        used = {number for number in prompt.numbered_turns if 1 <= number <= previous}
        used |= {self.antecedent(pronoun) for pronoun in prompt.pronouns}
        for noun in prompt.nouns:
            if is_pointed_at(noun):
                used.add(self._last_named.get(noun.stem, previous))
            elif noun.determiner in ("the", "this") and self._is_repeated(noun):
                used.add(self._last_named[noun.stem])
        if not used and (prompt.leans or (not self._has_picture and not _names_its_topic(prompt))):
            used.add(previous)
        return used

    def antecedent(self, pronoun: str) -> int:
        """The latest turn that names something which the pronoun can stand for."""
        previous = len(self._nouns) - 1
        used_in, meant = self._last_meant.get(pronoun, (-1, -1))
        for number in range(previous, max(self._first, previous - _LOOK_BACK) - 1, -1):
            if number == used_in and meant >= self._first:
                return meant
            if any(agrees(pronoun, noun) and self._is_topic(noun, number) for noun in self._nouns[number]):
                return number
        return CONTEXT if self._first == CONTEXT else previous

    def _is_topic(self, noun: Noun, number: int) -> bool:
        if number == CONTEXT:
            return True
        if noun.determiner in ("the", "this") or noun.stem in self._captioned:
            return not noun.oblique or noun.stem in self._captioned
        # Beside a caption, something that was only asked after fades within a turn.
        is_fresh = not self._captioned or number == len(self._nouns) - 1
        return is_fresh and not noun.oblique and not self._denied[number]

    def _is_repeated(self, noun: Noun) -> bool:
        return noun.stem in self._introduced and not noun.proper and noun.word not in PICTURE_WORDS


def _names_its_topic(prompt: Cues) -> bool:
    """With no picture to point at, a question stands alone only if it says what it is about."""
    if prompt.opens_topic:
        return True
    if any(noun.determiner == "the" and not noun.completed and not noun.proper for noun in prompt.nouns):
        return False
    return any(noun.proper for noun in prompt.nouns) or len(prompt.stems) >= 3
