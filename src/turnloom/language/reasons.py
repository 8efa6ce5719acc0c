"""What the funnel's reason codes mean, from `builders/wording/reasons.toml`."""

from turnloom.language.wording import phrase

_SUBJECTS = {
    "object": "An object was not named",
    "chain": "A chain was given up",
    "fact": "A fact was not asked",
}


def explain(reason: str) -> str:
    """
    >>> explain("object_too_small")
    'An object was not named: it is too small to see well'
    """
    subject, _, cause = reason.partition("_")
    for lead, key in (("", reason), (f"{_SUBJECTS.get(subject)}: ", cause if subject in _SUBJECTS else "")):
        try:
            return lead + phrase(f"reasons.{key}")
        except KeyError:
            continue
    return reason.replace("_", " ")
