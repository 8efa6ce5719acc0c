"""Reading earlier turns, and leaving things for later ones. Every edge comes from a read made here."""

from functools import lru_cache
from typing import Any

from msgspec.structs import replace

from turnloom.language.english import NUMBER_WORDS
from turnloom.language.lexicon import lexicon
from turnloom.programs.interpreter import Run, operation
from turnloom.programs.values import Answer, Picture, Thing, VoidError
from turnloom.programs.view import View


@operation("named")
def named(run: Run, turn: int, sort: str) -> Any:
    """What an earlier reply named."""
    answer = run.read(turn, "answer").answer
    if answer is None or answer.sort != sort or answer.right[0] not in answer.meanings:
        raise VoidError("nothing_named")
    return _recalled(run, answer.meanings[answer.right[0]])


@operation("topic")
def topic(run: Run, turn: int) -> Any:
    return _recalled(run, _present(run.read(turn, "reference").topic))


@operation("rule")
def rule(run: Run, turn: int) -> Any:
    return _present(run.read(turn, "rule").rule)


@operation("picture")
def picture(run: Run, turn: int) -> Picture:
    return _present(run.read(turn, "state").picture)


@operation("outlined")
def outlined(run: Run, view: View) -> Thing:
    boxed = [thing for how, thing, _ in view.marks if how == "outline"]
    if len(boxed) != 1:
        raise VoidError("pointer_unclear")
    return _recalled(run, boxed[0])


@operation("introduce")
def introduce(run: Run, subject: Any) -> Any:
    run.topic = subject
    return subject


@operation("define")
def define(run: Run, meaning: Any) -> Any:
    run.rule = meaning
    return meaning


@operation("as")
def presuppose(run: Run, noun: str, thing: Thing) -> Thing:
    """The thing, if a pointer's noun fits it: "that animal" cannot be a couch."""
    if noun not in nouns_for(run.facts.objects[thing.key].label):
        raise VoidError("pointer_does_not_fit")
    return thing


@operation("open")
def open_question(run: Run, answer: Answer) -> Answer:
    """Ask without options, accepting a number in digits or in words."""
    (gold,) = answer.right
    spelled = (NUMBER_WORDS[int(gold)],) if answer.sort == "number" and int(gold) < len(NUMBER_WORDS) else ()
    return replace(answer, right=(gold, *spelled), wrong=(), fixed_options=False)


@lru_cache(maxsize=4096)
def nouns_for(label: str) -> tuple[str, ...]:
    """The nouns by which a pointer may call a `label`, the most exact first."""
    words = lexicon()
    group = "person" if words.is_person(label) else words.group_of.get(label)
    general = ("one",) if group in ("person", "animal") else ("object", "one")
    return tuple(dict.fromkeys((words.name(label), *([group] if group else []), *general)))


def _present(value: Any) -> Any:
    if value is None:
        raise VoidError("nothing_to_point_at")
    return value


def _recalled(run: Run, value: Any) -> Any:
    if isinstance(value, Thing) and value.key in run.facts.objects:
        run.mentions[value.key] = None
    return value
