"""The tables and logs that more than one stage uses. A stage's private ones live with the stage."""

from dataclasses import dataclass
from typing import Generic, TypeVar

import msgspec

from turnloom.records.filtering import FilterOutcome
from turnloom.records.funnel import Drop, Selected, SourceFile
from turnloom.records.item import Item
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
RECIPES = Table("recipes", BuiltRecipe)
ITEMS = Table("items", Item)
OUTCOMES = Table("outcomes", FilterOutcome)
DECISIONS = Table("decisions", Decision)
SELECTED = Table("selected", Selected)
DROPS = Table("drops", Drop)
WITHDRAWN = Table("withdrawn_patches", Patch)
"""Logged corrections whose ruling an expert has since changed."""

PATCHES = Log("patches", Patch)

ALWAYS_QUERYABLE = (SOURCES, SCENES, RECIPES, ITEMS, OUTCOMES, DECISIONS, SELECTED, DROPS)
