"""Runs every check on a benchmark, gathers the report, and renders its page."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from itertools import chain

from msgspec.structs import replace

from turnloom.dialogues.graphs import MEANINGS
from turnloom.dialogues.inference import inference_scores, with_inferred_edges
from turnloom.dialogues.items import benchmark_of
from turnloom.dialogues.model import Benchmark, Dialogue
from turnloom.dialogues.words import STYLE
from turnloom.errors import GateError, InputError
from turnloom.pages import render
from turnloom.records.auditing import (
    CODES,
    Audit,
    Code,
    Comparison,
    Estimate,
    HistoryLoss,
    QuotedItem,
    QuotedTurn,
)
from turnloom.records.item import Item
from turnloom.resources import version
from turnloom.stages.audit import design
from turnloom.stages.audit.comparison import default_comparisons, unlike_reference
from turnloom.stages.audit.conclusion import DEFINITIONS, advice_of, conclusion_of, percent
from turnloom.stages.audit.dependencies import (
    decorative_dependency,
    judge_dependencies,
    summarise_dependencies,
)
from turnloom.stages.audit.evidence import QUESTIONS, Outcome, Units, judge, turn_units
from turnloom.stages.audit.prompts import answer_leak, bad_wording
from turnloom.stages.audit.removals import Ruling, filter_skew, rulings_in
from turnloom.stages.audit.solvers import DESCRIPTIONS, run_solvers, shortcut_outcomes
from turnloom.stages.audit.structure import MEASURES, chain_features, describe_structure
from turnloom.statistics.cluster_robust import numbered, share_estimate
from turnloom.workspace import Workspace
from turnloom.workspace.executor import IN_PROCESS, collector_paused
from turnloom.workspace.photographs import workspace_originals

_QUOTED_TURNS = 20
_QUOTED_CHARACTERS = 600
_MAX_TASK_ROWS = 300


def audit_items(
    items: Iterable[tuple[Item, str]],
    workspace: Workspace | None = None,
    *,
    name: str = "Selected items",
    withheld: Collection[str] = (),
) -> Audit:
    """Audit items with their splits. `workspace` tells what the filter and review removed.

    No item of a split in `withheld` is named or quoted, so the report can be published without its answers.
    """
    rulings = rulings_in(workspace) if workspace else ()
    originals = workspace_originals(workspace, engine=IN_PROCESS) if workspace else {}
    benchmark = benchmark_of(items, name)
    shipped = default_comparisons(benchmark)
    return audit_benchmark(benchmark, rulings, withheld=withheld, originals=originals, shipped=shipped)


@collector_paused()
def audit_benchmark(
    benchmark: Benchmark,
    rulings: Sequence[Ruling] = (),
    comparison: Comparison | None = None,
    withheld: Collection[str] = (),
    originals: Mapping[str, str] = {},
    shipped: tuple[Comparison, ...] = (),
    losses: tuple[HistoryLoss, ...] = (),
) -> Audit:
    """Audit `benchmark`. No item of a split in `withheld` is named or quoted.

    `comparison` is with a reference that the user named, and `shipped` with the shipped profiles.
    """
    if not benchmark.dialogues:
        raise InputError(f"{benchmark.name} has no items to audit.")
    linked = benchmark if benchmark.edges else with_inferred_edges(benchmark)
    features = chain_features(linked)
    items = Units.of(benchmark.dialogues)
    units, turns = turn_units(benchmark)
    solved = run_solvers(benchmark.dialogues)
    skew, removals = filter_skew(rulings)
    verdicts = judge_dependencies(benchmark)
    outcomes: dict[Code, Outcome] = shortcut_outcomes(solved, len(turns)) | {
        "answer_leak": answer_leak(benchmark, units, turns),
        "bad_wording": bad_wording(benchmark, units, turns),
        "decorative_dependency": decorative_dependency(benchmark, verdicts),
        "template_monoculture": design.template_monoculture(benchmark, units, turns),
        "forced_alternation": design.forced_alternation(linked.chains, features, benchmark.has_text),
        "duplicates": design.duplicates(benchmark, items),
        "split_leak": design.split_leak(items, originals),
        "filter_skew": skew,
        "unlike_reference": unlike_reference(comparison),
    }
    # A removed item can share its picture and its first turns with a withheld one.
    unquotable = {dialogue.id for dialogue in benchmark.dialogues if dialogue.split in withheld}
    unquotable |= {ruling.dialogue.id for ruling in rulings if withheld}
    findings, checks = judge({code: outcomes[code] for code in CODES}, unquotable)
    structure = describe_structure(linked, features, unquotable)

    named = {example.item for finding in findings for example in finding.examples}
    named |= {pattern.example for pattern in structure.patterns if pattern.example}
    floor, chance = _floor_and_chance(benchmark.chains)
    inferred = "inferred" in (structure.edges, *(each.edges for each in (comparison, *shipped) if each))
    from_text = benchmark.has_text and not all(verdict.is_exact for verdict in verdicts)
    audit = Audit(
        name=benchmark.name,
        format=benchmark.format,
        items=len(benchmark.dialogues),
        turns=len(turns) if benchmark.has_text else None,
        groups=int(items.clusters.max()) + 1,
        notes=benchmark.notes,
        counts=benchmark.counts,
        structure=structure,
        findings=findings,
        checks=checks,
        solvers=tuple(each.score for each in solved),
        no_history_floor=floor,
        removals=removals,
        comparison=comparison,
        inference=inference_scores() if inferred or from_text else (),
        quoted=_quoted(chain((ruling.dialogue for ruling in rulings), linked.dialogues), named),
        history_losses=losses,
        version=version(),
        seal=benchmark.seal,
        dependencies=summarise_dependencies(verdicts),
        no_history_chance=chance,
        default_comparisons=shipped,
    )
    return replace(audit, conclusion=conclusion_of(audit), advice=advice_of(audit))


def render_page(audit: Audit) -> str:
    """One self-contained HTML page. The same audit gives the same text."""
    anchors = {item.id: f"item-{index}" for index, item in enumerate(audit.quoted, start=1)}
    return render(
        "stages/audit/page.html",
        audit=audit,
        measures=MEASURES,
        meanings=MEANINGS | STYLE,
        questions=QUESTIONS,
        solvers=DESCRIPTIONS,
        definitions=DEFINITIONS,
        percent=percent,
        anchors=anchors,
        max_task_rows=_MAX_TASK_ROWS,
    )


def apply_gates(audit: Audit, fail_on: Collection[str]) -> None:
    """Raise GateError if the audit has a finding with one of these codes."""
    failed = [finding for finding in audit.findings if finding.code in fail_on]
    if failed:
        reasons = "".join(f"\n- {finding.code}: {finding.summary} {finding.mend}" for finding in failed)
        raise GateError(f"{audit.name} failed the audit.{reasons}")


def _floor_and_chance(chains: Sequence[Dialogue]) -> tuple[Estimate | None, float | None]:
    """On the same dependent turns, the score without the history, and that of one option at random."""
    turns = [(c.group, t) for c in chains for t in c.turns if t.floor is not None and t.links and t.options]
    if not turns:
        return None, None
    floor = share_estimate([turn.floor or 0 for _, turn in turns], numbered(group for group, _ in turns))
    # Where several options may be right, a guess is one of their non-empty sets.
    chances = (1 / (2 ** len(t.options) - 1 if t.multiple else len(t.options)) for _, t in turns)
    return floor, round(sum(chances) / len(turns), 4)


def _quoted(dialogues: Iterable[Dialogue], named: Collection[str]) -> tuple[QuotedItem, ...]:
    by_id = {dialogue.id: dialogue for dialogue in dialogues if dialogue.id in named}
    return tuple(
        QuotedItem(
            dialogue.id,
            dialogue.task,
            _cut(dialogue.context),
            tuple(
                QuotedTurn(_cut(t.prompt), t.output, t.options[:8], tuple(map(_cut, t.answers)), t.parents)
                for t in dialogue.turns[:_QUOTED_TURNS]
            ),
        )
        for dialogue in by_id.values()
    )


def _cut(text: str) -> str:
    return text if len(text) <= _QUOTED_CHARACTERS else text[:_QUOTED_CHARACTERS] + "…"
