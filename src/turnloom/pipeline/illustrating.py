"""Has an editing model draw the missing reference pictures, and keeps those that pass their checks."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from msgspec.structs import replace
from PIL import Image

from turnloom.drawing.edits import apply_edits
from turnloom.errors import InputError
from turnloom.files.pictures import drawn_bytes
from turnloom.models.chat import Message, Request, opened
from turnloom.models.roles import open_chat
from turnloom.models.specs import parse_spec
from turnloom.programs.facts import NO_SCENE, Facts
from turnloom.programs.rulebook import Rulebook
from turnloom.records.base import unit_hash
from turnloom.records.item import Item, Turn
from turnloom.records.run import IllustrationSummary
from turnloom.stages.evaluate.calls import Caller, Reply, call_log, failure_notes
from turnloom.stages.evaluate.grading.judging import Judge
from turnloom.stages.evaluate.runs import Access
from turnloom.stages.evaluate.strategies import prompts
from turnloom.stages.filter.scorer import DEFAULT_MODEL
from turnloom.stages.illustrate.changes import Change, NotDrawableError, change_of, missing_turns
from turnloom.stages.illustrate.checks import ClaimChecker, surroundings_fault
from turnloom.stages.release.versions.ledger import retirements
from turnloom.workspace import Workspace, views
from turnloom.workspace.illustrations import ILLUSTRATIONS, Illustration, illustrated
from turnloom.workspace.reviews import review_standing
from turnloom.workspace.rewordings import refresh_rewordings
from turnloom.workspace.tables import OUTCOMES, SELECTED, Table

_LEAST_MARK = 0.8
_FAILED = "call_failed"


class _RefusedError(Exception):
    """Its argument is the reason."""


@dataclass(frozen=True)
class _Illustrator:
    workspace: Workspace
    editor: Caller
    judge: Judge | None
    checker: ClaimChecker
    tries: int

    def pictures(self, item: Item, facts: Facts) -> tuple[dict[int, str], Exception | None]:
        """By turn, up to the first that cannot be had: the oracle history ends there anyway."""
        drawn: dict[int, str] = {}
        try:
            for turn in missing_turns(item):
                drawn[turn.turn] = self._picture(item, turn, change_of(item, turn, facts, drawn))
        except (NotDrawableError, _RefusedError) as error:
            return drawn, error
        return drawn, None

    def _picture(self, item: Item, turn: Turn, change: Change) -> str:
        given = self.workspace.images.read(change.before, item.drawings) if change.before else None
        made = apply_edits(opened(given), change.strokes) if given and change.strokes is not None else None
        extension = "jpg" if (change.before or "").endswith(".jpg") else "png"
        content = drawn_bytes(made or self._edited(turn, change, given), f".{extension}")
        return self.workspace.images.add(content, extension)

    def _edited(self, turn: Turn, change: Change, given: bytes | None) -> Image.Image:
        if not (self.judge and turn.rubric) and not change.claims:
            raise NotDrawableError("needs_a_judge")
        points = "\n".join(f"- {point}" for point in turn.rubric)
        asked = Message(
            "user",
            prompts()["illustrate"].format(prompt=turn.prompt, points=points),
            (given,) if given else (),
        )
        before = opened(given) if given else None
        for seed in range(self.tries):
            reply = self.editor(Request((asked,), "image", temperature=0.7 * bool(seed), seed=seed))
            if not reply.picture:
                raise _RefusedError(_FAILED)
            # Boxes in later turns are in the pixels of the picture before.
            after = opened(reply.picture).resize(before.size) if before else opened(reply.picture)
            fault = surroundings_fault(change, before, after) or self._rubric_fault(
                turn, change, given, after
            )
            if fault is None:
                return after
        raise _RefusedError(fault)

    def _rubric_fault(
        self, turn: Turn, change: Change, given: bytes | None, after: Image.Image
    ) -> str | None:
        if self.judge is None:
            return (
                None
                if given and self.checker.confirms(change.claims, opened(given), after)
                else "rubric_not_met"
            )
        context = [("the one that was to be edited", given)] if given else []
        marks = self.judge.marks(turn.prompt, turn.rubric, context, Reply(picture=drawn_bytes(after, ".png")))
        if marks is None:
            raise _RefusedError(_FAILED)
        return "rubric_not_met" if min(marks) < _LEAST_MARK else None


def illustrate(
    workspace: Workspace,
    editor: str,
    image_model: str | None,
    judge: str | None,
    access: Access,
    tries: int,
    limit: int | None,
) -> IllustrationSummary:
    """Replies are kept in the workspace, so running again pays for none twice."""
    scheme, name = parse_spec(editor)
    image_model = image_model or (name.partition("@http")[0] if scheme == "openai" else None)
    settings: dict[str, Any] = {"retries": access.retries, "device": access.device}
    model = open_chat(editor, image_model, key_variable=access.api_key_env, **settings)
    if not model.draws:
        raise InputError(f"{editor} does not draw. Name an openai: or imug: model, or an object with `draw`.")
    grader = open_chat(judge, key_variable=access.judge_api_key_env, **settings) if judge else None
    # The card names the editor, and a server's address is nobody else's business.
    credit = f"openai:{image_model}" if image_model else "an imug: server" if scheme == "imug" else editor
    with workspace.locked(), call_log(workspace.root / "illustrations") as log:
        rejected = _rejected(workspace)
        items = sorted(_lacking(workspace, rejected), key=lambda item: unit_hash(item.id))[:limit]
        scenes, rules = views.scenes_of(workspace, items), Rulebook(workspace.root)
        checker = views.leading_recipe(workspace).filter.model or DEFAULT_MODEL
        illustrator = _Illustrator(
            workspace,
            Caller(log, model, model.fingerprint),
            Judge(Caller(log, grader, grader.fingerprint, "judge")) if grader else None,
            ClaimChecker(checker, workspace, access.device),
            tries,
        )
        results = log.each(
            lambda item: illustrator.pictures(
                item, Facts(scenes.get(item.scene, NO_SCENE), rules[item.rules])
            ),
            items,
            access.workers or model.workers,
            "Illustrating",
        )
        reasons, skipped, made = Counter[str](), Counter[str](), {}
        for item, (drawn, error) in zip(items, results, strict=True):
            illustration = Illustration(item.id, credit, tuple(drawn), tuple(drawn.values()))
            if drawn and (successor := illustrated(item, illustration).id) in rejected:
                reasons["rejected_before"] += len(drawn)
            elif drawn:
                made[illustration] = successor
            if error and str(error) != _FAILED:
                (reasons if isinstance(error, _RefusedError) else skipped)[str(error)] += 1
        if made:
            _store(workspace, made)
    return IllustrationSummary(
        sum(len(one.turns) for one in made),
        reasons.total(),
        len(made),
        dict(reasons),
        dict(skipped),
        log.made,
        sum(failure.calls for failure in log.failures),
        " ".join(failure_notes(log.failures)) or None,
    )


def _rejected(workspace: Workspace) -> set[str]:
    """A new id must not bring these back."""
    standing = review_standing(workspace)
    refused = (item for item in standing.decisions if not standing.allows(item, unreviewed=True))
    return {*refused, *retirements(workspace)}


def _lacking(workspace: Workspace, rejected: set[str]) -> Iterator[Item]:
    selected = set(workspace.column(SELECTED, "item")) if workspace.parts(SELECTED) else None
    done = set(workspace.column(ILLUSTRATIONS, "item")) if selected is None else set()
    for item, outcome in views.judged_items(workspace, selected):
        is_dropped = item.id in rejected or (outcome and outcome.outcome == "reject")
        if missing_turns(item) and item.id not in done and not is_dropped:
            yield item


def _store(workspace: Workspace, made: dict[Illustration, str]) -> None:
    """Each new item gets its original's place in the selection, and its outcome: it has the same premises."""
    successors = {illustration.item: successor for illustration, successor in made.items()}
    outcomes = [
        replace(row, item=successors[row.item]) for row in workspace.read(OUTCOMES, only=("item", successors))
    ]
    rows = dict.fromkeys([*workspace.read(ILLUSTRATIONS), *made])
    changes: dict[tuple[Table[Any], str], list[str]] = {
        (ILLUSTRATIONS, "all"): workspace.write_shards(ILLUSTRATIONS, rows)
    }
    if outcomes:
        changes[OUTCOMES, "all"] = list(
            dict.fromkeys([*workspace.parts(OUTCOMES)["all"], *workspace.write_shards(OUTCOMES, outcomes)])
        )
    workspace.commit(changes)
    refresh_rewordings(workspace)
    if workspace.parts(SELECTED):
        workspace.replace(
            SELECTED,
            [replace(row, item=successors.get(row.item, row.item)) for row in workspace.read(SELECTED)],
        )
