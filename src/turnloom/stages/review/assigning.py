"""Which items a round draws from, and which tasks it gets. Nothing here talks to a server.

A budget goes to the items that the filter is least sure of, and then to a uniform sample of the rest.
"""

import uuid
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass

from msgspec.structs import replace

from turnloom.errors import InputError
from turnloom.files.spool import SpooledIndex
from turnloom.programs.rulebook import Rulebook
from turnloom.progress import notice
from turnloom.records.base import digest, unit_hash
from turnloom.records.filtering import FilterOutcome
from turnloom.records.item import Item
from turnloom.records.reviewing import ReviewSettings, claims_of, fact_key
from turnloom.stages.review.planting import BuildLike, Planter, stand_ins
from turnloom.stages.review.rounds import (
    Assignment,
    ItemStage,
    Plant,
    PushOptions,
    Round,
    all_rounds,
    save_round,
)
from turnloom.stages.review.screen import screen
from turnloom.stages.review.server.projects import find_project, mode_of
from turnloom.stages.review.sheets import keys_on, sheets_for
from turnloom.stages.review.tally import Tally, all_tallies, decisions, tally
from turnloom.workspace import Workspace, views
from turnloom.workspace.reviews import JUDGED_FACTS, refuted_items
from turnloom.workspace.tables import PATCHES, SELECTED


@dataclass(frozen=True)
class Draw:
    uncertain: list[str]
    frame: list[str]
    sample: list[str]
    planted: int


def by_uncertainty(outcomes: Iterable[FilterOutcome]) -> list[FilterOutcome]:
    """Referred items first, and then by distance from the filter's threshold."""
    return sorted(
        outcomes, key=lambda o: (o.outcome != "review", o.margin is None, abs(o.margin or 0), o.item)
    )


def draw(round_: Round, available: Collection[str], settings: ReviewSettings, seed: int) -> Draw:
    """The round's items under its budget. A larger budget only adds to them, and keeps the sample uniform.

    An item that the filter left to people is never in the frame of a partial sample, so no bound can
    release it unseen. The first budget fixes the frame, since the bound is of one growing sample.
    """
    population = [item for item in round_.population if item in available]
    share = settings.planted_share
    wanted = len(population) if round_.budget is None else round_.budget - round(round_.budget * share)
    if wanted >= len(population):
        planted = round(len(population) * share / (1 - share))
        if round_.budget is not None:
            planted = min(planted, round_.budget - len(population))
        return Draw([], population, population, planted)
    scored = [item for item in round_.population[: round_.uncertain] if item in available]
    referred = set(round_.population[: round_.referred]).intersection(available)
    # A human baseline would be biased by items chosen for being unclear.
    quota = 0 if round_.hide_gold else int(wanted * settings.uncertain_share)
    uncertain = scored[: max(quota, wanted - (len(population) - len(referred)))]
    frame, sample = (
        list(round_.frame) or sorted(set(population) - referred - set(uncertain)),
        list(round_.sample),
    )
    taken = {*uncertain, *sample}.intersection(population)
    for item in sorted(set(frame) - set(sample), key=lambda item: unit_hash(seed, round_.name, item)):
        if len(taken) >= wanted:
            break
        sample.append(item)
        taken.update([item] if item in available else [])
    return Draw(uncertain, frame, sample, (round_.budget or 0) - wanted)


Candidates = Mapping[str, tuple[Item, FilterOutcome]]


def candidates_for(workspace: Workspace, options: PushOptions, projects: Mapping[int, str]) -> Candidates:
    """What a round may be sent: the items that still stand, or sheets of the facts that no round has."""
    refuted = refuted_items(workspace)
    pairs: Iterable[tuple[Item, FilterOutcome]]
    pairs = (pair for pair in views.filtered_items(workspace) if pair[0].id not in refuted)
    if options.facts:
        selected = _selected(workspace, options.pool)
        cases = (case for each in _relevant(workspace, options) if each.round.facts for case in each.cases)
        taken = (case for case in cases if case.deciders or find_project(projects, case.round, "review"))
        wanted = (pair for pair in pairs if not selected or pair[0].id in selected)
        pairs = sheets_for(workspace, wanted, {key for case in taken for key in keys_on(case.item)})
    return SpooledIndex(tuple[Item, FilterOutcome], pairs, lambda pair: pair[0].id)


def _selected(workspace: Workspace, pool: ItemStage | None) -> set[str]:
    """Empty if the round draws from all that the filter kept."""
    selected = set() if pool == "filtered" else set(workspace.column(SELECTED, "item"))
    if pool == "selected" and not selected:
        raise InputError(
            f"Nothing is selected in {workspace.root}. Run `turnloom run`, or use --stage filtered."
        )
    return selected


def _relevant(workspace: Workspace, options: PushOptions) -> list[Tally]:
    return [each for each in all_tallies(workspace) if options.scripted or not each.round.scripted]


def unassigned(
    workspace: Workspace, options: PushOptions, candidates: Candidates, projects: Mapping[int, str]
) -> set[str]:
    """The candidates of the round's pool that are neither decided nor waiting in one of `projects`."""
    tallies, selected = _relevant(workspace, options), _selected(workspace, options.pool)
    wanted = set(candidates)
    if selected and not options.facts:
        if lost := len(selected - wanted):
            notice(f"{lost:,} selected items no longer stand. `turnloom select` picks others in their place.")
        wanted &= selected | {item.id for item in _rebuilt(workspace, tallies, candidates)}
    return wanted - _spoken_for(tallies, projects, options.hide_gold)


