"""Picks items so that no cue predicts their answers. It never edits one."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from turnloom.records.base import unit_hash
from turnloom.records.funnel import Drop
from turnloom.records.item import Item
from turnloom.records.recipe import Recipe
from turnloom.release.balance import Cue, floor_excess, leans_of, tolerance
from turnloom.release.quotas import Quotas
from turnloom.workspace import Workspace, views
from turnloom.workspace.tables import DROPS

_PASSES = 4
# The weights of what a picture's choice trades off.
_BIAS_COST = 4.0
_TOLERATED_COST = 8.0
_FLOOR_COST = 3.0
_REPEAT_COST = 2.0
_TASK_COST = 4.0
_DEPTH_REWARD = 1.5
_SKIP_REWARD = 1.0


@dataclass(frozen=True, eq=False)
class _Candidate:
    item: Item
    cues: NDArray[np.intp]
    leans: NDArray[np.float64]
    own_cost: float
    questions: frozenset[object]


def select(workspace: Workspace, candidates: Iterable[Item]) -> list[Item]:
    """Pick among the candidates by each one's own recipe, whatever their order, and record the drops."""
    recipes = {built.name: built for built in views.built_recipes(workspace)}
    pools = defaultdict(list)
    for item in candidates:
        pools[item.recipe, item.kind].append(item)
    chosen: list[Item] = []
    dropped: Counter[str] = Counter()
    for (name, _), pool in sorted(pools.items()):
        built = recipes.get(name)
        chosen += pick(
            pool, built.recipe if built else Recipe(), dropped, Path(built.folder if built else "")
        )
    drops = [Drop("select", reason, count=count) for reason, count in sorted(dropped.items()) if count]
    workspace.replace(DROPS, drops, "select")
    return sorted(chosen, key=lambda item: item.id)


def pick(pool: list[Item], recipe: Recipe, dropped: Counter[str], folder: Path = Path()) -> list[Item]:
    """A balanced subset of items of one kind, within the recipe's limits."""
    pool = sorted(pool, key=lambda item: unit_hash(recipe.seed, item.id))
    if pool and pool[0].kind == "cycle":
        # Different scenes can suggest the same prompt.
        distinct = list({item.turns[0].program: item for item in pool}.values())
        dropped["repeated_prompt"] += len(pool) - len(distinct)
        pool = distinct
    if recipe.select.profile is not None:
        from turnloom.dialogues.matching import match_profile
        from turnloom.dialogues.profiles import load_profile

        matched = match_profile(pool, load_profile(recipe.select.profile, folder), recipe.seed)
        dropped["profile"] += len(pool) - len(matched)
        pool = matched
    if not pool:
        return []
    selection = _Selection(pool, recipe)
    for _ in range(_PASSES):
        selection.improve()
    chosen = selection.finish()
    dropped.update(selection.reasons.values())
    return chosen


class _Selection:
    """Local search: each picture in turn chooses again, given what all the others have chosen."""

    def __init__(self, pool: list[Item], recipe: Recipe) -> None:
        self._per_image = recipe.select.max_per_image
        self._quotas = Quotas(pool, recipe)
        cue_numbers: dict[Cue, int] = {}
        self._pools: dict[str, list[_Candidate]] = defaultdict(list)
        for item in pool:
            self._pools[item.group].append(_candidate(item, cue_numbers, recipe.select.profile is None))
        self._tolerances = np.array([tolerance(cue) for cue in cue_numbers])
        self._variances = np.zeros(len(cue_numbers))
        self._leans = np.zeros(len(cue_numbers))
        self._chosen: dict[str, list[_Candidate]] = {group: [] for group in self._pools}
        self.reasons: dict[str, str] = {}
        """Why each item that is not chosen was left out."""

    def improve(self) -> None:
        for group, chosen in self._chosen.items():
            while chosen:
                self._count(chosen.pop(), -1)
            waiting = list(self._pools[group])
            while waiting:
                allowed = [c for c in waiting if self._quotas.has_room(c.item)]
                if len(chosen) == self._per_image or not allowed:
                    self._leave(waiting, "image_limit" if len(chosen) == self._per_image else "quota")
                    break
                best = min(allowed, key=lambda c: self._bias(c) + self._preference(c, chosen))
                waiting.remove(best)
                if self._bias(best) > _TOLERATED_COST:
                    self._leave([best], "answer_balance")
                    continue
                self.reasons.pop(best.item.id, None)
                chosen.append(best)
                self._count(best, 1)

    def finish(self) -> list[Item]:
        """Trim the task types that are still over their share, the most biased items first."""
        by_task = defaultdict(list)
        for chosen in self._chosen.values():
            for candidate in chosen:
                by_task[candidate.item.task].append(candidate)
        ceiling = self._quotas.task_ceiling()
        for candidates in by_task.values():
            candidates.sort(key=self._bias)
            self._leave(candidates[ceiling:], "task_share")
        return [candidate.item for candidates in by_task.values() for candidate in candidates[:ceiling]]

    def _bias(self, candidate: _Candidate) -> float:
        """How much the candidate adds to the leans that are already more than chance would give."""
        leans, variances = self._leans[candidate.cues], self._variances[candidate.cues]
        tolerated = self._tolerances[candidate.cues]
        scores = leans / np.sqrt(variances + 1)
        excess = scores - np.clip(scores, -tolerated, tolerated)
        # Rounded, so that a last bit that differs between processors cannot change a release.
        return round(float((excess * candidate.leans).sum() * _BIAS_COST), 6)

    def _preference(self, candidate: _Candidate, chosen: list[_Candidate]) -> float:
        repeats = sum(len(candidate.questions & other.questions) for other in chosen)
        return (
            candidate.own_cost + _REPEAT_COST * repeats + _TASK_COST * self._quotas.fullness(candidate.item)
        )

    def _count(self, candidate: _Candidate, sign: int) -> None:
        self._leans[candidate.cues] += sign * candidate.leans
        self._variances[candidate.cues] += sign * candidate.leans**2
        self._quotas.count(candidate.item, sign)

    def _leave(self, candidates: list[_Candidate], reason: str) -> None:
        self.reasons.update((candidate.item.id, reason) for candidate in candidates)


def _candidate(item: Item, cue_numbers: dict[Cue, int], prefer_deep: bool) -> _Candidate:
    leans = leans_of(item)
    cues = [cue_numbers.setdefault(cue, len(cue_numbers)) for cue in leans]
    questions = {(t.template, t.answers, t.reference_image, t.objects) for t in item.turns}
    skips = any(turn.turn - edge.turn > 1 for turn in item.turns for edge in turn.depends_on)
    reward = _DEPTH_REWARD * (item.depth >= 2) + _SKIP_REWARD * skips
    return _Candidate(
        item,
        np.array(cues, dtype=np.intp),
        np.array(list(leans.values())),
        _FLOOR_COST * floor_excess(item) - reward * prefer_deep,
        frozenset({*questions, item.task}),
    )
