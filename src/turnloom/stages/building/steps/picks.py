"""Questions whose answer is a thing or a kind, which later turns can point at."""

from collections.abc import Iterator

from turnloom.programs.geometry import SIDES
from turnloom.programs.values import Expression
from turnloom.stages.building.chain import Chain
from turnloom.stages.building.draft import BuiltTurn, Draft, Phrase
from turnloom.stages.building.prover import OPTION_COUNT

_BINDINGS = ("wearing", "holding", "riding", "sitting on", "standing on", "lying on", "on", "in")


def lineups(
    chain: Chain, per_size: int = 2, fewest: int = 2, anchor: Phrase | None = None
) -> list[tuple[Expression, ...]]:
    """Random sets of things to offer as options, which leave out the anchor of the question."""
    things = [
        named.program for named in chain.referents.outlined if not anchor or named.alone != anchor.alone
    ]
    # A pointer's witness needs a second thing that is not an option either.
    most = len(things) - (anchor is not None and anchor.text != anchor.alone)
    found: dict[frozenset[Expression], tuple[Expression, ...]] = {}
    for size in range(min(OPTION_COUNT, most), fewest - 1, -1):
        # Few sets of four are clear, and pairs nearly always are, so large sets get more draws.
        for _ in range(per_size * (size - 1)):
            lineup = tuple(chain.random.sample(things, size))
            found.setdefault(frozenset(lineup), lineup)
    return list(found.values())


def _degree(lineup: tuple[Expression, ...]) -> str:
    return "two" if len(lineup) == 2 else "many"


def pick_by_place(chain: Chain, picture: BuiltTurn | None = None) -> Iterator[Draft]:
    view = chain.picture(picture)
    for lineup in lineups(chain):
        for side in SIDES:
            program = ("extreme", view.program, side, *lineup)
            yield Draft(program, f"extreme_of_{_degree(lineup)}", {"picture": view, "side": side})


def pick_across(chain: Chain, picture: BuiltTurn | None = None) -> Iterator[Draft]:
    return (draft for draft in pick_by_place(chain, picture) if draft.slots["side"] in ("left", "right"))


def pick_by_size(chain: Chain) -> Iterator[Draft]:
    view = chain.picture()
    for lineup in lineups(chain):
        for which in ("largest", "smallest"):
            slots: dict[str, Phrase | str] = {
                "picture": view,
                "amount": chain.phrase("amount", f"{which}_of_{_degree(lineup)}"),
                "size": chain.phrase("size", f"{which}_of_{_degree(lineup)}"),
            }
            yield Draft(("by_size", view.program, which, *lineup), "by_size", slots)


def pick_by_color(chain: Chain) -> Iterator[Draft]:
    facts, view = chain.referents.facts, chain.picture()
    colors = {
        named.program: facts.objects[thing.key].values("color")[0]
        for thing, named in chain.referents.things.items()
        if facts.objects[thing.key].values("color") and "color" not in named.program
    }
    for size in range(2, min(OPTION_COUNT, len(colors)) + 1):
        lineup = chain.random.sample(list(colors), size)
        for color in dict.fromkeys(colors[thing] for thing in lineup):
            yield Draft(
                ("which_has", "color", color, *lineup), "which_color", {"picture": view, "color": color}
            )


def pick_freely(chain: Chain) -> Iterator[Draft]:
    view = chain.picture()
    for lineup in lineups(chain, per_size=1):
        for index in range(len(lineup)):
            yield Draft(("choose", index, *lineup), "choose", {"picture": view})


def pick_neighbour(
    chain: Chain, thing: BuiltTurn | None = None, picture: BuiltTurn | None = None
) -> Iterator[Draft]:
    view = chain.picture(picture)
    for anchor in chain.things(thing):
        for lineup in lineups(chain, per_size=3, anchor=anchor):
            for side in ("left", "right"):
                program = ("next", view.program, side, anchor.program, *lineup)
                yield Draft(program, "next", {"picture": view, "thing": anchor, "side": side})


