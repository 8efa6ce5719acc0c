"""What `builders/lexicon.toml` says about labels and attributes."""

from collections import defaultdict
from functools import cache, cached_property, lru_cache
from typing import Any

from turnloom.language.english import mentions, plural
from turnloom.resources import builder_table


class Lexicon:
    """Which labels are whole things, which look alike, and which attribute values are too close."""

    def __init__(self, entries: dict[str, Any]) -> None:
        self.sprawling = frozenset(entries["sprawling"])
        self.comes_in_heaps = frozenset(entries["comes_in_heaps"])
        self.hard_to_count = frozenset(entries["hard_to_count"]) | self.comes_in_heaps
        self.one_each = frozenset(entries["one_each"])
        self.spindly = frozenset(entries["spindly"])
        self.rare = frozenset(entries["rare"])
        self.fixed = frozenset(entries["fixed"]) | self.one_each
        self.boxed_in_part = frozenset(entries.get("boxed_in_part", ()))
        self.mounted = frozenset(entries.get("mounted", ()))
        self.open_topped = frozenset(entries.get("open_topped", ()))
        self.everywhere = frozenset(entries.get("everywhere", ()))
        self._opinion: list[str] = entries.get("opinion", [])
        self.groups: dict[str, list[str]] = entries["groups"]
        self.choices: dict[str, dict[str, list[str]]] = entries["choices"]
        self.group_of = {label: group for group, labels in self.groups.items() for label in labels}
        self.attribute_kinds = {word: kind for kind, words in entries["attributes"].items() for word in words}
        self.after_a_noun = frozenset(entries["after_a_noun"])
        self.synonyms: dict[str, str] = entries["synonyms"]
        self.narrower: dict[str, str] = entries["narrower"]
        self.mistaken_for: dict[str, list[str]] = entries.get("mistaken_for", {})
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

    def can_be_painted(self, label: str) -> bool:
        return not self.is_person(label) and self.group_of.get(label) not in ("animal", "food item")

    def is_opinion(self, question: str) -> bool:
        return any(mentions(question, word) for word in self._opinion)

    def label_of(self, noun: str) -> str:
        """The label that a noun stands for, or else the noun."""
        return "person" if self.is_person(noun) else self.noun_forms.get(noun, (noun,))[0]

    def too_close(self, kind: str, value: str, other: str) -> bool:
        """Whether a thing with one of these attribute values could pass for having the other."""
        near = self.choices.get(kind, {})
        return other in near.get(value, ()) or value in near.get(other, ())

    def distractors(self, kind: str, value: str) -> list[str]:
        """The values that a question may offer beside this one, and the value itself."""
        return [other for other in self.choices.get(kind, ()) if not self.too_close(kind, value, other)]

    def lookalikes(self, label: str) -> set[str]:
        return self._lookalikes.get(label, set()) - {label}

    @lru_cache(maxsize=4096)  # noqa: B019
    def confusable(self, label: str) -> frozenset[str]:
        """Other labels under which a source may have filed a `label`, plurals included.

        >>> {"truck", "cars", "vehicles"} <= lexicon().confusable("car")
        True
        """
        others = self.lookalikes(label)
        return frozenset(others | {plural(word).lower() for word in (label, *others)}) - {label}

    @lru_cache(maxsize=4096)  # noqa: B019
    def nouns_for(self, label: str) -> tuple[str, ...]:
        """The nouns by which a pointer may call a `label`, the most exact first."""
        group = "person" if self.is_person(label) else self.group_of.get(label)
        general = {"person": ("one",), "animal": ("one", "it")}.get(group or "", ("object", "one", "it"))
        return tuple(dict.fromkeys((self.name(label), *([group] if group else []), *general)))

    @cached_property
    def noun_forms(self) -> dict[str, tuple[str, bool]]:
        """Every word or pair of words for a label, with whether it is a plural."""
        labels = {label: label for label in self.group_of if not self.is_person(label) and label != "orange"}
        labels |= self.synonyms | self.narrower
        forms = {plural(word).lower(): (label, True) for word, label in labels.items()}
        return forms | {word: (label, False) for word, label in labels.items()} | {"cattle": ("cow", True)}

    def forms_of(self, noun: str) -> tuple[str, ...]:
        """The noun as given, then its other number."""
        label, several = self.noun_forms.get(noun, (noun, False))
        is_singular = noun in self.noun_forms or not noun.endswith("s")
        return tuple(dict.fromkeys((noun, label if several else plural(noun) if is_singular else noun[:-1])))

    def labels_in(self, text: str) -> set[str]:
        """Every label that the text may name, in a compound too."""
        return {label for form, (label, _) in self.noun_forms.items() if mentions(text, form)}


@cache
def lexicon() -> Lexicon:
    """Today's. A program reads the one in its rules."""
    return Lexicon(builder_table("lexicon.toml"))
