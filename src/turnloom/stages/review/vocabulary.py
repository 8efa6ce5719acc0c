"""The words that a correction may use, whoever makes it. They end up in prompts and gold answers."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection
from functools import cached_property
from typing import NamedTuple

from msgspec.structs import replace

from turnloom.errors import InputError, nearest
from turnloom.language.english import NUMBER_WORDS, normal_answer
from turnloom.language.lexicon import lexicon
from turnloom.records.base import digest
from turnloom.records.patch import Patch
from turnloom.records.scene import Box
from turnloom.workspace import Workspace, views

# A scene graph's rarest labels are mostly slips, and each expert's task carries the list.
_COMMONEST = 3000
_SHORT = r"[^\s?]+(?: [^\s?]+){0,3}?"
_LABEL, _PREDICATE = "label", "relation"


class Form(NamedTuple):
    """What may be typed as a value."""

    expected: str
    pattern: str

    def read(self, typed: str) -> str | None:
        match = re.fullmatch(as_typed(self.pattern), " ".join(typed.split()))
        return match[1].lower() if match else None


def as_typed(pattern: str) -> str:
    """Allows for case, an article, quotes and a full stop."""
    return rf"""(?i)["']?(?:(?:an?|the) )?({pattern})[."']*"""


def any_of(words: Collection[str]) -> str:
    return "|".join(map(re.escape, sorted(words))) or "(?!)"


class Vocabulary:
    """The labels, attributes and relations of the lexicon and of the workspace's corpora."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace

    def form(self, patch: Patch) -> Form:
        """`patch.was` decides what sort of answer a question takes."""
        if patch.action != "answer":
            kind = self._kind(patch)
            return Form(f"a known {kind.replace('other', 'attribute')}", any_of(self._words[kind]))
        if normal_answer(patch.was) in ("yes", "no"):
            return Form("yes or no", "yes|no")
        if normal_answer(patch.was).isdecimal():
            return Form("a number", rf"\d+|{any_of(NUMBER_WORDS)}")
        return Form("an answer of four words at most", _SHORT)

    def checked(self, patch: Patch, *, new_word: bool = False) -> Patch:
        """The patch with its value as the corpus spells it. With `new_word`, any short phrase will do."""
        if patch.action == "attribute" and not patch.attribute:
            kinds = (kind for kind in self._words if kind not in (_LABEL, _PREDICATE))
            fitting = (k for k in kinds if self.form(replace(patch, attribute=k)).read(patch.value))
            if not (kind := min(fitting, key=lambda kind: kind == "other", default="")):
                raise InputError(f"Give the `attribute` that {patch.value!r} is a value of, such as color.")
            patch = replace(patch, attribute=kind)
        if patch.action in ("move", "remove", "unrelate") or (
            patch.action == "attribute" and not patch.value
        ):
            return patch
        form = Form("a phrase of four words at most", _SHORT) if new_word else self.form(patch)
        words = {} if patch.action == "answer" else self._words[self._kind(patch)]
        if (word := form.read(patch.value)) is None:
            guess = nearest(patch.value.lower(), words) if words and not new_word else ""
            raise InputError(f"{patch.value!r} is not {form.expected}. {guess * (len(guess) < 200)}".strip())
        return replace(
            patch, value=normal_answer(word) if patch.action == "answer" else words.get(word, word)
        )

    @staticmethod
    def _kind(patch: Patch) -> str:
        return {"attribute": patch.attribute, "relate": _PREDICATE}.get(patch.action, _LABEL)

    @cached_property
    def _words(self) -> dict[str, dict[str, str]]:
        """By kind, each way to write a word, and the word."""
        used: dict[str, Counter[str]] = defaultdict(Counter)
        for shard in views.scene_shards(self._workspace):
            for scene in self._workspace.read_shard(*shard):
                used[_LABEL].update([*scene.exhaustive, *(thing.label for thing in scene.objects)])
                used[_PREDICATE].update(relation.predicate for relation in scene.relations)
                for attribute in (each for thing in scene.objects for each in thing.attributes):
                    used[attribute.kind][attribute.value] += 1
        known = lexicon()
        words: dict[str, dict[str, str]] = defaultdict(dict)
        for word, kind in known.attribute_kinds.items():
            words[kind][word] = normal_answer(word)
        words[_LABEL] = {label: label for label in known.group_of}
        words[_LABEL] |= {known.name(label).lower(): label for label in known.group_of}
        for written, (label, _) in known.noun_forms.items():
            if label in used[_LABEL] or written not in words[_LABEL]:
                words[_LABEL][written] = label
        for kind, counts in used.items():
            words[kind] |= {word.lower(): word for word, _ in counts.most_common(_COMMONEST)}
        return words


def placed(patch: Patch, box: Box, size: tuple[int, int]) -> Patch:
    """The patch with this box. A pixel's overhang is rounding; more suggests corners in place of sides."""
    x, y, width, height = (round(side, 2) for side in box)
    if not all(
        spare >= 0
        for spare in (width - 2, height - 2, x + 1, y + 1, size[0] + 1 - x - width, size[1] + 1 - y - height)
    ):
        raise InputError(
            f"The box {x:g},{y:g},{width:g},{height:g} is empty, or leaves the picture, which is "
            f"{size[0]} by {size[1]}. A box is x, y, width and height, in pixels."
        )
    box = x, y, width, height
    return replace(patch, box=box, target=patch.target or f"added-{digest(box, size=6)}")
