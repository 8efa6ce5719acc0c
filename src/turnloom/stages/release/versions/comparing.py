"""What changed between two releases, which version bump fits, and whether scores stay comparable."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator
from itertools import dropwhile

from turnloom.files.spool import SpooledIndex
from turnloom.records.base import Record
from turnloom.records.item import Item
from turnloom.records.manifest import Bump
from turnloom.stages.release.packaging.drafting import turn_kind
from turnloom.stages.release.packaging.files import pixel_hash
from turnloom.stages.release.packaging.withholding import content_name, public_item, seed_of
from turnloom.stages.release.versions.ledger import bump_between, claimed_bump, is_enough
from turnloom.workspace import Workspace, views
from turnloom.workspace.packaged import Release
from turnloom.workspace.tables import DECISIONS, DROPS

_FEATURES: dict[str, Callable[[Item, str], Iterable[object]]] = {
    "split": lambda _, split: [split],
    "family": lambda item, _: [item.family or item.kind],
    "task": lambda item, _: [item.task],
    "turns": lambda item, _: [len(item.turns)],
    "depth": lambda item, _: [item.depth],
    "turn kind": lambda item, _: map(turn_kind, item.turns),
    "answer position": lambda item, _: (
        position for t in item.turns for position, option in enumerate(t.options, 1) if option in t.answers
    ),
}


class Shift(Record, frozen=True):
    """How one feature's distribution moved. `shares` gives each value's share before and after."""

    feature: str
    total_variation: float
    shares: dict[str, tuple[float, float]]


class Census:
    """What kinds of item a release has, counted in one pass."""

    def __init__(self, placed: Iterable[tuple[Item, str]]) -> None:
        self._groups: set[str] = set()
        self._counts = {feature: Counter[str]() for feature in _FEATURES}
        for item, split in placed:
            self._groups.update(item.picture_keys)
            for feature, values_of in _FEATURES.items():
                self._counts[feature].update(map(str, values_of(item, split)))

    def lacks(self, item: Item) -> str | None:
        """`task` or `picture`, if no counted item has this one's."""
        if item.task not in self._counts["task"]:
            return "task"
        return None if self._groups.issuperset(item.picture_keys) else "picture"

    def shifts_from(self, earlier: "Census") -> Iterator[Shift]:
        for feature in _FEATURES:
            first, second = earlier._counts[feature], self._counts[feature]
            if first and second:
                shares = {
                    value: (_share(first, value), _share(second, value)) for value in sorted(first | second)
                }
                yield Shift(feature, round(sum(abs(a - b) for a, b in shares.values()) / 2, 6), shares)


def _share(counts: Counter[str], value: str) -> float:
    return round(counts[value] / counts.total(), 6)


_TURN_PARTS = {
    "wording": "prompt",
    "options": "options",
    "answers": "answers",
    "rubric": "rubric",
    "pictures": "images",
    "reference picture": "reference_image",
}
_SCORES = {
    "none": "The releases are identical.",
    "patch": "The items are the same, so scores are comparable.",
    "errata": "Totals differ by the faulty items that left. Earlier results can be added up again without "
    "them; no model needs to run again.",
    "minor": "Totals are not comparable. Earlier results still hold for the items that both versions have.",
    "major": "Scores are not comparable. Run the models again.",
}


class Change(Record, frozen=True):
    """An item that was added, removed or changed. `was` is a changed item's earlier id."""

    id: str
    task: str
    split: str
    reason: str
    was: str | None = None


class ReleaseDiff(Record, frozen=True):
    """What changed from the version `before` to the version `after`."""

    before: str
    after: str
    unchanged: int
    added: tuple[Change, ...]
    removed: tuple[Change, ...]
    changed: tuple[Change, ...]
    shifts: tuple[Shift, ...]
    bump: Bump
    """The least change of version that fits."""
    bump_made: Bump
    fits: bool
    comparable: bool
    """Totals on the two versions measure the same thing."""
    scores: str
    notes: tuple[str, ...]


