"""Benchmark items, as stored, exported and released."""

from collections.abc import Sequence
from typing import Literal

from msgspec.structs import force_setattr

from turnloom.records.base import Record, digest
from turnloom.records.scene import Box, Premise, Source

ItemKind = Literal["chain", "concept", "cycle"]
Family = Literal["static_spatial", "temporal_causal", "hybrid"]
EdgeKind = Literal["reference", "rule", "answer", "state"]
Role = Literal["understand", "generate", "check"]
Evidence = Literal["witness", "bridge", "declared"]
Origin = Literal["people", "drawn", "composite", "author", "model"]
Difficulty = Literal["easy", "medium", "hard"]


class Witness(Record, frozen=True):
    """Another earlier turn, under which the same later turn has the gold answer `then`."""

    prompt: str
    answers: tuple[str, ...]
    then: tuple[str, ...]
    """For an image turn, a description of the target."""
    options: tuple[str, ...] = ()
    program: str = ""


class Edge(Record, frozen=True):
    """A dependency on the earlier turn numbered `turn`. Only a witness is a proof."""

    turn: int
    kind: EdgeKind
    evidence: Evidence
    witness: Witness | None = None
    inert: bool = False
    """The gold would be the same had the earlier edit not been made."""


class Mention(Record, frozen=True):
    """A source object that a turn is about, with its box in the source picture."""

    label: str
    bbox: Box
    key: str = ""


class Turn(Record, frozen=True):
    """One prompt and its gold. Turns count from 1, and option letters follow from position."""

    turn: int
    output: Literal["text", "image"]
    prompt: str
    images: tuple[str, ...] = ()
    options: tuple[str, ...] = ()
    answers: tuple[str, ...] = ()
    """Option texts, or the accepted answers where there are no options. Empty on a dynamic turn."""
    depends_on: tuple[Edge, ...] = ()
    objects: tuple[Mention, ...] = ()
    program: str = ""
    standalone: str | None = None
    """The same turn worded to need no history, with the same options and answers."""
    standalone_images: tuple[str, ...] = ()
    dynamic: bool = False
    rubric: tuple[str, ...] = ()
    reference_image: str | None = None
    multiple: bool = False
    """The reply must name every right option, and there may be several."""
    resolver: Literal["free", "interpreter", "judge"] | None = None
    """Where a dynamic turn's gold comes from. On a `free` turn any option will do."""
    role: Role | None = None
    """In concept and cycle items. A `check` is asked by itself, of the picture that `generate` gave."""
    template: str = ""
    """The wording template, which also names the kind of question."""
    floor: float | None = None
    """On a dependent choice turn, the expected score of a solver with the scene and no history."""
    from_source: Literal["question", "caption"] | None = None
    """Where people gave its gold, if they did."""
    illustrator: str | None = None
    """The model that drew its reference picture, if one did."""


class Illustrated(Record, frozen=True):
    """What an item was before a model drew reference pictures for it."""

    item: str
    origin: Origin | None


class SecondPicture(Record, frozen=True):
    """The other source picture of an item on a pair, and what the item claims of it."""

    photo: str
    premises: tuple[Premise, ...]


class Drawing(Record, frozen=True):
    """A picture that is drawn on demand from `spec`, a JSON document that `name` hashes."""

    name: str
    spec: str


class Fact(Record, frozen=True):
    """The one fact that a concept item tests in both directions."""

    id: str
    kind: Literal["object", "attribute", "relation", "count", "absence"]
    concept: str
    slice: str
    statement: str
    contrast: str | None = None
    """The minimally different statement that the witness of the item's check turn asks for."""


