"""The filter stage: examines each premise once, and judges each item by its weakest finding."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from msgspec.structs import replace

from turnloom.filter.evidence import Finding
from turnloom.filter.panel import DEFAULT_MODEL, MODEL, Claim, Panel
from turnloom.filter.sentences import reason, sentence
from turnloom.filter.thresholds import Thresholds, thresholds_for
from turnloom.progress import notice
from turnloom.records.base import Record
from turnloom.records.filtering import FilterOutcome, FilterSettings, filter_basis
from turnloom.workspace import Workspace, views
from turnloom.workspace.tables import OUTCOMES


class TaskLoss(Record, frozen=True):
    """What the filter did to one task type."""

    task: str
    items: int
    rejected: int
    referred: int


class FilterSummary(Record, frozen=True):
    """`kept` includes `referred`, so `kept` and `rejected` add up to all items."""

    kept: int
    rejected: int
    referred: int
    reasons: dict[str, int]
    """Rejected items by reason."""
    tasks: tuple[TaskLoss, ...]
    premises: int
    probes_run: int
    """Probes that were not in the cache."""
    models: dict[str, str]
    """The revision of each model that was consulted."""


@dataclass(frozen=True, slots=True)
class Subject:
    """As much of an item as the filter needs."""

    id: str
    basis: str
    task: str
    group: str
    claims: tuple[Claim, ...]


def subjects(workspace: Workspace) -> Iterator[Subject]:
    rendered, votes = set(), {}
    for scene in views.scenes(workspace):
        if scene.rendered:
            rendered.add(scene.key)
        votes.update(
            {(scene.key, q.text.strip().lower()): q.human_answers for q in scene.questions if q.human_answers}
        )
    shared: dict[Claim, Claim] = {}
    for item in views.items(workspace):
        key = item.scene or ""
        claims = (
            Claim(
                item.photo,
                p,
                key in rendered,
                votes.get((key, p.question.strip().lower()), ()) if p.question else (),
            )
            for p in item.premises
            if item.photo
        )
        claimed = tuple(shared.setdefault(claim, claim) for claim in claims)
        yield Subject(item.id, filter_basis(item), item.task, item.group, claimed)


def filter_items(
    workspace: Workspace,
    *,
    model: str | None = None,
    device: str | None = None,
    reject_below: float | None = None,
    review_below: float | None = None,
) -> FilterSummary:
    """Give every built item an outcome. The arguments override the leading recipe's `[filter]` table."""
    with workspace.locked():
        settings = views.leading_recipe(workspace).filter
        settings = replace(settings, model=model or settings.model or DEFAULT_MODEL)
        thresholds = thresholds_for(workspace, settings).with_settings(
            FilterSettings(reject_below=reject_below, review_below=review_below)
        )
        judged = list(subjects(workspace))
        panel = Panel(workspace, settings, device)
        findings = panel.examine((claim for one in judged for claim in one.claims), workspace.images.load)
        outcomes = [
            _outcome(one, [finding for claim in one.claims for finding in findings[claim]], thresholds, panel)
            for one in judged
        ]
        workspace.replace(OUTCOMES, outcomes)
    if unprobed := sum(outcome.reason == "not_probed" for outcome in outcomes):
        notice(f"{settings.model} answers no open questions, so {unprobed:,} items are referred to people.")
    return _summary(judged, outcomes, len(findings), panel)


def _outcome(
    subject: Subject, findings: Sequence[Finding], thresholds: Thresholds, panel: Panel
) -> FilterOutcome:
    if not findings:
        return FilterOutcome(subject.id, subject.basis, "keep")
    weakest = thresholds.weakest(findings)
    outcome = thresholds.outcome(weakest)
    checkpoint = panel.checkpoints.get(MODEL)
    return FilterOutcome(
        item=subject.id,
        basis=subject.basis,
        outcome=outcome,
        premise=weakest.premise,
        score=weakest.score,
        margin=None if weakest.score is None else weakest.score - thresholds.reject[weakest.check],
        reason="" if outcome == "keep" else reason(weakest),
        detail=sentence(weakest),
        model=checkpoint.name if checkpoint else "",
        revision=checkpoint.revision if checkpoint else "",
    )


def _summary(
    judged: Sequence[Subject], outcomes: Sequence[FilterOutcome], premises: int, panel: Panel
) -> FilterSummary:
    totals = Counter(outcome.outcome for outcome in outcomes)
    sizes = Counter(one.task for one in judged)
    by_task = Counter((one.task, outcome.outcome) for one, outcome in zip(judged, outcomes, strict=True))
    return FilterSummary(
        kept=totals["keep"] + totals["review"],
        rejected=totals["reject"],
        referred=totals["review"],
        reasons=dict(Counter(one.reason for one in outcomes if one.outcome == "reject").most_common()),
        tasks=tuple(
            TaskLoss(t, n, by_task[t, "reject"], by_task[t, "review"]) for t, n in sorted(sizes.items())
        ),
        premises=premises,
        probes_run=panel.probes_run,
        models=panel.revisions,
    )
