"""Joins what several files say about one picture into a single scene, whatever their order."""

from collections import defaultdict
from collections.abc import Sequence

from msgspec.structs import replace

from turnloom.records.base import digest
from turnloom.records.funnel import Drop
from turnloom.records.scene import Question, Scene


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
    return scene, drops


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
