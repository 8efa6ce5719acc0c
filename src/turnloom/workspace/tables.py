"""The tables and logs that more than one stage uses. A stage's private ones live with the stage."""

from dataclasses import dataclass
from typing import Generic, TypeVar

import msgspec

from turnloom.records.filtering import FilterOutcome
from turnloom.records.funnel import Drop, Selected, SourceFile
from turnloom.records.item import Item
from turnloom.records.manifest import Made
from turnloom.records.patch import Patch
from turnloom.records.recipe import BuiltRecipe
from turnloom.records.reviewing import Decision
from turnloom.records.scene import Scene

R = TypeVar("R", bound=msgspec.Struct)


@dataclass(frozen=True)
class Table(Generic[R]):
    """Parquet shards of one record type. Fields are scalars, records, and tuples of those."""

    name: str
    record: type[R]


@dataclass(frozen=True)
class Log(Generic[R]):
    """An append-only JSONL file of one record type."""

    name: str
    record: type[R]


SOURCES = Table("sources", SourceFile)
SCENES = Table("scenes", Scene)
GROUNDED = Table("grounded", Scene)
"""Scenes with a model's findings. Each part is named after the shard of scenes that it stands in for."""
PAIRS = Table("pairs", Scene)
RECIPES = Table("recipes", BuiltRecipe)
ITEMS = Table("items", Item)
REWORDED_PART = "_reworded"
"""The part of `ITEMS` with those that were reworded or illustrated. No recipe can have this name."""
OUTCOMES = Table("outcomes", FilterOutcome)
DECISIONS = Table("decisions", Decision)
SELECTED = Table("selected", Selected)
DROPS = Table("drops", Drop)
WITHDRAWN = Table("withdrawn_patches", Patch)
"""Logged corrections that were undone, or whose ruling an expert has since changed."""

PATCHES = Log("patches", Patch)
UNDONE = Log("undone_patches", Patch)
RELEASES = Log("releases", Made)

ALWAYS_QUERYABLE = (SOURCES, SCENES, GROUNDED, PAIRS, RECIPES, ITEMS, OUTCOMES, DECISIONS, SELECTED, DROPS)
