"""What the commands that involve Label Studio print."""

from math import ceil
from typing import TYPE_CHECKING

from turnloom.api.reviewing import ImportedConversations, LabelledConversations, SentConversations, Server
from turnloom.cli.output import SHOWN, Given, Grid, Parts
from turnloom.records.auditing import Estimate
from turnloom.records.reviewing import ReviewSummary

if TYPE_CHECKING:
    from turnloom.pipeline.correcting import Corrected
    from turnloom.pipeline.corrections import NamedExperts, PullSummary
    from turnloom.stages.review.push import Pushed
    from turnloom.stages.review.rules import PulledRules, SentRules
    from turnloom.stages.review.standing import RoundProjects, RoundStatus


def correct(done: "Corrected", given: Given) -> Parts:
    is_listing = not given.keys() & {"action", "file", "undo"}
    if is_listing and (scene := done.scene):
        size = f", {scene.photo.width} by {scene.photo.height}" if scene.photo else ""
        yield f"Scene {scene.key}{size}"
        objects = [
            (
                thing.key,
                thing.label + " (crowd or doubt)" * thing.crowd,
                ",".join(f"{side:.0f}" for side in thing.box),
                ", ".join(attribute.value for attribute in thing.attributes),
                ", ".join(f"{r.predicate} {r.object}" for r in scene.relations if r.subject == thing.key),
            )
            for thing in scene.objects
        ]
        yield Grid(["Object", "Label", "Box", "Attributes", "Relations"], objects)
        yield Grid(["Question", "Text", "Answer"], [(q.key, q.text, q.answer) for q in scene.questions])
    rows = [(number, patch.scene[:12], patch.in_words) for number, patch in done.corrections.items()]
    yield Grid(["Number", "Scene", "Correction in force"], rows[-SHOWN:])
    if not is_listing:
        repeated = f" ({done.unchanged:,} were already so)" if done.unchanged else ""
        logged = "Undone" if "undo" in given else f"Logged {done.logged:,} corrections{repeated}"
        yield f"{logged}. {done.rebuilt:,} items were rebuilt, and {done.voided:,} no longer hold."
        if done.rebuilt or done.voided:
            yield "If a round is open, `turnloom review push ROUND` brings it up to date."


def rules_push(done: "SentRules", given: Given) -> Parts:
    yield f"Sent {done.sent:,} rules. Judge them at {done.url}"


def rules_pull(done: "PulledRules", given: Given) -> Parts:
    rows = [(each.rule, each.request, " ".join(each.notes)) for each in done.rejected]
    yield Grid(["Rejected rule", "Request", "Notes"], rows)
    yield f"{done.accepted:,} rules accepted, {len(done.rejected):,} rejected, {done.waiting:,} waiting."


def conversations_import(done: ImportedConversations, given: Given) -> Parts:
    yield from (f"Skipped {count:,}: {reason.replace('_', ' ')}." for reason, count in done.skipped.items())
    yield f"Imported {done.conversations:,} conversations. Next: turnloom conversations push {done.folder}"


def conversations_push(done: SentConversations, given: Given) -> Parts:
    yield f"Sent {done.sent:,} tasks. Label them at {done.url}"


def conversations_pull(done: LabelledConversations, given: Given) -> Parts:
    yield f"{done.labelled:,} labelled, {done.unusable:,} unusable, {done.waiting:,} waiting."
    if done.labelled:
        yield f"Next: turnloom eval {given['folder']} --model SPEC --out DIR"


def review_serve(server: Server, given: Given) -> Parts:
    yield f"Label Studio is at {server.url} (Ctrl+C stops it). Its data is in {server.folder}"
    yield f"  Your login:        {server.email}  {server.password}"
    yield f"  Invite reviewers:  {server.invite_url}"
    yield f"  Invite the expert: {server.expert_invite_url}"
    yield f"Next, in another terminal: turnloom review push ROUND -w {given['workspace']}"


def review_push(done: "Pushed", given: Given) -> Parts:
    others = done.tasks - done.random - done.planted
    yield (
        f"Round {done.round} has {done.tasks:,} tasks ({done.added:,} sent now): {done.random:,} drawn "
        f"uniformly, {others:,} doubtful or rebuilt, {done.planted:,} planted. Its pictures load."
    )
    yield f"Send your reviewers ({done.reviewers} for each task) to {done.link}"
    if done.expert_link:
        yield f"Send your expert to {done.expert_link}"
    yield from _advice(done)