def compare(before: Release, after: Release, workspace: Workspace | None = None) -> ReleaseDiff:
    """`workspace`, if its selection is `after`, tells why items were removed."""
    old, new = (
        SpooledIndex(tuple[Item, str], _comparable_items(*pair), lambda placed: placed[0].id)
        for pair in ((before, after), (after, before))
    )
    old_census, new_census = Census(old.values()), Census(new.values())
    redrawn = set(_redrawn(before, after))
    changed = [
        Change(name, item.task, split, reason, name)
        for name, (item, split) in new.items()
        if name in old and (reason := _same_id_change(old[name], (item, split), redrawn))
    ]
    lacking = sorted(name for name in old if name not in new)
    unchanged = len(old) - len(lacking) - len(changed)
    faults = {entry.item: entry.reason for entry in after.manifest.withdrawn}
    faults |= {entry.item: f"retired: {entry.reason}" for entry in after.manifest.retired}
    gone, vacancies = defaultdict(list), {}
    for name in lacking:
        item, _ = old[name]
        gone[item.lineage or name].append(name)
        if name in faults:
            vacancies[item.picture_keys[0]] = f"on the picture of {name}, {faults[name]}"
    added = []
    for item, split in (new[name] for name in sorted(new) if name not in old):
        if gone.get(item.lineage):
            earlier, _ = old[gone[item.lineage].pop()]
            reason = "; ".join(filter(None, [_changed_parts(earlier, item), faults.get(earlier.id)]))
            changed.append(Change(item.id, item.task, split, reason, earlier.id))
        else:
            novelty = old_census.lacks(item)
            reason = vacancies.get(item.picture_keys[0]) or (
                f"new {novelty}" if novelty else "newly selected"
            )
            added.append(Change(item.id, item.task, split, reason))
    explain = _removal_reasons(after, new_census, set(lacking) - faults.keys(), workspace)
    removed = [
        Change(item.id, item.task, split, faults.get(item.id) or explain(item))
        for names in gone.values()
        for item, split in map(old.__getitem__, names)
    ]
    bump: Bump = "none" if before.manifest.seal == after.manifest.seal else "patch"
    unseen = _unseen_bumps(before, after)
    is_altered = any(change.was == change.id for change in changed)
    if is_altered or "major" in unseen or _opened(before, after) or not faults.keys() >= set(lacking):
        bump = "major"
    elif added or changed or "minor" in unseen:
        bump = "minor"
    made = bump_between(before.manifest.version, after.manifest.version)
    is_errata = bump == "patch" and before.manifest.contents.items != after.manifest.contents.items
    return ReleaseDiff(
        before=before.manifest.version,
        after=after.manifest.version,
        unchanged=unchanged,
        added=tuple(added),
        removed=tuple(removed),
        changed=tuple(changed),
        shifts=tuple(new_census.shifts_from(old_census)),
        bump=bump,
        bump_made=made,
        fits=is_enough(claimed_bump(before.manifest.version, after.manifest.version), bump),
        comparable=bump in ("none", "patch") and not is_errata,
        scores=_SCORES["errata" if is_errata else bump],
        notes=tuple(_notes(before, after)),
    )


def _comparable_items(release: Release, other: Release) -> Iterator[tuple[Item, str]]:
    """A split that only the other release withholds is masked in the same way."""
    masked_split = other.manifest.withheld.split if other.manifest.withheld else None
    for item, split in release.public_items():
        if split == masked_split and release.manifest.withheld is None:
            if item.kind != "chain":
                continue
            shown = (release.pictures[name] for turn in item.turns for name in turn.images)
            names = {e.name: content_name(e.name, e.sha256) for e in shown if e.origin != "source"}
            item = public_item(item, seed_of(item, release.manifest.provenance.recipes), names)
        yield item, split


