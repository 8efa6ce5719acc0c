"""A chain being built. Task types call `add`; it runs each draft, proves its edges and words it."""

import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from copy import copy
from functools import lru_cache, partial
from inspect import signature
from random import Random
from typing import Any, TypeVar

from turnloom.language.english import mentions
from turnloom.programs.interpreter import Trace
from turnloom.programs.values import PhotoState, VoidError
from turnloom.records.base import digest
from turnloom.records.item import Drawing, Fact, Family, Item, ItemKind, Turn, aside_id, item_id
from turnloom.records.recipe import ChainSettings, Recipe
from turnloom.records.scene import Premise, Source
from turnloom.stages.building import pointers
from turnloom.stages.building.draft import BuiltTurn, Draft, Phrase, StuckError
from turnloom.stages.building.prover import Proof, prove
from turnloom.stages.building.referents import Referents
from turnloom.stages.building.transcript import Transcript, resting_on

T = TypeVar("T")

Step = Callable[..., Iterable[Draft]]
"""Takes the chain and any earlier turns, and gives every turn of one kind that could come next."""

_DRAFTS_PER_STEP = 40
_PROOFS_PER_STEP = 6
_UNDOING = ("undo_last", "undo_first")
# Of turns whose answer is the one that most histories give. Keeping none would make that answer a sure miss.
_GUESSABLE_KEPT = 0.5
# Of turns that an earlier edit makes no difference to. With none, "it changed" would be a safe guess.
_INERT_KEPT = 0.2


