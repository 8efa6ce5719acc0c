"""Builds one domain's share of a recipe's chains."""

from collections import Counter
from collections.abc import Iterator, Mapping
from itertools import accumulate, pairwise
from random import Random

from msgspec.structs import replace

from turnloom.programs.facts import NO_SCENE, Facts
from turnloom.records.base import digest
from turnloom.records.item import Difficulty, Item
from turnloom.records.recipe import ChainSettings
from turnloom.records.scene import Source
from turnloom.stages.building.chain import Chain, item_of
from turnloom.stages.building.domains.balance import Balance
from turnloom.stages.building.domains.dialogue import Dialogue, Moves
from turnloom.stages.building.recipes import LoadedRecipe
from turnloom.stages.building.referents import Referents

_STEPS: dict[Difficulty, tuple[int, int]] = {"easy": (1, 1), "medium": (2, 3), "hard": (4, 7)}
_QUESTIONS_BETWEEN = (0, 0, 0, 1, 1, 1, 2, 3)
# Draws that may fail or repeat in a row before a task type is taken to allow no more of a difficulty.
_PATIENCE = 40


def shares_of(loaded: LoadedRecipe) -> dict[str, int]:
    """How many of `domains.count` chains each wanted task type gets."""
    settings = loaded.recipe.chains
    weights = {
        name: settings.tasks.get(name, 0 if settings.tasks else 1)
        for name, domain in loaded.domain_tasks.items()
        if domain.family in settings.families
    }
    scale = loaded.recipe.domains.count / (sum(weights.values()) or 1)
    ends = [round(end * scale) for end in accumulate(weights.values(), initial=0)]
    return {name: end - start for name, (start, end) in zip(weights, pairwise(ends), strict=True)}


def build_domain(loaded: LoadedRecipe, name: str, dropped: Counter[str]) -> Iterator[Item]:
    """Distinct chains. No other domain's file plays a part, and a larger count keeps those of a smaller."""
    recipe, settings, domain = loaded.recipe, loaded.recipe.chains, loaded.domains[name]
    rules, shares = loaded.domain_rules[name], shares_of(loaded)
    balance = Balance()
    wanted = {
        level: weight for level, weight in (settings.difficulty or dict.fromkeys(_STEPS, 1)).items() if weight
    }
    tasks = [_Task(Moves(setup), dict(wanted)) for setup in rules.setups.values() if shares.get(setup.name)]
    built: set[object] = set()
    while tasks := [task for task in tasks if task.mix and task.made.total() < shares[task.name]]:
        task = min(tasks, key=lambda task: task.made.total())
        level = task.next_level()
        lineage = digest(recipe.seed, task.name, task.draws)
        chain = Chain(Referents(Facts(NO_SCENE, rules), settings.min_object_share), settings, Random(lineage))
        dialogue = Dialogue(chain, task.moves, balance)
        _converse(dialogue, chain, level)
        key = (task.name, dialogue.start, *(each.draft.program for each in chain.built))
        reason = (
            "too_short" if len(chain.built) < settings.min_turns else "duplicate" if key in built else None
        )
        if not reason:
            chain.turns = dialogue.turns()
            item = item_of(chain, "chain", task.name, lineage, recipe, family=domain.family)
            reason = _objection(item, task, settings)
        if reason:
            dialogue.give_up()
            dropped[f"chain_{reason}"] += 1
            task.failed(level)
            continue
        built.add(key)
        task.succeeded(item.difficulty or level)
        used = {rule for each in chain.built for kind, rule in each.trace.tells if kind == "rule"}
        yield replace(
            item,
            source=Source("domains", digest(item.turns[0].images or (task.name, dialogue.start))),
            origin="author",
            domain=name,
            rests_on=tuple(sorted(used)),
        )


class _Task:
    """How far a task type has come."""

    def __init__(self, moves: Moves, mix: Mapping[Difficulty, float]) -> None:
        self.moves, self.name, self.mix = moves, moves.setup.name, dict(mix)
        self.made: Counter[Difficulty] = Counter()
        self.draws = self._failures = 0

    def next_level(self) -> Difficulty:
        """The one that is furthest behind its share."""
        self.draws += 1
        return min(self.mix, key=lambda level: (self.made[level] + 0.5) / self.mix[level])

    def has_room(self, level: Difficulty) -> bool:
        """A chain may come out at another difficulty than was aimed at."""
        return self.made[level] < self.mix.get(level, 0) / sum(self.mix.values()) * (self.made.total() + 2)

    def succeeded(self, level: Difficulty) -> None:
        self.made[level] += 1
        self._failures = 0

    def failed(self, level: Difficulty) -> None:
        self._failures += 1
        if self._failures == _PATIENCE:
            self._failures = 0
            del self.mix[level]


def _converse(dialogue: Dialogue, chain: Chain, level: Difficulty) -> None:
    """Steps with questions between them, which also stand between the ends of the next step's edge."""
    random, settings = chain.random, chain.settings
    steps = min(random.randint(*_STEPS[level]), settings.max_turns - 1)
    for left in reversed(range(steps)):
        if not dialogue.step():
            break
        room = settings.max_turns - len(chain.built) - left - bool(left)
        lacking = settings.min_turns - len(chain.built) - left
        asked = random.choice(_QUESTIONS_BETWEEN) if left else random.randint(1, 2)
        asked = min(room, max(asked, -(-lacking // (left + 1))))
        for number in range(1, asked + 1):
            dialogue.question(is_last=not left and number == asked)


def _objection(item: Item, task: _Task, settings: ChainSettings) -> str | None:
    if item.depth < settings.min_depth:
        return "too_shallow"
    return None if item.difficulty and task.has_room(item.difficulty) else "other_difficulty"
