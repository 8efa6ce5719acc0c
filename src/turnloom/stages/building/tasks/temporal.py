"""Temporal Causal chains on photographs: a tracked series of changes, and their consequences."""

from turnloom.stages.building.chain import Chain
from turnloom.stages.building.steps import changes, claims, counts, picks, questions
from turnloom.stages.building.tasks.registry import task

CHANGE_NUMBER = (changes.add_more, changes.remove)
DRAWN_CHANGES = (*CHANGE_NUMBER, changes.move_across, changes.recolor)
RECOUNT = (counts.count_kind, counts.count_kind, counts.count_openly, picks.pick_commonest_kind)
REPLACE = (questions.ask_half, claims.check_placed, picks.pick_across, picks.pick_neighbour)


@task("temporal_causal")
def add_and_count(chain: Chain) -> None:
    """Add things, perhaps twice, and count the result."""
    picture = chain.add(changes.add_more)
    picture = chain.maybe(changes.add_more, 0.4, picture=picture) or picture
    chain.add(RECOUNT, picture=picture)


@task("temporal_causal", things=1)
def remove_and_count(chain: Chain) -> None:
    """Remove a thing, perhaps make another change, and count what is left."""
    picture = chain.add(changes.remove)
    picture = chain.maybe(CHANGE_NUMBER, 0.6, picture=picture) or picture
    chain.add(RECOUNT, picture=picture)


@task("temporal_causal", things=3)
def swap_places(chain: Chain) -> None:
    """Swap two things, perhaps twice, and say where things now stand."""
    picture = chain.add(changes.swap)
    picture = chain.maybe(changes.swap, 0.4, picture=picture) or picture
    chain.add(REPLACE, picture=picture)
    chain.maybe(REPLACE, 0.4, picture=picture)


@task("temporal_causal", things=2)
def move_and_compare(chain: Chain) -> None:
    """Move one thing beside another, and say where it now is."""
    picture = chain.add(changes.move)
    picture = chain.maybe((changes.move, changes.remove), 0.4, picture=picture) or picture
    chain.add(REPLACE, picture=picture)


@task("temporal_causal")
def undo_an_edit(chain: Chain) -> None:
    """Make two changes, take one back, and answer about the result."""
    first = chain.add((*CHANGE_NUMBER, changes.swap))
    second = chain.add(CHANGE_NUMBER, picture=first)
    undone = chain.add(changes.undo, first=first, second=second)
    chain.add((*RECOUNT, *REPLACE), picture=undone)


@task("temporal_causal")
def earlier_state(chain: Chain) -> None:
    """Make several changes, then answer about a picture that has since been changed."""
    first = chain.add(CHANGE_NUMBER)
    last = chain.add(CHANGE_NUMBER, picture=first)
    last = chain.maybe(CHANGE_NUMBER, 0.3, picture=last) or last
    chain.add(RECOUNT, picture=first)
    chain.maybe(RECOUNT, 0.6, picture=last)


@task("temporal_causal", things=3)
def borrowed_color(chain: Chain) -> None:
    """Paint one thing like another, and say what follows."""
    picture = chain.add(changes.borrow_color)
    picture = chain.maybe(changes.borrow_color, 0.3, picture=picture) or picture
    chain.add((questions.ask_color, counts.count_colored), picture=picture)


@task("temporal_causal", things=1)
def move_and_look(chain: Chain) -> None:
    """Move a thing to the other side, and say what is where."""
    picture = chain.add(changes.move_across)
    picture = chain.maybe((changes.move_across, changes.remove), 0.3, picture=picture) or picture
    chain.add((claims.check_any_on_side, counts.count_on_side, claims.check_placed), picture=picture)


@task("temporal_causal", needs="cutouts", things=1)
def change_in_turn(chain: Chain) -> None:
    """Make one change and then another, and perhaps take one back."""
    first = chain.add(DRAWN_CHANGES)
    second = chain.add((*DRAWN_CHANGES, changes.borrow_color), picture=first)
    chain.maybe(changes.undo, 0.6, first=first, second=second)