class Chain:
    """What a task type is given. It gains turns by `add`, whose steps use `things` and `picture`."""

    def __init__(
        self,
        referents: Referents,
        settings: ChainSettings,
        random: Random,
        controls: Sequence[Step] = (),
        round: int = 0,
        needs_references: bool = False,
    ) -> None:
        self.referents = referents
        self.settings = settings
        self.random = random
        self.controls = controls
        self.round = round
        """How many chains of this task type the scene has had."""
        self.needs_references = needs_references
        """An image turn is taken only if its picture can be drawn."""
        self.built: list[BuiltTurn] = []
        self._transcript = Transcript(referents.facts)
        self._proofs: tuple[Proof, ...] = ()
        self._history: tuple[Trace, ...] = ()
        self._proofs_left = 0
        self._told: set[tuple[str, str]] = set()

    @property
    def transcript(self) -> Transcript:
        """Turns are worded only when asked for, since most chains are given up before that."""
        for index in range(len(self._transcript.turns), len(self._proofs)):
            self._transcript.append(self.built[index], self._proofs[index])
        return self._transcript

    @property
    def turns(self) -> list[Turn]:
        return self.transcript.turns

    @turns.setter
    def turns(self, turns: list[Turn]) -> None:
        self.transcript.turns = turns

    @property
    def premises(self) -> dict[Premise, None]:
        return self.transcript.premises

    @property
    def drawings(self) -> dict[Drawing, None]:
        return self.transcript.drawings

    def add(self, steps: Step | Sequence[Step], **earlier: Any) -> BuiltTurn:
        """Append a turn from a step, or from one of several tried in random order.

        Now and then an independent control turn comes first. Raises `StuckError` if no draft can be proved.
        """
        # After an edit, a question on the original would leave the topic, and need every pointer spelled out.
        has_room = 0 < len(self.built) <= self.settings.max_turns - 2
        has_room = has_room and not (self.referents.facts.scene.photo and self._history[-1].picture)
        if has_room and self.random.random() < self.settings.control_share:
            self.add_control()
        return self._add(steps, earlier)

    def maybe(self, steps: Step | Sequence[Step], chance: float = 1, **earlier: Any) -> BuiltTurn | None:
        """Like `add`, for a turn that the chain can do without."""
        if self.random.random() >= chance:
            return None
        try:
            return self._add(steps, earlier)
        except StuckError:
            return None

    def add_draft(self, draft: Draft, variant: int, alternatives: Iterable[Draft] = ()) -> BuiltTurn:
        """Append this very turn, in the wording that `variant` picks."""
        proof = self._proved(draft, variant)
        if isinstance(proof, str):
            raise StuckError(proof)
        return self._record(draft, variant, proof, iter(alternatives))

    def add_control(self) -> BuiltTurn | None:
        return self.maybe(self.controls)

    def things(self, earlier: BuiltTurn | None = None) -> list[Phrase]:
        """Pointers to the thing of an earlier turn, or with None every thing by its name."""
        if earlier is None:
            return self.shuffled(self.referents.things.values())
        return pointers.thing_pointers(earlier, self.built, self.random)

    def picture(self, earlier: BuiltTurn | None = None) -> Phrase:
        """A pointer to the picture of an earlier turn, or with None to the source picture."""
        return pointers.picture_pointer(earlier, self.built, self.random)

    def phrase(self, table: str, key: str) -> str:
        return self.referents.facts.wording.phrase(table, key)

    def shuffled(self, values: Iterable[T]) -> list[T]:
        order = list(values)
        if len(order) > 1:
            self.random.shuffle(order)
        return order

    def _add(self, steps: Step | Sequence[Step], earlier: dict[str, Any]) -> BuiltTurn:
        if len(self.built) >= self.settings.max_turns:
            raise StuckError("too_long")
        reason = "too_few_objects"
        order = [steps] if callable(steps) else self.shuffled(steps)
        for step in order:
            try:
                added = self._add_from(
                    self._drafts(step, earlier), partial(self._other_drafts, step, order, earlier)
                )
            except StuckError as error:
                added = error.reason
            if isinstance(added, BuiltTurn):
                return added
            reason = added if added != "too_few_objects" else reason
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
        now.built = list(self.built)

        def drafts() -> Iterator[Draft]:
            for other, arguments in plans:
                with suppress(StuckError):
                    yield from now._drafts(other, arguments)

        return drafts()

    def _add_from(self, drafts: list[Draft], more: Callable[[], Iterator[Draft]]) -> BuiltTurn | str:
        """The first draft that can be proved, or else what stopped the last."""
        variant = self.random.randrange(10_000)
        reason, self._proofs_left = "too_few_objects", _PROOFS_PER_STEP
        for draft in drafts:
            proof = self._proved(draft, variant)
            if isinstance(proof, str):
                reason = proof
            elif proof.floor == 1 and self.random.random() > _GUESSABLE_KEPT:
                reason = "guessable"
            elif proof.inert and self.random.random() > _INERT_KEPT:
                reason = "inert"
            else:
                others = itertools.chain([other for other in drafts if other is not draft], more())
                return self._record(draft, variant, proof, others)
            if not self._proofs_left:
                break
        return reason

    def _proved(self, draft: Draft, variant: int) -> Proof | str:
        # Most drafts fail, and returning the reason is far cheaper than raising it.
        trace = self.referents.runner.attempt(draft.program, self._history)
        if isinstance(trace, str):
            return trace
        if objection := self._objection(draft, trace, variant):
            return objection
        self._proofs_left -= 1
        try:
            return prove(draft, trace, self.built, self.referents.attribute_values, self.random)
        except VoidError as error:
            return error.reason

    def _objection(self, draft: Draft, trace: Trace, variant: int) -> str | None:
        if trace.picture is not None and not self.settings.image_turns:
            return "image_turns_off"
        if self.needs_references and trace.picture is not None and trace.picture.spec is None:
            return "no_reference"
        if trace.from_source == "model":
            return "no_agreement"
        if doubt := self.referents.doubt_about(trace):
            return doubt
        if isinstance(trace.picture, PhotoState) and not trace.free:
            seen = (trace.facts.view, *(earlier.picture for earlier in self._history if earlier.picture))
            seen = seen[-1:] if draft.template in _UNDOING else seen
            if any(picture.state == trace.picture.state for picture in seen):
                return "already_done"
        if trace.free:
            if not self.settings.dynamic_turns:
                return "dynamic_turns_off"
            return None if trace.tests.isdisjoint(self._told) else "already_told"
        if not trace.tests.isdisjoint(self._told) or draft.program in [
            built.draft.program for built in self.built
        ]:
            return "already_told"
        if trace.answer is not None:
            prompt = draft.prompt(trace.facts.wording, variant)
            both = f"{prompt}\n{draft.twin(trace.facts.wording, variant) or ''}"
            if any(mentions(both, right) for right in trace.answer.right) or any(
                mentions(text, noun)
                for noun in trace.bridged.values()
                for text in (prompt, *trace.answer.wrong)
            ):
                return "answer_in_prompt"
        return None

    def _record(self, draft: Draft, variant: int, proof: Proof, alternatives: Iterator[Draft]) -> BuiltTurn:
        number, trace = len(self.built) + 1, proof.trace
        built = BuiltTurn(
            number, draft, trace, variant, proof.options, alternatives, self.referents.runner, self._history
        )
        self.built.append(built)
        self._proofs += (proof,)
        self._history += (trace,)
        self._told |= trace.tells
        return built


@lru_cache(maxsize=1024)
def _can_name_its_thing(step: Step) -> bool:
    return signature(step).parameters["thing"].default is None


def item_of(
    chain: Chain,
    kind: ItemKind,
    task: str,
    lineage: str,
    recipe: Recipe,
    *,
    family: Family | None = None,
    fact: Fact | None = None,
) -> Item:
    scene = chain.referents.facts.scene
    turns = tuple(chain.turns)
    item = Item(
        id=item_id(turns),
        kind=kind,
        task=task,
        source=scene.sources[0] if scene.sources else Source("worlds", digest(turns[0].images or lineage)),
        turns=turns,
        family=family,
        lineage=lineage,
        scene=scene.key or None,
        photo=scene.photo.name if scene.photo else None,
        recipe=recipe.name,
        drawings=tuple(chain.drawings),
        fact=fact,
        rules=chain.referents.facts.rules.name,
        asides=aside_id(turns),
        origin=chain.transcript.origin,
        sources=scene.sources if scene.pair else (),
    )
    return resting_on(item, scene, chain.premises)
