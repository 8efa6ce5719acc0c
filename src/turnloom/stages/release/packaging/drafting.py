"""Measures the figures of a release's manifest."""

import json
import math
import uuid
from collections import Counter, defaultdict
from collections.abc import Mapping
from importlib.metadata import version as installed
from pathlib import PurePath
from typing import Any

import msgspec

from turnloom.records.base import digest
from turnloom.records.domain import RuleCounts
from turnloom.records.item import Item, Turn
from turnloom.records.manifest import (
    CONFIGS,
    FORMAT_VERSION,
    Contents,
    FilterRecord,
    Floor,
    FunnelStep,
    Manifest,
    Provenance,
    ReviewRecord,
)
from turnloom.records.scene import Scene
from turnloom.stages.release.packaging.files import UNSEALED
from turnloom.stages.release.packaging.licences import made_from
from turnloom.stages.release.packaging.material import Material, rows_in
from turnloom.stages.release.selection.candidates import Selection
from turnloom.stages.release.selection.splits import Pin
from turnloom.workspace import Workspace, views
from turnloom.workspace.domain_rules import rule_counts
from turnloom.workspace.images import ImageStore
from turnloom.workspace.packaged import Release
from turnloom.workspace.reviews import review_standing
from turnloom.workspace.tables import DROPS, GROUNDED, SCENES, SOURCES


class Tally:
    """How often each feature of the items has each value. Workers' `counts` add up."""

    def __init__(self) -> None:
        self.counts: Counter[tuple[str, Any]] = Counter()

    def add(self, item: Item, split: str, scene: Scene | None, *, is_proved: bool) -> None:
        is_chain = item.kind == "chain"
        prints = (
            dict(zip(item.picture_keys, (photo.fingerprint for photo in scene.photos), strict=False))
            if scene
            else {}
        )
        features: list[tuple[str, Any]] = [
            (item.kind, split),
            ("family", item.family),
            ("task", item.task),
            ("depth", str(item.depth) if is_chain else None),
            ("origin", item.origin),
            ("domain", item.domain),
            ("difficulty", item.difficulty if is_chain else None),
            ("rules", item.rules),
            ("proved", is_proved),
            *(("pin", Pin(key, split, prints.get(key, ""))) for key in item.picture_keys),
        ]
        for turn in item.turns:
            features += [("turn", turn_kind(turn)), ("from_source", turn.from_source)]
            features.append(("illustrator", turn.illustrator))
            for edge in turn.depends_on:
                features += [("evidence", edge.evidence), ("edge", edge.kind)]
            if turn.depends_on and turn.options and turn.floor is not None:
                # Where several options may be right, a guess is any non-empty set of them.
                guesses = 2 ** len(turn.options) - 1 if turn.multiple else len(turn.options)
                features.append(("floor", (turn.floor, guesses)))
        self.counts.update(feature for feature in features if feature[1] is not None)

    def of(self, feature: str) -> dict[Any, int]:
        return {value: count for (name, value), count in self.counts.items() if name == feature}

    @property
    def proof_failure(self) -> str | None:
        failed = self.counts["proved", False]
        return f"{failed:,} items fail their proofs. `turnloom check` names them." if failed else None

    def contents(self) -> Contents:
        def named(feature: str) -> dict[str, int]:
            return dict(sorted(self.of(feature).items()))

        floors = self.of("floor")
        return Contents(
            items=sum(self.of("task").values()),
            turns=sum(self.of("turn").values()),
            groups=len({pin.group for pin in self.of("pin")}),
            splits={config: splits for kind, config in CONFIGS.items() if (splits := named(kind))},
            families=named("family"),
            tasks=named("task"),
            turn_kinds=named("turn"),
            depths=named("depth"),
            evidence=named("evidence"),
            edge_kinds=named("edge"),
            four_option_floor=_mean_floor({each: n for each, n in floors.items() if each[1] == 4}),
            floor=_mean_floor(floors),
            origins=named("origin"),
            illustrators=named("illustrator"),
            from_source=named("from_source"),
            domains=named("domain"),
            difficulties=named("difficulty"),
        )


