"""Picks items, within the recipe's quotas, so that no cue predicts their answers. It never edits one."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np

from turnloom.progress import track
from turnloom.records.item import Difficulty, Item
from turnloom.records.recipe import Recipe
from turnloom.stages.release.selection.pool import Candidate, Cue, Pool, candidate_of, profile_of, tolerance


class Quotas:
    """A recipe's limits on how many items of each task type, family and difficulty are selected."""

    def __init__(self, pool: Pool, pictures: Sequence[Sequence[int]]) -> None:
        recipe = pool.recipe
        self._is_chains = pool.kind == "chain"
        self._mix = recipe.chains.difficulty if self._is_chains else {}
        self._by_level: Counter[Difficulty | None] = Counter()
        self._settings = recipe.select
        self._counts: Counter[str | None] = Counter()
        self.total = 0
        room = sum(min(len(picture), self._settings.max_per_image) for picture in pictures)
        expected = min(room, self._settings.size or room)
        tasks = {pool.tasks[position] for picture in pictures for position in picture}
        weights = {task: recipe.chains.tasks.get(task) or 1 for task in sorted(tasks)}
        self._fair = {task: expected * weight / sum(weights.values()) for task, weight in weights.items()}
        self._room = self.level_ceilings(pool.levels, expected)

    def level_ceilings(
        self, counts: Mapping[Difficulty | None, int], most: float
    ) -> dict[Difficulty | None, int]:
        """The most of each difficulty that keep to the mix. One that no item has limits no other."""
        mix = {level: weight for level, weight in self._mix.items() if weight and counts.get(level)}
        unit = min(
            [most / (sum(mix.values()) or 1), *(counts[level] / weight for level, weight in mix.items())]
        )
        return {level: math.ceil(unit * weight - 1e-9) for level, weight in mix.items()}

    def in_mix(self, levels: Sequence[Difficulty | None]) -> Iterator[bool]:
        """For each, whether it comes before its difficulty is over its share."""
        room = Counter(self.level_ceilings(Counter(levels), len(levels)))
        for level in levels:
            room[level] -= 1
            yield not self._mix or room[level] >= 0

    def count(self, item: Candidate, sign: int) -> None:
        self.total += sign
        self._by_level[item.difficulty] += sign
        for name in (item.task, item.family):
            self._counts[name] += sign

    @property
    def is_full(self) -> bool:
        return self.total >= (self._settings.size or math.inf)

    def is_within(self, item: Candidate) -> bool:
        """Whether the limits that the recipe states as numbers allow one more like it."""
        quotas = self._settings.quotas
        return not self.is_full and (
            not quotas
            or all(self._counts[name] < quotas.get(name or "", math.inf) for name in (item.task, item.family))
        )

    def has_room(self, item: Candidate) -> bool:
        if self._mix and self._by_level[item.difficulty] >= self._room.get(item.difficulty, 0):
            return False
        return self.is_within(item)

    def fullness(self, item: Candidate) -> float:
        """How much of its task type's fair share is taken: 1 when all of it is."""
        return self._counts[item.task] / max(1, self._fair[item.task])

    def task_ceiling(self) -> int:
        """The most items of one task type that leave none over its share of the total."""
        counts = [self._counts[task] for task in self._fair if self._counts[task]]
        share = self._settings.max_task_share
        ceiling = max(counts, default=0)
        # With too few task types no choice meets the share, and trimming would only lose items.
        if self._is_chains and len(counts) * share >= 1:
            while ceiling > share * sum(min(count, ceiling) for count in counts) + 1e-9:
                ceiling -= 1
        return ceiling


_PASSES = 4
# The weights of what a picture's choice trades off.
_BIAS_COST = 10.0
_TOLERATED_COST = 20.0
_REPEAT_COST = 2.0
_TASK_COST = 4.0


def select(
    pool: Pool, cues: Iterable[Cue], dropped: Counter[str], lost: Sequence[Item] = (), replaces: bool = False
) -> Iterator[Candidate]:
    """The picked candidates. Those that were released stay, and so do the successors of the `lost` items.

    Those that were passed over stay out, unless the selection `replaces` what was lost.
    """
    selection = _Selection(pool, cues, lost, len(pool.released) + len(lost) if replaces else 0)
    for _ in track(range(_PASSES), "Balancing", _PASSES):
        selection.improve()
    positions = selection.finish()
    dropped.update(pool.dropped)
    dropped.update(selection.reasons)
    return (pool.candidates[position] for position in positions)


def pick(items: Sequence[Item], recipe: Recipe, dropped: Counter[str], folder: Path = Path()) -> list[Item]:
    """A balanced subset of items of one kind, within the recipe's limits."""
    if not items:
        return []
    profile = profile_of(recipe, folder)
    pool = Pool(items[0].kind, recipe, profile)
    cues: dict[Cue, int] = {}
    for item in items:
        pool.add(candidate_of(item, recipe.seed, profile, cues))
    by_id = {item.id: item for item in items}
    return [by_id[candidate.id] for candidate in select(pool, cues, dropped)]


