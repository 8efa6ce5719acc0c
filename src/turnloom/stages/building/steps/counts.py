"""Questions whose answer is a number."""

from collections.abc import Iterator
from itertools import product

from turnloom.language.english import plural
from turnloom.language.lexicon import lexicon
from turnloom.programs.values import Expression
from turnloom.records.base import unit_hash
from turnloom.stages.building.chain import Chain
from turnloom.stages.building.draft import BuiltTurn, Draft, Phrase
from turnloom.stages.building.pointers import kind_pointer

_SINGLES_ASKED = 0.25


def _kinds(chain: Chain, earlier: BuiltTurn | None) -> list[Phrase]:
    if earlier is not None:
        return [kind_pointer(earlier, chain.built, chain.random)]
    # Most kinds come singly. Asked as often as they come, a guess of "one to begin with" would be safe.
    by_label = chain.referents.facts.by_label
    labels = [
        k for k in chain.referents.countable if by_label[k][1:] or unit_hash(by_label[k]) < _SINGLES_ASKED
    ]
    names = {label: plural(lexicon().name(label)) for label in labels}
    return [Phrase(label, name, name) for label, name in names.items()]


def count_kind(
    chain: Chain, kind: BuiltTurn | None = None, picture: BuiltTurn | None = None
) -> Iterator[Draft]:
    view = chain.picture(picture)
    for kinds in _kinds(chain, kind):
        program = ("count", ("every", view.program, kinds.program))
        yield Draft(
            program, "count" if kind is None else "count_pointed", {"picture": view, "kinds": kinds}, "count"
        )


def count_openly(
    chain: Chain, kind: BuiltTurn | None = None, picture: BuiltTurn | None = None
) -> Iterator[Draft]:
    for draft in count_kind(chain, kind, picture):
        yield Draft(("open", draft.program), f"{draft.template}_open", draft.slots, "count_open")


def count_beyond(chain: Chain, thing: BuiltTurn | None = None) -> Iterator[Draft]:
    view = chain.picture()
    by_label = chain.referents.facts.by_label
    groups: list[tuple[Expression, str]] = [
        (("every", view.program, k.program), k.text) for k in _kinds(chain, None) if by_label[k.program][1:]
    ]
    if chain.referents.facts.scene.rendered:
        groups.append((("all", view.program), "objects"))
    for anchor in chain.things(thing):
        for group, kinds in groups:
            for side in ("left", "right"):
                slots: dict[str, Phrase | str] = {
                    "picture": view,
                    "kinds": kinds,
                    "thing": anchor,
                    "side": side,
                }
                yield Draft(("count", ("beyond", group, side, anchor.program)), "count_beyond", slots)


def count_on_side(chain: Chain, picture: BuiltTurn | None = None) -> Iterator[Draft]:
    view = chain.picture(picture)
    for kinds, side in product(_kinds(chain, None), ("left", "right")):
        program = ("count", ("on_side", ("every", view.program, kinds.program), side))
        yield Draft(program, "count_on_side", {"picture": view, "kinds": kinds, "side": side})


def count_alike(chain: Chain, thing: BuiltTurn | None = None, test: str = "like") -> Iterator[Draft]:
    """How many objects share, or do not share, an attribute with a thing. Rendered scenes only."""
    if not chain.referents.facts.scene.rendered:
        return
    view = chain.picture()
    for anchor in chain.things(thing):
        for kind in ("color", "shape", "material"):
            program = ("count", (test, ("all", view.program), anchor.program, kind))
            yield Draft(program, f"count_{test}", {"picture": view, "thing": anchor, "attribute": kind})


def count_unlike(chain: Chain, thing: BuiltTurn | None = None) -> Iterator[Draft]:
    return count_alike(chain, thing, "unlike")


def count_colored(chain: Chain, picture: BuiltTurn) -> Iterator[Draft]:
    view = chain.picture(picture)
    for color in sorted({c for thing in chain.referents.facts.scene.objects for c in thing.values("color")}):
        program = ("count", ("with", ("all", view.program), "color", color))
        yield Draft(program, "count", {"picture": view, "kinds": f"{color} objects"})


def add_counts(chain: Chain, first: BuiltTurn, second: BuiltTurn) -> Iterator[Draft]:
    if (
        sum(built.trace.answer is not None and built.trace.answer.sort == "number" for built in chain.built)
        != 2
    ):
        return
    kinds = [built.draft.slots["kinds"] for built in (first, second)]
    alone = " and ".join(each.alone or "" for each in kinds if isinstance(each, Phrase))
    program = ("sum", ("named", first.number, "number"), ("named", second.number, "number"))
    yield Draft(program, "sum", {"kinds": alone}, "sum_alone")
