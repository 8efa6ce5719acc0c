"""A recipe's limits on how many items of each task type and family are selected."""

import math
from collections import Counter
from collections.abc import Sequence

from turnloom.records.item import Item
from turnloom.records.recipe import Recipe


class Quotas:
    def __init__(self, pool: Sequence[Item], recipe: Recipe) -> None:
        self._settings = recipe.select
        self._is_chains = pool[0].kind == "chain"
        self._counts: Counter[str | None] = Counter()
        self._total = 0
        per_image = Counter(item.group for item in pool)
        room = sum(min(count, self._settings.max_per_image) for count in per_image.values())
        expected = min(room, self._settings.size or room)
        weights = {item.task: recipe.chains.tasks.get(item.task) or 1 for item in pool}
        self._fair = {task: expected * weight / sum(weights.values()) for task, weight in weights.items()}

    def count(self, item: Item, sign: int) -> None:
        self._total += sign
        for name in (item.task, item.family):
            self._counts[name] += sign

    def has_room(self, item: Item) -> bool:
        quotas = self._settings.quotas
        within = all(
            self._counts[name] < quotas.get(name or "", math.inf) for name in (item.task, item.family)
        )
        return within and self._total < (self._settings.size or math.inf)

    def fullness(self, item: Item) -> float:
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
