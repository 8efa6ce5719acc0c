"""Scores one reply against its fixed or dynamic gold."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache

from msgspec.structs import replace
from PIL import Image

from turnloom.drawing.likeness import is_blank
from turnloom.language.choices import is_right, letters_of
from turnloom.language.replies import parse_reply
from turnloom.models.chat import Message, opened
from turnloom.programs.replay import Gold, follow_through
from turnloom.records.item import Drawing, Item, Turn
from turnloom.records.run import ScorerName, Status
from turnloom.stages.evaluate.calls import Reply
from turnloom.stages.evaluate.grading.edits import EXACT, Edit
from turnloom.stages.evaluate.grading.judging import Judge
from turnloom.stages.evaluate.grading.photographs import Photographs
from turnloom.stages.evaluate.grading.replies import imug_score
from turnloom.stages.evaluate.grading.states import read_state
from turnloom.stages.evaluate.strategies import said
from turnloom.stages.evaluate.suites import Suite

_WRONG_BELOW = 0.8
"""A judge seldom gives a right picture full marks."""


Past = Mapping[int, "Played"]
"""The earlier turns as they stand in one history."""


@dataclass(frozen=True)
class Mark:
    """One reply's score, or the reason why it has none."""

    status: Status
    score: float | None = None
    scorer: ScorerName | None = None
    parsed: tuple[str, ...] = ()
    gold: tuple[str, ...] = ()


@dataclass(frozen=True)
class Played:
    reply: Reply
    named: tuple[str, ...] | None = None
    """What a text reply named, if that was a free choice or was not the fixed gold."""
    is_reference: bool = False
    """The picture is the item's own, in place of one by the model."""
    score: float | None = None
    """That of the model's own picture."""
    shows: str | None = None
    """A program for what a wrong picture shows instead, where that can be told."""

    @property
    def is_misdrawn(self) -> bool:
        return self.score is not None and self.score < _WRONG_BELOW


def ancestors(item: Item, turn: Turn) -> list[Turn]:
    found = {edge.turn for edge in turn.depends_on}
    for earlier in reversed(item.turns[: turn.turn]):
        if earlier.turn in found:
            found |= {edge.turn for edge in earlier.depends_on}
    return [item.turns[number - 1] for number in sorted(found)]


def supplied(item: Item, turn: Turn) -> tuple[str, ...]:
    """The pictures that the user has given up to and with this turn."""
    return tuple(dict.fromkeys(name for earlier in item.turns[: turn.turn] for name in earlier.images))


