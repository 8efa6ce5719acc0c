"""Puts one item to a model under each history."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

from turnloom.language.choices import as_reply, is_right
from turnloom.language.replies import parse_reply
from turnloom.models.chat import Message, Request
from turnloom.records.item import Evidence, Item, Turn, depths_of
from turnloom.records.run import LOST, History, RunOptions, Status, Strategy, TurnScore
from turnloom.stages.evaluate.calls import Reply
from turnloom.stages.evaluate.grading.following import as_drawn, followed_score
from turnloom.stages.evaluate.grading.judging import Judge
from turnloom.stages.evaluate.grading.scoring import Mark, Past, Played, Scorer, supplied
from turnloom.stages.evaluate.strategies import Attempt, said
from turnloom.stages.evaluate.suites import Suite

_WEAKEST_FIRST: tuple[Evidence, ...] = ("declared", "bridge", "witness")
_NOT_ASKED = Reply(calls=0)


@dataclass(frozen=True)
class Setup:
    """What all items of a run are played with."""

    suite: Suite
    options: RunOptions
    ask: Callable[[Request], Reply]
    draws: bool
    judge: Judge | None


class Player:
    """`donor` is the chain whose history stands in for this one's in the `other_history` ablation."""

    def __init__(self, setup: Setup, item: Item, donor: Item | None) -> None:
        self._setup, self._item, self._donor = setup, item, donor
        self._scorer = Scorer(setup.suite, item, setup.judge, setup.options.imug_scoring)
        self._depths = depths_of(item.turns)

    def scores(self) -> Iterator[TurnScore]:
        if self._item.kind != "chain":
            yield from self._drawn_and_checked()
            return
        for history in self._setup.options.histories:
            if history in ("own", "oracle", "no_image"):
                yield from self._conversation(history, "direct")
            else:
                yield from self._single_turns(history)
        for strategy in self._setup.options.strategies:
            yield from self._conversation("own", strategy)

    def _conversation(self, history: History, strategy: Strategy) -> Iterator[TurnScore]:
        """Once a turn has no reply to put in the history, the turns after it cannot be asked."""
        messages: tuple[Message, ...] = ()
        past: dict[int, Played] = {}
        hindrance: Status = "no_reference"
        for turn in self._item.turns:
            if len(past) < turn.turn - 1:
                is_possible = turn.output == "text" or self._setup.draws
                yield self._row(turn, history, strategy, Mark(hindrance if is_possible else "not_drawn"))
                continue
            messages += (self._question(turn, turn.images),)
            shown = tuple(map(_without_pictures, messages)) if history == "no_image" else messages
            reply, mark = self._answer(turn, strategy, shown, past)
            followed = (
                followed_score(self._scorer, turn, reply, past, mark.score) if history == "own" else None
            )
            yield self._row(turn, history, strategy, mark, reply, followed)
            if mark.status == "failed" and (history == "own" or turn.resolver == "free"):
                hindrance = "after_failure"
            elif history == "own" and reply.picture:
                past[turn.turn] = as_drawn(self._scorer, turn, reply, past, mark.score, followed)
            elif history == "own" and mark.status != "not_drawn":
                is_gold = not turn.dynamic and is_right(mark.parsed, turn.answers, turn)
                is_gold = is_gold or (mark.scorer == "judge" and mark.score == 1)
                past[turn.turn] = Played(reply, None if is_gold else mark.parsed)
            elif oracle := self._oracle(turn, reply, mark, past):
                past[turn.turn] = oracle
            elif mark.status in LOST and turn.dynamic and turn.output == "text":
                hindrance = "after_failure"
            if turn.turn in past:
                messages += (said(past[turn.turn].reply),)

    def _oracle(self, turn: Turn, reply: Reply, mark: Mark, past: Past) -> Played | None:
        """The right reply. Where any will do, it is the model's own choice, if it made one."""
        if not turn.dynamic or turn.output == "image":
            fixed = self._fixed_reply(turn)
            return Played(fixed, is_reference=fixed.picture is not None) if fixed else None
        if turn.resolver == "free" and not turn.options:
            return Played(reply)
        answers = mark.parsed if turn.resolver == "free" else mark.gold
        if not answers and (gold := self._scorer.replayed(turn, past)):
            answers = gold.answers if turn.multiple else gold.answers[:1]
        return Played(Reply(as_reply(answers, turn)), answers) if answers else None

    def _fixed_reply(self, turn: Turn) -> Reply | None:
        if turn.reference_image:
            return Reply(picture=self._setup.suite.picture(turn.reference_image))
        return Reply(as_reply(turn.answers, turn)) if turn.answers and not turn.dynamic else None

    def _single_turns(self, history: History) -> Iterator[TurnScore]:
        for turn in self._item.turns:
            if history == "standalone" and turn.standalone is None:
                yield self._row(turn, history, "direct", Mark("no_twin"))
                continue
            if history == "standalone":
                messages: tuple[Message, ...] = (
                    self._question(turn, turn.standalone_images, turn.standalone),
                )
            elif turn.dynamic or not turn.depends_on or not self._has_oracle(turn):
                continue
            else:
                borrowed = self._borrowed(turn) if history == "other_history" else ()
                if history == "other_history" and not borrowed:
                    continue
                messages = (*borrowed, self._question(turn, supplied(self._item, turn)))
            reply, mark = self._answer(turn, "direct", messages, {})
            yield self._row(turn, history, "direct", mark, reply)

    def _has_oracle(self, turn: Turn) -> bool:
        earlier = self._item.turns[: turn.turn - 1]
        return all(one.reference_image for one in earlier if one.output == "image")

    def _borrowed(self, turn: Turn) -> tuple[Message, ...]:
        messages: list[Message] = []
        for other in self._donor.turns[: turn.turn - 1] if self._donor else ():
            reply = self._fixed_reply(other)
            if reply is None:
                break
            messages += [self._question(other, other.images), said(reply)]
        return tuple(messages)

    def _drawn_and_checked(self) -> Iterator[TurnScore]:
        """Concept and cycle items. Each turn is asked alone, and a check sees only the model's picture."""
        done: dict[int, tuple[Reply, Mark]] = {}
        for turn in self._item.turns:
            if turn.role == "check":
                done[turn.turn] = self._check(turn, done)
            else:
                done[turn.turn] = self._answer(turn, "direct", (self._question(turn, turn.images),), {})
            reply, mark = done[turn.turn]
            yield self._row(turn, "own", "direct", mark, reply, mark.score)

    def _check(self, turn: Turn, done: dict[int, tuple[Reply, Mark]]) -> tuple[Reply, Mark]:
        parents = [self._item.turns[edge.turn - 1] for edge in turn.depends_on]
        drawn = [done[parent.turn][0].picture for parent in parents if parent.output == "image"]
        if not self._setup.draws:
            return _NOT_ASKED, Mark("not_drawn")
        required = [done[parent.turn][1] for parent in parents if parent.role == "check"]
        if not drawn or drawn[0] is None or any(mark.status in LOST for mark in required):
            return _NOT_ASKED, Mark("after_failure")
        asked, judge = self._setup.suite.asked(turn), self._setup.judge
        if judge and self._item.kind == "concept":
            reply = judge.answer(asked, [drawn[0]], lambda text: bool(parse_reply(text, turn)))
            mark = Mark("judge_failed") if reply.error else self._scorer.mark(turn, reply, {})
        else:
            reply, mark = self._answer(turn, "direct", (Message("user", asked, (drawn[0],)),), {})
        is_moot = mark.score is not None and any(one.score != 1 for one in required)
        return reply, replace(mark, score=0) if is_moot else mark

    def _answer(
        self, turn: Turn, strategy: Strategy, messages: tuple[Message, ...], past: Past
    ) -> tuple[Reply, Mark]:
        if turn.output == "image" and not self._setup.draws:
            return _NOT_ASKED, Mark("not_drawn")
        reply = Attempt(self._setup.ask, self._setup.options, turn).reply(strategy, messages)
        return reply, self._scorer.mark(turn, reply, past)

    def _question(self, turn: Turn, pictures: tuple[str, ...], prompt: str | None = None) -> Message:
        suite = self._setup.suite
        return Message("user", suite.asked(turn, prompt), tuple(map(suite.picture, pictures)))

    def _row(
        self,
        turn: Turn,
        history: History,
        strategy: Strategy,
        mark: Mark,
        reply: Reply = _NOT_ASKED,
        followed: float | None = None,
    ) -> TurnScore:
        item = self._item
        evidence = {edge.evidence for edge in turn.depends_on}
        is_check = (item.kind, turn.role) == ("concept", "check")
        return TurnScore(
            item.id,
            turn.turn,
            history,
            strategy,
            mark.status,
            mark.score,
            item.group,
            item.kind,
            family=item.family or "",
            task=item.task,
            output=turn.output,
            depth=self._depths[turn.turn],
            edges=tuple(sorted({edge.kind for edge in turn.depends_on})),
            evidence=next((weakest for weakest in _WEAKEST_FIRST if weakest in evidence), None),
            inert=bool(turn.depends_on) and all(edge.inert for edge in turn.depends_on),
            role=turn.role,
            slice=item.fact.slice if item.fact else "",
            follow_through=followed,
            scorer=mark.scorer,
            reply=reply.text,
            picture=reply.picture_name,
            parsed=mark.parsed,
            gold=mark.gold,
            calls=reply.calls,
            tokens=reply.tokens,
            origin=item.origin,
            domain=item.domain,
            judged=bool(self._setup.judge)
            and (mark.scorer == "judge" or turn.resolver == "judge" or is_check),
        )


def _without_pictures(message: Message) -> Message:
    return Message(message.role, message.text or "(an image)")
