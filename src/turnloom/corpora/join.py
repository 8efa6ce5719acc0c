"""Joins what several files say about one picture into a single scene, whatever their order."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from msgspec.structs import replace

from turnloom.language.captions import agreed
from turnloom.records.base import digest
from turnloom.records.funnel import Drop
from turnloom.records.scene import Attribute, Question, Scene


def join_fragments(fragments: Sequence[Scene]) -> tuple[Scene, list[Drop]]:
    """One scene, and what could not join it.

    Boxes come from one source alone, the most complete, since two would count each object twice.
    """
    distinct = {digest(fragment): fragment for fragment in fragments}
    ordered = [distinct[name] for name in sorted(distinct)]
    ordered.sort(key=lambda f: (not f.exhaustive, -len(f.objects), not f.questions, f.sources[0].corpus))
    lead = ordered[0]
    drops = [
        Drop("ingest", "boxes_superseded", lead.key, "A more complete source has boxes.", len(f.objects))
        for f in ordered[1:]
        if f.objects
    ]
    photos = [fragment.photo for fragment in ordered if fragment.photo]
    scene = replace(
        lead,
        sources=tuple(dict.fromkeys(source for fragment in ordered for source in fragment.sources)),
        photo=next((photo for photo in photos if photo.licence), lead.photo),
        captions=tuple(dict.fromkeys(caption for fragment in ordered for caption in fragment.captions)),
        questions=_joined_questions(ordered),
        steps=max((fragment.steps for fragment in ordered), key=len),
    )
    if passed_over := sum(bool(fragment.steps) for fragment in ordered) - bool(scene.steps):
        drops.append(
            Drop("ingest", "series_superseded", lead.key, "Another series starts here.", passed_over)
        )
    return _with_caption_colors(scene), drops


def _with_caption_colors(scene: Scene) -> Scene:
    """Give the only object of a kind the colour that the captions agree on, if its own source gives none."""
    if len(scene.captions) < 2 or not scene.objects:
        return scene
    described = agreed(scene.captions)
    labels = Counter(thing.label for thing in scene.objects)
    objects = []
    for thing in scene.objects:
        said = described[thing.label][0] if thing.label in described else None
        if (
            said
            and said.color
            and not said.several
            and labels[thing.label] == 1
            and not thing.values("color")
        ):
            thing = replace(thing, attributes=(*thing.attributes, Attribute("color", said.color)))
        objects.append(thing)
    return replace(scene, objects=tuple(objects))


def _joined_questions(fragments: Sequence[Scene]) -> tuple[Question, ...]:
    halves = defaultdict(list)
    for fragment in fragments:
        for question in fragment.questions:
            halves[question.key].append(question)
    joined = []
    for _, parts in sorted(halves.items()):
        texts = {part.text for part in parts if part.text}
        answered = next((part for part in parts if part.answer is not None), parts[0])
        # Two questions under one id leave no way to tell whose answer it is.
        if len(texts) <= 1:
            joined.append(replace(answered, text=next(iter(texts), "")))
    return tuple(joined)
