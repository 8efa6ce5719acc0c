"""Reads Label Studio's JSON export into verdicts. The server validates nothing, so this does."""

import math
from collections import Counter, defaultdict
from collections.abc import Container, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

import msgspec
from msgspec.structs import replace

from turnloom.errors import InputError
from turnloom.language.choices import is_right, lettered
from turnloom.records.base import digest
from turnloom.records.item import Turn
from turnloom.records.patch import Patch
from turnloom.records.reviewing import TurnVerdict, Verdict
from turnloom.stages.review.facts import corrected, drawable, limits
from turnloom.stages.review.rounds import Assignment, Refusal, Round, Skip
from turnloom.stages.review.screen import Mode, is_asked, offered_defects
from turnloom.stages.review.server.pictures import unaddressed
from turnloom.stages.review.server.projects import mode_of
from turnloom.stages.review.sheets import is_sheet
from turnloom.stages.review.vocabulary import Vocabulary, placed

Controls = dict[str, list[str]]


class _Account(msgspec.Struct):
    id: int


class _Value(msgspec.Struct):
    choices: list[str] = []
    text: list[str] | str = []
    rectanglelabels: list[str] | None = None
    x: float = 0
    y: float = 0
    width: float = 0
    height: float = 0
    rotation: float = 0


class _Result(msgspec.Struct):
    from_name: str
    value: _Value


class _Annotation(msgspec.Struct):
    id: int
    completed_by: int | _Account
    updated_at: datetime
    result: list[_Result]
    updated_by: int | _Account | None = None
    lead_time: float | None = None


class ExportedTask(msgspec.Struct):
    data: dict[str, Any]
    id: int | None = None
    project: int | None = None
    annotations: list[dict[str, Any]] = []
    drafts: list[Any] = []
    created_at: datetime | None = None
    updated_at: datetime | None = None
    total_annotations: int | None = None

    @property
    def answers(self) -> list[dict[str, Any]]:
        return [annotation for annotation in self.annotations if not annotation.get("was_cancelled")]

    @property
    def skippers(self) -> Iterator[int]:
        for skip in (each for each in self.annotations if each.get("was_cancelled")):
            with suppress(msgspec.ValidationError):
                yield _user(msgspec.convert(skip.get("completed_by"), int | _Account, strict=False))


class _InvalidError(Exception):
    """An annotation that cannot be used. Its message, if it has one, is for the expert."""


class _EditedError(Exception):
    """Someone other than its author changed it."""


def parse_export(
    export: Any, where: str, round_: Round, tasks: Mapping[str, Assignment]
) -> list[ExportedTask]:
    try:
        exported = msgspec.convert(export, list[ExportedTask], strict=False)
    except msgspec.ValidationError as error:
        raise InputError(
            f"{where} is not a Label Studio export ({error}). Export the project as JSON, not JSON-MIN."
        ) from error
    if exported and not any(str(task.data.get("task")) in tasks for task in exported):
        raise InputError(f"{where} has no task of round {round_.name}. Check the round and the workspace.")
    return exported