def _mean_floor(counts: Mapping[tuple[float, int], int]) -> Floor | None:
    """Of turns by their floor and their number of possible guesses."""
    if not (turns := sum(counts.values())):
        return None
    floor = math.fsum(count * floor for (floor, _), count in counts.items()) / turns
    chance = math.fsum(count / guesses for (_, guesses), count in counts.items()) / turns
    return Floor(turns, round(floor, 6), round(chance, 6))


def provenance_of(
    workspace: Workspace, selection: Selection, filter_record: FilterRecord | None
) -> Provenance:
    dropped: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for drop in workspace.read(DROPS):
        dropped[drop.stage][drop.reason] += drop.count
    built, rejected = selection.built, selection.rejected
    funnel = (
        FunnelStep("ingest", "scenes", workspace.count(SCENES), _ranked(dropped["ingest"])),
        FunnelStep("build", "items", built, _ranked(dropped["build"])),
        FunnelStep("filter", "items", built - rejected.total(), _ranked(rejected)),
        FunnelStep("select", "items", len(selection.splits), _ranked(dropped["select"])),
    )
    return Provenance(
        recipes=tuple(
            _portable(json.loads(msgspec.json.encode(each.recipe))) for each in views.built_recipes(workspace)
        ),
        sources=tuple(sorted(workspace.read(SOURCES), key=lambda source: (source.name, source.sha256))),
        corrections=len(views.patches_in_force(workspace)),
        filter=filter_record,
        funnel=funnel,
        found_by=dict(
            sorted(
                {
                    (each["model"], each["revision"])
                    for found in workspace.column(GROUNDED, "findings")
                    for each in found
                }
            )
        ),
    )


def turn_kind(turn: Turn) -> str:
    if turn.output == "image":
        return "image"
    return "dynamic" if turn.dynamic else "choice" if turn.options else "open"


def _ranked(counts: Mapping[str, int]) -> dict[str, int]:
    return dict(sorted(counts.items(), key=lambda pair: (-pair[1], pair[0])))


def _portable(node: Any) -> Any:
    """A recipe with each absolute path cut to its last name, which no other machine needs more of."""
    if isinstance(node, dict):
        return {key: _portable(value) for key, value in node.items()}
    if isinstance(node, list):
        return [_portable(value) for value in node]
    return portable_name(node) if isinstance(node, str) else node


def portable_name(name: str) -> str:
    return PurePath(name).name if PurePath(name).is_absolute() else name


def draft_manifest(
    workspace: Workspace,
    version: str,
    selection: Selection,
    material: Material,
    tally: Tally,
    provenance: Provenance,
    unreviewed: bool,
) -> Manifest:
    """The manifest, but for its history, its files and its seal."""
    settings, standing = views.leading_recipe(workspace).release, review_standing(workspace)
    ids, rules = sorted(selection.splits), rules_used(workspace, material, tally)
    return Manifest(
        format=FORMAT_VERSION,
        seal=UNSEALED,
        version=version,
        title=settings.title,
        licence=settings.licence,
        canary=f"DO NOT TRAIN ON THIS BENCHMARK. canary GUID {uuid.UUID(digest(ids, size=32), version=4)}",
        made_with=made_with(),
        contents=tally.contents(),
        picture_licences={},
        review=ReviewRecord(
            standing.settings.policy, unreviewed, standing.verified(ids), standing.summary, rules
        ),
        provenance=provenance,
        files=(),
        authors=settings.authors,
        citation=settings.citation,
        licence_name=settings.licence_name,
        licence_link=settings.licence_link,
    )


def rules_used(workspace: Workspace, material: Material, tally: Tally) -> tuple[RuleCounts, ...]:
    items = (row.item for row in rows_in(material.parts)) if tally.of("domain") else ()
    return rule_counts(workspace, items, material.rules)


def keep_drawings(earlier: Release, images: ImageStore) -> None:
    """Other versions of the libraries may draw other pixels, so then the earlier release's own are stored."""
    for item, _ in earlier.items() if earlier.manifest.made_with != made_with() else ():
        for name, source in made_from(item).items():
            if source != name and not (source and earlier.manifest.by_reference) and name not in images:
                images.put(name, earlier.picture_bytes(name))


def made_with() -> dict[str, str]:
    """The versions that a release's bytes depend on."""
    return {name: installed(name) for name in ("turnloom", "pyarrow", "pillow")}