class Item(Record, frozen=True):
    """A chain, a concept item or a cycle item."""

    id: str
    """Hashes what a reviewer sees; verdicts bind to it."""
    kind: ItemKind
    task: str
    source: Source
    turns: tuple[Turn, ...]
    family: Family | None = None
    lineage: str = ""
    """Survives rewording and corrections."""
    scene: str | None = None
    """The key of the scene it was built from; null for drawn worlds."""
    photo: str | None = None
    """The stored source picture, which `premises` and `objects` are about."""
    recipe: str = ""
    premises: tuple[Premise, ...] = ()
    drawings: tuple[Drawing, ...] = ()
    fact: Fact | None = None
    rules: str = ""
    """Names the lexicon, margins, wording and operations that it is proved under. Empty in format 1."""
    asides: str = ""
    """Hashes the wording of its twins and witnesses, which `id` leaves out."""
    origin: Origin | None = None
    """The weakest source of its facts. Left out, it is `drawn` in a drawn world and otherwise `people`."""
    sources: tuple[Source, ...] = ()
    """Every source picture, where there are several."""
    second: SecondPicture | None = None
    pair: str = ""
    """The key of the pair that its picture is in, whose chains are not independent of each other."""
    domain: str | None = None
    """A name such as `chemistry`."""
    difficulty: Difficulty | None = None
    """Left out, it follows from the turns' edges, by the rule of `difficulty_of`."""
    rests_on: tuple[str, ...] = ()
    """The ids of the rules of its domain that its golds follow from."""
    illustrated: Illustrated | None = None

    def __post_init__(self) -> None:
        if self.difficulty is None:
            force_setattr(self, "difficulty", difficulty_of(self.turns))
        if self.origin is None:
            force_setattr(self, "origin", "drawn" if self.source.corpus == "worlds" else "people")

    @property
    def picture_keys(self) -> list[str]:
        """The key of each source picture, by which it gets its split."""
        return self.scene.split("+") if self.scene else [f"{self.source.corpus}/{self.source.image_id}"]

    @property
    def group(self) -> str:
        """What the item shares with others that are not independent of it: the cluster for statistics."""
        return self.pair or self.picture_keys[0]

    @property
    def premises_by_photo(self) -> dict[str, tuple[Premise, ...]]:
        first = {self.photo: self.premises} if self.photo else {}
        return first | ({self.second.photo: self.second.premises} if self.second else {})

    @property
    def is_proved(self) -> bool:
        return all(edge.evidence == "witness" for turn in self.turns for edge in turn.depends_on)

    @property
    def depth(self) -> int:
        """Edges on the longest path of dependencies."""
        return max(depths_of(self.turns).values(), default=0)

    @property
    def picture_names(self) -> tuple[str, ...]:
        """Every picture that the item names, once each."""
        names = (
            name
            for turn in self.turns
            for name in (*turn.images, *turn.standalone_images, turn.reference_image)
            if name
        )
        return tuple(dict.fromkeys(names))


def depths_of(turns: Sequence[Turn]) -> dict[int, int]:
    """By turn number, the edges on the longest path that ends there."""
    depths: dict[int, int] = {}
    for turn in turns:
        depths[turn.turn] = max((depths.get(edge.turn, 0) + 1 for edge in turn.depends_on), default=0)
    return depths


def difficulty_of(turns: Sequence[Turn]) -> Difficulty:
    """By the turn with the greatest load: the earlier turns that it rests on, directly or not, plus one
    if an edge of it passes over three turns or more. A load of 2 or 3 is medium, and more is hard."""
    ancestors: dict[int, set[int]] = {}
    load = 0
    for turn in turns:
        parents = {edge.turn for edge in turn.depends_on}
        ancestors[turn.turn] = parents.union(*(ancestors.get(parent, ()) for parent in parents))
        load = max(load, len(ancestors[turn.turn]) + any(turn.turn - parent > 3 for parent in parents))
    return "easy" if load <= 1 else "medium" if load <= 3 else "hard"


def item_id(turns: Sequence[Turn]) -> str:
    """Hash pictures, wording, options and gold, so that a new program or witness voids no verdict."""
    return digest(
        [(t.output, t.images, t.prompt, t.options, t.answers, t.rubric, t.reference_image) for t in turns]
    )


def aside_id(turns: Sequence[Turn]) -> str:
    twins = [(turn.standalone, turn.standalone_images) for turn in turns]
    witnesses = (edge.witness for turn in turns for edge in turn.depends_on)
    return digest(twins, [(each.prompt, each.options) for each in witnesses if each], size=12)
