"""Words a chain's turns, and gathers what they rest on."""

from collections.abc import Collection, Iterable, Iterator
from typing import Any

from msgspec.structs import astuple, replace

from turnloom.programs.facts import Facts
from turnloom.programs.interpreter import Trace, program_text
from turnloom.programs.operations.statements import OfSecondPicture
from turnloom.programs.proof import is_dynamic
from turnloom.programs.values import PhotoState, Target, drawing_of
from turnloom.records.item import Drawing, Item, Mention, Origin, SecondPicture, Turn
from turnloom.records.scene import Premise, Scene
from turnloom.stages.building.draft import BuiltTurn, Phrase
from turnloom.stages.building.prover import Proof

_RESOLVERS: dict[str | None, Any] = {"choice": "interpreter", "picture": "judge"}


class Transcript:
    def __init__(self, facts: Facts) -> None:
        self._facts = facts
        self.turns: list[Turn] = []
        self.premises: dict[Premise, None] = {}
        self.drawings: dict[Drawing, None] = {}
        self.has_model_answer = self.has_composite = False

    @property
    def origin(self) -> Origin:
        scene = self._facts.scene
        if scene.rendered or not scene.key:
            return "drawn"
        rests_on_boxes = any(premise.box or premise.kind == "absent" for premise in self.premises)
        if self.has_model_answer or (scene.found_by and rests_on_boxes):
            return "model"
        return "composite" if self.has_composite else "people"

    def append(self, built: BuiltTurn, proof: Proof) -> None:
        self.turns.append(self._turn(built, proof))
        self.has_model_answer |= any(each.later.from_source == "model" for each in proof.witnesses.values())
        witnesses = [(other.earlier, other.later) for other in proof.witnesses.values()]
        self.premises.update(dict.fromkeys(premises_of(built.trace, witnesses, proof.options)))

    def _turn(self, built: BuiltTurn, proof: Proof) -> Turn:
        trace, draft = built.trace, built.draft
        dynamic = is_dynamic(trace)
        twin = None if dynamic else draft.twin(self._facts.wording, built.variant)
        source = tuple(photo.name for photo in self._facts.scene.photos)
        shown = tuple(self._names(trace.shown))
        pointed_at = tuple(
            self._names(s.shows for s in draft.slots.values() if isinstance(s, Phrase) and twin)
        )
        exact = None if trace.free or trace.follows else trace.picture
        return Turn(
            turn=built.number,
            output="image" if trace.answer is None else "text",
            prompt=draft.prompt(self._facts.wording, built.variant),
            images=shown or (source if built.number == 1 else ()),
            options=proof.options,
            answers=_in_order(trace.answer.right, proof.options) if trace.answer and not dynamic else (),
            depends_on=proof.edges(),
            objects=mentions_of(trace),
            program=program_text(draft.program),
            standalone=twin,
            standalone_images=(tuple(dict.fromkeys(pointed_at + shown)) or source) if twin else (),
            dynamic=dynamic,
            rubric=trace.picture.rubric if trace.picture else (),
            reference_image=next(self._names([exact]), None),
            multiple=bool(trace.answer and trace.answer.multiple),
            resolver="free" if trace.free == "choice" else _RESOLVERS.get(trace.follows),
            template=draft.template or "source",
            floor=proof.floor,
            from_source=trace.from_source if trace.answer and trace.from_source != "model" else None,
        )

    def _names(self, pictures: Iterable[Target | str | None]) -> Iterator[str]:
        for picture in pictures:
            if isinstance(picture, str):
                yield picture
            elif picture is not None and (drawing := drawing_of(picture)):
                self.drawings[drawing] = None
                self.has_composite |= isinstance(picture, PhotoState) and picture.is_composite
                yield drawing.name


def mentions_of(trace: Trace) -> tuple[Mention, ...]:
    objects = (trace.facts.objects[key] for key in trace.mentions)
    return tuple(Mention(thing.label, thing.box, thing.key) for thing in objects)


def premises_of(
    trace: Trace, witnesses: Collection[tuple[Trace, Trace]], options: tuple[str, ...]
) -> Iterator[Premise]:
    """What a turn rests on. Each witness is another earlier turn, and this turn under it."""
    for each in (trace, *(later for _, later in witnesses)):
        yield from _with_rivals(each, options)
    for earlier, _ in witnesses:
        yield from earlier.premises


def resting_on(item: Item, scene: Scene, premises: Iterable[Premise]) -> Item:
    """The item with these premises, each under the picture that it is about."""
    distinct = without_implied(premises)
    seconds = tuple(Premise(*astuple(each)) for each in distinct if isinstance(each, OfSecondPicture))
    return replace(
        item,
        premises=tuple(each for each in distinct if not isinstance(each, OfSecondPicture)),
        second=SecondPicture(scene.pair[1].photo.name, seconds) if scene.pair else None,
    )


def without_implied(premises: Iterable[Premise]) -> tuple[Premise, ...]:
    """Each once. A premise that also rules out rivals implies the bare one."""
    distinct = dict.fromkeys(premises)
    implied = {replace(premise, rivals=()) for premise in distinct if premise.rivals}
    return tuple(premise for premise in distinct if premise not in implied)


def _in_order(answers: tuple[str, ...], options: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(option for option in options if option in answers) or answers


def _with_rivals(trace: Trace, options: tuple[str, ...]) -> Iterator[Premise]:
    """The run's premises; the one that its answer states also says that the other options are false."""
    for premise in trace.premises:
        if premise.kind in ("attribute", "answer") and trace.answer and premise.value in trace.answer.right:
            yield replace(premise, rivals=tuple(sorted(set(options) - set(trace.answer.right))))
        else:
            yield premise
