"""The filter's settings, and what it decided."""

from typing import Literal

from turnloom.records.base import Record, Settings, digest
from turnloom.records.item import Item
from turnloom.records.premise import Premise


class FilterSettings(Settings, frozen=True):
    """The `[filter]` table of a recipe."""

    model: str | None = None
    """A Hub name or a folder. Unset, the default for the hardware."""
    precision: Literal["auto", "float32", "bfloat16", "float16", "int8"] = "auto"
    """`auto` is float16 on a GPU, bfloat16 on a processor that has it, and otherwise int8 on x86."""


class FilterOutcome(Record, frozen=True):
    """The filter's decision on one item. `review` means that people should decide."""

    item: str
    basis: str
    """`filter_basis` of the item when it was judged; the outcome is stale if that has changed."""
    outcome: Literal["keep", "review", "reject"]
    premise: Premise | None = None
    """The weakest premise; null where the item has none."""
    score: float | None = None
    """How well the weakest premise holds, from 0 to 1."""
    margin: float | None = None
    """That score less its rejection threshold. The filter is least sure near 0."""
    reason: str = ""
    """A short code for a rejection or a referral, such as `not_visible`."""
    detail: str = ""
    """The weakest premise as a sentence."""
    model: str = ""
    revision: str = ""


def filter_basis(item: Item) -> str:
    return digest(item.photo, item.premises, size=12)
