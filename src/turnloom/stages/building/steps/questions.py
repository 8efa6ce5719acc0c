"""Questions about one thing, or about how two compare."""

from collections.abc import Iterator

from turnloom.stages.building.chain import Chain, Step
from turnloom.stages.building.draft import BuiltTurn, Draft, Phrase
from turnloom.stages.building.pointers import other_pointers

_AXIS_WORDS = {"x": "across", "y": "down"}


def ask_attribute(
    chain: Chain, thing: BuiltTurn | None = None, picture: BuiltTurn | None = None
) -> Iterator[Draft]:
    view = chain.picture(picture)
    kinds = {a.kind for each in chain.referents.facts.scene.objects for a in each.attributes}
    for subject in chain.things(thing):
        for kind in ("color", "material", "action"):
            if kind in kinds:
                program = ("attribute", view.program, subject.program, kind)
                yield Draft(program, kind, {"picture": view, "thing": subject})


def ask_color(
    chain: Chain, thing: BuiltTurn | None = None, picture: BuiltTurn | None = None
) -> Iterator[Draft]:
    return (draft for draft in ask_attribute(chain, thing, picture) if draft.template == "color")


def ask_half(
    chain: Chain, thing: BuiltTurn | None = None, picture: BuiltTurn | None = None
) -> Iterator[Draft]:
    view = chain.picture(picture)
    for subject in chain.things(thing):
        for axis, word in _AXIS_WORDS.items():
            program = ("half", view.program, subject.program, axis)
            yield Draft(program, f"half_{word}", {"picture": view, "thing": subject})


def _about_one_thing(name: str) -> Step:
    def step(
        chain: Chain, thing: BuiltTurn | None = None, picture: BuiltTurn | None = None
    ) -> Iterator[Draft]:
        view = chain.picture(picture)
        for subject in chain.things(thing):
            yield Draft((name, view.program, subject.program), name, {"picture": view, "thing": subject})

    return step


ask_quarter = _about_one_thing("quarter")
ask_edge = _about_one_thing("edge")
ask_empty_half = _about_one_thing("empty_half")


def pairs_of(
    chain: Chain, thing: BuiltTurn | None, other: BuiltTurn | None
) -> Iterator[tuple[Phrase, Phrase]]:
    seconds = chain.things(other) + (other_pointers(thing, chain.built) if thing and not other else [])
    for first in chain.things(thing):
        for second in seconds:
            if first.alone != second.alone:
                # A pointer is clearest where it comes first.
                keeps_order = first.text != first.alone or chain.random.random() < 0.5
                yield (first, second) if keeps_order else (second, first)


def about_two_things(name: str, template: str) -> Step:
    def step(
        chain: Chain,
        thing: BuiltTurn | None = None,
        other: BuiltTurn | None = None,
        picture: BuiltTurn | None = None,
    ) -> Iterator[Draft]:
        view = chain.picture(picture)
        for first, second in pairs_of(chain, thing, other):
            program = (name, view.program, first.program, second.program)
            yield Draft(program, template, {"picture": view, "thing": first, "other": second})

    return step


ask_diagonal = about_two_things("diagonal", "placed")


def introduce_thing(chain: Chain) -> Iterator[Draft]:
    """A first question, about a thing that later turns can point at."""
    for step in (ask_attribute, ask_half, ask_quarter, ask_edge):
        for draft in step(chain):
            name, view, thing, *rest = draft.program
            yield draft._replace(program=(name, view, ("introduce", thing), *rest))
