"""What a detector's boxes say about a premise, as log-odds."""

from collections.abc import Collection
from math import log

from msgspec.structs import replace

from turnloom.filter.odds import log_odds
from turnloom.filter.probes import Reading
from turnloom.language.lexicon import confusable, lexicon
from turnloom.records.scene import Box

SAME_PLACE = 0.15
SAME_THING = 0.4
SAME_BOX = 0.6
PART_OF = 0.9
SMALL_SHARE = 0.005
_SYNONYMS = {
    **{"sofa": "couch", "television": "tv", "plane": "airplane", "bike": "bicycle", "fridge": "refrigerator"},
    **{"phone": "cell phone", "racket": "tennis racket", "hydrant": "fire hydrant", "doughnut": "donut"},
}


def detector_label(label: str, known: Collection[str]) -> str | None:
    """The detector's word for the label, if it has one."""
    label = _SYNONYMS.get(label.lower(), label.lower())
    return label if label in known else next((one for one in known if lexicon().name(one) == label), None)


def found_at(reading: Reading, box: Box | None) -> float:
    """For there being such a thing at `box`, or anywhere if there is no box."""
    box = box and _in_shares(box, reading)
    pairs = zip(reading.chances, reading.boxes, strict=True)
    return log_odds(
        max((p for p, found in pairs if box is None or _overlap(found, box) > SAME_PLACE), default=0)
    )


def found_instead(everything: Reading, label: str, box: Box) -> float:
    """For the box holding another kind of thing; 0 if the detector has nothing to say."""
    own = detector_label(label, everything.answers)
    alike = {own, *confusable(own or label.lower())}
    place = _in_shares(box, everything)
    found = zip(everything.chances, everything.answers, everything.boxes, strict=True)
    others = (chance for chance, name, at in found if name not in alike and _overlap(at, place) > SAME_BOX)
    return log_odds(max(others, default=0.5))


def instances(reading: Reading, besides: Box | None = None) -> list[float]:
    """For each separate thing, the likeliest first. Specks count for less, since most are false alarms."""
    taken = [_in_shares(besides, reading)] if besides else []
    odds = []
    for chance, box in zip(reading.chances, reading.boxes, strict=True):
        if not any(
            _overlap(box, one) > SAME_THING or _shared(box, one) > PART_OF * _area(box) for one in taken
        ):
            taken.append(box)
            odds.append(log_odds(chance) - max(0.0, log(SMALL_SHARE / _area(box))))
    return sorted(odds, reverse=True)


def unmirrored(reading: Reading) -> Reading:
    return replace(
        reading, boxes=tuple((1 - x - width, y, width, height) for x, y, width, height in reading.boxes)
    )


def nth(odds: list[float], position: int) -> float:
    """The odds of instance number `position`, counting from 1."""
    return max(odds[position - 1], log_odds(0)) if position <= len(odds) else log_odds(0)


def _in_shares(box: Box, reading: Reading) -> Box:
    width, height = reading.frame
    return (box[0] / width, box[1] / height, box[2] / width, box[3] / height)


def _area(box: Box) -> float:
    return max(box[2] * box[3], 1e-9)


def _shared(a: Box, b: Box) -> float:
    width, height = (max(0.0, min(a[i] + a[i + 2], b[i] + b[i + 2]) - max(a[i], b[i])) for i in (0, 1))
    return width * height


def _overlap(a: Box, b: Box) -> float:
    return _shared(a, b) / (_area(a) + _area(b) - _shared(a, b))
