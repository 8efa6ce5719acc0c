"""Premises in words, for the people who read a rejection."""

from turnloom.language.english import capitalised, indefinite, plural
from turnloom.records.premise import Premise, PremiseKind

REASONS: dict[PremiseKind, str] = {
    "visible": "not_visible",
    "unique": "not_unique",
    "absent": "not_absent",
    "count": "not_countable",
    "attribute": "attribute_unclear",
    "relation": "relation_unclear",
    "answer": "answer_unclear",
}


def sentence(premise: Premise) -> str:
    """
    >>> sentence(Premise("attribute", "bus", attribute="color", value="red"))
    'The bus is clearly red.'
    """
    label, value = premise.label, premise.value
    match premise.kind:
        case "visible":
            return capitalised(f"{indefinite(label)} can be recognised.")
        case "unique":
            return f"There is only one {label}."
        case "absent":
            return f"There is no {label}."
        case "count":
            return f"The number of {plural(label)} is exactly {value}."
        case "attribute":
            return f"The {label} is clearly {value}."
        case "relation":
            return f"The {label} is clearly {value} the {premise.other}."
    return f'"{premise.question}" clearly has the answer "{value}".'
