"""The report of a run. Scores are fractions, and null means unavailable, never zero."""

from typing import Literal

from msgspec import field

from turnloom.records.auditing import Ablation, Estimate
from turnloom.records.base import Record
from turnloom.records.item import Evidence
from turnloom.records.run import History, Strategy

Conclusion = Literal["overstated", "holds", "inconclusive"]


class Accuracy(Record, frozen=True):
    name: str
    turns: int
    accuracy: Estimate


class Gap(Record, frozen=True):
    """The mean of `first` minus `second`, over the turns that have both scores."""

    turns: int
    images: int
    first: float
    second: float
    difference: Estimate
    p_value: float | None
    """Below 0.05 exactly where the interval excludes zero."""
    comparisons: int = 1
    """How many gaps the interval and the p-value are corrected for."""


class BiasRow(Record, frozen=True):
    name: str
    fixed: Gap | None
    """Oracle minus own."""
    follow_through: Gap | None
    """The same, with the own history scored against the follow-through gold."""
    standalone: Gap | None
    """The twin minus own."""


class SampleSize(Record, frozen=True):
    """The chains that a run needs to find a bias of `difference` four times in five, if they vary as here."""

    name: str
    difference: float
    chains: int


class Bias(Record, frozen=True):
    evidence: Evidence
    """The headline uses proved edges alone, unless the benchmark has none."""
    overall: BiasRow
    left_out: dict[str, int]
    """Dependent turns outside the paired comparison, by reason."""
    without_follow_through: int
    """Paired turns for which the model's earlier replies left no gold."""
    by_edge: tuple[BiasRow, ...]
    by_family: tuple[BiasRow, ...]
    by_turn: tuple[BiasRow, ...]
    by_evidence: tuple[BiasRow, ...]
    by_output: tuple[BiasRow, ...] = ()
    by_origin: tuple[BiasRow, ...] = ()
    by_depth: tuple[BiasRow, ...] = ()
    chains: int = 0
    """Those that were run, with a pair or without."""
    chains_needed: tuple[SampleSize, ...] = ()


class StrategyResult(Record, frozen=True):
    name: Strategy
    gain: Gap
    """The strategy minus a direct reply, both under the model's own history."""
    calls_per_turn: float
    token_ratio: float | None


class Consistency(Record, frozen=True):
    """Understanding (u) against generation (g), fact by fact."""

    name: str
    facts: int
    g: Estimate
    u: Estimate
    ccta: Estimate
    aw_ccta: Estimate
    quadrants: dict[str, int]
    cir: float
    same_correct: float
    same_wrong: float
    both_of_pair: float | None = None
    """Facts drawn right both as stated and with their minimal contrast."""
    matched_g: float | None = None
    """In XTC's layout, G over the facts whose objects were found."""


class Cycles(Record, frozen=True):
    prompts: int
    soft: Estimate
    hard: Estimate


class Mitigation(Record, frozen=True):
    name: str
    benchmark: Gap
    reference: Gap | None
    verdict: Conclusion


class Inflation(Record, frozen=True):
    against: Literal["conversations", "weights"]
    verdict: Conclusion
    reason: str
    benchmark: Gap
    reference: Gap
    shrinkage: float | None
    margin: Estimate
    """The reference's bias minus 85% of the benchmark's. Below zero, the bias is overstated."""
    mitigations: tuple[Mitigation, ...]


class Report(Record, frozen=True):
    """`report.json`. The five plain numbers are headlines, whose intervals are further down."""

    model: str
    benchmark: str
    judge: str | None = None
    accuracy: float | None = None
    exposure_bias: float | None = None
    follow_through_bias: float | None = None
    ccta: float | None = None
    aw_ccta: float | None = None
    failed_calls: int = 0
    """Calls to the model or the judge that gave no usable reply. Their turns have no score."""
    withheld: tuple[str, ...] = ()
    """The headlines that are null because too few of their turns have a score."""
    items: int | None = None
    split: str | None = None
    limit: int | None = None
    notes: tuple[str, ...] = ()
    statuses: dict[str, dict[str, int]] = field(default_factory=dict)
    histories: tuple[Accuracy, ...] = ()
    """Each on the turns that it could score, so they are not comparable. `bias` pairs them."""
    accuracy_by: dict[str, tuple[Accuracy, ...]] = field(default_factory=dict)
    bias: Bias | None = None
    ablations: tuple[Ablation, ...] = ()
    strategies: tuple[StrategyResult, ...] = ()
    consistency: tuple[Consistency, ...] = ()
    cycles: Cycles | None = None
    inflation: Inflation | None = None


Measure = Literal["accuracy", "exposure_bias", "follow_through_bias"]


class Column(Record, frozen=True):
    """One figure for each model, all on the same turns."""

    measure: Measure
    by: Literal["all", "class", "domain", "output", "turn"]
    name: str
    turns: int
    values: tuple[Estimate | None, ...]
    """In the order of `names`. Null for a model that has too few scores here."""


class Contrast(Record, frozen=True):
    """A paired test in one column."""

    measure: Measure
    by: str
    name: str
    gap: Gap


class ModelPair(Record, frozen=True):
    first: str
    second: str
    accuracy: Gap | None
    """First minus second. These tests are corrected for their number, and all the others for theirs."""
    others: tuple[Contrast, ...]


class RunComparison(Record, frozen=True):
    """`comparison.json`."""

    names: tuple[str, ...]
    items: int
    """Those that every run has."""
    history: History
    """The one that accuracy is measured under."""
    notes: tuple[str, ...]
    columns: tuple[Column, ...]
    pairs: tuple[ModelPair, ...]
    models: tuple[Report, ...]
    """Each run's own report, on all of its items."""
