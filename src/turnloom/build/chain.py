"""A chain being built. Task types call `add`; it runs each draft, proves its edges and words it."""

import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from copy import copy
from inspect import signature
from random import Random
from typing import Any, TypeVar

from msgspec.structs import replace

from turnloom.build import pointers
from turnloom.build.cast import Cast
from turnloom.build.draft import Draft, Phrase, Said, StuckError
from turnloom.build.prover import Proof, prove
from turnloom.language.english import mentions
from turnloom.programs.interpreter import Run, program_text, run_program
from turnloom.programs.proof import is_dynamic
from turnloom.programs.values import Picture, VoidError, drawing_of
from turnloom.records.item import Drawing, Mention, Turn
from turnloom.records.premise import Premise
from turnloom.records.recipe import ChainSettings

T = TypeVar("T")

Step = Callable[..., Iterable[Draft]]
"""Takes the chain and any earlier turns, and gives every turn of one kind that could come next."""

_DRAFTS_PER_STEP = 40
_PROOFS_PER_STEP = 6
# Of turns whose answer is the one that most histories give. Keeping none would make that answer a sure miss.
_GUESSABLE_KEPT = 0.5
_RESOLVERS: dict[str | None, Any] = {"choice": "interpreter", "picture": "judge"}


class Chain:
    def __init__(
        self,
        cast: Cast,
        settings: ChainSettings,
        random: Random,
        controls: Sequence[Step] = (),
        round: int = 0,
    ) -> None:
        self.cast = cast
        self.settings = settings
        self.random = random
        self.controls = controls
        self.round = round
        """How many chains of this task type the scene has had."""
        self.said: list[Said] = []
        self.turns: list[Turn] = []
        self.premises: dict[Premise, None] = {}
        self.drawings: dict[Drawing, None] = {}
        self._history: tuple[Run, ...] = ()
        self._proofs_left = 0
        self._told: set[tuple[str, str]] = set()

    def add(self, steps: Step | Sequence[Step], **earlier: Any) -> Said:
        """Append a turn from a step, or from one of several tried in random order.

        Now and then an independent control turn comes first. Raises `StuckError` if no draft can be proved.
        """
        has_room = 0 < len(self.said) <= self.settings.max_turns - 2
        if has_room and self.random.random() < self.settings.control_share:
            self.add_control()
        return self._add(steps, earlier)

    def maybe(self, steps: Step | Sequence[Step], chance: float = 1, **earlier: Any) -> Said | None:
        """Like `add`, for a turn that the chain can do without."""
        if self.random.random() >= chance:
            return None
        try:
            return self._add(steps, earlier)
        except StuckError:
            return None

    def add_draft(self, draft: Draft, variant: int, alternatives: Iterable[Draft] = ()) -> Said:
        """Append this very turn, in the wording that `variant` picks."""
        try:
            run, proof = self._proved(draft, variant)
        except VoidError as error:
            raise StuckError(error.reason) from None
        said = Said(len(self.said) + 1, draft, run, variant, proof.options, iter(alternatives))
        return self._record(said, proof)

    def add_control(self) -> Said | None:
        return self.maybe(self.controls)

    def things(self, earlier: Said | None = None) -> list[Phrase]:
        """Pointers to the thing of an earlier turn, or with None every thing by its name."""
        if earlier is None:
            return self.shuffled(self.cast.things.values())
        return pointers.thing_pointers(earlier, self.said, self.random)

    def picture(self, earlier: Said | None = None) -> Phrase:
        """A pointer to the picture of an earlier turn, or with None to the source picture."""
        return pointers.picture_pointer(earlier, self.said, self.random)

    def shuffled(self, values: Iterable[T]) -> list[T]:
        order = list(values)
        self.random.shuffle(order)
        return order

    def _add(self, steps: Step | Sequence[Step], earlier: dict[str, Any]) -> Said:
        if len(self.said) >= self.settings.max_turns:
            raise StuckError("too_long")
        reason = "too_few_objects"
        order = [steps] if callable(steps) else self.shuffled(steps)
        for step in order:
            try:
                return self._add_from(self._drafts(step, earlier), self._other_drafts(step, order, earlier))
            except StuckError as error:
                reason = error.reason if error.reason != "too_few_objects" else reason
        raise StuckError(reason)

    def _drafts(self, step: Step, earlier: dict[str, Any]) -> list[Draft]:
        return self.shuffled(step(self, **earlier))[:_DRAFTS_PER_STEP]

    def _other_drafts(self, step: Step, steps: Sequence[Step], earlier: dict[str, Any]) -> Iterator[Draft]:
        """What else could come next: the step with a name for its pointer, and the task's other steps."""
        plans = [(other, earlier) for other in dict.fromkeys(steps) if other is not step]
        if earlier.get("thing") and _can_name_its_thing(step):
            plans.insert(0, (step, {**earlier, "thing": None}))
        # They are drafted only if a witness needs them, by when this chain has grown.
        now = copy(self)
        now.said = list(self.said)

        def drafts() -> Iterator[Draft]:
            for other, arguments in plans:
                with suppress(StuckError):
                    yield from now._drafts(other, arguments)

        return drafts()

    def _add_from(self, drafts: list[Draft], more: Iterator[Draft]) -> Said:
        variant = self.random.randrange(10_000)
        reason, self._proofs_left = "too_few_objects", _PROOFS_PER_STEP
        for draft in drafts:
            try:
                run, proof = self._proved(draft, variant)
                if proof.floor == 1 and self.random.random() > _GUESSABLE_KEPT:
                    raise VoidError("guessable")
            except VoidError as error:
                reason = error.reason
                if not self._proofs_left:
                    break
                continue
            others = itertools.chain([other for other in drafts if other is not draft], more)
            return self._record(Said(len(self.said) + 1, draft, run, variant, proof.options, others), proof)
        raise StuckError(reason)

    def _proved(self, draft: Draft, variant: int) -> tuple[Run, Proof]:
        run = run_program(draft.program, self.cast.facts, self._history)
        self._require_fresh(draft, run, variant)
        self._proofs_left -= 1
        return run, prove(draft, run, self.said, self.cast.attribute_values, self.random)

    def _require_fresh(self, draft: Draft, run: Run, variant: int) -> None:
        if run.picture is not None and not self.settings.image_turns:
            raise VoidError("image_turns_off")
        if run.free and not self.settings.dynamic_turns:
            raise VoidError("dynamic_turns_off")
        if not run.tests.isdisjoint(self._told):
            raise VoidError("already_told")
        if not run.free and any(said.draft.program == draft.program for said in self.said):
            raise VoidError("already_told")
        if run.answer is not None and not run.free:
            texts = (draft.prompt(variant), draft.twin(variant) or "")
            if any(mentions(text, right) for right in run.answer.right for text in texts):
                raise VoidError("answer_in_prompt")
            if any(
                mentions(text, noun)
                for noun in run.bridged.values()
                for text in (texts[0], *run.answer.wrong)
            ):
                raise VoidError("answer_in_prompt")

    def _record(self, said: Said, proof: Proof) -> Said:
        run, draft = said.run, said.draft
        dynamic = is_dynamic(run)
        twin = None if dynamic else draft.twin(said.variant)
        photo = self.cast.facts.scene.photo
        source = (photo.name,) if photo else ()
        shown = tuple(self._names(run.shown))
        pointed_at = tuple(
            self._names(s.shows for s in draft.slots.values() if isinstance(s, Phrase) and twin)
        )
        exact = None if run.free or run.follows else run.picture
        self.turns.append(
            Turn(
                turn=said.number,
                output="image" if run.answer is None else "text",
                prompt=draft.prompt(said.variant),
                images=shown or (source if said.number == 1 else ()),
                options=proof.options,
                answers=_in_order(run.answer.right, proof.options) if run.answer and not dynamic else (),
                depends_on=proof.edges,
                objects=self._mentions(run),
                program=program_text(draft.program),
                standalone=twin,
                standalone_images=(tuple(dict.fromkeys(pointed_at + shown)) or source) if twin else (),
                dynamic=dynamic,
                rubric=run.picture.rubric if run.picture else (),
                reference_image=next(self._names([exact]), None),
                multiple=bool(run.answer and run.answer.multiple),
                resolver="free" if run.free == "choice" else _RESOLVERS.get(run.follows),
                template=draft.template or "source",
                floor=proof.floor,
            )
        )
        self.said.append(said)
        self._history += (run,)
        self._told |= run.tells
        for each in (run, *(other.later for other in proof.witnesses)):
            self.premises.update(dict.fromkeys(_with_rivals(each, proof.options)))
        for other in proof.witnesses:
            self.premises.update(other.earlier.premises)
        return said

    def _names(self, pictures: Iterable[Picture | None]) -> Iterator[str]:
        for picture in pictures:
            if picture is not None and (drawing := drawing_of(picture)):
                self.drawings[drawing] = None
                yield drawing.name

    def _mentions(self, run: Run) -> tuple[Mention, ...]:
        objects = (self.cast.facts.objects[key] for key in run.mentions)
        return tuple(Mention(thing.label, thing.box, thing.key) for thing in objects)


def _can_name_its_thing(step: Step) -> bool:
    return signature(step).parameters["thing"].default is None


def _in_order(answers: tuple[str, ...], options: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(option for option in options if option in answers) or answers


def _with_rivals(run: Run, options: tuple[str, ...]) -> Iterator[Premise]:
    """The run's premises; the one that its answer states also says that the other options are false."""
    for premise in run.premises:
        if premise.kind in ("attribute", "answer") and run.answer and premise.value in run.answer.right:
            yield replace(premise, rivals=tuple(sorted(set(options) - set(run.answer.right))))
        else:
            yield premise
