"""A stored run of a model: its header, its calls, and a score for each turn."""

from typing import Annotated, Literal, get_args

import msgspec

from turnloom.records.base import Record
from turnloom.records.item import EdgeKind, Evidence, ItemKind, Origin, Role

RUN_FORMAT = 2

History = Literal["own", "oracle", "standalone", "no_image", "no_history", "other_history"]
Strategy = Literal["direct", "cot", "verify", "best_of_n"]
Finish = Literal["stop", "refusal", "length"]
ScorerName = Literal["choice", "open", "imug", "pixels", "exact_edit", "open_edit", "judge"]
"""`pixels` reads a drawn world. An edit of a photograph is open if many pictures rightly answer it."""
Status = Literal[
    "scored",
    "unparsed",
    "refused",
    "no_gold",
    "failed",
    "judge_failed",
    "after_failure",
    "unreadable",
    "free",
    "no_judge",
    "not_drawn",
    "no_reference",
    "no_twin",
]
"""The first four have a score."""

LOST: tuple[Status, ...] = ("failed", "judge_failed", "after_failure", "unreadable")
"""The turn should have had a score. Such turns are not missing at random."""
LEAST_SHARE = 0.8

HISTORIES: tuple[History, ...] = get_args(History)[:3]
ABLATIONS: tuple[History, ...] = get_args(History)[3:]
STRATEGIES: tuple[Strategy, ...] = get_args(Strategy)[1:]

Share = Annotated[float, msgspec.Meta(ge=0, le=1)]


class RunOptions(Record, frozen=True):
    """Everything that a user chooses which can change a score."""

    model: str
    image_model: str | None = None
    judge: str | None = None
    histories: tuple[History, ...] = HISTORIES
    strategies: tuple[Strategy, ...] = ()
    best_of: int = 4
    max_tokens: int | None = None
    """Unset, a reply that is cut off is asked for again with more room."""
    text_only: bool = False
    tile_images: bool = False
    imug_scoring: bool = False
    split: str | None = None
    limit: int | None = None
    reasoning_effort: str | None = None
    judge_max_tokens: int | None = None
    judge_reasoning_effort: str | None = None


class Failure(Record, frozen=True):
    """The calls that failed with one message."""

    error: str
    calls: int
    lasting: bool
    """Another try is unlikely to help."""


class RunHeader(Record, frozen=True):
    """`run.json`."""

    format: int
    benchmark: str
    fingerprint: str
    """A release's seal, or a hash of the items."""
    options: RunOptions
    draws: bool
    items: int
    prompts: dict[str, str]
    """What the judge and the strategies were told."""
    notes: tuple[str, ...] = ()
    finished: bool = False
    model_fingerprint: str = ""
    """Hashes the code, weights or address behind the model's name. Replies are filed under both."""
    judge_fingerprint: str = ""
    failures: tuple[Failure, ...] = ()
    dropped_settings: dict[str, tuple[str, ...]] = msgspec.field(default_factory=dict)
    """What the server of the `model` or the `judge` refused, so that calls went without."""

    @property
    def failed_calls(self) -> int:
        return sum(failure.calls for failure in self.failures)


class Call(Record, frozen=True, omit_defaults=True):
    """A line of `calls.jsonl`: one raw reply. `key` hashes the model and the whole request."""

    key: str
    text: str = ""
    picture: Annotated[str, msgspec.Meta(pattern=r"^pictures/[0-9a-f]+\.[a-z0-9]+$")] | None = None
    error: str | None = None
    tokens: int | None = None
    seconds: float = 0
    finish: Finish | None = None
    """Why the text ended, where the back end says."""
    lasting: bool = False
    dropped_settings: tuple[str, ...] = ()


class TurnScore(Record, frozen=True):
    """A line of `scores.jsonl`: one turn under one history and strategy."""

    item: str
    turn: int
    history: History
    strategy: Strategy
    status: Status
    score: Share | None
    group: str
    kind: ItemKind = "chain"
    family: str = ""
    task: str = ""
    output: Literal["text", "image"] = "text"
    depth: int = 0
    """Edges on the longest path that ends at this turn."""
    edges: tuple[EdgeKind, ...] = ()
    evidence: Evidence | None = None
    """The weakest evidence among its edges."""
    inert: bool = False
    """No edit that it builds on makes a difference to its gold."""
    role: Role | None = None
    slice: str = ""
    follow_through: Share | None = None
    """The score if the model's earlier answers and pictures are taken as true. Null if they leave no gold."""
    scorer: ScorerName | None = None
    reply: str = ""
    picture: str | None = None
    parsed: tuple[str, ...] = ()
    gold: tuple[str, ...] = ()
    calls: int = 0
    """What the reply would cost by itself, without the judge and with nothing shared."""
    tokens: int | None = None
    origin: Origin | None = None
    """The item's. This and `judged` are null in runs that were scored before they were recorded."""
    domain: str | None = None
    judged: bool | None = None
    """The judge gave the score or the gold."""


class IllustrationSummary(Record, frozen=True):
    drawn: int
    refused: int
    """Pictures that failed their checks at every try."""
    items: int
    """Those that gained a picture, and so have a new id."""
    reasons: dict[str, int]
    """Why pictures were refused."""
    skipped: dict[str, int]
    """Why pictures were not asked for."""
    calls: int
    failed_calls: int
    failure: str | None = None


def is_too_few(scored: int, lost: int) -> bool:
    """Whether a figure must be withheld: turns that fail tend to be the long or the hard ones."""
    return scored < LEAST_SHARE * (scored + lost)
