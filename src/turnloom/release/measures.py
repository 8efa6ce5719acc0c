"""The figures of a manifest, measured on the items and on the workspace that made them."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from pathlib import PurePath
from statistics import fmean
from typing import Any

import msgspec

from turnloom.records.item import Item, Turn
from turnloom.records.manifest import CONFIGS, Contents, FilterRecord, Floor, FunnelStep, Provenance
from turnloom.workspace import Workspace, views
from turnloom.workspace.tables import DROPS, PATCHES, SCENES, SOURCES


def contents_of(placed: Sequence[tuple[Item, str]]) -> Contents:
    items = [item for item, _ in placed]
    turns = [turn for item in items for turn in item.turns]
    edges = [edge for turn in turns for edge in turn.depends_on]
    floored = [turn for turn in turns if turn.depends_on and turn.options and turn.floor is not None]
    return Contents(
        items=len(items),
        turns=len(turns),
        groups=len({item.group for item in items}),
        splits={
            config: tally(split for item, split in placed if item.kind == kind)
            for kind, config in CONFIGS.items()
            if any(item.kind == kind for item in items)
        },
        families=tally(item.family for item in items if item.family),
        tasks=tally(item.task for item in items),
        turn_kinds=tally(map(turn_kind, turns)),
        depths=tally(str(item.depth) for item in items if item.kind == "chain"),
        evidence=tally(edge.evidence for edge in edges),
        edge_kinds=tally(edge.kind for edge in edges),
        four_option_floor=_floor([turn for turn in floored if len(turn.options) == 4 and not turn.multiple]),
        floor=_floor(floored),
    )


def provenance_of(workspace: Workspace, selected: int, filter_record: FilterRecord | None) -> Provenance:
    dropped: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for drop in workspace.read(DROPS):
        dropped[drop.stage][drop.reason] += drop.count
    outcomes = [outcome for _, outcome in views.judged_items(workspace) if outcome]
    rejected = Counter(outcome.reason for outcome in outcomes if outcome.outcome == "reject")
    funnel = (
        FunnelStep("ingest", "scenes", sum(1 for _ in workspace.read(SCENES)), _ranked(dropped["ingest"])),
        FunnelStep("build", "items", len(outcomes), _ranked(dropped["build"])),
        FunnelStep("filter", "items", len(outcomes) - rejected.total(), _ranked(rejected)),
        FunnelStep("select", "items", selected, _ranked(dropped["select"])),
    )
    return Provenance(
        recipes=tuple(
            _portable(json.loads(msgspec.json.encode(built.recipe)))
            for built in views.built_recipes(workspace)
        ),
        sources=tuple(sorted(workspace.read(SOURCES), key=lambda source: (source.name, source.sha256))),
        corrections=len(workspace.entries(PATCHES)),
        filter=filter_record,
        funnel=funnel,
    )


def turn_kind(turn: Turn) -> str:
    if turn.output == "image":
        return "image"
    return "dynamic" if turn.dynamic else "choice" if turn.options else "open"


def tally(names: Iterable[str]) -> dict[str, int]:
    return dict(sorted(Counter(names).items()))


def _ranked(counts: Mapping[str, int]) -> dict[str, int]:
    return dict(sorted(counts.items(), key=lambda pair: (-pair[1], pair[0])))


def _floor(turns: Sequence[Turn]) -> Floor | None:
    if not turns:
        return None
    # Where several options may be right, a guess is any non-empty set of them.
    chances = (1 / (2 ** len(turn.options) - 1 if turn.multiple else len(turn.options)) for turn in turns)
    return Floor(len(turns), round(fmean(turn.floor or 0 for turn in turns), 6), round(fmean(chances), 6))


def _portable(node: Any) -> Any:
    """A recipe with each absolute path cut to its last name, which no other machine needs more of."""
    if isinstance(node, dict):
        return {key: _portable(value) for key, value in node.items()}
    if isinstance(node, list):
        return [_portable(value) for value in node]
    return portable_name(node) if isinstance(node, str) else node


def portable_name(name: str) -> str:
    return PurePath(name).name if PurePath(name).is_absolute() else name
