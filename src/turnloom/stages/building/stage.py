"""Builds a recipe on a workspace's scenes, one shard at a time, and proves stored items again."""

import uuid
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import islice

import pyarrow.parquet as pq
from msgspec.structs import replace

from turnloom.errors import InputError
from turnloom.files.spool import SpooledIndex
from turnloom.programs.proof import problems
from turnloom.programs.rulebook import Rulebook
from turnloom.progress import track
from turnloom.records.base import Record, digest
from turnloom.records.funnel import Drop
from turnloom.records.item import Item
from turnloom.records.patch import Patch, apply_patch
from turnloom.records.recipe import BuiltRecipe
from turnloom.records.scene import Scene
from turnloom.resources import code_hash
from turnloom.stages.building.chains import build_chains, build_worlds
from turnloom.stages.building.concepts import build_concepts
from turnloom.stages.building.corrections import corrected
from turnloom.stages.building.cycles import build_cycles
from turnloom.stages.building.domains.chains import build_domain, shares_of
from turnloom.stages.building.domains.wording import frames
from turnloom.stages.building.keeping import with_earlier_items
from turnloom.stages.building.pairs import can_be_paired, matched, paired_scene, remarks_on
from turnloom.stages.building.recipes import LoadedRecipe, refuse_replacing, reloaded
from turnloom.workspace import Workspace, views
from turnloom.workspace.executor import LOCAL, Engine, collector_paused
from turnloom.workspace.rewordings import refresh_rewordings
from turnloom.workspace.tables import DROPS, ITEMS, PAIRS, RECIPES, Table

SceneBuilder = Callable[[Scene, LoadedRecipe, Counter[str]], Iterator[Item]]

_SCENE_BUILDERS: dict[str, SceneBuilder] = {
    "chains": build_chains,
    "concepts": build_concepts,
    "cycles": build_cycles,
}


class BuildSummary(Record, frozen=True):
    recipe: str
    items: int
    turns: int
    rejected: dict[str, int]
    """Objects that could not be named and chains that could not be finished, by reason."""


@dataclass(frozen=True)
class _Job:
    workspace: Workspace
    loaded: LoadedRecipe
    key: str
    code: str
    scenes: tuple[Table[Scene], str] | None = None
    """A shard; None for the drawn worlds, and for a domain."""
    patches: Mapping[str, list[Patch]] = field(default_factory=dict)
    pairs: Mapping[str, str] = field(default_factory=dict)
    """The pair that each of its scenes is in."""
    domain: str | None = None


def build(workspace: Workspace, loaded: LoadedRecipe, *, engine: Engine = LOCAL) -> BuildSummary:
    """Build a recipe's items. They replace those of an earlier recipe of its name, and join the others."""
    with workspace.locked():
        earlier = views.built_recipes(workspace)
        built = loaded.stored(earlier[-1].order + 1 if earlier else 0)
        for namesake in (each for each in earlier if each.name == built.name):
            refuse_replacing(namesake, built)
        _build(workspace, loaded, built, engine)
    return _summary(workspace, built.name)


def rebuild(workspace: Workspace) -> None:
    """Bring every built recipe up to date with the scenes and their logged corrections."""
    with workspace.locked():
        for built in views.built_recipes(workspace):
            if built.recipe.corpus_builders and not built.imported:
                _build(workspace, reloaded(built), built, LOCAL)


def _build(workspace: Workspace, loaded: LoadedRecipe, built: BuiltRecipe, engine: Engine) -> None:
    recipe = loaded.recipe
    # A script's code cannot be hashed, so nothing that it built is used again.
    extensions = uuid.uuid4().hex if built.script_tasks else loaded.extensions.plugin_hashes
    settings = (recipe.name, recipe.seed, recipe.builders, recipe.chains, recipe.worlds)
    fixed = digest(code_hash(__name__), loaded.rules.name, extensions, settings)
    jobs = []
    pairs, pair_shards, unpaired = _pair_up(workspace, loaded)
    if "worlds" in recipe.builders:
        jobs.append(_Job(workspace, loaded, digest(fixed, "worlds"), code_hash(__name__)))
    shares = shares_of(loaded)
    for name, rules in loaded.domain_rules.items():
        Rulebook(workspace.root).add(rules)
        key = digest(fixed, rules.name, frames(), [shares.get(task) for task in rules.setups])
        jobs.append(_Job(workspace, loaded, key, code_hash(__name__), domain=name))
    if recipe.corpus_builders:
        jobs += _scene_jobs(workspace, loaded, fixed, pairs, pair_shards)
    Rulebook(workspace.root).add(loaded.rules)
    engine.run(_run, [job for job in jobs if not workspace.has_shard(ITEMS, job.key)], "Building")
    keys = [job.key for job in jobs]
    item_shards, kept_pairs = with_earlier_items(workspace, loaded, keys)
    workspace.commit(
        {
            (ITEMS, recipe.name): item_shards,
            (PAIRS, recipe.name): [*pair_shards, *kept_pairs],
            (DROPS, f"build/{recipe.name}"): [*keys, workspace.write_shard(DROPS, unpaired)],
            (RECIPES, recipe.name): [workspace.write_shard(RECIPES, [built])],
        }
    )
    refresh_rewordings(workspace)


