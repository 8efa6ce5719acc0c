"""From corpora to filtered and selected items."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal, TypedDict, Unpack

import msgspec

from turnloom.api.arguments import AnyPath, Count, Device, Help, Plugins, Share, WorkspacePath, public
from turnloom.errors import InputError
from turnloom.progress import notice
from turnloom.records.base import Record
from turnloom.records.recipe import BoxFrame, BoxLayout, GroundSettings

if TYPE_CHECKING:
    from turnloom.stages.building.recipes import LoadedRecipe
    from turnloom.stages.building.stage import BuildSummary, CheckSummary
    from turnloom.stages.filter import FilterSummary
    from turnloom.stages.filter.calibration import Calibration
    from turnloom.stages.filter.rows import ScoreSummary
    from turnloom.stages.ground.stage import GroundSummary
    from turnloom.stages.importing.stage import ImportSummary
    from turnloom.stages.ingest import IngestSummary
    from turnloom.workspace.executor import Engine

Corpora = Annotated[
    Any, Help("Annotation files, zips, folders or hf:NAME; in Python, also datasets.", cli_type=list[str])
]
RecipeName = Annotated[
    Any,
    Help(
        "A recipe's or domain's TOML file, or a shipped recipe's name; in Python, also a dict.", cli_type=str
    ),
]
AnswererSpec = Annotated[
    str | None, Help("The model that answers questions: hf:NAME, or openai:NAME@URL. Default: BLIP-VQA.")
]


class EngineOptions(TypedDict, total=False):
    workers: Annotated[
        Count | None, Help("Processes to use, or for models on Ray, actors. Default: every core that helps.")
    ]
    engine: Annotated[Literal["local", "ray"], Help("Run on this machine's cores (the default), or on Ray.")]
    address: Annotated[str | None, Help("A Ray cluster, as HOST:PORT or auto. Default: Ray starts here.")]


class IngestOptions(EngineOptions, total=False):
    images: Annotated[list[AnyPath] | None, Help("A folder or zip of pictures. Default: beside each file.")]
    format: Annotated[str | None, Help("The files' format. Default: detected.")]
    columns: Annotated[
        dict[str, str] | None,
        Help("A table's column for image, question, answer or another role.", "--column", "ROLE=NAME"),
    ]
    subset: Annotated[str | None, Help("A Hub dataset's configuration.")]
    split: Annotated[str | None, Help("A Hub dataset's split. Default: all.")]
    exhaustive: Annotated[
        bool, Help("In a COCO, YOLO or VOC source, every instance of every category has a box.")
    ]
    boxes: Annotated[
        BoxLayout | None, Help("A box is a corner and a size, two corners, or a centre and a size.")
    ]
    box_frame: Annotated[BoxFrame | None, Help("Boxes fit EXIF-rotated pictures as shown, or as stored.")]


class RunSummary(Record, frozen=True):
    """The main job's counts."""

    built: int
    kept: int
    rejected: int
    selected: int
    release: Path | None
    """The release's folder; null where the run stopped for review."""
    next: str | None
    """What to do to get a release."""


class DemoSummary(RunSummary, frozen=True):
    gallery: Path


class SelectSummary(Record, frozen=True):
    selected: int


class Trusted(Record, frozen=True):
    plugins: tuple[str, ...]


