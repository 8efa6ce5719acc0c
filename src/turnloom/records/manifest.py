"""What a release says of itself. These files must open for ever: a new field needs a default."""

from typing import Annotated, Any, Literal

import msgspec

from turnloom.records.base import Record
from turnloom.records.domain import RuleCounts, RuleVerdict
from turnloom.records.funnel import SourceFile
from turnloom.records.patch import Patch
from turnloom.records.reviewing import (
    Covered,
    Decision,
    JudgedFact,
    ReviewStage,
    ReviewSummary,
    Rewording,
    TurnVerdict,
)

FORMAT_VERSION = 2
"""From format 2, items name the rules that prove them, which are in `rules/`."""
CONFIGS = {"chain": "chains", "concept": "concepts", "cycle": "cycles"}
"""The `datasets` config that holds each kind of item."""

Gate = Literal["proofs", "audit", "seed"]
Bump = Literal["none", "patch", "minor", "major"]
Sha256 = Annotated[str, msgspec.Meta(pattern=r"^[0-9a-f]{64}$")]
RelativePath = Annotated[str, msgspec.Meta(pattern=r"^(\w[\w.-]*/)?\w[\w.-]*$")]


class ReleaseFile(Record, frozen=True):
    """One file of a release. A shard of items also has a config, a split and a number of rows."""

    path: RelativePath
    size: int
    sha256: Sha256
    config: str | None = None
    split: str | None = None
    rows: int | None = None


class PictureEntry(Record, frozen=True):
    """A line of `pictures.jsonl`: where a picture came from, its licence, and where the release holds it."""

    name: str
    origin: Literal["source", "edited", "drawn"]
    split: str
    licence: str | None
    """Such as `cc-by`; null if unknown. An edited picture has its source's, and a drawn one the release's."""
    licence_name: str | None = None
    licence_url: str | None = None
    url: str | None = None
    file_name: str = ""
    fingerprint: str = ""
    edited_from: str | None = None
    sha256: str = ""
    pixels: str = ""
    """For a picture released by reference, the SHA-256 of its size and RGB values."""
    shard: str | None = None
    """Null if the release does not hold the picture's bytes."""
    row_group: int = 0
    illustrator: str | None = None
    """The model that drew it, if one did."""


class FunnelStep(Record, frozen=True):
    """How many records came out of one stage, and why others did not."""

    stage: str
    unit: str
    kept: int
    dropped: dict[str, int]


class FilterRecord(Record, frozen=True):
    """The filter's models with their revisions, and its thresholds by check."""

    models: dict[str, str]
    reject_below: dict[str, float]
    review_below: dict[str, float]


class Provenance(Record, frozen=True):
    """How the items were made."""

    recipes: tuple[dict[str, Any], ...]
    """With their seeds, unless answers are withheld. The last one governed the filter and the gates."""
    sources: tuple[SourceFile, ...]
    corrections: int
    """Logged corrections to the sources' annotations."""
    filter: FilterRecord | None
    funnel: tuple[FunnelStep, ...]
    found_by: dict[str, str] = msgspec.field(default_factory=dict)
    """The revision of each model that `ground` used."""


class ReviewRecord(Record, frozen=True):
    """What people checked."""

    policy: str
    waived: bool
    """The release was made with `--unreviewed`."""
    verified: int
    """Released items that people accepted."""
    summary: ReviewSummary | None
    domain_rules: tuple[RuleCounts, ...] = ()


class Floor(Record, frozen=True):
    """The mean score on dependent choice turns of a solver that has the scene and no history."""

    turns: int
    floor: float
    chance: float


class Contents(Record, frozen=True):
    """Figures measured on the released items, withheld answers included."""

    items: int
    turns: int
    groups: int
    """Source pictures, prompts and drawn worlds."""
    splits: dict[str, dict[str, int]]
    """Items by config, then by split."""
    families: dict[str, int]
    tasks: dict[str, int]
    turn_kinds: dict[str, int]
    depths: dict[str, int]
    """Chains by the number of edges on their longest path."""
    evidence: dict[str, int]
    edge_kinds: dict[str, int]
    four_option_floor: Floor | None
    floor: Floor | None
    origins: dict[str, int] = msgspec.field(default_factory=dict)
    from_source: dict[str, int] = msgspec.field(default_factory=dict)
    """Turns whose gold is from a person's question or caption."""
    domains: dict[str, int] = msgspec.field(default_factory=dict)
    difficulties: dict[str, int] = msgspec.field(default_factory=dict)
    """Of chains."""
    illustrators: dict[str, int] = msgspec.field(default_factory=dict)
    """Turns by the model that drew their reference picture."""


