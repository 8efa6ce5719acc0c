"""Weighs a detector's boxes against each other and against what people said. It runs no model."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from turnloom.language import forms
from turnloom.language.captions import described_in, ends_noun, is_a_likeness
from turnloom.language.english import mentions, singular
from turnloom.models.readings import Detection, Nouns, area, overlap, shared_area
from turnloom.models.specs import Checkpoint
from turnloom.programs.facts import Facts
from turnloom.programs.statements import agreed_answer, statements_of
from turnloom.records.base import digest
from turnloom.records.scene import Box, Finding, Scene, SceneObject

_SAME_THING = 0.5
_SAME_BOX = 0.75
_PART_OF = 0.9
_LABELLED = 0.25
# A thing that nobody mentioned may fall short of certainty by this share of what one that they did may.
_UNMENTIONED = 0.3
_SMALLEST_COUNTED, _SMALLEST_RIVAL = 0.003, 0.008
_MOST_NOUNS = 16
_NOWHERE = (0, 0, 0, 0)


class Limits(NamedTuple):
    sure: float
    doubt: float


class Candidate(NamedTuple):
    """One thing, with its lower and its higher score in the picture and its mirror image."""

    label: str
    box: Box
    low: float
    high: float


def nouns_in(facts: Facts) -> Nouns:
    """What an open-vocabulary detector is asked for."""
    text, words = _text_of(facts.scene), facts.lexicon
    phrases = re.findall(r"\b(?:an?|the|many|two|three|some) (?=([a-z]{3,}) ?(\w*))", text.lower())
    others = {singular(noun) or noun for noun, after in phrases if ends_noun(after or ".", words)}
    others -= {*words.everywhere, *words.attribute_kinds, *words.after_a_noun}
    nouns = [*sorted(_mentioned(facts) | facts.by_label.keys()), *sorted(map(words.label_of, others))]
    return tuple(dict.fromkeys(nouns))[:_MOST_NOUNS]


def needs_second_look(facts: Facts, found: Sequence[Detection], limits: Limits) -> bool:
    """Whether the mirror image could change anything."""
    least = _between(limits) if facts.scene.objects else limits.sure
    likely = [one for one in found if one.score >= least and _is_large(one.box, facts)]
    return any(not _is_labelled(one.label, one.box, facts) for one in likely)


def with_findings(
    facts: Facts,
    views: Sequence[Sequence[Detection]],
    kinds: frozenset[str],
    model: Checkpoint,
    limits: Limits,
) -> Scene:
    """The scene with what was found of these `kinds`, in the picture and perhaps its mirror image."""
    scene, candidates = facts.scene, _candidates(views, limits)
    if scene.objects:
        unlabelled = (each for each in candidates if not _is_labelled(each.label, each.box, facts))
        judged = [
            (each, False)
            for each in unlabelled
            if each.low >= _between(limits) and _is_large(each.box, facts)
        ]
    else:
        judged = list(_judged(facts, candidates, limits))
        scene = replace(scene, exhaustive=tuple(sorted(kinds)), found_by=model.name)
    objects, findings = list(scene.objects), []
    for each, is_sure in judged:
        key = f"found-{digest(each.label, each.box, size=8)}"
        objects.append(SceneObject(key, each.label, each.box, crowd=not is_sure))
        findings.append(
            Finding(key, model.name, model.revision, round(each.low if is_sure else each.high, 4))
        )
    return replace(scene, objects=tuple(objects), findings=tuple(findings))


def _candidates(views: Sequence[Sequence[Detection]], limits: Limits) -> list[Candidate]:
    candidates: list[Candidate] = []
    likely = [one for view in views for one in view if one.score >= limits.doubt]
    for one in sorted(likely, key=lambda one: -one.score):
        kin = [each for each in candidates if each.label == one.label]
        is_part = any(shared_area(one.box, each.box) > _PART_OF * area(one.box) for each in kin)
        if any(overlap(one.box, each.box) > _SAME_THING for each in kin) or (
            is_part and one.score < _between(limits)
        ):
            continue
        same = (
            [o.score for o in view if o.label == one.label and overlap(o.box, one.box) > _SAME_BOX]
            for view in views
        )
        low = min(max(scores, default=0) for scores in same) if len(views) > 1 else 0
        candidates.append(Candidate(one.label, _within(one), low, one.score))
    return candidates


def _judged(
    facts: Facts, candidates: Sequence[Candidate], limits: Limits
) -> Iterator[tuple[Candidate, bool]]:
    """Each finding and whether it is sure. A kind that people saw more of gets a doubt with no place."""
    texts, words = _texts_of(facts.scene), facts.lexicon
    described = [each for text in texts for each in described_in(text, words)]
    mentioned, said = _mentioned(facts), " ".join(texts).lower()
    named = {each.label for each in described} | (mentioned & {"person"})
    counts = _counts(facts)
    vetoed = {label for label in mentioned if counts.get(label) == 0 or is_a_likeness(label, said)}

    def is_sure(each: Candidate) -> bool:
        least = limits.sure if each.label in named else 1 - _UNMENTIONED * (1 - limits.sure)
        group = words.group_of.get(each.label)
        kin = (o for o in candidates if o.label != each.label and words.group_of.get(o.label) == group)
        rivals = (o for o in kin if overlap(o.box, each.box) > _SAME_BOX)
        return each.low >= least and each.label not in vetoed and not any(rivals)

    verdicts = [(each, is_sure(each)) for each in candidates]
    sure = Counter(each.label for each, holds in verdicts if holds)
    for each, holds in verdicts:
        is_explained = counts.get(each.label) == sure[each.label] > 0 and each.high < _between(limits)
        if holds or not is_explained:
            yield each, holds
    text = _text_of(facts.scene)
    plurals = (
        form for form, (_, is_plural) in words.noun_forms.items() if is_plural and mentions(text, form)
    )
    several = {*map(words.label_of, plurals), *(each.label for each in described if each.several)}
    if re.search(r"\b(people|men|women|they|kids|children|crowd)\b", said):
        several.add("person")
    stated = {each.label: int(each.number) for each in described if each.number.isdecimal() and each.several}
    for label in sorted(mentioned):
        fewest = max(stated.get(label, 0), 2 if label in several and label not in counts else 1)
        if sure[label] < fewest or counts.get(label, sure[label]) != sure[label]:
            yield Candidate(label, _NOWHERE, 0, 0), False


def _counts(facts: Facts) -> dict[str, int]:
    """The number of each kind, where people were asked for it or agreed that there is none."""
    counts = {
        facts.lexicon.label_of(each.noun): int(each.answer)
        for each in statements_of(facts)
        if each.form == forms.COUNT and each.source == "question" and not _is_narrower(each.noun, facts)
    }
    for question in facts.scene.questions:
        absent = re.fullmatch(
            r"(?:is|are) there (?:an? |any )?([a-z ]+)\?|how many ([a-z ]+) are there\?",
            forms.whole_form(question.text).lower(),
        )
        if absent and agreed_answer(question, facts.margins) in ("no", "0"):
            noun = absent[1] or absent[2]
            if not _is_narrower(singular(noun) or noun, facts):
                counts[facts.lexicon.label_of(singular(noun) or noun)] = 0
    return counts


def _is_narrower(noun: str, facts: Facts) -> bool:
    return noun in facts.lexicon.narrower or (facts.lexicon.is_person(noun) and noun != "person")


def _mentioned(facts: Facts) -> set[str]:
    text = _text_of(facts.scene).lower()
    people = any(
        facts.lexicon.is_person(singular(word) or word) or word in ("he", "she", "his", "her")
        for word in set(re.findall(r"[a-z]+", text))
    )
    return facts.lexicon.labels_in(text) | ({"person"} if people else set())


def _texts_of(scene: Scene) -> list[str]:
    return [*scene.captions, *(text for each in scene.questions for text in (each.text, each.answer) if text)]


def _text_of(scene: Scene) -> str:
    return " . ".join(_texts_of(scene))


def _is_labelled(label: str, box: Box, facts: Facts) -> bool:
    """Whether people boxed this thing, under any name, or a group or a whole that holds it."""
    kin = {label, *facts.lexicon.confusable(label)}
    for thing in facts.scene.objects:
        is_kin = not kin.isdisjoint((thing.label, facts.lexicon.label_of(thing.label), *thing.aliases))
        is_inside = shared_area(box, thing.box) > _SAME_BOX * area(box)
        if overlap(box, thing.box) > (_LABELLED if is_kin else _SAME_THING) or (is_kin and is_inside):
            return True
    return False


def _is_large(box: Box, facts: Facts) -> bool:
    """Where nothing is counted, a speck in the distance is no rival to a thing that can be named."""
    is_counted = facts.exhaustive or not facts.scene.objects
    return area(box) >= (_SMALLEST_COUNTED if is_counted else _SMALLEST_RIVAL) * facts.size[0] * facts.size[1]


def _between(limits: Limits) -> float:
    return (limits.sure + limits.doubt) / 2


def _within(one: Detection) -> Box:
    (x, y, width, height), (right, bottom) = one.box, one.frame
    left, top = max(0, round(x)), max(0, round(y))
    return (
        left,
        top,
        max(0, min(right, round(x + width)) - left),
        max(0, min(bottom, round(y + height)) - top),
    )