@public
def run(
    workspace: WorkspacePath,
    paths: Corpora = (),
    *,
    recipe: RecipeName = "chains",
    version: Annotated[str, Help("The release's version.")] = "0.1.0",
    unreviewed: Annotated[bool, Help("Release with no human review.")] = False,
    no_ground: Annotated[bool, Help("Do not look for things in the pictures.")] = False,
    **options: Unpack[IngestOptions],
) -> RunSummary:
    """Ingest, ground, build, filter, select and release. Stops before the release until review is done."""
    from turnloom.pipeline.releasing import release
    from turnloom.stages.building.recipes import load_recipe
    from turnloom.stages.filter import filter_items
    from turnloom.stages.ingest import ingest as ingest_corpora
    from turnloom.workspace import Workspace
    from turnloom.workspace.reviews import review_standing

    (engine, reading), loaded = _split(options), load_recipe(recipe)
    # An empty dataset is false too, but ingest should say what is wrong with it.
    has_paths = not isinstance(paths, list | tuple | None) or bool(paths)
    if not (has_paths or loaded.recipe.sources or _builds_alone(loaded) or Workspace.exists(workspace)):
        raise InputError("There is nothing to build on. Name annotation files, or a recipe with sources.")
    if not has_paths and (stated := [name for name, value in reading.items() if value]):
        raise InputError(
            f"No file is named for '{stated[0]}'. Name one, or set it in the recipe's [[sources]]."
        )
    with engine.connected():
        if has_paths:
            ingest_corpora(workspace, paths, engine=engine, extensions=loaded.extensions, **reading)
        built = _build(workspace, loaded, engine, grounded=not no_ground)
        if not built.items:
            raise InputError(
                f"No item could be built. `turnloom status -w {workspace}` says what stood in the way."
            )
        notice(f"Built {built.items:,} candidates with {built.turns:,} turns.")
        opened = Workspace.open(workspace)
        filtered = filter_items(opened, engine=_for_models(engine))
    notice(f"The filter kept {filtered.kept:,} and rejected {filtered.rejected:,}.")
    counts = (filtered.kept + filtered.rejected, filtered.kept, filtered.rejected)
    if not unreviewed and (obstacle := review_standing(opened).obstacle):
        advice = (
            f"{obstacle} Then run `turnloom release {version} -w {workspace}`. "
            "To release now with no human review, add --unreviewed."
        )
        return RunSummary(*counts, select(workspace).selected, None, advice)
    released = release(opened, version, unreviewed=unreviewed, engine=engine)
    return RunSummary(*counts, released.items, released.release, None)


@public
def demo(workspace: WorkspacePath = Path("turnloom-demo")) -> DemoSummary:
    """Run the main job on a built-in sample, and write a gallery of kept and rejected items."""
    from turnloom.api.inspecting import gallery
    from turnloom.resources import version
    from turnloom.sample import write_sample
    from turnloom.workspace import Workspace

    recipe = write_sample(Workspace.open_or_create(workspace).root / "sample")
    # Another turnloom may select other items, and a version is never overwritten.
    summary = run(workspace, recipe=recipe, version=version(), unreviewed=True, workers=1)
    return DemoSummary(**msgspec.structs.asdict(summary), gallery=gallery(workspace).gallery)


@public
def ingest(
    workspace: WorkspacePath, paths: Corpora, *, plugins: Plugins = None, **options: Unpack[IngestOptions]
) -> "IngestSummary":
    """Read corpora into a workspace, joined by picture."""
    from turnloom.extensions import load_extensions
    from turnloom.stages.ingest import ingest as ingest_corpora

    (engine, reading), extensions = _split(options), load_extensions(plugins or ())
    return ingest_corpora(workspace, paths, engine=engine, extensions=extensions, **reading)


@public
def ground(
    workspace: WorkspacePath,
    *,
    detector: Annotated[
        str | None, Help("A transformers object detector. Default: the last, or DETR.")
    ] = None,
    device: Device = None,
    **options: Unpack[EngineOptions],
) -> "GroundSummary":
    """Find things in pictures with no boxes, unlabelled ones in the others, and what can be edited."""
    from msgspec.structs import replace

    from turnloom.stages.ground import stage
    from turnloom.workspace import Workspace

    opened = Workspace.open(workspace)
    settings = stage.last_settings(opened) or GroundSettings()
    if detector:
        settings = replace(settings, detector=detector, sure_above=None, doubt_above=None)
    return stage.summary_of(opened, stage.ground(opened, settings, device, _split(options)[0]))


