"""The candidates of one selection, reduced to what choosing needs and kept on disk.

A cue is a way in which a solver could find answers without looking. An option's residual is 1 if it is right,
less the share of the turn's options that are. A cue's lean is the sum of the residuals of the options that
have it: 0 where it tells nothing.
"""

import re
from array import array
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from pathlib import Path
from sys import intern
from typing import Literal
from zlib import crc32

import msgspec
import numpy as np

from turnloom.files.spool import Spool
from turnloom.records.auditing import Profile
from turnloom.records.base import digest, unit_hash
from turnloom.records.item import Difficulty, Item, Turn
from turnloom.records.recipe import Recipe

Cue = tuple[object, ...]

# Words that flip a question's meaning, so that an option may be likely with one and unlikely with another.
_TELLING_WORDS = re.compile(
    r"\b(left|right|top|bottom|more|most|larger|largest|less|least|fewer|fewest|smaller|smallest|not)\b"
)
_FLOOR_TARGET = 0.45


def leans_of(item: Item) -> dict[Cue, float]:
    """What the item adds to each cue's lean."""
    leans: dict[Cue, float] = defaultdict(float)
    for turn in item.turns:
        # A check's answer is whatever its prompt asked for, and is put to a picture that the model made.
        if turn.role == "check" or not 0 < len(turn.answers) < len(turn.options):
            continue
        history = item.turns[: turn.turn - 1] if item.kind == "chain" else ()
        chance = len(turn.answers) / len(turn.options)
        for option, cues in zip(turn.options, _cues(turn, history), strict=True):
            residual = (option in turn.answers) - chance
            for cue in cues:
                for scope in ("", item.task, turn.template):
                    leans[scope, *cue] += residual
    return {cue: lean for cue, lean in leans.items() if abs(lean) > 1e-9}


def tolerance(cue: Cue) -> float:
    """The lean, in standard deviations, that is left alone.

    Levelling every cue to zero would be a cue itself: whatever was right more often in one part of the
    benchmark would be right less often in the rest. But so few turns offer an earlier answer that chance
    alone would make copying pay.
    """
    return 0 if cue[1] == "answered" else 1


def floor_excess(item: Item) -> float:
    """How much of the item a solver with the scene and no history gets, beyond what is tolerable."""
    return sum(
        max(0, turn.floor - max(_FLOOR_TARGET, 1 / len(turn.options)))
        for turn in item.turns
        if turn.floor is not None
    )


def _cues(turn: Turn, history: Sequence[Turn]) -> Iterator[list[Cue]]:
    lengths = [len(option) for option in turn.options]
    numbers = sorted(int(option) for option in turn.options if option.isdecimal())
    telling = set(_TELLING_WORDS.findall(turn.prompt))
    answered = {answer for earlier in history for answer in earlier.answers}
    latest = next((earlier.answers for earlier in reversed(history) if earlier.answers), ())
    offered = {option for earlier in history for option in earlier.options}
    said = " ".join(earlier.prompt for earlier in history)
    for position, option in enumerate(turn.options):
        cues: list[Cue] = [
            ("position", position, len(turn.options)),
            ("text", option),
            ("length", len(option) == min(lengths), len(option) == max(lengths)),
            ("answered", option in answered, option in latest),
            ("offered", option in offered),
            ("said", option in said),
            *(("asked", word, option) for word in sorted(telling)),
        ]
        if option.isdecimal():
            cues.append(("rank", numbers.index(int(option))))
        yield cues


# Beside the weights in `search`, which these are traded against.
_FLOOR_COST = 6.0
_DEPTH_REWARD = 1.5
_SKIP_REWARD = 1.0
_SOURCE_REWARD = 4.0
_INERT_COST = 2.0
_ANSWER_REWARD = 10.0
_COMPOSITE_REWARD = 3.0
_PASTED = ("add", "remove", "move", "move_across")
_PAIR_REWARD = 1.0
_MOST_PAIRS = 3
_UNREFERENCED_COST = 4.0


def merit(item: Item) -> float:
    """What an item tests, and how much it can say of exposure bias."""
    edges = [(turn, edge) for turn in item.turns for edge in turn.depends_on]
    total = _DEPTH_REWARD * (item.depth >= 2)
    total += _SKIP_REWARD * any(turn.turn - edge.turn > 1 for turn, edge in edges)
    total += _SOURCE_REWARD * any(turn.from_source for turn, _ in edges)
    total -= _INERT_COST * any(edge.inert for _, edge in edges)
    if item.kind != "chain":
        return total
    # The oracle history ends at the first picture that has no reference.
    end = next((t.turn for t in item.turns if t.output == "image" and not t.reference_image), None)
    carrying = [
        (turn, edge.kind)
        for turn, edge in edges
        if edge.kind in ("answer", "state") and not edge.inert and (end is None or turn.turn < end)
    ]
    total += _ANSWER_REWARD * any((turn.output, kind) == ("text", "answer") for turn, kind in carrying)
    total += _PAIR_REWARD * min(len({turn.turn for turn, _ in carrying}), _MOST_PAIRS)
    # Few photographs have room for a paste, so those that do are used for it.
    total += _COMPOSITE_REWARD * any(turn.reference_image and turn.template in _PASTED for turn in item.turns)
    return total - _UNREFERENCED_COST * (end is not None)


