"""The filter's settings, and what it decided."""

from typing import Annotated, Literal

import msgspec

from turnloom.records.base import Record, Settings, digest
from turnloom.records.item import Item
from turnloom.records.scene import Premise

Check = Literal[
    "visible", "unique", "absent", "count", "attribute", "relation", "answer",
    "distractor", "answerable", "agreement", "dispute",
]  # fmt: skip
"""What a score is about: a kind of premise, or one of four further tests of a premise."""

Score = Annotated[float, msgspec.Meta(ge=0, le=1)]


class FilterSettings(Settings, frozen=True):
    """The `[filter]` table of a recipe."""

    model: str | None = None
    """The model that answers questions: a Hub name, a folder, or `openai:NAME@URL`. Unset, BLIP-VQA."""
    detector: str = "facebook/detr-resnet-50"
    """A DETR model that finds and counts the kinds of object it knows. Empty for none."""
    matcher: str = "google/siglip-base-patch16-224"
    """A SigLIP model that looks at crops, for attributes and other kinds of object. Empty for none."""
    precision: Literal["auto", "float32", "bfloat16", "float16", "int8"] = "auto"
    """`auto` is bfloat16 on a GPU that has it, int8 on x86 (bfloat16 with AMX), and otherwise float32."""
    reject_below: Score | dict[Check, Score] | None = None
    """An item with a lower score is rejected. One number for the checks of objects, or one for each check."""
    review_below: Score | dict[Check, Score] | None = None
    """An item with a lower score, if not rejected, is referred to people."""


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
    run: str = ""
    """The row of `filter_runs` that holds all the models and thresholds behind this outcome."""


def filter_basis(item: Item) -> str:
    return digest(item.photo, item.premises, *filter(None, [item.second]), size=12)


class QuestionRow(Record, frozen=True):
    """A line of the JSONL file that `score` reads. Other fields pass through."""

    image: Annotated[str, msgspec.Meta(min_length=1)]
    question: Annotated[str, msgspec.Meta(pattern=r"\S", max_length=10_000)]
    answer: str | float | bool | None = None
    human_answers: tuple[str, ...] | None = None
    """One answer from each person who was asked. Three or more settle the row with no model."""
