"""Settings for selection and release."""

from typing import Annotated, Literal

import msgspec

from turnloom.records.base import Settings

Share = Annotated[float, msgspec.Meta(ge=0, le=1)]
Count = Annotated[int, msgspec.Meta(ge=1)]
PictureLicence = Literal[
    "cc0", "public-domain", "cc-by", "cc-by-sa", "cc-by-nd", "cc-by-nc", "cc-by-nc-sa", "cc-by-nc-nd"
]


class SelectSettings(Settings, frozen=True):
    """The `[select]` table of a recipe."""

    size: Count | None = None
    """At most this many items of each kind. Unset, as many as the other limits allow."""
    max_per_image: Count = 4
    max_task_share: Share = 0.3
    """No task type exceeds this share of the chains, where there are enough task types for that."""
    quotas: dict[str, Annotated[int, msgspec.Meta(ge=0)]] = msgspec.field(default_factory=dict)
    """At most this many items of a task type or family."""
    splits: dict[str, Share] = msgspec.field(default_factory=lambda: {"test": 0.8, "validation": 0.2})
    """The share of images in each split."""
    unproved: bool = False
    """Also select chains with an edge that has no witness: bridges, and a corpus's own series."""
    profile: str | None = None
    """A shipped profile's name or a profile file, whose dialogue structure selection should match."""


class ReleaseSettings(Settings, frozen=True):
    """The `[release]` table of a recipe."""

    title: str = "Multi-turn benchmark"
    authors: tuple[str, ...] = ()
    citation: str | None = None
    """A BibTeX entry for the card. Unset, one is made from the title, the authors and the version."""
    licence: str = "cc-by-4.0"
    """The Hub's id of the licence for the items, or `other`. Pictures keep their own."""
    licence_name: str | None = None
    """With `other`, a name of lower-case letters, digits, dots and hyphens."""
    licence_link: str | None = None
    """With `other`, the address of its text."""
    picture_licences: tuple[PictureLicence, ...] = ()
    """Release only items whose pictures have one of these licences. Empty means any, unknown included."""
    assumed_picture_licence: PictureLicence | None = None
    """The licence of source pictures whose annotations name none, such as the author's own."""
