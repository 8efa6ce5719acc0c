"""A recipe: everything that fixes one version of a benchmark."""

from typing import Annotated, Any, Literal

import msgspec
from msgspec.structs import asdict

from turnloom.records.auditing import AuditSettings
from turnloom.records.base import Record, Settings
from turnloom.records.filtering import FilterSettings
from turnloom.records.item import Difficulty, Family
from turnloom.records.releasing import Count, ReleaseSettings, SelectSettings, Share
from turnloom.records.reviewing import ReviewSettings

BoxLayout = Literal["xywh", "xyxy", "cxcywh"]
BoxFrame = Literal["upright", "stored"]
Builder = Literal["chains", "worlds", "domains", "concepts", "cycles"]
Length = Annotated[int, msgspec.Meta(ge=2, le=12)]
Weight = Annotated[float, msgspec.Meta(ge=0)]


class SourceSettings(Settings, frozen=True):
    """A `[[sources]]` entry. Paths are relative to the recipe."""

    paths: Annotated[tuple[str, ...], msgspec.Meta(min_length=1)]
    """Files, zips and folders, or `hf:NAME` for a dataset on the Hub."""
    images: str | tuple[str, ...] | None = None
    format: str | None = None
    columns: dict[str, str] = msgspec.field(default_factory=dict)
    """For a table, the column of each role that cannot be guessed."""
    subset: str | None = None
    split: str | None = None
    """Of a Hub dataset. Unset, all its splits."""
    exhaustive: bool = False
    """In a COCO-format file, every instance of every category has a box."""
    boxes: BoxLayout | None = None
    """What the four numbers of a COCO-format box are. Unset, `xywh`, unless they suggest otherwise."""
    box_frame: BoxFrame | None = None
    """Whether boxes were drawn on a picture with an EXIF rotation as it shows, or as it is stored."""


class GroundSettings(Settings, frozen=True):
    """The `[ground]` table of a recipe."""

    detector: str = "facebook/detr-resnet-50"
    """Any transformers object detector, with a fixed or an open vocabulary."""
    sure_above: Share | None = None
    """The score that a thing needs, mirrored too. Unset, 0.9 for DETR and YOLOS, and 0.5 for others."""
    doubt_above: Share | None = None
    """From this score up, a finding that is not sure is a doubt. Unset, 0.5 or 0.2 likewise."""
    composites: bool = True
    """Find the things that can be added, removed, moved or repainted with the photograph's own pixels."""
    segmenter: str = "facebook/sam2.1-hiera-tiny"
    """A SAM 2 model that outlines such things where the corpus has no masks. Empty for none."""


class ChainSettings(Settings, frozen=True):
    """The `[chains]` table of a recipe, which also governs drawn worlds and domains."""

    families: tuple[Family, ...] = ("static_spatial", "temporal_causal", "hybrid")
    tasks: dict[str, Weight] = msgspec.field(default_factory=dict)
    """The task types to build and their relative weights. Empty means all, equally."""
    difficulty: dict[Difficulty, Weight] = msgspec.field(default_factory=dict)
    """The relative shares of `easy`, `medium` and `hard` chains to select. Domains build to them."""
    min_turns: Length = 2
    max_turns: Length = 8
    min_depth: Count = 1
    """The fewest edges on a chain's longest path of dependencies."""
    control_share: Annotated[float, msgspec.Meta(ge=0, le=0.9)] = 0.1
    """The chance, before each turn but the first, of an extra turn that needs no history."""
    image_turns: bool = True
    """False builds only the task types that need no picture from the model."""
    dynamic_turns: bool = True
    candidates_per_image: Count = 30
    """Chains to build on each picture, for the filter and selection to choose from."""
    min_object_share: Share = 0.01
    """The least share of the picture that an object's box covers, for it to be asked about."""


class WorldSettings(Settings, frozen=True):
    """The `[worlds]` table of a recipe."""

    count: Count = 3113


class DomainSettings(Settings, frozen=True):
    """The `[domains]` table of a recipe."""

    include: tuple[str, ...] = ()
    """Shipped domains by name, and files relative to the recipe. Empty means every shipped one."""
    count: Count = 3113
    """Chains in all, shared among the task types."""


class Recipe(Settings, frozen=True):
    """One TOML file that fixes a benchmark version."""

    name: Annotated[str, msgspec.Meta(pattern=r"^[A-Za-z0-9][A-Za-z0-9._-]{0,63}$")] = "chains"
    """Building replaces the items of an earlier recipe of this name. Unset, the file's name."""
    seed: int = 0
    builders: Annotated[tuple[Builder, ...], msgspec.Meta(min_length=1)] = ("chains",)
    plugins: tuple[str, ...] = ()
    """Python files that add task types, operations, rubrics or formats, relative to the recipe."""
    sources: tuple[SourceSettings, ...] = ()
    ground: GroundSettings = GroundSettings()
    chains: ChainSettings = ChainSettings()
    worlds: WorldSettings = WorldSettings()
    domains: DomainSettings = DomainSettings()
    filter: FilterSettings = FilterSettings()
    review: ReviewSettings = ReviewSettings()
    select: SelectSettings = SelectSettings()
    audit: AuditSettings = AuditSettings()
    release: ReleaseSettings = ReleaseSettings()

    @property
    def corpus_builders(self) -> set[Builder]:
        """Those of its builders that work on scenes."""
        return {builder for builder in self.builders if builder not in ("worlds", "domains")}


class BuiltRecipe(Record, frozen=True):
    """A recipe as a workspace remembers it."""

    name: str
    document: str
    """The recipe as JSON."""
    folder: str
    """Where its relative paths start."""
    order: int
    file: str = ""
    stated: tuple[str, ...] | None = None
    """The keys that were written, such as `release.title`. Unknown, those that differ from their defaults."""
    script_tasks: tuple[str, ...] = ()
    imported: bool = False
    """Its items came from `file` by `import`, and nothing builds them."""

    @property
    def recipe(self) -> Recipe:
        return msgspec.json.decode(self.document, type=Recipe)

    def stated_in(self, table: str) -> dict[str, Any]:
        settings, defaults = (asdict(getattr(recipe, table)) for recipe in (self.recipe, Recipe()))
        if self.stated is None:
            return {key: value for key, value in settings.items() if value != defaults[key]}
        return {key: value for key, value in settings.items() if f"{table}.{key}" in self.stated}