@public
def build(
    workspace: WorkspacePath,
    recipe: RecipeName = "chains",
    *,
    seed: Annotated[int | None, Help("Use this seed, not the recipe's.")] = None,
    **options: Unpack[EngineOptions],
) -> "BuildSummary":
    """Build a recipe's items and prove their dependencies. Adds to what other recipes built."""
    from turnloom.stages.building.recipes import load_recipe

    return _build(workspace, load_recipe(recipe, seed), _split(options)[0])


@public
def import_chains(
    workspace: WorkspacePath,
    file: Annotated[AnyPath, Help("Chains as JSON Lines or a table, an export, or IMUG-Bench's folder.")],
    *,
    images: Annotated[AnyPath | None, Help("The pictures' folder. Default: beside the file.")] = None,
    recipe: Annotated[
        Any, Help("A recipe with the seed, and settings for review, selection and release.", cli_type=str)
    ] = None,
) -> "ImportSummary":
    """Bring in an author's own chains, with declared edges. They replace those of the same file."""
    from turnloom.formats.readers.authored import main_file
    from turnloom.stages.building.recipes import load_recipe
    from turnloom.stages.importing import stage
    from turnloom.workspace import Workspace, views

    file, loaded = main_file(file), load_recipe(recipe or {})
    if images and not images.is_dir():
        raise InputError(f"{images} is not a folder. Name the one that holds the pictures.")
    opened = Workspace.open_or_create(workspace)
    with opened.locked():
        # An author chose these chains, so only limits that they state themselves cut any.
        unlimited = {"max_per_image": 10**9, "max_task_share": 1}
        limits = {
            key: value for key, value in unlimited.items() if f"select.{key}" not in (loaded.stated or ())
        }
        select = msgspec.structs.replace(loaded.recipe.select, **limits)
        own = msgspec.structs.replace(loaded.recipe, name=stage.recipe_name(opened, file), select=select)
        order = max((built.order + 1 for built in views.built_recipes(opened)), default=0)
        return stage.import_chains(opened, file, images, replace(loaded, recipe=own).stored(order))


@public
def check(
    workspace: WorkspacePath,
    file: Annotated[AnyPath | None, Help("An exported JSONL file. Default: the workspace.")] = None,
) -> "CheckSummary":
    """Recompute every gold answer, and prove every edge and twin again. Exits with 1 if an item fails."""
    from turnloom.formats.readers.export import read_export
    from turnloom.stages.building import stage
    from turnloom.workspace import Workspace, views

    opened = Workspace.open(workspace)
    summary = stage.check(opened, views.items(opened) if file is None else read_export(file))
    if not summary.checked:
        raise InputError(f"{file or workspace} has no items to check. Run `turnloom build` first.")
    return summary


@public
def trust(
    file: Annotated[AnyPath, Help("A file in the `rules` folder of a release or workspace.")],
) -> Trusted:
    """Let the plugin code that came with someone's items run on this machine, for their proofs."""
    from turnloom import extensions
    from turnloom.programs.rulebook import plugins_in

    plugins = plugins_in(file)
    for plugin in plugins:
        extensions.trust(plugin)
    return Trusted(tuple(plugin.name for plugin in plugins))


@public
def filter(
    workspace: WorkspacePath,
    *,
    model: AnswererSpec = None,
    device: Device = None,
    reject_below: Annotated[
        Share | None, Help("Reject items with a premise on objects that scores less.")
    ] = None,
    review_below: Annotated[Share | None, Help("Refer such items to people.")] = None,
    **options: Unpack[EngineOptions],
) -> "FilterSummary":
    """Probe each item's premises, and keep it, reject it or refer it to people."""
    from turnloom.stages.filter import filter_items
    from turnloom.workspace import Workspace

    return filter_items(
        Workspace.open(workspace),
        model=model,
        device=device,
        reject_below=reject_below,
        review_below=review_below,
        engine=_split(options)[0],
    )


