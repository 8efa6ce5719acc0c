"""Why items of the earlier release are gone, and whether the new version's number is true."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property

from msgspec.structs import replace

from turnloom.errors import GateError
from turnloom.programs.proof import problems
from turnloom.records.item import Item
from turnloom.records.manifest import Bump, Manifest, Step, Withdrawal
from turnloom.records.patch import Patch, apply_patch
from turnloom.records.scene import Scene
from turnloom.stages.release.packaging.material import scenes_by_key
from turnloom.stages.release.packaging.withholding import masked, seed_of
from turnloom.stages.release.selection.candidates import Selection
from turnloom.stages.release.versions import ledger
from turnloom.stages.release.versions.comparing import compare
from turnloom.stages.release.versions.earlier import Earlier
from turnloom.workspace import Workspace, views
from turnloom.workspace.domain_rules import rejected_rules
from turnloom.workspace.packaged import Release
from turnloom.workspace.reviews import review_standing
from turnloom.workspace.tables import WITHDRAWN

_FAULTS = {
    "retired",
    "corrected",
    "rejected in review",
    "rule rejected",
    "rejected by the filter",
    "referred to people",
}
"""An item may leave a patch or a minor version for these reasons alone."""


def with_history(
    workspace: Workspace, manifest: Manifest, earlier: Earlier, selection: Selection, withhold: str | None
) -> Manifest:
    """Add the step from `earlier`. Refuses a number that claims more than is true."""
    gone, old = earlier.ids - selection.splits.keys(), earlier.release
    withdrawn, left = [], Counter[str]()
    if old is None:
        left["not traced, since its folder or key was moved (--keep-from can name it)"] = len(gone)
    else:
        causes = _Causes(workspace, old, selection)
        for item, split in earlier.items(gone):
            kind, _, detail = causes.of(item).partition(": ")
            left[kind] += 1
            if kind in _FAULTS - {"retired"}:
                detail = "see the key" if kind == "corrected" and split == withhold else detail
                reason = f"{kind}: {detail}" if detail else kind
                withdrawn.append(Withdrawal(_public_id(old, item, split), manifest.version, reason))
    kept = len(earlier.ids) - len(gone)
    added = len(selection.splits) - kept
    obstacles = [
        f"{count:,} of its items are {kind}" for kind, count in left.items() if count and kind not in _FAULTS
    ]
    if old and old.manifest.withheld and old.manifest.withheld.split != withhold:
        obstacles.append(f"the answers of {old.manifest.withheld.split} would be opened")
    bump: Bump = "major" if obstacles else "minor" if added else "patch"
    _refuse_claim(
        earlier.version, manifest.version, bump, obstacles or [f"{added:,} items are new or changed"]
    )
    step = Step(earlier.version, earlier.seal, bump, kept, added, dict(sorted((+left).items())))
    before = old.manifest if old else manifest
    if earlier.claimed == "none":
        return replace(manifest, history=before.history, withdrawn=before.withdrawn)
    still_out = (each for each in before.withdrawn if each.item not in selection.splits)
    withdrawn.sort(key=lambda each: (each.reason, each.item))
    return replace(manifest, history=(*before.history, step), withdrawn=(*still_out, *withdrawn))


def refuse_unfit(before: Release, after: Release) -> None:
    """`diff` has the last word on a number, since it also sees twins, splits and pixels."""
    if ledger.claimed_bump(before.manifest.version, after.manifest.version) != "major":
        found = compare(before, after)
        reasons = Counter(change.reason for change in (*found.changed, *found.removed, *found.added))
        told = [f"{count:,} items differ ({reason})" for reason, count in reasons.most_common(3)]
        _refuse_claim(found.before, found.after, found.bump, told or found.notes)


def _refuse_claim(before: str, after: str, needed: Bump, reasons: Iterable[str]) -> None:
    claimed = ledger.claimed_bump(before, after)
    # A number that is used again must name the same items, as a patch does.
    if not ledger.is_enough("patch" if claimed == "none" else claimed, needed):
        raise GateError(
            f"As {after}, this release would claim too small a change from {before}: {'; '.join(reasons)}. "
            f"That is a {needed} change, so call it {ledger.bumped(before, needed)}. Nothing was written."
        )


def _public_id(release: Release, item: Item, split: str) -> str:
    header = release.key_header
    return masked(item.id, seed_of(item, header.recipes)) if header and header.split == split else item.id


class _Causes:
    """Says why an item of `release` is not in the selection, as `kind: detail`."""

    def __init__(self, workspace: Workspace, release: Release, selection: Selection) -> None:
        self._release, self._objections = release, selection.objections
        self._decisions, self._disputed = review_standing(workspace).decisions, rejected_rules(workspace)
        self._retired = ledger.retirements(workspace)
        known = set(release.review.corrections)
        self._patches = {
            key: [patch for patch in patches if patch not in known]
            for key, patches in views.patches_by_scene(workspace).items()
        }
        self._undone = {patch.scene: patch for patch in workspace.read(WITHDRAWN) if patch in known}

    def of(self, item: Item) -> str:
        decision = self._decisions.get(item.id)
        if item.id in self._retired:
            return "retired"
        if item.id not in self._objections and (corrections := list(self._corrections(item))):
            return f"corrected: {'; '.join(corrections)}"
        if decision and decision.status == "rejected":
            return f"rejected in review: {decision.reason}"
        if not self._disputed.isdisjoint(item.rests_on):
            return "rule rejected"
        if item.id not in self._objections:
            return "no longer built"
        kind, colon, detail = (self._objections[item.id] or "no_longer_selected").partition(":")
        kind = kind.replace("_", " ")
        return (kind if kind in _FAULTS or kind.startswith("no") else f"left out ({kind})") + colon + detail

    def _corrections(self, item: Item) -> Iterator[str]:
        """Those that break its proof, or if none does by itself, all that are new on its pictures."""
        patches = [patch for key in item.picture_keys for patch in self._patches.get(key, ())]
        undone = [self._undone[key] for key in item.picture_keys if key in self._undone]
        scene = self._scenes.get(item.scene or "") if patches or undone else None
        if scene and not scene.pair:
            rules = self._release.rules[item.rules]
            patches = [each for each in patches if problems(item, apply_patch(scene, each), rules)] or patches
        yield from (_in_words(patch, scene) for patch in patches)
        yield from (f"{_in_words(patch, scene)}, taken back" for patch in undone)

    @cached_property
    def _scenes(self) -> Mapping[str, Scene]:
        return scenes_by_key(self._release.scenes())


def _in_words(patch: Patch, scene: Scene | None) -> str:
    photos = dict(zip(scene.key.split("+"), scene.photos, strict=False)) if scene else {}
    picture = (patch.scene in photos and photos[patch.scene].file_name) or patch.scene
    return f"in {picture}, {patch.in_words}" + (f" ({patch.note})" if patch.note else "")
