"""Hybrid chains on photographs: layout and change together, and turns on what the model chose itself."""

from turnloom.stages.building.chain import Chain
from turnloom.stages.building.steps import changes, claims, edits, picks, questions
from turnloom.stages.building.tasks.registry import task
from turnloom.stages.building.tasks.static import COMPARE, DESCRIBE, FIND_AGAIN, PICK, WHERE
from turnloom.stages.building.tasks.temporal import DRAWN_CHANGES, RECOUNT, REPLACE


@task("hybrid", things=2)
def name_then_remove(chain: Chain) -> None:
    """Find a thing by its place or size, remove it, and answer about what is left."""
    thing = chain.add(PICK)
    chain.maybe(DESCRIBE, 0.4, thing=thing)
    picture = chain.add(changes.remove, thing=thing)
    chain.add(RECOUNT, picture=picture)


@task("hybrid", things=3)
def name_then_move(chain: Chain) -> None:
    """Find a thing, move it, and compare it with the others."""
    thing = chain.add((picks.pick_by_size, picks.pick_by_color, picks.pick_by_place))
    picture = chain.add(changes.move, thing=thing)
    chain.add(REPLACE, picture=picture)


@task("hybrid", things=2)
def change_then_crop(chain: Chain) -> None:
    """Remove or swap things, cut the picture in half, and say what is still there."""
    changed = chain.add((changes.remove, changes.swap))
    cropped = chain.add(edits.crop_half, picture=changed)
    chain.add((picks.pick_in_view, claims.check_in_view, *RECOUNT), picture=cropped)


@task("hybrid", needs="cutouts", things=2)
def name_then_paint(chain: Chain) -> None:
    """Find a thing by its place or size, repaint it, and go on with the result."""
    thing = chain.add(PICK)
    chain.maybe(DESCRIBE, 0.8, thing=thing)
    picture = chain.add(changes.recolor, thing=thing)
    chain.maybe((edits.crop_to, edits.outline), 0.5, thing=thing, picture=picture)


@task("hybrid", needs="cutouts", things=1)
def change_then_turn(chain: Chain) -> None:
    """Change what the photograph holds, then mirror or rotate it, which must keep the change."""
    picture = chain.add(edits.turn_picture, picture=chain.add(DRAWN_CHANGES))
    # Where a moved thing is after a turn depends on the height that the model gave it.
    if chain.built[0].draft.template != "move_across":
        chain.maybe((*FIND_AGAIN, *RECOUNT), picture=picture)


@task("hybrid", things=2)
def own_choice(chain: Chain) -> None:
    """Pick any thing, then answer about the one picked."""
    thing = chain.add(picks.pick_freely)
    chain.add((questions.ask_attribute, *WHERE, *COMPARE), thing=thing)
    chain.maybe(DESCRIBE, 0.6, thing=thing)


@task("hybrid", things=2)
def read_back_color(chain: Chain) -> None:
    """Paint a thing in any colour, and later say which it was."""
    thing = chain.maybe(PICK, 0.5)
    picture = chain.add(changes.recolor_freely, thing=thing)
    chain.maybe(DESCRIBE, 0.7, thing=thing)
    chain.add(changes.ask_new_color, picture=picture)


@task("hybrid", things=2)
def compare_own_drawings(chain: Chain) -> None:
    """Add any number of things twice over, then count and compare the two pictures."""
    chain.add(chain.controls)
    first = chain.add(changes.add_freely)
    second = chain.add(changes.add_freely, like=first)
    chain.add(changes.compare_added, first=first, second=second)
    chain.maybe(changes.ask_added, 0.5, picture=chain.random.choice((first, second)))