@dataclass(frozen=True)
class Reader:
    """Reads the exported tasks of one round."""

    round: Round
    tasks: Mapping[str, Assignment]
    exported: Sequence[ExportedTask]
    vocabulary: Vocabulary
    logged: Container[str]
    """The keys of verdicts that were accepted before, and are not judged again."""

    def verdicts(self, counts: Counter[str]) -> Iterator[Verdict]:
        """The usable annotations. Everything else is added to `counts` under its reason."""
        for task in self.exported:
            assignment = self.tasks.get(str(task.data.get("task")))
            counts["drafts"] += len(task.drafts)
            for annotation in task.annotations:
                if annotation.get("was_cancelled"):
                    counts["skipped"] += 1
                elif assignment is None:
                    counts["unknown_task"] += 1
                elif unaddressed(task.data) != assignment.screen:
                    counts["altered_task"] += 1
                elif isinstance(read := self._read(annotation, assignment), Verdict):
                    yield replace(read, server_task=task.id)
                else:
                    counts["invalid" if isinstance(read, _InvalidError) else "edited_by_another"] += 1

    def updated_round(self) -> Round:
        """The round with what these tasks show of its queues: what is full, skipped and refused."""
        filled = set(self.round.filled)
        copies = self._copies()
        skips = {skip for skip in self.round.skips if skip.task not in copies}
        refusals = [refusal for refusal in self.round.refusals if refusal.task not in copies]
        for key, tasks in copies.items():
            assignment = self.tasks[key]
            for task in tasks:
                # An expert's skip fills the task too, so that a new copy comes at the end of their queue.
                # Until an expert is named, any ruling may yet turn out to count.
                given = (
                    task.answers
                    if assignment.stage == "review"
                    else task.annotations * bool(self.round.experts)
                )
                is_full = len(given) >= self.round.overlap(assignment.stage)
                (filled.add if is_full else filled.discard)(f"{task.project}/{task.id}")
            if assignment.stage == "review":
                skips |= {Skip(key, reviewer) for task in tasks for reviewer in task.skippers}
            elif answers := [answer for task in tasks for answer in task.answers]:
                read = self._read(max(answers, key=lambda each: str(each.get("updated_at"))), assignment)
                refusals += [Refusal(key, str(read))] if isinstance(read, _InvalidError) and read.args else []
        return replace(
            self.round,
            filled=tuple(sorted(filled)),
            skips=tuple(sorted(skips, key=lambda skip: (skip.task, skip.reviewer))),
            refusals=tuple(refusals),
        )

    def taken_back(self, logged: Sequence[Verdict]) -> Iterator[str]:
        """The keys of logged verdicts that were deleted, made a skip, or edited into something invalid.

        Only a whole and later view of the very copy of the task that was answered can show that.
        """
        copies = self._copies()
        for verdict in logged:
            views = [task for task in copies.get(verdict.task, ()) if verdict.server_task in (None, task.id)]
            if not any(_is_later_view(task, verdict) for task in views):
                continue
            answers = {str(answer.get("id")): answer for task in views for answer in task.answers}
            now = answers.get(str(verdict.annotation))
            if now is None or (
                _is_newer(now, verdict)
                and isinstance(self._read(now, self.tasks[verdict.task]), _InvalidError)
            ):
                yield verdict.key

    def _copies(self) -> dict[str, list[ExportedTask]]:
        copies = defaultdict(list)
        for task in self.exported:
            if (key := str(task.data.get("task"))) in self.tasks:
                copies[key].append(task)
        return dict(copies)

    def _read(self, exported: dict[str, Any], assignment: Assignment) -> Verdict | Exception:
        try:
            return self._verdict(msgspec.convert(exported, _Annotation, strict=False), assignment)
        except msgspec.ValidationError:
            return _InvalidError()
        except (_InvalidError, _EditedError) as error:
            return error

    def _verdict(self, annotation: _Annotation, assignment: Assignment) -> Verdict:
        boxes = [each.value for each in annotation.result if each.value.rectanglelabels is not None]
        controls = _controls([each for each in annotation.result if each.value.rectanglelabels is None])
        texts = {name: _text(dict(controls), name) for name in controls}
        if controls.pop("done", []) != ["done"]:
            raise _InvalidError
        mode = mode_of(self.round, assignment.stage)
        turns = tuple(_turn(assignment, turn, mode, controls) for turn in assignment.item.turns)
        typed = [_text(controls, f"fact_{index}") for index in range(len(assignment.facts))]
        correction, note = _text(controls, "correction"), _text(controls, "note")
        if controls:
            raise _InvalidError
        reviewer, updated = _user(annotation.completed_by), _stamp(annotation.updated_at)
        if annotation.updated_by is not None and _user(annotation.updated_by) != reviewer:
            raise _EditedError
        key = digest(
            assignment.task, reviewer, annotation.id, updated, turns, typed, correction, note, *boxes
        )
        patches = [] if key in self.logged else self._patches(assignment, texts, typed, boxes)
        seconds = annotation.lead_time
        return Verdict(
            key=key,
            round=self.round.name,
            stage=assignment.stage,
            task=assignment.task,
            item=assignment.item.id,
            reviewer=reviewer,
            annotation=annotation.id,
            updated=updated,
            turns=turns,
            seconds=seconds if seconds and 0 < seconds < math.inf else None,
            correction=correction,
            patches=tuple(replace(patch, origin=key) for patch in patches),
            note=note,
        )

    def _patches(
        self, assignment: Assignment, texts: Mapping[str, str], typed: list[str], boxes: list[_Value]
    ) -> list[Patch]:
        for limit in limits(assignment, self.vocabulary):
            if refusal := limit.refusal(texts.get(limit.control, "")):
                raise _InvalidError(refusal)
        stated = zip(assignment.facts, typed, strict=True)
        patches = [
            patch for fact, text in stated if text and (patch := corrected(fact, text, self.vocabulary))
        ]
        drawn = [self._drawn(assignment, box) for box in boxes]
        if len({patch.target for patch in drawn}) < len(drawn):
            raise _InvalidError("An object was given two new boxes. Draw one.")
        return patches + drawn

    def _drawn(self, assignment: Assignment, box: _Value) -> Patch:
        patch = drawable(assignment).get("".join(box.rectanglelabels or ()))
        if patch is None or assignment.size is None or box.rotation:
            raise _InvalidError("A box was rotated, or does not say what it is for.")
        width, height = (side / 100 for side in assignment.size)
        pixels = box.x * width, box.y * height, box.width * width, box.height * height
        try:
            return self.vocabulary.checked(placed(patch, pixels, assignment.size), new_word=True)
        except InputError as error:
            raise _InvalidError(str(error)) from None