class Candidate(msgspec.Struct, array_like=True, gc=False):
    id: str
    lineage: str
    task: str
    family: str | None
    difficulty: Difficulty | None
    picture_keys: list[str]
    scene: str | None
    cues: bytes
    """The numbers of its cues, as int32."""
    leans: bytes
    """What it adds to each of those, as float64."""
    own_cost: float
    questions: frozenset[int]
    draw: float
    prompt: str
    """Of a cycle item."""
    shape: tuple[int, ...]
    """Of a chain whose recipe has a profile."""
    past: Literal["new", "released", "passed_over"] = "new"
    """What it was to the release that this selection keeps."""
    batch: int = 0
    """Where its item is stored."""


def profile_of(recipe: Recipe, folder: Path) -> Profile | None:
    if recipe.select.profile is None:
        return None
    from turnloom.dialogues.profiles import load_profile

    return load_profile(recipe.select.profile, folder)


def candidate_of(item: Item, seed: int, profile: Profile | None, cues: dict[Cue, int]) -> Candidate:
    """Adds the item's cues to `cues`, which numbers them."""
    leans = leans_of(item)
    shape: tuple[int, ...] = ()
    questions = [item.task, *((t.template, t.answers, t.reference_image, t.objects) for t in item.turns)]
    if profile and item.kind == "chain":
        from turnloom.dialogues.matching import shape_of

        shape = tuple(map(int, shape_of(item, profile)))
    return Candidate(
        item.id,
        item.lineage,
        item.task,
        item.family,
        item.difficulty,
        item.picture_keys,
        item.scene,
        cues=array("i", [cues.setdefault(cue, len(cues)) for cue in leans]).tobytes(),
        leans=array("d", leans.values()).tobytes(),
        own_cost=_FLOOR_COST * floor_excess(item) - (0 if profile else merit(item)),
        # Python's own hash differs from worker to worker.
        questions=frozenset(crc32(msgspec.msgpack.encode(question)) for question in questions),
        draw=unit_hash(seed, item.id),
        prompt=digest(item.turns[0].program) if item.kind == "cycle" else "",
        shape=shape,
    )


class Pool:
    """Candidates of one recipe and kind. Nothing that it gives depends on the order in which they came."""

    def __init__(self, kind: str, recipe: Recipe, profile: Profile | None) -> None:
        self.kind = kind
        self.recipe = recipe
        self.candidates: Spool[Candidate] = Spool(Candidate)
        self.tasks: list[str] = []
        self.levels: Counter[Difficulty | None] = Counter()
        self.dropped: dict[str, int] = {}
        self.released: set[int] = set()
        self._profile = profile
        self._draws = array("d")
        self._groups = array("q")
        self._group_numbers: dict[str, int] = {}
        self._prompts: list[str] = []
        self._shapes = array("q")

    def add(self, candidate: Candidate) -> None:
        if candidate.past == "released":
            self.released.add(len(self.tasks))
        self.candidates.append(candidate)
        self.tasks.append(intern(candidate.task))
        self.levels[candidate.difficulty] += 1
        self._draws.append(candidate.draw)
        numbers = self._group_numbers
        self._groups.append(numbers.setdefault(candidate.picture_keys[0], len(numbers)))
        self._prompts.append(candidate.prompt)
        self._shapes.extend(candidate.shape)

    def by_picture(self, first: Iterable[str]) -> list[Sequence[int]]:
        """The positions of each picture's eligible candidates, in the order of the recipe's draw.

        The pictures with the keys in `first` lead.
        """
        order = np.argsort(self._draws, kind="stable").tolist()
        if self.kind == "cycle":
            # Different scenes can suggest the same prompt.
            by_prompt = {self._prompts[at]: at for at in chain(order, sorted(self.released))}
            order = self._narrowed(order, by_prompt.values(), "repeated_prompt")
        elif self._profile and self.kind == "chain":
            from turnloom.dialogues.matching import match_rows
            from turnloom.dialogues.profiles import strata_of

            shapes = np.array(self._shapes).reshape(len(order), -1)[order]
            matched = match_rows(shapes, *strata_of(self._profile))
            order = self._narrowed(order, (order[at] for at in matched), "profile")
        pictures: dict[int, array[int]] = defaultdict(lambda: array("i"))
        for position in order:
            pictures[self._groups[position]].append(position)
        leading = {self._group_numbers.get(key) for key in first}
        return [pictures[number] for number in sorted(pictures, key=lambda number: number not in leading)]

    def _narrowed(self, before: list[int], wanted: Iterable[int], reason: str) -> list[int]:
        staying = self.released.union(wanted)
        self.dropped[reason] = len(before) - len(staying)
        return [position for position in before if position in staying]
