"""The audit's settings."""

from turnloom.records.base import Settings


class AuditSettings(Settings, frozen=True):
    """The `[audit]` table of a recipe."""

    fail_on: tuple[str, ...] = ()
    """Finding codes that stop a release."""
