"""What the commands on releases, audits and runs print."""

from typing import TYPE_CHECKING

from turnloom.api.evaluating import (
    AuditResult,
    ComparisonResult,
    EvaluationSummary,
    ProfileSummary,
    ReportResult,
    SelfPlaySummary,
)
from turnloom.api.releasing import ExportSummary, Forgotten, Restored, Retirements
from turnloom.cli.output import SHOWN, Given, Grid, Parts
from turnloom.records.run import IllustrationSummary

if TYPE_CHECKING:
    from turnloom.pipeline.releasing import Released
    from turnloom.stages.release.hub import Publication
    from turnloom.stages.release.verification import Verification
    from turnloom.stages.release.versions.comparing import ReleaseDiff


def release(made: "Released", given: Given) -> Parts:
    sizes = [(config, split, n) for config, splits in made.splits.items() for split, n in splits.items()]
    yield Grid(["Config", "Split", "Items"], sizes)
    if step := made.since:
        left = ", ".join(f"{count:,} {reason}" for reason, count in step.left.items()) or "none"
        yield f"Since {step.version}: {step.kept:,} items kept and {step.added:,} added. Left out: {left}."
    yield f"People verified {made.verified:,} of {made.items:,} items."
    yield f"Audit findings: {', '.join(made.findings) or 'none'}."
    if made.overrides:
        yield f"Overridden gates: {', '.join(made.overrides)}."
    if made.key:
        yield f"Keep the key private, and back it up: {made.key}"
    yield f"Version {made.version} {'was already' if made.existed else 'is'} in {made.release}"


def retire(done: Retirements, given: Given) -> Parts:
    yield f"Items retired: {len(done.retired):,}."
    yield "`turnloom release NEW --errata-of OLD` releases a version again without them."


def forget(done: Forgotten, given: Given) -> Parts:
    yield f"Version {done.forgotten} is forgotten."


def verify(found: "Verification", given: Given) -> Parts:
    if not found.ok:
        yield from found.problems[:SHOWN]
        yield f"The release fails. Problems: {len(found.problems):,}."
        return
    yield f"Version {found.version} is sound: {found.files:,} files, {found.proved:,} items proved."
    if found.withheld:
        yield f"{found.withheld:,} withheld items were not proved; that needs --key."
    yield f"Seal: {found.seal}"


def diff(found: "ReleaseDiff", given: Given) -> Parts:
    lists = {"Added": found.added, "Removed": found.removed, "Changed": found.changed}
    for title, changes in lists.items():
        rows = [(change.id, change.task, change.split, change.reason) for change in changes[:SHOWN]]
        more = f" (first {SHOWN}; --json has all)" if len(changes) > SHOWN else ""
        yield Grid(["Item", "Task", "Split", "Reason"], rows, title + more)
    shifts = []
    for shift in (shift for shift in found.shifts if shift.total_variation):
        value, (first, second) = max(shift.shares.items(), key=lambda pair: abs(pair[1][0] - pair[1][1]))
        shifts.append(
            (shift.feature, f"{shift.total_variation:.1%}", f"{value}: {first:.1%} to {second:.1%}")
        )
    yield Grid(["Feature", "Share moved", "Largest move"], shifts, "Shifts in distribution")
    yield from found.notes
    counts = ", ".join(f"{len(changes):,} {title.lower()}" for title, changes in lists.items())
    yield f"From {found.before} to {found.after}: {counts}, {found.unchanged:,} unchanged."
    fit = "" if found.fits else f" The one made, {found.bump_made}, is too small."
    yield f"The version bump that fits: {found.bump}.{fit}"
    yield found.scores


def publish(done: "Publication", given: Given) -> Parts:
    for reason, count in done.licence_obstacles.items():
        yield f"Keep it private: {count:,} pictures cannot be public, as {reason}."
    place = f"{done.tag} of the {'private' if done.private else 'public'} repository {given['repo']}"
    if given.get("dry_run"):
        yield from (f"upload {name}" for name in done.files)
        yield from (f"delete {name}" for name in done.deleted)
        yield f"Dry run for {place}. Steps to take: {', '.join(done.steps) or 'none'}."
    else:
        yield f"{place} is commit {done.commit}, and its {done.loaded_rows:,} rows load back."


def restore(done: Restored, given: Given) -> Parts:
    yield f"All {done.pictures:,} source pictures match. The release is whole in {done.release}"


def export(done: ExportSummary, given: Given) -> Parts:
    yield Grid(["Left out", "Count"], done.left_out.items())
    yield f"Wrote {done.items:,} items to {done.out}"


def audit(found: AuditResult, given: Given) -> Parts:
    from turnloom.cli.auditing import summary_of

    yield from summary_of(found)
    yield "".join(f"\nWrote {file}" for file in found.files.values()) or "\nAdd --out DIR for the full page."


def profile(made: ProfileSummary, given: Given) -> Parts:
    yield f"Wrote {made.profile}: {made.dialogues:,} dialogues of two turns or more, with {made.edges} edges."


def evaluate(done: EvaluationSummary, given: Given) -> Parts:
    yield Grid(["Status", "Turns, over all histories"], done.turns.items())
    yield from done.notes
    yield f"Ran {done.items:,} items with {done.calls:,} new calls. Next: turnloom report {done.run}"


def report(made: ReportResult | ComparisonResult, given: Given) -> Parts:
    from turnloom.cli.auditing import report_summary

    yield from report_summary(made)
    yield from [f"Wrote {file}" for file in made.files.values()] or ["Add --out DIR for the page."]


def illustrate(done: IllustrationSummary, given: Given) -> Parts:
    yield Grid(["Refused", "Pictures"], done.reasons.items())
    yield Grid(["Not asked for", "Pictures"], done.skipped.items())
    yield f"Drew {done.drawn:,} pictures for {done.items:,} items, and refused {done.refused:,}."
    if "needs_a_judge" in done.skipped:
        yield "Add --judge for the edits that only their rubric describes."
    if done.items:
        yield "These items have new ids, and no verdict covers them. Next: turnloom review push ROUND"


def selfplay(done: SelfPlaySummary, given: Given) -> Parts:
    results = [(name, c.asked, c.proposed, c.kept, c.mean_score) for name, c in done.categories.items()]
    yield Grid(["Category", "Asked for", "Proposed", "Kept", "Mean score"], results)
    yield Grid(["Dropped", "Count"], done.dropped.items())
    yield from done.notes
    yield f"{done.dataset} has {', '.join(f'{count:,} {name}' for name, count in done.rows.items())} rows."