def pick_nearest(chain: Chain, thing: BuiltTurn | None = None) -> Iterator[Draft]:
    view = chain.picture()
    for anchor in chain.things(thing):
        for lineup in lineups(chain, per_size=4, anchor=anchor):
            program = ("nearest", view.program, anchor.program, *lineup)
            yield Draft(program, f"nearest_of_{_degree(lineup)}", {"picture": view, "thing": anchor})


def pick_by_relation(chain: Chain, thing: BuiltTurn | None = None) -> Iterator[Draft]:
    """What a thing is wearing, holding or resting on, as the source says."""
    stated = {relation.predicate for relation in chain.referents.facts.scene.relations}
    view = chain.picture()
    for predicate in (each for each in _BINDINGS if each in stated):
        for anchor in chain.things(thing):
            for lineup in lineups(chain, per_size=4, anchor=anchor):
                slots: dict[str, Phrase | str] = {"picture": view, "thing": anchor, "predicate": predicate}
                yield Draft(("bound_to", predicate, anchor.program, *lineup), "bound_to", slots)


def pick_all_beyond(
    chain: Chain, thing: BuiltTurn | None = None, test: str = "all_beyond"
) -> Iterator[Draft]:
    view = chain.picture()
    for anchor in chain.things(thing):
        for lineup in lineups(chain, per_size=3, anchor=anchor):
            for side in ("left", "right"):
                program = (test, view.program, side, anchor.program, *lineup)
                yield Draft(program, test, {"picture": view, "thing": anchor, "side": side})


def pick_not_beyond(chain: Chain, thing: BuiltTurn | None = None) -> Iterator[Draft]:
    return pick_all_beyond(chain, thing, "not_beyond")


def pick_out_of_view(chain: Chain, picture: BuiltTurn) -> Iterator[Draft]:
    view = chain.picture(picture)
    for lineup in lineups(chain, per_size=3):
        yield Draft(("out_of_view", view.program, *lineup), "out_of_view", {"picture": view})


def pick_in_view(chain: Chain, picture: BuiltTurn) -> Iterator[Draft]:
    view = chain.picture(picture)
    for lineup in lineups(chain, per_size=3, fewest=3):
        yield Draft(("in_view", view.program, *lineup), "in_view", {"picture": view})


def pick_present_kind(chain: Chain) -> Iterator[Draft]:
    """One kind that is there, among absent ones of its own group."""
    view = chain.picture()
    for label in chain.referents.present:
        peers = chain.referents.absent_peers(label)
        if len(peers) >= OPTION_COUNT - 1:
            distractors = chain.random.sample(peers, OPTION_COUNT - 1)
            yield Draft(("present", label, *distractors), "present", {"picture": view})


def pick_absent_kind(chain: Chain) -> Iterator[Draft]:
    """One kind that is not there, from the group of one that is."""
    view = chain.picture()
    there = sorted({chain.referents.label(thing) for thing in chain.referents.things} - {"person"})
    for size in range(1, min(len(there), OPTION_COUNT - 1) + 1):
        shown = chain.random.sample(there, size)
        peers = chain.referents.absent_peers(shown[0])
        if peers:
            yield Draft(("absent", chain.random.choice(peers), *shown), "absent", {"picture": view})


def pick_commonest_kind(chain: Chain, picture: BuiltTurn | None = None) -> Iterator[Draft]:
    view, labels = chain.picture(picture), chain.referents.countable
    for size in range(2, min(len(labels), OPTION_COUNT) + 1):
        lineup = chain.random.sample(labels, size)
        for which in ("most", "fewest"):
            amount = chain.phrase("number", f"{which}_of_{'two' if size == 2 else 'many'}")
            yield Draft(("most", view.program, which, *lineup), "most", {"picture": view, "amount": amount})