class _Rivals:
    """One picture's candidates, with their cues end to end so that all are weighed at once."""

    def __init__(self, candidates: list[Candidate]) -> None:
        self.candidates = candidates
        self.cues = np.frombuffer(b"".join(c.cues for c in candidates), np.intc).astype(np.intp)
        self.leans = np.frombuffer(b"".join(c.leans for c in candidates), np.float64)
        self.owners = np.repeat(np.arange(len(candidates)), [len(c.leans) // 8 for c in candidates])


class _Selection:
    """Local search: each picture in turn chooses again, given what all the others have chosen."""

    def __init__(self, pool: Pool, cues: Iterable[Cue], lost: Sequence[Item], former_size: int) -> None:
        self._candidates = pool.candidates
        # A replacement is sought on the lost item's own picture first.
        self._pictures = pool.by_picture(item.picture_keys[0] for item in lost)
        self._per_image = pool.recipe.select.max_per_image
        self._former_size = former_size
        self._quotas = Quotas(pool, self._pictures)
        self._tolerances = np.array([tolerance(cue) for cue in cues])
        self._variances = np.zeros(len(self._tolerances))
        self._leans = np.zeros(len(self._tolerances))
        self._chosen: list[list[int]] = [[] for _ in self._pictures]
        """For each picture, places among its own candidates."""
        self.reasons: Counter[str] = Counter()
        """Why the items that are not chosen were left out."""
        if pool.released:
            self._keep(lambda candidate: candidate.past == "released")
        if lineages := {item.lineage for item in lost} - {""}:
            self._keep(lambda candidate: candidate.past == "new" and candidate.lineage in lineages)
        self._kept = [len(chosen) for chosen in self._chosen]
        """How many at the head of each list in `_chosen` stay whatever happens."""

    def _keep(self, stays: Callable[[Candidate], bool]) -> None:
        for positions, chosen in zip(self._pictures, self._chosen, strict=True):
            for place, candidate in enumerate(self._candidates[position] for position in positions):
                if stays(candidate) and len(chosen) < self._per_image and self._quotas.is_within(candidate):
                    chosen.append(place)
                    self._count(candidate, 1)

    def improve(self) -> None:
        self.reasons.clear()
        for positions, chosen, kept in zip(self._pictures, self._chosen, self._kept, strict=True):
            if len(chosen) == kept and self._quotas.is_full:
                self.reasons["quota"] += len(positions) - kept
                continue
            rivals = _Rivals([self._candidates[position] for position in positions])
            while len(chosen) > kept:
                self._count(rivals.candidates[chosen.pop()], -1)
            self._choose(rivals, chosen)

    def finish(self) -> list[int]:
        """Trim task types and difficulties that are over their share, the most biased items first."""
        by_task = defaultdict(list)
        for positions, chosen, kept in zip(self._pictures, self._chosen, self._kept, strict=True):
            if chosen:
                rivals = _Rivals([self._candidates[positions[place]] for place in chosen])
                biases = [-math.inf] * kept + self._biases(rivals)[kept:]
                for candidate, bias, place in zip(rivals.candidates, biases, chosen, strict=True):
                    by_task[candidate.task].append(
                        (bias, candidate.draw, positions[place], candidate.difficulty)
                    )
        ceiling = self._quotas.task_ceiling()
        left = sorted(
            each
            for weighed in by_task.values()
            for rank, each in enumerate(sorted(weighed))
            if rank < ceiling or each[0] == -math.inf
        )
        fitting = zip(left, self._quotas.in_mix([level for *_, level in left]), strict=True)
        picked = [position for (bias, _, position, _), fits in fitting if fits or bias == -math.inf]
        self.reasons["task_share"] = self._quotas.total - len(left)
        self.reasons["difficulty_mix"] = len(left) - len(picked)
        self.reasons = +self.reasons
        return picked

    def _choose(self, rivals: _Rivals, chosen: list[int]) -> None:
        candidates = rivals.candidates
        waiting = [at for at in range(len(candidates)) if at not in chosen]
        repeats = [
            sum(len(each.questions & candidates[at].questions) for at in chosen) for each in candidates
        ]
        while waiting:
            if len(chosen) == self._per_image:
                self.reasons["image_limit"] += len(waiting)
                return
            roomy = [at for at in waiting if self._quotas.has_room(candidates[at])]
            is_short = self._quotas.total < self._former_size
            allowed = roomy if is_short else [at for at in roomy if candidates[at].past != "passed_over"]
            if not allowed:
                self.reasons.update(passed_over_before=len(roomy), quota=len(waiting) - len(roomy))
                return
            biases = self._biases(rivals)
            costs = {at: biases[at] + self._preference(candidates[at], repeats[at]) for at in allowed}
            for best in sorted(allowed, key=costs.__getitem__):
                waiting.remove(best)
                if biases[best] > _TOLERATED_COST:
                    self.reasons["answer_balance"] += 1
                    continue
                chosen.append(best)
                self._count(candidates[best], 1)
                for at in waiting:
                    repeats[at] += len(candidates[at].questions & candidates[best].questions)
                break

    def _biases(self, rivals: _Rivals) -> list[float]:
        """How much each candidate adds to the leans that are already more than chance would give."""
        tolerated = self._tolerances[rivals.cues]
        scores = self._leans[rivals.cues] / np.sqrt(self._variances[rivals.cues] + 1)
        excess = scores - np.minimum(np.maximum(scores, -tolerated), tolerated)
        sums = np.bincount(rivals.owners, excess * rivals.leans, len(rivals.candidates))
        # Rounded, so that a last bit that differs between processors cannot change a release.
        return (sums * _BIAS_COST).round(6).tolist()

    def _preference(self, candidate: Candidate, repeats: int) -> float:
        return candidate.own_cost + _REPEAT_COST * repeats + _TASK_COST * self._quotas.fullness(candidate)

    def _count(self, candidate: Candidate, sign: int) -> None:
        cues, leans = np.frombuffer(candidate.cues, np.intc), np.frombuffer(candidate.leans, np.float64)
        self._leans[cues] += sign * leans
        self._variances[cues] += sign * leans**2
        self._quotas.count(candidate, sign)
