"""Which items may be released, which of those are picked, and in which split."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import msgspec
import numpy as np
from msgspec.structs import replace

from turnloom.files.spool import Spool
from turnloom.records.auditing import Profile
from turnloom.records.filtering import filter_basis
from turnloom.records.funnel import Drop, Selected
from turnloom.records.item import Item
from turnloom.records.recipe import Recipe
from turnloom.stages.release.packaging.licences import is_allowed, made_from
from turnloom.stages.release.selection.pool import Candidate, Cue, Pool, candidate_of, profile_of
from turnloom.stages.release.selection.search import select
from turnloom.stages.release.selection.splits import PINS, Pin, Splitter, copies_in
from turnloom.stages.release.versions.earlier import Earlier, Offer, terms_of
from turnloom.stages.release.versions.ledger import retirements
from turnloom.workspace import Workspace, views
from turnloom.workspace.domain_rules import rejected_rules
from turnloom.workspace.executor import LOCAL, Engine, collector_paused
from turnloom.workspace.illustrations import displaced_items
from turnloom.workspace.photographs import photos_of
from turnloom.workspace.reviews import review_standing
from turnloom.workspace.tables import DROPS, ITEMS, PAIRS, SELECTED

_DETAILS = {
    "retired": "It was reported and retired.",
    "rejected_in_review": "Review rejected it.",
    "not_reviewed": "The review policy does not allow it yet.",
    "referred_to_people": "The filter referred it to people, and review has not accepted it.",
    "unproved": "An edge has no witness. To select such chains, set `unproved = true` under [select].",
    "rule_rejected": "It rests on a rule of its domain that review did not accept.",
    "other_version": "It has a version with other reference pictures, which takes its place or was rejected.",
    "licence": "The recipe's picture_licences do not admit its pictures.",
    "split_conflict": "Its two pictures, or copies of its picture, were released in two different splits.",
    "answers_were_open": "Its split is withheld, and an earlier release holds the answers for its picture.",
}
_AWAITING_REVIEW = ("not_reviewed", "referred_to_people")
_SHARDS_PER_JOB = 4
# So that selecting again wastes few verdicts. It is traded against the weights in `search`.
_REVIEWED_REWARD = 6.0


@dataclass
class Batch:
    """Some shards of items, and what was picked from them."""

    shards: Sequence[str]
    splits: dict[str, str] = field(default_factory=dict)
    scenes: set[str | None] = field(default_factory=set)


@dataclass
class Selection:
    """The picked items, and what became of the others."""

    batches: list[Batch]
    splits: dict[str, str] = field(default_factory=dict)
    """Of every picked item."""
    left_out: Counter[str] = field(default_factory=Counter)
    """Filtered items that were not candidates, by reason."""
    built: int = 0
    rejected: Counter[str] = field(default_factory=Counter)
    """The items that the filter rejected, by reason."""
    offers: Spool[Offer] = field(default_factory=lambda: Spool(Offer))
    objections: dict[str, str | None] = field(default_factory=dict)
    """For each item of the earlier release that is still built, why it is no candidate."""


class _Weighed(msgspec.Struct, array_like=True, gc=False):
    """All that selection needs of a built item."""

    candidate: Candidate
    recipe: str
    kind: str
    basis: str
    is_unproved: bool
    rests_on: tuple[str, ...]
    made_from: dict[str, str | None]
    """Empty unless licences are limited."""


def make_selection(
    workspace: Workspace,
    *,
    unreviewed: bool,
    provisional: bool = False,
    pins: Iterable[Pin] = (),
    withhold: str | None = None,
    opened: Set[str] = frozenset(),
    earlier: Earlier | None = None,
    with_illustrations: bool = True,
    engine: Engine = LOCAL,
) -> Selection:
    """Select, and store the result. A `provisional` selection is for review, so it keeps referred items.

    The split to `withhold` gets nothing on the `opened` groups, nor on their copies. What was selected
    before and still awaits review stays in the stored selection, from which the next round draws.
    """
    gate = _Gate(workspace, unreviewed, provisional, [*workspace.read(PINS), *pins], withhold, opened, engine)
    displaced = displaced_items(
        workspace,
        gate.standing,
        retirements(workspace),
        earlier.ids if earlier and earlier.is_kept else (),
        unreviewed=unreviewed,
        with_illustrations=with_illustrations,
    )
    shards = workspace.live_shards().get(ITEMS.name, [])
    starts = range(0, len(shards), _SHARDS_PER_JOB)
    selection = Selection([Batch(shards[start : start + _SHARDS_PER_JOB]) for start in starts])
    before = {row.item: row for row in workspace.read(SELECTED)} if not provisional else {}
    pools, waiting = _Pools(workspace, earlier), []
    drops: Spool[Drop] = Spool(Drop)
    for weighed, outcome, why in _judged(workspace, selection.batches, pools, gate.limits_licences, engine):
        name = weighed.candidate.id
        selection.built += 1
        if outcome == "reject":
            selection.rejected[why] += 1
            reason: str | None = f"rejected_by_the_filter: {why}"
        elif reason := gate.objection(weighed, outcome == "review") or (
            "other_version" if name in displaced else None
        ):
            selection.left_out[reason] += 1
            drops.append(Drop("select", reason, name, _DETAILS[reason]))
            waiting += [before[name]] if reason in _AWAITING_REVIEW and name in before else []
        else:
            weighed.candidate.own_cost -= _REVIEWED_REWARD * (name in gate.standing.decisions)
            selection.offers.append(pools.add(weighed))
        if earlier and name in earlier.ids:
            selection.objections[name] = reason
    dropped: Counter[str] = Counter()
    for candidate in pools.picked({name for name, why in selection.objections.items() if not why}, dropped):
        batch, split = selection.batches[candidate.batch], gate.splitter.shared_split(candidate.picture_keys)
        selection.splits[candidate.id] = batch.splits[candidate.id] = split or ""
        batch.scenes.add(candidate.scene)
    stored = sorted([*selection.splits.items(), *((row.item, row.split) for row in waiting)])
    counts = [Drop("select", reason, count=count) for reason, count in sorted(dropped.items()) if count]
    workspace.commit(
        {
            (SELECTED, "all"): workspace.write_shards(SELECTED, (Selected(*pair) for pair in stored)),
            (DROPS, "candidates"): workspace.write_shards(DROPS, drops),
            (DROPS, "select"): workspace.write_shards(DROPS, counts),
        }
    )
    return selection


class _Gate:
    """What keeps a filtered item from being a candidate."""

    def __init__(
        self,
        workspace: Workspace,
        unreviewed: bool,
        provisional: bool,
        pins: Sequence[Pin],
        withhold: str | None,
        opened: Set[str],
        engine: Engine,
    ) -> None:
        self._unreviewed, self._provisional, self._withhold = unreviewed, provisional, withhold
        self.standing, self._retired = review_standing(workspace), retirements(workspace)
        self._disputed = rejected_rules(workspace)
        recipe, recipes = views.leading_recipe(workspace), views.built_recipes(workspace)
        copies = copies_in(workspace, pins, engine)
        self.splitter = Splitter(recipe.select.splits, copies, pins, workspace.column(PAIRS, "key"))
        self._opened = set(opened).union(*(groups for groups in copies if not opened.isdisjoint(groups)))
        # Declared edges are all that an author's chains can have.
        self._lenient = {built.name for built in recipes if built.recipe.select.unproved or built.imported}
        # A later recipe may narrow the licences of an earlier one's items, but not widen them.
        self._terms = recipe.release
        self._own_terms = {
            built.name: replace(recipe.release, picture_licences=built.recipe.release.picture_licences)
            for built in recipes
        }
        self.limits_licences = any(terms.picture_licences for terms in self._own_terms.values())
        self._photos = photos_of(views.scenes(workspace)) if self.limits_licences else {}

    def objection(self, item: _Weighed, referred: bool) -> str | None:
        name, pictures = item.candidate.id, item.candidate.picture_keys
        decision = self.standing.decisions.get(name)
        status = decision.status if decision else None
        if name in self._retired:
            return "retired"
        if item.is_unproved and item.recipe not in self._lenient:
            return "unproved"
        if not self._disputed.isdisjoint(item.rests_on):
            return "rule_rejected"
        if not self.standing.allows(name, unreviewed=self._unreviewed):
            return "rejected_in_review" if status == "rejected" else "not_reviewed"
        if referred and status != "accepted" and not self._provisional:
            return "referred_to_people"
        terms = (self._terms, self._own_terms.get(item.recipe, self._terms)) if item.made_from else ()
        if not all(is_allowed(item.made_from, self._photos, each) for each in terms):
            return "licence"
        if (split := self.splitter.shared_split(pictures)) is None:
            return "split_conflict"
        return (
            "answers_were_open" if split == self._withhold and not self._opened.isdisjoint(pictures) else None
        )


class _Pools:
    """The candidates of each recipe and kind, which are picked under that recipe."""

    def __init__(self, workspace: Workspace, earlier: Earlier | None) -> None:
        built = views.built_recipes(workspace)
        self._recipes = defaultdict(Recipe, {each.name: each.recipe for each in built})
        self._terms = defaultdict(str, {each.name: terms_of(each.recipe) for each in built})
        self._earlier = earlier if earlier and earlier.is_kept else None
        self._pools: dict[tuple[str, str], Pool] = {}
        self.seeds = {each.name: each.recipe.seed for each in built}
        self.profiles = {each.name: profile_of(each.recipe, Path(each.folder)) for each in built}
        self.cues: dict[Cue, int] = {}

    def add(self, item: _Weighed) -> Offer:
        candidate, terms, key = item.candidate, self._terms[item.recipe], (item.recipe, item.kind)
        if self._earlier and candidate.id in self._earlier.ids:
            candidate.past = "released"
        elif self._earlier and self._earlier.was_passed_over(candidate.id, terms):
            candidate.past = "passed_over"
        if key not in self._pools:
            self._pools[key] = Pool(item.kind, self._recipes[item.recipe], self.profiles.get(item.recipe))
        self._pools[key].add(candidate)
        return Offer(candidate.id, terms, False)

    def picked(self, holding: Set[str], dropped: Counter[str]) -> Iterator[Candidate]:
        """`holding` are the earlier release's items that are still candidates."""
        lost: dict[tuple[str, str], Spool[Item]] = defaultdict(lambda: Spool(Item))
        for item, _ in self._earlier.items(self._earlier.ids - holding) if self._earlier else ():
            lost[item.recipe, item.kind].append(item)
        replaces = self._earlier is not None and self._earlier.may_grow
        for key, pool in self._pools.items():
            yield from select(pool, self.cues, dropped, lost[key], replaces)