def _pair_up(workspace: Workspace, loaded: LoadedRecipe) -> tuple[dict[str, str], list[str], list[Drop]]:
    """The pair of each paired scene, the shards of pairs, and a count of the scenes left over."""
    if "chains" not in loaded.recipe.builders or all(task.needs != "pair" for task in loaded.wanted_tasks):
        return {}, [], []
    # Corrections play no part in who is paired with whom, or one of them would undo many reviewed pairs.
    stored = (scene for shard in views.scene_shards(workspace) for scene in workspace.read_shard(*shard))
    remarks = [remarks_on(scene, loaded.rules) for scene in stored if can_be_paired(scene, loaded.rules)]
    keys = sorted(matched(remarks, loaded.rules))
    pairs = {key: "+".join(both) for both in keys for key in both}
    scenes = SpooledIndex(Scene, views.scenes(workspace, pairs) if pairs else (), lambda scene: scene.key)
    joined = (paired_scene([scenes[key] for key in both], loaded.rules) for both in keys)
    unpaired = [Drop("build", "no_partner", count=left) for left in [len(remarks) - len(pairs)] if left]
    return pairs, workspace.write_shards(PAIRS, joined) if pairs else [], unpaired


def _scene_jobs(
    workspace: Workspace, loaded: LoadedRecipe, fixed: str, pairs: Mapping[str, str], pair_shards: list[str]
) -> Iterator[_Job]:
    shards = views.scene_shards(workspace)
    if not shards:
        raise InputError(f"{workspace.root} has no scenes to build on. Run `turnloom ingest` first.")
    patches = views.patches_by_scene(workspace)
    for shard in [*shards, *((PAIRS, key) for key in pair_shards)]:
        keys = [scene.key for scene in workspace.read_shard(*shard)] if patches or pairs else []
        own = {key: patches[key] for key in keys if key in patches}
        paired = {key: pairs[key] for key in keys if key in pairs}
        yield _Job(
            workspace, loaded, digest(fixed, shard[1], own, paired), code_hash(__name__), shard, own, paired
        )


@collector_paused()
def _run(job: _Job) -> None:
    if job.code != code_hash(__name__):
        raise InputError("A worker has another version of turnloom. Install the same one on every node.")
    job.workspace.write_shard(ITEMS, _items_of(job), job.key)


def _items_of(job: _Job) -> Iterator[Item]:
    """The items' shard marks the job as done, so the drops are written before their last is."""
    dropped: Counter[str] = Counter()
    if job.domain:
        yield from build_domain(job.loaded, job.domain, dropped)
    elif job.scenes is None:
        yield from build_worlds(job.loaded, dropped)
    else:
        for scene in job.workspace.read_shard(*job.scenes):
            pair = scene.key if scene.pair else job.pairs.get(scene.key, "")
            for item in _corrected_items(scene, job.patches.get(scene.key, []), job.loaded, dropped):
                yield replace(item, pair=pair) if item.kind == "chain" else item
    drops = [Drop("build", reason, count=count) for reason, count in sorted(dropped.items()) if count]
    job.workspace.write_shard(DROPS, drops, job.key)


def _corrected_items(
    scene: Scene, patches: list[Patch], loaded: LoadedRecipe, dropped: Counter[str]
) -> list[Item]:
    """A scene's items. A correction replaces only those it makes wrong, so other verdicts stay valid."""
    items = _scene_items(scene, loaded, dropped)
    for patch in patches:
        before, scene = scene, apply_patch(scene, patch)
        redone = {item.lineage: item for item in _scene_items(scene, loaded, Counter())}
        kept = [corrected(item, before, scene, loaded.rules) or redone.get(item.lineage) for item in items]
        dropped["item_voided_by_correction"] += kept.count(None)
        items = [item for item in kept if item]
    return items


def _scene_items(scene: Scene, loaded: LoadedRecipe, dropped: Counter[str]) -> list[Item]:
    names = ("chains",) if scene.pair else loaded.recipe.builders
    builders = [_SCENE_BUILDERS[name] for name in names if name in _SCENE_BUILDERS]
    return [item for builder in builders for item in builder(scene, loaded, dropped)]


def _summary(workspace: Workspace, name: str) -> BuildSummary:
    items = turns = 0
    for key in workspace.parts(ITEMS)[name]:
        # A nested column has one value for each turn, so the file's footer holds both counts.
        footer = pq.read_metadata(workspace.shard_path(ITEMS.name, key))
        column = [each.name for each in footer.schema].index("turn")
        items += footer.num_rows
        turns += sum(footer.row_group(at).column(column).num_values for at in range(footer.num_row_groups))
    rejected: Counter[str] = Counter()
    for drop in workspace.read(DROPS, f"build/{name}"):
        rejected[drop.reason] += drop.count
    return BuildSummary(name, items, turns, dict(rejected.most_common()))


_ITEMS_PER_PASS = 50_000


class CheckSummary(Record, frozen=True):
    checked: int
    failed: tuple[str, ...]
    problems: dict[str, list[str]]


def check(workspace: Workspace, items: Iterable[Item]) -> CheckSummary:
    found: dict[str, list[str]] = {}
    checked, rules = 0, Rulebook(workspace.root)
    remaining = iter(items)
    while batch := list(islice(remaining, _ITEMS_PER_PASS)):
        scenes = {scene.key: scene for scene in views.scenes(workspace, {item.scene for item in batch})}
        for item in track(batch, "Checking", len(batch)):
            if faults := problems(item, scenes.get(item.scene or ""), rules[item.rules]):
                found.setdefault(item.id, []).extend(faults)
        checked += len(batch)
    return CheckSummary(checked, tuple(found), found)
