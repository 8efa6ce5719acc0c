"""What the commands that make and look at items print."""

from string import ascii_uppercase
from typing import TYPE_CHECKING

from turnloom.api.building import DemoSummary, RunSummary, SelectSummary, Trusted
from turnloom.api.inspecting import Gallery, Rows, ShownItem
from turnloom.cli.output import SHOWN, Given, Grid, Parts

if TYPE_CHECKING:
    from turnloom.stages.building.stage import BuildSummary, CheckSummary
    from turnloom.stages.filter import FilterSummary
    from turnloom.stages.filter.calibration import Calibration
    from turnloom.stages.filter.rows import ScoreSummary
    from turnloom.stages.ground.stage import GroundSummary
    from turnloom.stages.importing.stage import ImportSummary
    from turnloom.stages.ingest import IngestSummary
    from turnloom.workspace.cleaning import Cleaned
    from turnloom.workspace.sql import Status


def run(done: RunSummary, given: Given) -> Parts:
    yield f"Candidates: {done.built:,} built, {done.kept:,} kept, {done.selected:,} selected."
    yield f"Release: {done.release}" if done.release else f"Not released yet. {done.next}"


def demo(done: DemoSummary, given: Given) -> Parts:
    yield from run(done, given)
    yield f"Gallery: {done.gallery}"


def ingest(done: "IngestSummary", given: Given) -> Parts:
    yield Grid(["File", "Format", "Records"], [(file.name, file.format, file.records) for file in done.files])
    yield Grid(["Skipped", "Records"], done.skipped.items())
    yield f"{given['workspace']} holds {done.scenes:,} scenes."


def ground(done: "GroundSummary", given: Given) -> Parts:
    yield Grid(["Nothing usable", "Pictures"], done.skipped.items())
    found = f"{done.objects:,} objects, {done.doubts:,} doubts and {done.cutouts:,} cutouts"
    yield f"Found {found} in {done.scenes:,} pictures."


def build(done: "BuildSummary", given: Given) -> Parts:
    yield Grid(["Left out", "Count"], list(done.rejected.items())[:8])
    yield f"Recipe {done.recipe} gave {done.items:,} items with {done.turns:,} turns."


def import_chains(done: "ImportSummary", given: Given) -> Parts:
    yield from (f"Skipped line {each.line}: {each.cause}" for each in done.skipped[:SHOWN])
    if len(done.skipped) > SHOWN:
        yield f"{len(done.skipped) - SHOWN:,} more were skipped. --json lists them all."
    yield f"Imported {done.items:,} chains with {done.turns:,} turns, as {done.recipe}."


def check(done: "CheckSummary", given: Given) -> Parts:
    yield from (f"{item}: {problem}" for item in done.failed[:SHOWN] for problem in done.problems[item])
    yield f"{len(done.failed):,} of {done.checked:,} items failed."


def trust(done: Trusted, given: Given) -> Parts:
    yield f"Plugins that may now run: {', '.join(done.plugins) or 'it has none'}."


def filter(done: "FilterSummary", given: Given) -> Parts:
    losses = [(t.task, t.items, t.rejected, f"{t.rejected / t.items:.0%}", t.referred) for t in done.tasks]
    yield Grid(["Task type", "Items", "Rejected", "Share lost", "Referred"], losses)
    yield Grid(["Rejected as", "Items"], done.reasons.items())
    yield f"Kept {done.kept:,} items ({done.referred:,} referred to people) and rejected {done.rejected:,}."


def calibrate(done: "Calibration", given: Given) -> Parts:
    from turnloom.stages.filter.page import percent, recipe_lines

    points = {"Before": done.current, "Fitted, cross-validated": done.fitted}
    trade_offs = [(name, percent(point.lost), percent(point.caught)) for name, point in points.items()]
    yield Grid(["Thresholds", "Good items lost", "Bad items caught"], trade_offs)
    costs = [(one.task, one.items, one.rejected, percent(one.good_lost)) for one in done.tasks]
    yield Grid(["Task type", "Items", "Rejected", "Good items lost"], costs)
    yield recipe_lines(done) + "\n"
    if done.unrepresented:
        yield f"The figures omit {done.unrepresented:,} items that score like no reviewed item."
    yield "Applied." if done.applied else "Add --apply to use these thresholds."
    yield f"See {done.page} for the plot."


def score(done: "ScoreSummary", given: Given) -> Parts:
    counts = f"{done.kept:,} kept ({done.referred:,} referred to people) and {done.rejected:,} rejected"
    yield f"Wrote {done.rows:,} rows to {done.out}: {counts}."


def select(done: SelectSummary, given: Given) -> Parts:
    yield f"Selected {done.selected:,} items."


def status(found: "Status", given: Given) -> Parts:
    from turnloom.language.reasons import explain

    yield Grid(["Source", "Format", "Records"], [(s.name, s.format, s.records) for s in found.sources])
    yield Grid(["Stage", "Reached by"], found.counts.items())
    drops = [
        (stage, why, n, explain(why)) for stage, counts in found.dropped.items() for why, n in counts.items()
    ]
    yield Grid(["Stage", "Dropped for", "Count", "Meaning"], drops)
    yield f"Next: {found.next} -w {given['workspace']}"


def show(item: ShownItem, given: Given) -> Parts:
    yield f"{item.id}: {item.family or item.kind}, {item.task}, {item.source.corpus} {item.source.image_id}"
    yield f"Origin: {item.origin}. Difficulty: {item.difficulty}. Domain: {item.domain or 'none'}."
    if item.rests_on:
        yield f"Rests on the rules: {', '.join(item.rests_on)}"
    for turn in item.turns:
        yield f"\n{turn.turn}. {turn.prompt}"
        yield from (f"   picture: {item.files[name]}" for name in turn.images)
        for letter, option in zip(ascii_uppercase, turn.options, strict=False):
            yield f"   {'*' if option in turn.answers else ' '} {letter}. {option}"
        if turn.dynamic:
            yield "   The answer depends on what the model chose or drew."
        elif turn.answers and not turn.options:
            yield f"   * {' / '.join(turn.answers)}"
        yield from (f"   - {point}" for point in turn.rubric)
        if turn.reference_image:
            yield f"   target: {item.files[turn.reference_image]}" + " (a model's)" * bool(turn.illustrator)
        for edge in turn.depends_on:
            yield f"   needs the {edge.kind} of turn {edge.turn} ({edge.evidence})"
            if edge.witness:
                yield f'     after "{edge.witness.prompt}" it would be: {", ".join(edge.witness.then)}'
        if turn.depends_on and turn.standalone:
            yield f"   standalone: {turn.standalone}"
    yield (
        f"\nFilter: {item.filter.outcome}. {item.filter.detail}" if item.filter else "\nFilter: not run yet."
    )


def gallery(done: Gallery, given: Given) -> Parts:
    yield f"Gallery: {done.gallery}"


def sql(found: Rows, given: Given) -> Parts:
    yield Grid(found.columns, [list(row.values()) for row in found.rows]) if found.rows else "No rows."


def clean(done: "Cleaned", given: Given) -> Parts:
    yield f"Deleted {done.files:,} files, {done.bytes / 1e6:,.1f} MB."
