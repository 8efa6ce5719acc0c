"""What `builders/lexicon.toml` says about labels and attributes."""

import tomllib
from collections import defaultdict
from functools import cache, lru_cache
from typing import Any

from turnloom.language.english import plural
from turnloom.resources import data_folder


class Lexicon:
    def __init__(self, entries: dict[str, Any]) -> None:
        self.sprawling = frozenset(entries["sprawling"])
        self.comes_in_heaps = frozenset(entries["comes_in_heaps"])
        self.hard_to_count = frozenset(entries["hard_to_count"]) | self.comes_in_heaps
        self.one_each = frozenset(entries["one_each"])
        self.spindly = frozenset(entries["spindly"])
        self.rare = frozenset(entries["rare"])
        self.fixed = frozenset(entries["fixed"]) | self.one_each
        self.groups: dict[str, list[str]] = entries["groups"]
        self.choices: dict[str, dict[str, list[str]]] = entries["choices"]
        self.group_of = {label: group for group, labels in self.groups.items() for label in labels}
        self.attribute_kinds = {word: kind for kind, words in entries["attributes"].items() for word in words}
        self.after_a_noun = frozenset(entries["after_a_noun"])
        self.synonyms: dict[str, str] = entries["synonyms"]
        self.narrower: dict[str, str] = entries["narrower"]
        self._names: dict[str, str] = entries["names"]
        self._lookalikes: dict[str, set[str]] = defaultdict(set)
        for labels in entries["lookalikes"]:
            for label in labels:
                self._lookalikes[label].update(labels)
        for label, neighbours in entries["doubtful_beside"].items():
            self._lookalikes[label].update(neighbours)
        for word, group in entries["hypernyms"].items():
            for label in self.groups[group]:
                self._lookalikes[label].add(word)

    def name(self, label: str) -> str:
        return self._names.get(label, label)

    def is_person(self, label: str) -> bool:
        return label in self._lookalikes["person"]

    def too_close(self, kind: str, value: str, other: str) -> bool:
        """Whether a thing with one of these attribute values could pass for having the other."""
        near = self.choices.get(kind, {})
        return other in near.get(value, ()) or value in near.get(other, ())

    def lookalikes(self, label: str) -> set[str]:
        return self._lookalikes.get(label, set()) - {label}


@cache
def lexicon() -> Lexicon:
    return Lexicon(tomllib.loads((data_folder("builders") / "lexicon.toml").read_text(encoding="utf-8")))


@lru_cache(maxsize=4096)
def confusable(label: str) -> frozenset[str]:
    """Other labels under which a source may have filed a `label`, plurals included.

    >>> {"truck", "cars", "vehicles"} <= confusable("car")
    True
    """
    others = lexicon().lookalikes(label)
    return frozenset(others | {plural(word).lower() for word in (label, *others)}) - {label}
