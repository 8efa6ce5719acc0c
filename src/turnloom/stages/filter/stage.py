"""The filter stage: gives each item the outcome of its weakest premise, a shard at a time, here or on Ray."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from turnloom.errors import InputError
from turnloom.models.actors import run_with_models
from turnloom.models.roles import Runtime
from turnloom.progress import notice
from turnloom.records.base import Record, digest
from turnloom.records.filtering import FilterOutcome, FilterSettings
from turnloom.stages.filter.checks import sentence
from turnloom.stages.filter.runs import RUNS, run_record
from turnloom.stages.filter.scorer import PremiseScorer, filter_settings
from turnloom.stages.filter.shards import ItemPremises, ItemShard, item_shards, read_premises
from turnloom.stages.filter.thresholds import Thresholds, thresholds_for
from turnloom.workspace import Workspace
from turnloom.workspace.executor import LOCAL, Engine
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


def filter_items(
    workspace: Workspace,
    *,
    model: str | None = None,
    device: str | None = None,
    reject_below: float | None = None,
    review_below: float | None = None,
    engine: Engine = LOCAL,
) -> FilterSummary:
    """Give every built item an outcome. The arguments override the leading recipe's `[filter]` table."""
    with workspace.locked():
        settings = filter_settings(workspace, model)
        given = FilterSettings(reject_below=reject_below, review_below=review_below)
        thresholds = thresholds_for(workspace, settings).with_settings(given)
        run = digest(settings, thresholds, size=12)
        work = partial(_filter_shard, settings, thresholds, run)
        shards = run_with_models(
            work, item_shards(workspace), Runtime(workspace, device), engine, "Filtering"
        )
        summary = _summary(shards)
        record = run_record(run, summary.models, thresholds.reject, thresholds.review)
        workspace.commit(
            {
                (OUTCOMES, "all"): [one.name for one in shards],
                (RUNS, run): [workspace.write_shard(RUNS, [record])],
            }
        )
    if unprobed := sum(n for one in shards for (*_, why), n in one.counts.items() if why == "not_probed"):
        notice(f"{settings.model} could not answer for {unprobed:,} items, which are referred to people.")
    return summary


@dataclass(frozen=True)
class _OutcomeShard:
    """A shard of outcomes that is written but not yet live, and what is in it."""

    name: str
    counts: Counter[tuple[str, str, str]]
    """Items by task type, outcome and reason."""
    premises: int
    probes_run: int
    models: dict[str, str]


def _filter_shard(
    settings: FilterSettings, thresholds: Thresholds, run: str, runtime: Runtime, shard: ItemShard
) -> _OutcomeShard:
    scorer, items = PremiseScorer(settings, runtime), list(read_premises(runtime.workspace, shard))
    scores = scorer.score(premise for item in items for premise in item.premises)
    weakest = {premise: thresholds.weakest(own) for premise, own in scores.items()}

    def outcome_of(item: ItemPremises) -> FilterOutcome:
        if not item.premises:
            return FilterOutcome(item.id, item.basis, "keep")
        worst = thresholds.weakest(weakest[one] for one in item.premises)
        outcome = thresholds.outcome(worst)
        checkpoint = scorer.answerer.checkpoint if any(one.needs_model for one in item.premises) else None
        return FilterOutcome(
            item=item.id,
            basis=item.basis,
            outcome=outcome,
            premise=worst.premise,
            score=worst.score,
            margin=None if worst.score is None else worst.score - thresholds.reject[worst.check],
            reason="" if outcome == "keep" else worst.reason,
            detail=sentence(worst),
            model=checkpoint.name if checkpoint else "",
            revision=checkpoint.revision if checkpoint else "",
            run=run,
        )

    outcomes = list(map(outcome_of, items))
    return _OutcomeShard(
        runtime.workspace.write_shard(OUTCOMES, outcomes),
        Counter((item.task, one.outcome, one.reason) for item, one in zip(items, outcomes, strict=True)),
        len(scores),
        scorer.probes_run,
        scorer.revisions,
    )


def _summary(shards: Sequence[_OutcomeShard]) -> FilterSummary:
    totals, sizes, reasons = Counter[str](), Counter[str](), Counter[str]()
    by_task = Counter[tuple[str, str]]()
    for (task, outcome, reason), count in (entry for one in shards for entry in one.counts.items()):
        totals[outcome] += count
        sizes[task] += count
        by_task[task, outcome] += count
        if outcome == "reject":
            reasons[reason] += count
    return FilterSummary(
        kept=totals["keep"] + totals["review"],
        rejected=totals["reject"],
        referred=totals["review"],
        reasons=dict(reasons.most_common()),
        tasks=tuple(
            TaskLoss(t, n, by_task[t, "reject"], by_task[t, "review"]) for t, n in sorted(sizes.items())
        ),
        premises=sum(one.premises for one in shards),
        probes_run=sum(one.probes_run for one in shards),
        models=_models(shards),
    )


def _models(shards: Sequence[_OutcomeShard]) -> dict[str, str]:
    models: dict[str, str] = {}
    for name, revision in (model for one in shards for model in one.models.items()):
        if models.setdefault(name, revision) != revision:
            raise InputError(
                f"The nodes hold different revisions of {name}: {models[name]} and {revision}. "
                "Update their Hugging Face caches, or name a folder on shared storage."
            )
    return models
