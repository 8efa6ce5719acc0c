"""What the filter and review removed, and whether it fell on some tasks or answers more than others."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from turnloom.audit.evidence import Outcome, Result, Unavailable, Units, share_results
from turnloom.audit.solver_features import normal
from turnloom.dialogues.items import dialogue_of
from turnloom.dialogues.model import Dialogue
from turnloom.records.auditing import Removal
from turnloom.workspace import Workspace, views
from turnloom.workspace.tables import DECISIONS

LEAST_SKEW = 0.1
_ANSWER_SIZE = 20

Stage = Literal["filter", "review"]


@dataclass(frozen=True)
class Ruling:
    """One stage's decision on one item. `reason` is empty if it was kept."""

    stage: Stage
    dialogue: Dialogue
    reason: str


def rulings_in(workspace: Workspace) -> list[Ruling]:
    decisions = {decision.item: decision for decision in workspace.read(DECISIONS)}
    rulings = []
    for item, outcome in views.judged_items(workspace):
        dialogue = dialogue_of(item)
        if outcome:
            reason = (outcome.reason or "rejected") if outcome.outcome == "reject" else ""
            rulings.append(Ruling("filter", dialogue, reason))
        if (decision := decisions.get(item.id)) and decision.status != "pending":
            reason = (decision.reason or "rejected") if decision.status == "rejected" else ""
            rulings.append(Ruling("review", dialogue, reason))
    return sorted(rulings, key=lambda ruling: ruling.dialogue.id)


def filter_skew(rulings: Sequence[Ruling]) -> tuple[Outcome, tuple[Removal, ...]]:
    """Test each task's and answer's rate of removal against its stage's rate over all items."""
    results: list[Result] = []
    removals = []
    stages: list[Stage] = sorted({ruling.stage for ruling in rulings})
    for stage in stages:
        dialogues = [ruling.dialogue for ruling in rulings if ruling.stage == stage]
        reasons = [ruling.reason for ruling in rulings if ruling.stage == stage]
        removed = np.array([bool(reason) for reason in reasons])
        slices = {}
        for (by, name), members in sorted(_members(dialogues).items()):
            if by == "task" or len(members) >= _ANSWER_SIZE:
                slices[f"{by} {name}"] = np.array(members)
                removals.append(Removal(stage, by, name, len(members), int(removed[members].sum())))
        results += share_results(
            Units.of(dialogues),
            reasons,
            f"items removed by {'the filter' if stage == 'filter' else 'review'}",
            removed.mean(),
            slices=slices,
            least_size=LEAST_SKEW,
            tries=len(stages),
        )
    missing = Unavailable("It needs the workspace in which the items were filtered or reviewed.")
    return results or missing, tuple(removals)


def _members(dialogues: Sequence[Dialogue]) -> dict[tuple[Literal["task", "answer"], str], list[int]]:
    members: dict[tuple[Literal["task", "answer"], str], list[int]] = defaultdict(list)
    for index, dialogue in enumerate(dialogues):
        members["task", dialogue.task].append(index)
        for answer in {normal(answer) for turn in dialogue.turns for answer in turn.answers}:
            members["answer", answer].append(index)
    return members
