"""The probes of each kind of premise, and how well their readings bear it out."""

from turnloom.filter.probes import YES_NO, Probe, Reading
from turnloom.language.english import indefinite, plural
from turnloom.records.premise import Premise

COUNTS = tuple(str(number) for number in range(11))


def probe_of(premise: Premise) -> tuple[Probe, str]:
    """A probe, and the answer that the premise expects."""
    match premise.kind:
        case "visible" | "absent":
            expected = "yes" if premise.kind == "visible" else "no"
            return Probe(f"is there {indefinite(premise.label)}?", YES_NO), expected
        case "unique" | "count":
            return Probe(f"how many {plural(premise.label)} are there?", COUNTS), premise.value or "1"
        case "attribute":
            return Probe(f"is the {premise.label} {premise.value}?", YES_NO), "yes"
        case "relation":
            return Probe(f"is the {premise.label} {premise.value} the {premise.other}?", YES_NO), "yes"
    return Probe(premise.question, (premise.value,)), premise.value


def support(premise: Premise, reading: Reading) -> float:
    return reading.chance(probe_of(premise)[1])