def new_round(
    workspace: Workspace,
    name: str,
    options: PushOptions,
    candidates: Candidates,
    server: str,
    projects: Mapping[int, str],
) -> Round:
    """Fix the population: the candidates that still need review. `projects` are those on `server`."""
    pool: ItemStage = "selected" if _selected(workspace, options.pool) else "filtered"
    if not (wanted := unassigned(workspace, options, candidates, projects)):
        mend = "Use --stage filtered to review others." if pool == "selected" else "Build more."
        what = f"fact of a {pool} item" if options.facts else f"{pool} item"
        raise InputError(f"No {what} in {workspace.root} needs review, outside an open round. {mend}")
    ranked = by_uncertainty(candidates[item][1] for item in wanted)
    return Round(
        name=name,
        marker=uuid.uuid4().hex[:16],
        order=len(all_rounds(workspace)),
        server=server,
        reviewers=options.reviewers or views.leading_recipe(workspace).review.reviewers,
        pool=pool,
        population=tuple(outcome.item for outcome in ranked),
        uncertain=sum(outcome.margin is not None or outcome.outcome == "review" for outcome in ranked),
        referred=sum(outcome.outcome == "review" for outcome in ranked),
        hide_gold=options.hide_gold,
        scripted=options.scripted,
        budget=options.budget,
        named=(),
        facts=options.facts,
    )


def _spoken_for(tallies: Sequence[Tally], projects: Mapping[int, str], hide_gold: bool) -> set[str]:
    """Items that are decided, or waiting in a live project. A baseline may reuse accepted ones."""
    settled = ("rejected",) if hide_gold else ("rejected", "accepted")
    taken = {item for item, decision in decisions(tallies).items() if decision.status in settled}
    for each in tallies:
        is_open = find_project(projects, each.round, "review") is not None
        for case in each.cases:
            waiting = case.decision.status == "pending"
            if (waiting and is_open) or (not waiting and hide_gold and each.round.hide_gold):
                taken.add(case.item.id)
    return taken


def _rebuilt(workspace: Workspace, tallies: Sequence[Tally], candidates: Candidates) -> list[Item]:
    """The items that took the place of pushed ones when a correction was made or withdrawn."""
    patched = {patch.scene for patch in workspace.entries(PATCHES)}
    pushed = [case.item for each in tallies for case in each.cases]
    lineages = {
        item.lineage
        for item in pushed
        if not patched.isdisjoint(item.picture_keys) and item.id not in candidates
    } - {""}
    return [item for item, _ in candidates.values() if item.lineage in lineages] if lineages else []


def assign(
    workspace: Workspace, round_: Round, candidates: Candidates, build_like: BuildLike, redraw: bool
) -> Round:
    """Record the tasks that the round lacks."""
    recipe = views.leading_recipe(workspace)
    own = tally(workspace, round_)
    assigned = {case.item.id for case in own.cases}
    decided = decisions([own, *_relevant(workspace, round_.options)])
    new = {item.id: item for item in _rebuilt(workspace, [own], candidates) if item.id not in decided}
    bases, lacking, seed = [], 0, digest(recipe.seed, round_.name)
    if redraw:
        drawn = draw(round_, assigned | candidates.keys(), recipe.review, recipe.seed)
        round_ = replace(round_, frame=tuple(drawn.frame), sample=tuple(drawn.sample))
        wanted = (item for item in drawn.uncertain + drawn.sample if item in candidates)
        new |= {item: candidates[item][0] for item in wanted if item not in assigned}
        # A check must have no defect but its own, and should not be a near copy of another task.
        used = assigned | new.keys() | decided.keys()
        spare = (item for item, seen in candidates.values() if seen.outcome == "keep" and item.id not in used)
        bases, lacking = stand_ins(list(new.values()), spare, seed), drawn.planted - len(own.checks)
    scenes = views.scenes_of(workspace, [*new.values(), *(base for _, base in bases)])
    facts = (
        fact for fact in workspace.read(JUDGED_FACTS) if fact.holds and (round_.scripted or not fact.scripted)
    )
    true = set() if round_.facts or round_.hide_gold else {key for fact in facts for key in fact.keys}
    added: dict[str, Assignment] = {}

    def is_verified(item: Item) -> bool:
        return bool(true and item.premises) and all(fact_key(*claim) in true for claim in claims_of(item))

    def add(item: Item, verified: bool, plant: Plant | None = None) -> None:
        task, mode = digest(round_.name, "review", item.id), mode_of(round_, "review")
        shown = screen(task, item, scenes.get(item.scene), mode, verified=verified)
        added[item.id] = Assignment(task, "review", item, shown, plant)

    for item in new.values():
        add(item, is_verified(item))
    planter = Planter(scenes, Rulebook(workspace.root), build_like, seed)
    known = {case.item.id for case in own.checks} | assigned | candidates.keys()
    for model, base in bases:
        if len(added) - len(new) >= lacking:
            break
        # Reviewers who are told that the facts were verified are not tested on them.
        check = planter.plant(base, wording_only=round_.hide_gold or is_verified(model))
        if check and check[0].id not in known:
            add(check[0], is_verified(model), check[1])
    save_round(workspace, round_, list(added.values()))
    return round_
