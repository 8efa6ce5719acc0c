"""The review policy, and what review decided."""

from typing import Literal

from turnloom.records.base import Record, Settings


class ReviewSettings(Settings, frozen=True):
    """The `[review]` table of a recipe."""

    policy: Literal["all", "sample"] = "all"
    """Release only accepted items, or unreviewed ones too when a random sample bounds their error rate."""
    max_error: float = 0.05
    """Under `sample`, the highest 95% bound on that error rate which allows a release."""


class Decision(Record, frozen=True):
    """Where review stands on one item. An item with no decision was never pushed."""

    item: str
    status: Literal["accepted", "rejected", "pending"]
    reason: str = ""
