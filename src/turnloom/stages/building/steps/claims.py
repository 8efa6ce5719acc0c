"""Questions that are answered with yes or no, as most follow-ups are, and those that lean on the last one."""

from collections.abc import Iterator
from itertools import product

from turnloom.language.english import plural
from turnloom.programs.geometry import AXIS, SIDES
from turnloom.programs.operations.layout import COMPARED
from turnloom.stages.building.chain import Chain
from turnloom.stages.building.draft import BuiltTurn, Draft, Phrase
from turnloom.stages.building.pointers import kind_pointer, other_pointers
from turnloom.stages.building.steps.questions import ask_attribute, pairs_of

_ACROSS = ("left", "right")


def check_side(
    chain: Chain, thing: BuiltTurn | None = None, picture: BuiltTurn | None = None
) -> Iterator[Draft]:
    view = chain.picture(picture)
    for subject, side in product(chain.things(thing), SIDES):
        slots: dict[str, Phrase | str] = {
            "picture": view,
            "thing": subject,
            "claim": chain.phrase("half", side),
        }
        yield Draft(("is_on", view.program, subject.program, ("introduce", side)), "is_so", slots)


def check_attribute(
    chain: Chain, thing: BuiltTurn | None = None, picture: BuiltTurn | None = None
) -> Iterator[Draft]:
    """Only of values that something in the scene has, so that a yes is about as likely as a no."""
    facts = chain.referents.facts
    for draft in ask_attribute(chain, thing, picture):
        for value in sorted({value for each in facts.scene.objects for value in each.values(draft.template)}):
            claim = f"made of {value}" if draft.template == "material" else value
            yield Draft(("is", value, draft.program), "is_so", {**draft.slots, "claim": claim})


def check_at_frame(chain: Chain, thing: BuiltTurn | None = None) -> Iterator[Draft]:
    view = chain.picture()
    for subject in chain.things(thing):
        yield Draft(
            ("at_frame", view.program, subject.program), "at_frame", {"picture": view, "thing": subject}
        )


def check_placed(
    chain: Chain,
    thing: BuiltTurn | None = None,
    other: BuiltTurn | None = None,
    picture: BuiltTurn | None = None,
) -> Iterator[Draft]:
    view = chain.picture(picture)
    for (first, second), side in product(pairs_of(chain, thing, other), SIDES):
        placed = ("placed", view.program, first.program, second.program, AXIS[side])
        slots: dict[str, Phrase | str] = {"picture": view, "thing": first, "other": second}
        yield Draft(
            ("is", COMPARED[side], placed), "is_placed", slots | {"claim": chain.phrase("beyond", side)}
        )


def check_size(
    chain: Chain, thing: BuiltTurn | None = None, other: BuiltTurn | None = None
) -> Iterator[Draft]:
    view = chain.picture()
    for (first, second), size in product(pairs_of(chain, thing, other), ("larger", "smaller")):
        program = ("is", size, ("size", view.program, first.program, second.program))
        yield Draft(program, "is_sized", {"picture": view, "thing": first, "other": second, "size": size})


def check_any_beyond(chain: Chain, thing: BuiltTurn | None = None) -> Iterator[Draft]:
    view = chain.picture()
    for anchor, (label, kinds), side in product(chain.things(thing), _kinds(chain), _ACROSS):
        program = ("any_beyond", ("every", view.program, label), side, anchor.program)
        yield Draft(program, "any_beyond", {"picture": view, "kinds": kinds, "thing": anchor, "side": side})


def check_any_on_side(
    chain: Chain, kind: BuiltTurn | None = None, picture: BuiltTurn | None = None
) -> Iterator[Draft]:
    view, pointer = chain.picture(picture), kind and kind_pointer(kind, chain.built, chain.random)
    for (label, kinds), side in product([(pointer.program, pointer)] if pointer else _kinds(chain), _ACROSS):
        program = ("exists", ("on_side", ("every", view.program, label), side))
        yield Draft(program, "any_on_side", {"picture": view, "kinds": kinds, "side": side})


def check_several(chain: Chain, kind: BuiltTurn) -> Iterator[Draft]:
    kinds = kind_pointer(kind, chain.built, chain.random)
    if kind is chain.built[-1] and not chain.referents.has_mirror:
        yield Draft(("several", kinds.program), "several", {"kinds": kinds}, "several_alone")


def check_in_view(chain: Chain, picture: BuiltTurn) -> Iterator[Draft]:
    """After a crop alone, since any other edit's prompt says what is gone."""
    view = chain.picture(picture)
    for subject in chain.referents.outlined if picture.draft.program[0] == "crop_half" else ():
        yield Draft(("shows", view.program, subject.program), "shows", {"picture": view, "thing": subject})


def check_same_side(chain: Chain, side: BuiltTurn) -> Iterator[Draft]:
    """Of another thing or kind, on the side that the last answer named."""
    if side is not chain.built[-1]:
        return
    view = chain.picture()
    named = side.trace.gold_text[0]
    pointer = "on that side" if named in _ACROSS else "in that half"
    where = Phrase(("named_side", side.number), pointer, chain.phrase("half", named))
    for subject in chain.things():
        program = ("is_on", view.program, subject.program, where.program)
        yield Draft(program, "is_so", {"picture": view, "thing": subject, "claim": where})
    for label, kinds in _kinds(chain):
        there = ("on_side", ("every", view.program, label), where.program)
        yield Draft(("exists", there), "any_there", {"picture": view, "kinds": kinds, "claim": where})


def check_more(chain: Chain, number: BuiltTurn) -> Iterator[Draft]:
    """Whether there are more of another kind than the last answer counted."""
    view, counted = chain.picture(), number.trace.gold_text[0]
    for label, kinds in _kinds(chain) if number is chain.built[-1] else ():
        program = ("exceeds", ("count", ("every", view.program, label)), ("named", number.number, "number"))
        than = Phrase(None, "that", counted)
        yield Draft(program, "exceeds", {"picture": view, "kinds": kinds, "than": than})


def ask_again(chain: Chain, asked: BuiltTurn, pair: BuiltTurn | None = None) -> Iterator[Draft]:
    """The last question again, of another thing. After a choice of two, that is "the other one"."""
    if asked is not chain.built[-1] or asked.draft.program[0] != "is_on":
        return
    view = asked.draft.slots["picture"]
    assert isinstance(view, Phrase)
    for other in (pair and other_pointers(pair, chain.built)) or chain.things():
        program = ("is_on", view.program, other.program, ("topic", asked.number))
        yield Draft(program, "what_about", {**asked.draft.slots, "thing": other}, "is_so")


def _kinds(chain: Chain) -> list[tuple[str, str]]:
    return [(label, plural(chain.referents.facts.lexicon.name(label))) for label in chain.referents.countable]