def _judged(
    workspace: Workspace, batches: Sequence[Batch], pools: _Pools, with_pictures: bool, engine: Engine
) -> Iterator[tuple[_Weighed, str, str]]:
    """Every built item once, with the filter's outcome and reason."""
    codes, is_filtered = views.outcome_codes(workspace), True
    work = partial(_weigh, workspace, pools.seeds, pools.profiles, with_pictures)
    results = engine.stream(work, [batch.shards for batch in batches], "Weighing candidates")
    for batch, (cues, content) in enumerate(results):
        numbers = np.array([pools.cues.setdefault(cue, len(pools.cues)) for cue in cues], np.intc)
        for weighed in msgspec.msgpack.decode(content, type=list[_Weighed]):
            candidate = weighed.candidate
            code = codes.get(key := candidate.id + weighed.basis)
            is_filtered = is_filtered and code is not None
            if code:
                # Two recipes can make the same item.
                codes[key] = ""
                candidate.cues = numbers[np.frombuffer(candidate.cues, np.intc)].tobytes()
                candidate.batch = batch
                outcome, _, reason = code.partition(":")
                yield weighed, outcome, reason
    if not is_filtered:
        raise views.unfiltered_error(workspace)


@collector_paused()
def _weigh(
    workspace: Workspace,
    seeds: Mapping[str, int],
    profiles: Mapping[str, Profile | None],
    with_pictures: bool,
    shards: Sequence[str],
) -> tuple[list[Cue], bytes]:
    cues: dict[Cue, int] = {}
    weighed = [
        _Weighed(
            candidate_of(item, seeds.get(item.recipe, 0), profiles.get(item.recipe), cues),
            item.recipe,
            item.kind,
            filter_basis(item),
            item.kind == "chain" and not item.is_proved,
            item.rests_on,
            made_from(item) if with_pictures else {},
        )
        for shard in shards
        for item in workspace.read_shard(ITEMS, shard)
    ]
    return list(cues), msgspec.msgpack.encode(weighed)