@public
def calibrate(
    workspace: WorkspacePath,
    *,
    budget: Annotated[Share, Help("The share of good items that may be lost.")] = 0.1,
    apply: Annotated[bool, Help("Keep the thresholds, and filter again with them.")] = False,
    out: Annotated[AnyPath | None, Help("The HTML page. Default: calibration.html in the workspace.")] = None,
    device: Device = None,
) -> "Calibration":
    """Fit the filter's thresholds to pulled verdicts, and plot the trade-off."""
    from turnloom.files.atomic import write_atomically
    from turnloom.pages import refuse_other_than_page
    from turnloom.stages.filter import calibration
    from turnloom.stages.filter.page import calibration_page
    from turnloom.workspace import Workspace

    page = out or workspace / "calibration.html"
    refuse_other_than_page(page)
    done = calibration.calibrate(Workspace.open(workspace), budget, apply=apply, device=device)
    write_atomically(page, calibration_page(done))
    return msgspec.structs.replace(done, page=page)


@public
def score(
    workspace: WorkspacePath,
    file: Annotated[AnyPath, Help("JSONL rows of image, question, and optionally answer and human_answers.")],
    *,
    out: Annotated[AnyPath, Help("Where to write the rows, with ambiguity and reject added.")],
    images: Annotated[AnyPath | None, Help("Where image paths start. Default: the file's folder.")] = None,
    model: AnswererSpec = None,
    device: Device = None,
    reject_above: Annotated[Share | None, Help("Reject rows that are more ambiguous.")] = None,
    review_above: Annotated[Share | None, Help("Refer rows that are more ambiguous to people.")] = None,
) -> "ScoreSummary":
    """Score plain VQA rows for ambiguity. The workspace is created if need be, to cache the model's work."""
    from turnloom.stages.filter.rows import score_rows

    limits = {"reject_above": reject_above, "review_above": review_above}
    return score_rows(file, out, workspace, images=images, model=model, device=device, **limits)


@public
def select(workspace: WorkspacePath) -> SelectSummary:
    """Pick a balanced set among the filtered items, for review to draw from. Released items stay."""
    from turnloom.pipeline.releasing import select_items
    from turnloom.workspace import Workspace

    return SelectSummary(select_items(Workspace.open(workspace), unreviewed=True))


def _build(
    root: Path, loaded: "LoadedRecipe", engine: "Engine", grounded: bool | None = None
) -> "BuildSummary":
    """Ingest the sources that a recipe names, and build it. A workspace that was grounded stays so."""
    from turnloom.stages.building import stage
    from turnloom.stages.ground.stage import ground, last_settings
    from turnloom.stages.ingest import ingest_source
    from turnloom.workspace import Workspace, views

    with engine.connected():
        for source in loaded.recipe.sources:
            ingest_source(root, source, loaded.folder, engine, loaded.extensions)
        workspace = Workspace.open_or_create(root) if _builds_alone(loaded) else Workspace.open(root)
        settings = loaded.recipe.ground if "ground" in (loaded.stated or ()) else last_settings(workspace)
        is_wanted = settings is not None if grounded is None else grounded
        if is_wanted and loaded.recipe.corpus_builders and views.scene_shards(workspace):
            ground(workspace, settings or GroundSettings(), engine=_for_models(engine))
        return stage.build(workspace, loaded, engine=engine)


def _for_models(engine: "Engine") -> "Engine":
    """Each of Ray's actors holds the models, so a number of workers that suits other stages is too many."""
    return replace(engine, workers=None) if engine.name == "ray" else engine


def _builds_alone(loaded: "LoadedRecipe") -> bool:
    """Whether one of the recipe's builders needs no corpus."""
    return not loaded.recipe.corpus_builders.issuperset(loaded.recipe.builders)


def _split(options: Mapping[str, Any]) -> tuple["Engine", dict[str, Any]]:
    """The engine that the options ask for, and the other options."""
    from turnloom.workspace.executor import Engine

    rest = dict(options)
    return Engine(rest.pop("engine", "local"), rest.pop("workers", None), rest.pop("address", None)), rest