class Scorer:
    """Marks the replies to one item's turns."""

    def __init__(self, suite: Suite, item: Item, judge: Judge | None, imug_scoring: bool) -> None:
        self._suite, self.item, self.judge, self._imug_scoring = suite, item, judge, imug_scoring
        self.photographs = Photographs(suite, item)

    def mark(self, turn: Turn, reply: Reply, past: Past) -> Mark:
        if reply.error:
            return Mark("failed")
        if turn.resolver == "free":
            return Mark("free", parsed=parse_reply(reply.text, turn))
        if turn.resolver == "judge":
            return self._resolved_by_judge(turn, reply, past)
        if not turn.dynamic:
            return self.against(self.fixed(turn), turn, reply, past)
        if gold := self.replayed(turn, past):
            return self.against(gold, turn, reply, past)
        # If the program has no gold even after the right replies, that is not the model's fault.
        return Mark("no_gold", 0) if self.replayed(turn, {}) else Mark("no_reference")

    def replayed(self, turn: Turn, past: Past, programs: Mapping[int, str] | None = None) -> Gold | None:
        """`programs` stand in for those of earlier turns."""
        if not self._can_replay:
            return None
        named = {number: played.named for number, played in past.items() if played.named is not None}
        given = [number for number, played in past.items() if played.is_reference]
        scene, rules = self._suite.scenes.get(self.item.scene or ""), self._suite.rules[self.item.rules]
        turns = [replace(one, program=(programs or {}).get(one.turn, one.program)) for one in self.item.turns]
        item = replace(self.item, turns=tuple(turns[: turn.turn]))
        return follow_through(item, scene, rules, named, given)[-1]

    def fixed(self, turn: Turn) -> Gold:
        drawing = next((d for d in self.item.drawings if d.name == turn.reference_image), None)
        return Gold(turn.answers, turn.rubric, drawing)

    def own_picture(
        self, turn: Turn, past: Past, drawing: Drawing | None
    ) -> tuple[Played, Image.Image] | None:
        """The model's own picture in place of the one that a drawing's last edit starts from."""
        played = past.get(self.photographs.edited_turn(turn, drawing) or 0)
        if played is None or played.is_reference or not played.reply.picture:
            return None
        return played, opened(played.reply.picture)

    def _edit_verdict(
        self, edit: Edit, drawing: Drawing, turn: Turn, reply: bytes, past: Past
    ) -> bool | None:
        """The model's own picture may be right and yet unlike the reference, as may then its edit."""
        picture = opened(reply)
        verdict = edit.verdict(picture, self.photographs.others(turn, drawing))
        if verdict or is_blank(picture) or not (own := self.own_picture(turn, past, drawing)):
            return verdict
        played, before = own
        if played.score == 0 and verdict is False:
            return False
        is_faithful = same.verdict(picture) if (same := edit.of(before)) else None
        if is_faithful and played.score in (0, 1):
            return played.score == 1
        return False if verdict is False and is_faithful is False else None

    @property
    def _can_replay(self) -> bool:
        has_scene = self.item.scene is None or self.item.scene in self._suite.scenes
        return has_scene and all(turn.program for turn in self.item.turns)

    def against(self, gold: Gold, turn: Turn, reply: Reply, past: Past) -> Mark:
        if turn.output == "text" and (turn.options or not gold.rubric):
            return self._text(turn, reply, gold.answers) if gold.answers else Mark("free")
        if (world := world_of(gold.drawing)) and reply.picture:
            state = state_in(reply.picture, world["world"])
            if state is not None:
                return Mark("scored", float(state == world["state"]), "pixels")
            if not (self.judge and gold.rubric):
                return Mark("unreadable")
        elif gold.drawing and reply.picture and (edit := self.photographs.edit(gold.drawing)):
            scorer: ScorerName = "exact_edit" if edit.stroke[0] in EXACT else "open_edit"
            verdict = self._edit_verdict(edit, gold.drawing, turn, reply.picture, past)
            if verdict is not None:
                return Mark("scored", float(verdict), scorer)
            if not (self.judge and gold.rubric):
                return Mark("unreadable", scorer=scorer)
        if not gold.rubric:
            return Mark("free")
        if self.judge is None:
            return Mark("no_judge")
        score = self.judge.grade(turn.prompt, gold.rubric, self._context(turn, past), reply)
        return Mark("judge_failed") if score is None else Mark("scored", score, "judge")

    def _text(self, turn: Turn, reply: Reply, answers: tuple[str, ...]) -> Mark:
        parsed = () if reply.is_refusal else parse_reply(reply.text, turn)
        status: Status = "refused" if reply.is_refusal else "scored" if parsed else "unparsed"
        if not (self._imug_scoring and turn.options):
            right = is_right(parsed, answers, turn)
            return Mark(status, float(right), "choice" if turn.options else "open", parsed, answers)
        key = ("" if turn.resolver == "judge" else ",").join(letters_of(answers, turn))
        if self._suite.imug_keys and not turn.dynamic:
            key = self._suite.imug_keys[self.item.id, turn.turn]
        return Mark(status, imug_score(key, reply.text), "imug", parsed, answers)

    def _resolved_by_judge(self, turn: Turn, reply: Reply, past: Past) -> Mark:
        parsed = parse_reply(reply.text, turn)
        if self.judge is None:
            return Mark("no_judge", parsed=parsed)
        used = ancestors(self.item, turn) or self.item.turns[: turn.turn - 1]
        earlier = [Message("user", pictures=tuple(map(self._suite.picture, supplied(self.item, turn))))]
        for one in used:
            earlier += [Message("user", self._suite.asked(one)), said(past[one.turn].reply)]
        found = self.judge.resolve(
            turn, self._suite.asked(turn), earlier if earlier[0].pictures else earlier[1:]
        )
        if found is None:
            return Mark("judge_failed", parsed=parsed)
        answers = tuple(dict.fromkeys((*turn.answers, *found)))
        return self._text(turn, reply, answers) if answers else Mark("no_gold", 0)

    def _context(self, turn: Turn, past: Past) -> list[tuple[str, bytes]]:
        """Exact pictures wherever they exist, so that the standard is the same under every history."""
        load = self._suite.picture
        given = supplied(self.item, turn) if self.item.kind == "chain" else ()
        context = [("one that the user supplied", load(name)) for name in given]
        for parent in (self.item.turns[edge.turn - 1] for edge in turn.depends_on):
            made = past[parent.turn].reply.picture if parent.turn in past else None
            if content := load(parent.reference_image) if parent.reference_image else made:
                context.append((f"the result of the earlier request {parent.prompt!r}", content))
        if turn.reference_image:
            context.append(("an example of a right reply", load(turn.reference_image)))
        return context


def world_of(drawing: Drawing | None) -> dict[str, str] | None:
    spec = json.loads(drawing.spec) if drawing else {}
    return spec if "world" in spec else None


@lru_cache(maxsize=16)
def state_in(picture: bytes, world: str) -> str | None:
    return read_state(opened(picture), world)
