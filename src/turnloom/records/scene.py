"""What is known about one picture, joined from every corpus, and the premises that items take from it."""

from typing import Annotated, Literal

import msgspec

from turnloom.records.base import Record

Box = tuple[float, float, float, float]
"""x, y, width and height in pixels of the upright picture."""

Mask = tuple[int, ...]
"""Runs of off and on, row by row, over a grid of 64 by 64 that is stretched across a box."""

MAX_TEXT = 20_000
LimitedText = Annotated[str, msgspec.Meta(max_length=MAX_TEXT)]
MAX_MEMBERS = 2_000
_MAX_OBJECTS = 1_000
_MAX_LABEL = 200
_MAX_SCENE_BYTES = 500_000


class Source(Record, frozen=True):
    """A corpus, and the id that it gives a picture."""

    corpus: str
    image_id: str


class Photo(Record, frozen=True):
    """A stored source picture. `name` is `images/<hash of its bytes>.<extension>`."""

    name: str
    width: int
    height: int
    file_name: str = ""
    """The file's path below the folder it was ingested from."""
    licence: str | None = None
    licence_url: str | None = None
    url: str | None = None
    fingerprint: str = ""
    """A 64-bit difference hash in hex; near-duplicates differ in few bits."""


class Attribute(Record, frozen=True):
    """A property such as ("color", "red"). `kind` is "other" where the source names none."""

    kind: str
    value: str


class SceneObject(Record, frozen=True):
    """One annotated object, or a crowd region of several."""

    key: str
    label: str
    box: Box
    attributes: tuple[Attribute, ...] = ()
    area: float | None = None
    """Pixels under the object's mask, where the source has one."""
    crowd: bool = False
    aliases: tuple[str, ...] = ()
    mask: Mask = ()
    """Its shape within its box, where the source or a segmenter gave one."""

    def values(self, kind: str) -> tuple[str, ...]:
        return tuple(attribute.value for attribute in self.attributes if attribute.kind == kind)


class Relation(Record, frozen=True):
    """`subject` stands in `predicate` to `object`; both are object keys."""

    subject: str
    predicate: str
    object: str


class Question(Record, frozen=True):
    """A single-turn question, with each answer that a person gave."""

    key: str
    text: str = ""
    answer: str | None = None
    human_answers: tuple[str, ...] = ()
    complement: str = ""
    """The corpus's id of a picture that got another answer to the same question."""


class Step(Record, frozen=True):
    """What followed the scene's picture in an ordered series: an edit or a sentence of a story."""

    kind: str
    text: str
    photo: Photo | None = None


class PromptQuestion(Record, frozen=True):
    """A question that checks one detail of a text-to-image prompt."""

    key: str
    text: str
    answer: str
    options: tuple[str, ...] = ()
    category: str = ""
    requires: tuple[str, ...] = ()


class Finding(Record, frozen=True):
    """Marks an object, by its key, or a statement, by its words, as a model's and not people's."""

    key: str
    model: str
    revision: str
    score: float


class Cutout(Record, frozen=True):
    """How an object with a mask can be edited so that the photograph stays plausible."""

    key: str
    spots: tuple[tuple[int, int], ...] = ()
    """Shifts in pixels that take it to free ground like its own."""
    patch: tuple[int, int] | None = None
    """The shift to the ground that can fill its place."""
    tone: tuple[int, int, int] | None = None
    """Its main colour in RGB, which is what a repainting replaces."""
    paints: tuple[str, ...] = ()
    """Colours that it does not have, and can be given."""


class Statement(Record, frozen=True):
    """An answer, filed by the form of its question, so that it can be asked of something else too."""

    form: str
    """The question with {} for its `noun`, or else a question on the whole picture."""
    source: Literal["question", "caption", "model"]
    answer: str
    question: str = ""
    """The key of the person's question."""
    noun: str = ""
    several: bool = False
    group: str = ""
    """What a pointer calls the noun, where "it" will not do."""
    picture: int = 0
    in_words: str = ""
    """The whole question."""
    also_given: tuple[str, ...] = ()
    """What the few who disagreed answered, which is not known to be false."""

    @property
    def has_subject(self) -> bool:
        return "{}" in self.form


