"""Reads a judge's JSON, and choices as IMUG-Bench reads them."""

import json
import re
from typing import Any

from turnloom.language.replies import LONGEST_READ, without_reasoning

_IMUG_LETTER = re.compile(r"\b[A-G]\b")


def imug_score(key: str, reply: str) -> float:
    """IMUG-Bench's choice score, with its defect: letters that are run together are never read.

    >>> imug_score("A,C", "A, C"), imug_score("A,C", "AC")
    (0.75, 0.0)
    """
    expected, given = set(_IMUG_LETTER.findall(key)), set(_IMUG_LETTER.findall(reply))
    if not expected:
        return 0.0
    text = reply.strip()
    weight = 1 if re.fullmatch(r"[A-G]+", text) else 0.75 if re.fullmatch(r"[A-G\s,.;-]+", text) else 0.5
    return round(max(0, len(given & expected) - len(given - expected)) / len(expected) * weight, 4)


def json_object(reply: str) -> dict[str, Any]:
    """The first JSON object in a reply, whatever prose or code fence is around it. Empty if there is none."""
    text = without_reasoning(reply)[:LONGEST_READ]
    for opening in re.finditer(r'\{\s*"', text):
        try:
            return json.JSONDecoder().raw_decode(text, opening.start())[0]
        except (ValueError, RecursionError):
            continue
    return {}


def is_number(value: object, most: float) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool) and 0 <= value <= most