def _is_newer(annotation: dict[str, Any], verdict: Verdict) -> bool:
    """An annotation also turns invalid when its author's account is deleted, which takes nothing back."""
    try:
        return _stamp(msgspec.convert(annotation.get("updated_at"), datetime)) > verdict.updated
    except msgspec.ValidationError:
        return False


def _is_later_view(task: ExportedTask, verdict: Verdict) -> bool:
    if (
        task.created_at is None
        or task.updated_at is None
        or (task.total_annotations or 0) > len(task.answers)
    ):
        return False
    return _stamp(task.created_at) <= verdict.updated < _stamp(task.updated_at)


def _stamp(moment: datetime) -> str:
    return moment.replace(tzinfo=moment.tzinfo or UTC).astimezone(UTC).isoformat(timespec="microseconds")


def _user(account: int | _Account) -> int:
    return account if isinstance(account, int) else account.id


def _controls(results: list[_Result]) -> Controls:
    controls: Controls = {}
    for result in results:
        text = result.value.text
        given = result.value.choices + ([text] if isinstance(text, str) else text)
        controls.setdefault(result.from_name, []).extend(given)
    return controls


def _text(controls: Controls, name: str) -> str:
    return " ".join(" ".join(controls.pop(name, [])).split())


def _turn(assignment: Assignment, turn: Turn, mode: Mode, controls: Controls) -> TurnVerdict:
    index = turn.turn - 1
    marks = [mark for mark in controls.pop(f"verdict_{index}", []) if mark != "right"]
    defects = [defect for defect in offered_defects(assignment.item, turn, mode) if defect in marks]
    if len(marks) > 1 or len(defects) != len(marks):
        raise _InvalidError
    wording = (
        _text(controls, f"wording_{index}") if mode == "expert" and not is_sheet(assignment.item) else ""
    )
    wording = "" if wording == turn.prompt else wording
    reply = _reply(turn, controls) if mode == "answer" and is_asked(turn) else ()
    if wording:
        defects.append("bad_wording")
    if reply and not is_right(reply, turn.answers, turn):
        defects.append("wrong_answer")
    return TurnVerdict(turn.turn, defects[0] if defects else "right", reply, wording)


def _reply(turn: Turn, controls: Controls) -> tuple[str, ...]:
    index = turn.turn - 1
    if not turn.options:
        if text := _text(controls, f"reply_{index}"):
            return (text,)
        raise _InvalidError
    options = lettered(turn.options)
    letters = set(controls.pop(f"{'picks' if turn.multiple else 'pick'}_{index}", []))
    if not letters or not letters <= options.keys() or (len(letters) > 1 and not turn.multiple):
        raise _InvalidError
    return tuple(options[letter] for letter in sorted(letters))
