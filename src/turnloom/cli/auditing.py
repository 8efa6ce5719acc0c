"""Audits and reports, for the terminal."""

from turnloom.cli.output import Grid, Parts
from turnloom.pages import figure
from turnloom.records.auditing import Audit, Check, Comparison
from turnloom.records.reporting import Report, RunComparison
from turnloom.stages.audit.structure import MEASURES
from turnloom.stages.evaluate.comparing import tables
from turnloom.stages.evaluate.reporting import page


def report_summary(made: Report | RunComparison) -> Parts:
    if isinstance(made, Report):
        yield f"{made.model} on {made.benchmark}. {page.scope_of(made)}"
        sections = page.sections_of(made)
    else:
        yield tables.scope_of(made)
        sections = tables.sections_of(made)
    yield from made.notes
    for section in sections:
        if section.rows and not section.is_detail:
            yield f"\n{section.title}\n{section.remark}".rstrip()
            yield Grid(section.columns, section.rows)


def summary_of(audit: Audit) -> Parts:
    turns = "" if audit.turns is None else f" with {audit.turns:,} turns"
    yield f"{audit.name} ({audit.format}): {audit.items:,} items{turns}."
    yield from (*audit.notes, "")
    if (structure := audit.structure).chains:
        measured = [
            *((each.label, figure(structure.measures[key], each.is_share)) for key, each in MEASURES.items()),
            ("Different graphs", structure.shapes),
            ("Score with the scene and no history", _floor(audit)),
        ]
        title = f"Structure of {structure.chains:,} chains, with {structure.edges} edges"
        yield Grid(("Measure", "Value (95% interval)"), measured, title)
    declared = [(name.replace("_", " "), count) for name, count in audit.counts.items()]
    yield Grid(("Tally", "Count"), declared, "What the source declares")
    if audit.dependencies:
        grounds = [(row.standing, row.turns, row.reason) for row in audit.dependencies.grounds]
        yield Grid(("Standing", "Turns", "Because"), grounds, "Dependent turns")
    if structure.edges == "inferred" or (audit.comparison and audit.comparison.edges == "inferred"):
        inferred = [(row.corpus, row.measure, f"{row.score:.1%}") for row in audit.inference]
        yield Grid(("Corpus", "Measure", "Score"), inferred, "The text rules, on held-out labelled dialogues")
    overall = [score for score in audit.solvers if score.task is None]
    solved = [
        (score.solver, score.turns, f"{score.accuracy:.1%}", f"{score.chance:.1%}") for score in overall
    ]
    yield Grid(("Solver", "Turns", "Accuracy", "Chance"), solved, "Solvers that see no image")
    if audit.comparison:
        yield from _comparison(audit.comparison)
    checks = [(check.code, check.outcome.replace("_", " "), _grounds(check)) for check in audit.checks]
    yield Grid(("Check", "Outcome", "On what"), checks)
    unshown = sum(check.outcome == "not_shown" for check in audit.checks)
    yield f"Findings: {len(audit.findings) or 'none'}. Checks not shown either way: {unshown}."
    for finding in audit.findings:
        yield f"\n{finding.code}: {finding.summary}"
        yield from (_printable(f"  {example.item}: {example.text}") for example in finding.examples[:2])
        yield f"  Mend: {finding.mend}"
    yield "\nConclusion"
    yield from map(_printable, audit.conclusion)
    yield from (_printable(f"- {step}") for step in audit.advice)


def _floor(audit: Audit) -> str:
    chance = "" if audit.no_history_chance is None else f"; chance is {audit.no_history_chance:.1%}"
    return figure(audit.no_history_floor, is_share=True) + chance


def _grounds(check: Check) -> str:
    if check.effect is None:
        return check.reason
    return f"{check.effect.observed:.1%}; checked {check.checked:,} of {check.eligible:,}. {check.reason}"


def _printable(text: str) -> str:
    return "".join(character if character.isprintable() else " " for character in text)


def _comparison(comparison: Comparison) -> Parts:
    rows = []
    for name, side in (("structure", comparison.structure), ("wording", comparison.wording)):
        clues = ", ".join(clue.feature for clue in side.giveaways) if side else ""
        rows.append((name, figure(side.auroc if side else None), clues))
    yield Grid(
        ("On", "AUROC", "Given away by"), rows, f"Separability from {comparison.reference} (0.5: none)"
    )
    yield from comparison.notes
    weighting = comparison.weighting
    yield (
        f"Matching weights leave an effective sample size of {weighting.effective_sample_size:,.0f} "
        f"from {comparison.chains:,} chains. {weighting.warning or ''}\n"
    )