class Override(Record, frozen=True):
    """A gate that failed, and that the author chose to pass."""

    gate: str
    failure: str


class Retirement(Record, frozen=True):
    """An item that was reported as faulty, and is left out of every later release."""

    item: str
    reason: str


class Withdrawal(Record, frozen=True):
    """An item of an earlier version that proved faulty. `version` is the first without it."""

    item: str
    version: str
    reason: str


class Step(Record, frozen=True):
    """What became of the items of `version` in the version after it."""

    version: str
    seal: Sha256
    bump: Bump
    """The least change of version that fits."""
    kept: int
    added: int
    left: dict[str, int]
    """By reason."""


class Withheld(Record, frozen=True):
    """The split whose answers are only in the key file."""

    split: str
    items: int
    hidden: int
    """Of those, the ones with no row, since their own prompts or pictures would give answers away."""
    key_sha256: Sha256


class Manifest(Record, frozen=True):
    """`manifest.json`. It fixes every byte of a release."""

    format: int
    seal: Sha256
    """The SHA-256 of this file, with these 64 digits written as zeros."""
    version: str
    title: str
    licence: str
    canary: str
    made_with: dict[str, str]
    contents: Contents
    picture_licences: dict[str, int]
    """Source pictures by licence id."""
    review: ReviewRecord
    provenance: Provenance
    files: tuple[ReleaseFile, ...]
    overrides: tuple[Override, ...] = ()
    retired: tuple[Retirement, ...] = ()
    errata_of: str | None = None
    """The version whose items these are, less the retired ones."""
    withheld: Withheld | None = None
    by_reference: bool = False
    """Source pictures and their edits are named and hashed, and left out."""
    restored_from: str | None = None
    """In a copy made by `turnloom restore`, the seal of the release by reference."""
    authors: tuple[str, ...] = ()
    citation: str | None = None
    licence_name: str | None = None
    licence_link: str | None = None
    history: tuple[Step, ...] = ()
    """The versions that led to this one, the earliest first."""
    withdrawn: tuple[Withdrawal, ...] = ()

    @property
    def shards(self) -> tuple[ReleaseFile, ...]:
        return tuple(file for file in self.files if file.config)


class SharedVerdict(Record, frozen=True):
    """One person's last word on one task: an item, a planted check, or a picture's sheet of facts."""

    round: str
    item: str
    stage: ReviewStage
    reviewer: str
    """A pseudonym, as on the card."""
    turns: tuple[TurnVerdict, ...]
    seconds: float | None = None
    scripted: bool = False
    planted: tuple[int, ...] = ()
    """In a planted check, the turns where the fault shows."""
    reworded_as: str = ""
    """The id of the item in the expert's words."""

    @property
    def faulty_turns(self) -> set[int]:
        return {turn.turn for turn in self.turns if turn.verdict != "right"}


class ReviewLog(Record, frozen=True):
    """The files of `review/`, each with one record a line. People have pseudonyms."""

    corrections: tuple[Patch, ...] = ()
    """In the order in which they apply."""
    verdicts: tuple[SharedVerdict, ...] = ()
    decisions: tuple[Decision, ...] = ()
    rewordings: tuple[Rewording, ...] = ()
    facts: tuple[JudgedFact, ...] = ()
    covered: tuple[Covered, ...] = ()
    rule_verdicts: tuple[RuleVerdict, ...] = ()


class KeyHeader(Record, frozen=True):
    """What a key file holds besides its items, their pictures and their scenes."""

    split: str
    recipes: tuple[dict[str, Any], ...]
    """With their seeds."""
    review: ReviewLog = ReviewLog()
    """What would give answers away."""


class Made(Record, frozen=True):
    """A version that was written, published or forgotten. `folder` is relative if it is in the workspace."""

    version: str
    seal: str
    folder: str
    published: str | None = None
    forgotten: bool = False