class PairedPicture(Record, frozen=True):
    """One of the two pictures of a pair."""

    photo: Photo
    nouns: tuple[str, ...]
    """What people saw in it, and nothing suggests that the other has."""
    captions: tuple[str, ...]
    """Those that fit it and not the other, the most typical first."""


class Scene(Record, frozen=True):
    """Everything known about one picture, a pair of pictures, or one text-to-image prompt."""

    key: str
    sources: tuple[Source, ...]
    photo: Photo | None = None
    objects: tuple[SceneObject, ...] = ()
    relations: tuple[Relation, ...] = ()
    captions: tuple[str, ...] = ()
    questions: tuple[Question, ...] = ()
    exhaustive: tuple[str, ...] = ()
    """Labels of which every instance is annotated. For any other, unlabelled is not absent."""
    rendered: bool = False
    """The picture was made from the annotations, so they are complete and exact."""
    steps: tuple[Step, ...] = ()
    prompt: str | None = None
    prompt_questions: tuple[PromptQuestion, ...] = ()
    found_by: str = ""
    """The detector that found all its objects, where people gave no boxes."""
    findings: tuple[Finding, ...] = ()
    """A finding that is a `crowd` is a doubt: there may be one more of its kind."""
    statements: tuple[Statement, ...] = ()
    pair: tuple[PairedPicture, ...] = ()
    """Two scenes' pictures. The key is then both of theirs, joined by a plus."""
    cutouts: tuple[Cutout, ...] = ()

    @property
    def has_boxes(self) -> bool:
        """Whether people gave any."""
        return bool(self.objects) and not self.found_by

    @property
    def photos(self) -> list[Photo]:
        """Its picture, or both of a pair."""
        return [each.photo for each in self.pair] or [photo for photo in [self.photo] if photo]

    def excess(self) -> str | None:
        """The limit that the scene is past, if any. Building from such a scene could take hours."""
        asked: tuple[Question | Step | PromptQuestion, ...]
        asked = (*self.questions, *self.steps, *self.prompt_questions)
        texts = (self.prompt or "", *self.captions, *(each.text for each in asked))
        labels = (*self.exhaustive, *(thing.label for thing in self.objects))
        sizes = (
            (len(self.objects), _MAX_OBJECTS, "objects"),
            (len(texts) - 1, MAX_MEMBERS, "captions, questions and steps"),
            (max(map(len, texts)), MAX_TEXT, "characters in one text"),
            (max(map(len, labels), default=0), _MAX_LABEL, "characters in one label"),
            (len(msgspec.msgpack.encode(self)), _MAX_SCENE_BYTES, "bytes of annotations"),
        )
        return next((f"over {most:,} {what}" for size, most, what in sizes if size > most), None)


PremiseKind = Literal["visible", "unique", "absent", "count", "attribute", "relation", "answer"]


class Premise(Record, frozen=True):
    """A claim about the item's source photograph, shared by every item that makes it.

    - `visible`: a `label` can be recognised at `box`, or anywhere if there is no box.
    - `unique`: the `label` at `box` is the only one.
    - `absent`: there is no `label`.
    - `count`: there are exactly `value` of `label`.
    - `attribute`: the `attribute` (color, material, action...) of the `label` at `box` is clearly `value`.
    - `relation`: the `label` at `box` is `value` (on, holding...) the `other` at `other_box`.
    - `answer`: the source question `question` clearly has the answer `value`.
    """

    kind: PremiseKind
    label: str = ""
    box: Box | None = None
    value: str = ""
    attribute: str = ""
    other: str = ""
    other_box: Box | None = None
    question: str = ""
    rivals: tuple[str, ...] = ()
    """Values offered as distractors, which must therefore be false."""