def _redrawn(before: Release, after: Release) -> Iterator[str]:
    """A drawing's name hashes its spec, so other drawing code can put other pixels under the same name."""
    for name, new in sorted(
        after.pictures.items(), key=lambda pair: (pair[1].shard or "", pair[1].row_group)
    ):
        old = before.pictures.get(name)
        if old and old.sha256 != new.sha256 and new.origin != "source":
            pairs = ((before, old), (after, new))
            if len({entry.pixels or pixel_hash(release.picture(name)) for release, entry in pairs}) > 1:
                yield name


def _same_id_change(old: tuple[Item, str], new: tuple[Item, str], redrawn: set[str]) -> str | None:
    if old[1] != new[1]:
        return f"moved from {old[1]}"
    if redrawn.intersection(new[0].picture_names):
        return "pictures drawn differently"
    twins = ([(turn.standalone, turn.standalone_images) for turn in item.turns] for item, _ in (old, new))
    return None if next(twins) == next(twins) else "standalone twins"


def _changed_parts(old: Item, new: Item) -> str:
    if len(old.turns) != len(new.turns):
        return f"{len(new.turns)} turns, from {len(old.turns)}"
    changes = []
    for first, second in zip(old.turns, new.turns, strict=True):
        if parts := [
            part for part, name in _TURN_PARTS.items() if getattr(first, name) != getattr(second, name)
        ]:
            changes.append(f"turn {second.turn}: {', '.join(parts)}")
    return "; ".join(changes) or "withheld answers"


def _removal_reasons(
    after: Release, census: Census, ids: Collection[str], workspace: Workspace | None
) -> Callable[[Item], str]:
    known: dict[str, str] = {}
    if workspace and ids:
        for item, outcome in views.judged_items(workspace, ids):
            rejected = outcome and outcome.outcome == "reject" and f"rejected by the filter: {outcome.reason}"
            known[item.id] = rejected or "no longer selected"
        drops = workspace.read(DROPS, "candidates", only=("record", ids))
        known |= {drop.record: drop.reason.replace("_", " ") for drop in drops}
        decisions = workspace.read(DECISIONS, only=("item", ids))
        known |= {d.item: f"rejected in review: {d.reason}" for d in decisions if d.status == "rejected"}

    def explain(item: Item) -> str:
        if item.id in known:
            return known[item.id]
        if lost := census.lacks(item):
            return f"its {lost} is gone"
        return (
            "no longer built" if workspace and not after.manifest.withheld else "no longer built or selected"
        )

    return explain


def _opened(before: Release, after: Release) -> str | None:
    """The split whose answers only the earlier release withholds."""
    withheld = before.manifest.withheld
    return withheld.split if withheld and not after.lacks_answers(withheld.split) else None


def _hidden(release: Release) -> int:
    return release.manifest.withheld.hidden if release.manifest.withheld else 0


def _unseen_bumps(before: Release, after: Release) -> list[Bump]:
    """For items with no row. They agree if the keys do; else only the later release's history can say."""
    keys = {release.manifest.withheld and release.manifest.withheld.key_sha256 for release in (before, after)}
    if not (_hidden(before) or _hidden(after)) or len(keys) == 1:
        return []
    seals = (before.manifest.seal, before.manifest.restored_from)
    steps = [step.bump for step in dropwhile(lambda step: step.seal not in seals, after.manifest.history)]
    is_errata = after.manifest.errata_of == before.manifest.version
    return steps or ["patch" if is_errata else "major"]


def _notes(before: Release, after: Release) -> Iterator[str]:
    for first, second in ((before, after), (after, before)):
        if split := _opened(first, second):
            yield (
                f"{second.manifest.version} holds the answers of {split}, which {first.manifest.version} "
                "withholds. Models may have seen them."
            )
    for release in (before, after):
        if hidden := _hidden(release):
            yield f"{hidden:,} items of {release.manifest.version} are only in its key, so not compared."
