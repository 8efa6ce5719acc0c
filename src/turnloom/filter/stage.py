"""The filter stage: scores each premise once, and judges each item by its weakest."""

from collections import Counter

from turnloom.filter.evidence import probe_of, support
from turnloom.filter.reader import Reader
from turnloom.filter.sentences import REASONS, sentence
from turnloom.records.base import Record
from turnloom.records.filtering import FilterOutcome, filter_basis
from turnloom.workspace import Workspace, views
from turnloom.workspace.tables import OUTCOMES

DEFAULT_MODEL = "Salesforce/blip-vqa-base"
REJECT_BELOW = 0.05
REVIEW_BELOW = 0.2


class FilterSummary(Record, frozen=True):
    """`kept` includes `referred`, so `kept` and `rejected` add up to all items."""

    kept: int
    rejected: int
    referred: int


def filter_items(
    workspace: Workspace, *, model: str | None = None, device: str | None = None
) -> FilterSummary:
    """Give every built item an outcome."""
    with workspace.locked():
        settings = views.leading_recipe(workspace).filter
        items = list(views.items(workspace))
        claims = dict.fromkeys((item.photo, p) for item in items if item.photo for p in item.premises)
        scores, name, revision = {}, "", ""
        if claims:
            reader = Reader(workspace, model or settings.model or DEFAULT_MODEL, device, settings.precision)
            readings = reader.read(((photo, probe_of(p)[0]) for photo, p in claims), workspace.images.load)
            scores = {(photo, p): support(p, readings[photo, probe_of(p)[0]]) for photo, p in claims}
            name, revision = reader.checkpoint.name, reader.checkpoint.revision
        outcomes = []
        for item in items:
            if not (item.photo and item.premises):
                outcomes.append(FilterOutcome(item.id, filter_basis(item), "keep"))
                continue
            photo = item.photo
            weakest = min(item.premises, key=lambda premise: scores[photo, premise])
            score = scores[photo, weakest]
            outcomes.append(
                FilterOutcome(
                    item.id,
                    filter_basis(item),
                    "reject" if score < REJECT_BELOW else "review" if score < REVIEW_BELOW else "keep",
                    *(weakest, score, score - REJECT_BELOW),
                    REASONS[weakest.kind] if score < REVIEW_BELOW else "",
                    *(sentence(weakest), name, revision),
                )
            )
        workspace.replace(OUTCOMES, outcomes)
    counts = Counter(outcome.outcome for outcome in outcomes)
    return FilterSummary(counts["keep"] + counts["review"], counts["reject"], counts["review"])