def review_pull(done: "PullSummary", given: Given) -> Parts:
    from turnloom.stages.review.pull import COUNTED

    yield from (f"{count:>7,} {COUNTED[kind]}" for kind, count in done.annotations.items() if count)
    yield _standing(done, done)
    for item, problem in done.unused_wordings.items():
        yield f"Item {item} goes back to the expert. In the expert's wording, {problem}."
    if done.awaiting_expert and "file" in given:
        yield f"`turnloom review push {done.round}` sends them to the expert."
    elif done.awaiting_expert:
        yield f"Send your expert to {done.expert_link}"
    yield from _advice(done)
    yield from _corrections(done)


def review_expert(done: "NamedExperts", given: Given) -> Parts:
    yield f"Who rules in round {done.round}: {', '.join(done.experts)}"
    yield from done.expert_advice
    yield from _corrections(done)


def review_status(found: "RoundStatus", given: Given) -> Parts:
    summary = found.summary
    drawn_from = "pictures" if summary.facts else f"{found.drawn_from} items"
    pulled = f"as of {found.pulled}" if found.pulled else "never pulled"
    yield f"Round {found.round}, {pulled}; `turnloom review pull {found.round}` updates it."
    if summary.scripted:
        yield "Scripts gave these verdicts. They are not human review."
    yield (
        f"Tasks:      {found.tasks:,} ({found.planted:,} planted), from {found.population:,} "
        f"{drawn_from}; {found.votes:,} of {found.votes_needed:,} votes are in"
    )
    yield _standing(summary, found)
    if summary.superseded:
        yield f"            {summary.superseded:,} more no longer stand, and left the queues"
    if found.hours_left:
        left = (
            f"{found.hours_left:.1f} hours" if found.hours_left >= 1 else f"{ceil(60 * found.hours_left)} min"
        )
        yield f"Work left:  {left} in all, at the measured pace"
    if found.link and found.votes < found.votes_needed:
        yield f"Reviewers:  {found.link}"
    if found.expert_link and found.awaiting_expert:
        yield f"Expert:     {found.expert_link}"
    if found.experts:
        yield f"Who rules:  {', '.join(found.experts)}"
    yield from _advice(found)
    yield from _review_figures(summary)
    work = [
        (person, one.tasks, one.flagged, one.median_seconds, f"{one.caught} of {one.planted}")
        for person, one in found.reviewers.items()
    ]
    yield Grid(["Reviewer", "Tasks", "Flagged", "Median seconds", "Planted caught"], work)
    defects = [
        (
            row.task,
            row.decided,
            ", ".join(f"{n} {name}" for name, n in row.defects.items()),
            _interval(row.rate, ".0%"),
        )
        for row in found.task_types
    ]
    yield Grid(["Task type", "Decided", "Defects", "Rate in the sample"], defects)


def _standing(decided: "PullSummary | ReviewSummary", found: "PullSummary | RoundStatus") -> str:
    waiting = f"{found.awaiting_reviewers:,} waiting for reviewers, {found.awaiting_expert:,} for the expert"
    if facts := decided.facts:
        return (
            f"Facts:      {facts.verified:,} verified, {facts.refuted:,} refuted, which takes out "
            f"{facts.items_out:,} items; pictures: {waiting}"
        )
    return f"Items:      {decided.accepted:,} accepted, {decided.rejected:,} rejected, {waiting}"


def _advice(found: "RoundProjects") -> Parts:
    yield from found.expert_advice
    if found.in_no_round:
        yield f"{found.in_no_round:,} selected items are in no round. `review push ROUND` sends them."


def _corrections(done: "PullSummary | NamedExperts") -> Parts:
    if done.reworded:
        yield f"Corrections reworded {done.reworded:,} items."
    if done.voided:
        yield f"Corrections voided {done.voided:,} items. `turnloom select` picks others in their place."
    if done.rebuilt:
        yield f"Corrections rebuilt {done.rebuilt:,} items."
        yield f"`turnloom review push {done.round}` returns those of this round to review."


def _review_figures(summary: ReviewSummary) -> Parts:
    if summary.agreement is not None:
        yield f"Agreement:  {summary.agreement:.1%} of items with several votes"
        yield f"Alpha:      {_interval(summary.alpha, '.2f') or 'undefined'} on whether a task is sound"
        yield f"            {_interval(summary.turn_alpha, '.2f') or 'undefined'} on each turn's verdict"
    if error := summary.error:
        yield (
            f"Sample:     {error.defective:,} defective of {error.sampled - error.undecided:,} decided "
            f"({error.rate:.1%}), drawn uniformly from {error.population:,} items"
        )
        waiting = f", counting {error.undecided:,} undecided ones as defective" if error.undecided else ""
        yield f"Error left: at most {error.bound:.1%} of the {error.unreviewed:,} unreviewed (95%){waiting}"
    if summary.baseline:
        yield f"Baseline:   {_interval(summary.baseline, '.1%')} right, of {summary.baseline.count:,} answers"


def _interval(estimate: Estimate | None, form: str) -> str:
    return format(estimate, form) if estimate else ""
