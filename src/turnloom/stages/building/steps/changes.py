"""Image turns that change what a photograph shows, and questions on what the model was free to draw."""

from collections.abc import Iterator
from itertools import combinations, product

from turnloom.drawing.composites import PAINTS
from turnloom.language.english import NUMBER_WORDS, counted, listed, plural
from turnloom.language.lexicon import lexicon
from turnloom.stages.building.chain import Chain
from turnloom.stages.building.draft import BuiltTurn, Draft, Phrase

# Small, easy to count, and at home in any picture.
_FREE_THINGS = ("balloon", "butterfly", "soap bubble", "paper airplane")
_MOST_FREE = 4
# As a share of the picture: beside anything larger, there is no room for more.
_LARGEST_ADDED = 0.3


def remove(chain: Chain, thing: BuiltTurn | None = None, picture: BuiltTurn | None = None) -> Iterator[Draft]:
    view = chain.picture(picture)
    for subject in chain.things(thing):
        if subject.program[1] not in lexicon().one_each:
            yield Draft(
                ("remove", view.program, subject.program), "remove", {"picture": view, "thing": subject}
            )


def add_more(chain: Chain, picture: BuiltTurn | None = None) -> Iterator[Draft]:
    """More of a kind that is there already, so that the total needs both the photo and the history."""
    view, facts = chain.picture(picture), chain.referents.facts
    removed = {
        placed.label for placed in getattr(view.shows, "objects", {}).values() if placed.shown == "gone"
    }
    for label in (each for each in chain.referents.countable if each not in removed):
        has_room = max(map(facts.share, facts.by_label[label])) <= _LARGEST_ADDED
        if has_room and label not in lexicon().fixed and label not in lexicon().sprawling:
            for number in (1, 2, 3):
                things = counted(number, lexicon().name(label)).replace(" ", " more ", 1)
                things = things.replace("one more", "another", 1)
                yield Draft(("add", view.program, label, number), "add", {"picture": view, "things": things})


def move(chain: Chain, thing: BuiltTurn | None = None, picture: BuiltTurn | None = None) -> Iterator[Draft]:
    view = chain.picture(picture)
    for subject, anchor, side in product(chain.things(thing), chain.things(), ("left", "right")):
        if subject.alone != anchor.alone:
            program = ("move", view.program, subject.program, side, anchor.program)
            yield Draft(program, "move", {"picture": view, "thing": subject, "side": side, "other": anchor})


def move_across(
    chain: Chain, thing: BuiltTurn | None = None, picture: BuiltTurn | None = None
) -> Iterator[Draft]:
    view = chain.picture(picture)
    for subject, side in product(chain.things(thing), ("left", "right")):
        program = ("move_across", view.program, subject.program, side)
        yield Draft(program, "move_across", {"picture": view, "thing": subject, "side": side})


def recolor(
    chain: Chain, thing: BuiltTurn | None = None, picture: BuiltTurn | None = None
) -> Iterator[Draft]:
    """For chains that need references, since only a cutout says which colours a thing does not have."""
    view = chain.picture(picture)
    for subject, color in product(chain.things(thing), PAINTS):
        if "color" not in subject.program:
            slots: dict[str, Phrase | str] = {"picture": view, "thing": subject, "color": color}
            yield Draft(("recolor", view.program, subject.program, color), "recolor", slots)


def swap(chain: Chain, picture: BuiltTurn | None = None) -> Iterator[Draft]:
    view = chain.picture(picture)
    for first, second in combinations(chain.things(), 2):
        program = ("swap", view.program, first.program, second.program)
        yield Draft(program, "swap", {"picture": view, "thing": first, "other": second})


def borrow_color(
    chain: Chain, thing: BuiltTurn | None = None, picture: BuiltTurn | None = None
) -> Iterator[Draft]:
    """Paint one thing in the colour of another, which the prompt does not name."""
    view = chain.picture(picture)
    models = [named for named in chain.things() if "color" not in named.program]
    for subject in chain.things(thing):
        for model in models:
            if "color" not in subject.program and subject.alone != model.alone:
                program = (
                    "recolor",
                    view.program,
                    subject.program,
                    ("color_of", view.program, model.program),
                )
                yield Draft(program, "borrow_color", {"picture": view, "thing": subject, "other": model})


def undo(chain: Chain, first: BuiltTurn, second: BuiltTurn) -> Iterator[Draft]:
    """Take back one of exactly two edits, of which the second built on the first."""
    if sum(built.trace.picture is not None for built in chain.built) == 2:
        history = {"history": Phrase(None, "", None)}
        yield Draft(("restore", ("picture", first.number)), "undo_last", history)
        yield Draft(("undo_first", ("picture", second.number)), "undo_first", history)


def recolor_freely(chain: Chain, thing: BuiltTurn | None = None) -> Iterator[Draft]:
    view = chain.picture()
    for subject in chain.things(thing)[:4]:
        colors = tuple(chain.random.sample(list(PAINTS), 4))
        for index in range(len(colors)):
            if "color" not in subject.program:
                program = ("free_recolor", view.program, subject.program, index, *colors)
                slots: dict[str, Phrase | str] = {
                    "picture": view,
                    "thing": subject,
                    "colors": listed(colors, "or"),
                }
                yield Draft(program, "free_recolor", slots)


def ask_new_color(chain: Chain, picture: BuiltTurn) -> Iterator[Draft]:
    view = chain.picture(picture)
    if len(list(picture.histories("state"))) == len(picture.draft.program[4:]) - 1:
        yield Draft(("new_color", view.program, *picture.draft.program[4:]), "new_color", {"picture": view})


def add_freely(chain: Chain, like: BuiltTurn | None = None) -> Iterator[Draft]:
    """Add some things of the model's own count; `like` is an earlier such turn, whose kind is kept."""
    view = chain.picture()
    label = like.draft.program[2] if like else chain.random.choice(_FREE_THINGS)
    slots: dict[str, Phrase | str] = {
        "picture": view,
        "things": plural(label),
        "most": NUMBER_WORDS[_MOST_FREE],
    }
    for number in range(1, _MOST_FREE + 1):
        yield Draft(("free_add", view.program, label, number, _MOST_FREE), "free_add", slots)


def ask_added(chain: Chain, picture: BuiltTurn) -> Iterator[Draft]:
    view = chain.picture(picture)
    yield Draft(("added", view.program), "count", {"picture": view, "kinds": picture.draft.slots["things"]})


def compare_added(chain: Chain, first: BuiltTurn, second: BuiltTurn) -> Iterator[Draft]:
    if sum(built.trace.picture is not None for built in chain.built) == 2:
        program = ("more_added", ("picture", first.number), ("picture", second.number))
        yield Draft(program, "more_added", {"things": first.draft.slots["things"]})
