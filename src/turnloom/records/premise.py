"""The simple facts about a photograph that an item rests on, and that the filter probes."""

from typing import Literal

from turnloom.records.base import Record
from turnloom.records.scene import Box

PremiseKind = Literal["visible", "unique", "absent", "count", "attribute", "relation", "answer"]


class Premise(Record, frozen=True):
    """A claim about the item's source photograph, shared by every item that makes it.

    - `visible`: a `label` can be recognised at `box`, or anywhere if there is no box.
    - `unique`: the `label` at `box` is the only one.
    - `absent`: there is no `label`.
    - `count`: there are exactly `value` of `label`.
    - `attribute`: the `attribute` (color, material, action...) of the `label` at `box` is clearly `value`.
    - `relation`: the `label` at `box` is `value` (on, holding...) the `other` at `other_box`.
    - `answer`: the source question `question` clearly has the answer `value`.
    """

    kind: PremiseKind
    label: str = ""
    box: Box | None = None
    value: str = ""
    attribute: str = ""
    other: str = ""
    other_box: Box | None = None
    question: str = ""
    rivals: tuple[str, ...] = ()
    """Values offered as distractors, which must therefore be false."""
