"""Review as a release ships it, with pseudonyms for people; and how another workspace takes that over."""

from collections.abc import Container, Iterator, Sequence
from typing import Any

from msgspec.structs import replace

from turnloom.pipeline.corrections import apply_corrections
from turnloom.records.base import Record
from turnloom.records.manifest import ReviewLog, SharedVerdict
from turnloom.records.reviewing import Covered
from turnloom.stages.review.figures import reviewer_figures
from turnloom.stages.review.tally import Tally, all_tallies, in_force
from turnloom.workspace import Workspace, views
from turnloom.workspace.domain_rules import RULE_VERDICTS, rule_verdicts
from turnloom.workspace.packaged import Release
from turnloom.workspace.reviews import COVERED, JUDGED_FACTS, REVIEW_SUMMARY, review_standing
from turnloom.workspace.rewordings import REWORDINGS
from turnloom.workspace.tables import DECISIONS, PATCHES, Table

_ADOPTED_VERDICTS = Table("adopted_verdicts", SharedVerdict)
# Parts are read in the order of their names. The workspace's own, "all", must be its last word on an
# item, and its first summary.
_EARLY_PART, _LATE_PART = "adopted", "inherited"


def review_log(workspace: Workspace, released: Container[str]) -> ReviewLog:
    """The verdicts that count. Addresses, times of day and reviewers' free remarks stay behind."""
    own, adopted = list(_verdicts(in_force(all_tallies(workspace)))), workspace.read(_ADOPTED_VERDICTS)
    if own:  # The two sets of rounds and pseudonyms know nothing of each other.
        adopted = (replace(v, round=f"earlier/{v.round}", reviewer=f"Earlier {v.reviewer}") for v in adopted)
    on_rules = [each for verdicts in rule_verdicts(workspace).values() for each in verdicts]
    names = {name: f"Reviewer {n}" for n, name in enumerate(dict.fromkeys(v.reviewer for v in on_rules), 1)}
    decisions = {decision.item: decision for decision in workspace.read(DECISIONS)}
    return ReviewLog(
        corrections=tuple(views.patches_in_force(workspace)),
        verdicts=(*adopted, *own),
        decisions=tuple(decisions[item] for item in sorted(decisions)),
        rewordings=tuple(workspace.read(REWORDINGS)),
        facts=tuple(workspace.read(JUDGED_FACTS)),
        covered=tuple(
            Covered(item) for item in sorted(review_standing(workspace).covered) if item in released
        ),
        rule_verdicts=tuple(replace(v, reviewer=names[v.reviewer], updated="", note="") for v in on_rules),
    )


def _verdicts(tallies: Sequence[Tally]) -> Iterator[SharedVerdict]:
    reviewers = {person: figures.name for person, figures in reviewer_figures(tallies).items()}
    experts: dict[str, str] = {}
    emails = {(each.round.server, p.reviewer): p.email for each in tallies for p in each.round.people}
    for each in tallies:
        for case in sorted(each.cases + each.checks, key=lambda case: case.item.id):
            plant = case.assignment.plant
            for verdict in filter(None, (*case.votes, case.ruling)):
                person = emails.get((each.round.server, verdict.reviewer), f"user {verdict.reviewer}")
                is_ruling = verdict is case.ruling
                name = (
                    experts.setdefault(person, f"Expert {len(experts) + 1}")
                    if is_ruling
                    else reviewers[person]
                )
                yield SharedVerdict(
                    round=each.round.name,
                    item=case.item.id,
                    stage=verdict.stage,
                    reviewer=name,
                    turns=verdict.turns,
                    seconds=verdict.seconds,
                    scripted=each.round.scripted,
                    planted=(plant.turn, *plant.also) if plant else (),
                    reworded_as=case.reworded_id if is_ruling else "",
                )


def adopt_review(workspace: Workspace, release: Release) -> None:
    """Take over another workspace's corrections and decisions, and rebuild what they touch."""
    log, summary = release.review, release.manifest.review.summary
    if log == ReviewLog():
        return
    known = {*workspace.entries(PATCHES), *workspace.entries(RULE_VERDICTS)}
    workspace.append(PATCHES, [patch for patch in log.corrections if patch not in known])
    workspace.append(RULE_VERDICTS, [verdict for verdict in log.rule_verdicts if verdict not in known])
    tables: dict[tuple[Table[Any], str], Sequence[Record]] = {
        (_ADOPTED_VERDICTS, _EARLY_PART): log.verdicts,
        (DECISIONS, _EARLY_PART): log.decisions,
        (REWORDINGS, _EARLY_PART): log.rewordings,
        (JUDGED_FACTS, _EARLY_PART): log.facts,
        (COVERED, _EARLY_PART): log.covered,
        (REVIEW_SUMMARY, _LATE_PART): [summary] if summary else [],
    }
    workspace.commit({place: workspace.write_shards(place[0], rows) for place, rows in tables.items()})
    apply_corrections(workspace)
