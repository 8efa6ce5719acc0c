"""All that a proof reads besides its item and scene. It is stored with them, under a name of its content."""

from typing import Any

from msgspec import UNSET, UnsetType

from turnloom.records.base import Record, Settings
from turnloom.records.domain import Domain


class Margins(Settings, frozen=True):
    """`builders/margins.toml`, which says what each is. One that is added later needs a default."""

    centre: float
    edge: float
    overlap: float
    mostly: float
    midline: float
    edge_ratio: float
    edge_gap: float
    nearer_ratio: float
    nearer_gap: float
    larger_with_masks: float
    larger_by_box: float
    larger_rendered: float
    smallest_prominent: float
    prominence: float
    most_counted: float
    smallest_counted: float
    counted_inside: float
    smallest_present: float
    thinnest_side: float
    at_the_frame: float
    smallest_cut_off: float
    largest_target: float
    largest_pair: float
    smallest_crop_pixels: float
    crop_padding: float
    still_whole: float
    least_widening: float
    widest_moved: float
    shortest_move: float
    move_gap: float
    carried: float
    swapped_area_ratio: float
    agreement: float
    yes_no_agreement: float


class PluginSource(Record, frozen=True):
    """A plugin that defines operations."""

    name: str
    code: str


class StoredRules(Record, frozen=True):
    """A file in the `rules` folder of a workspace or release."""

    lexicon: dict[str, Any]
    margins: Margins
    wording: dict[str, dict[str, Any]]
    plugins: tuple[PluginSource, ...] = ()
    domain: Domain | UnsetType = UNSET
    """Not written where there is none, so that it plays no part in the name of other rules."""
    jpeg_edits: bool = False
    """An edit of a JPEG photograph is a JPEG. Under earlier rules it is a PNG, and an item's id says so."""
