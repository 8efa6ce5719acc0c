"""Static Spatial chains: attributes, layout and number, in a scene whose contents do not change."""

from turnloom.stages.building.chain import Chain
from turnloom.stages.building.steps import claims, counts, edits, picks, questions
from turnloom.stages.building.steps.edits import EDIT_THING
from turnloom.stages.building.tasks.registry import task

PICK = (picks.pick_by_place, picks.pick_by_size, picks.pick_by_color)
WHERE = (claims.check_side, questions.ask_quarter, questions.ask_edge)
COMPARE = (claims.check_placed, questions.ask_diagonal, claims.check_size)
LOOKS = (questions.ask_attribute, claims.check_attribute)
AROUND = (counts.count_beyond, claims.check_any_beyond, counts.count_alike)
DESCRIBE = (*LOOKS, *WHERE, *COMPARE, *AROUND, claims.check_at_frame)
HOP = (picks.pick_neighbour, picks.pick_nearest, picks.pick_by_relation)
# After a turn there are many histories, so a question with four options tells far more than a yes or no.
_OF_FOUR = (questions.ask_quarter, questions.ask_edge, questions.ask_empty_half, questions.ask_diagonal)
FIND_AGAIN = (*_OF_FOUR, *_OF_FOUR, claims.check_side, claims.check_any_on_side, picks.pick_by_place)


@task("static_spatial", things=2)
def attribute_probe(chain: Chain) -> None:
    """Name a thing, then say what it is like."""
    thing = chain.add((picks.pick_by_place, picks.pick_by_size))
    chain.add(questions.ask_attribute, thing=thing)
    chain.maybe((*DESCRIBE, *EDIT_THING), 0.7, thing=thing)


@task("static_spatial", things=4)
def neighbour_hop(chain: Chain) -> None:
    """Go from a thing to its neighbour, and on from there."""
    start = chain.add(PICK)
    neighbour = chain.add(HOP, thing=start)
    neighbour = chain.maybe(HOP, 0.4, thing=neighbour) or neighbour
    chain.add((questions.ask_attribute, *WHERE, *EDIT_THING), thing=neighbour)
    chain.maybe(DESCRIBE, 0.4, thing=start)


@task("static_spatial")
def count_by_pointer(chain: Chain) -> None:
    """Count a kind that an earlier answer named, or what lies beyond a thing it named."""
    if len(chain.referents.things) < 2 or chain.random.random() < 0.7:
        kind = chain.add(picks.pick_present_kind)
        chain.add((counts.count_kind, counts.count_openly, claims.check_any_on_side), kind=kind)
    else:
        thing = chain.add(PICK)
        chain.add(AROUND, thing=thing)
        chain.maybe((*DESCRIBE, *EDIT_THING), 0.5, thing=thing)


@task("static_spatial")
def one_or_several(chain: Chain) -> None:
    """Say which kind of thing is there, and whether there is more than one."""
    chain.add(claims.check_several, kind=chain.add(picks.pick_present_kind))


@task("static_spatial", things=3)
def compare_with_named(chain: Chain) -> None:
    """Compare a named thing with others by size and place."""
    thing = chain.add(PICK)
    chain.add(COMPARE, thing=thing)
    chain.maybe((*COMPARE, picks.pick_all_beyond), 0.6, thing=thing)


@task("static_spatial", things=2)
def negation(chain: Chain) -> None:
    """Say what does not hold of a named thing."""
    thing = chain.add(PICK)
    chain.maybe(picks.pick_absent_kind, 0.3)
    chain.add((questions.ask_empty_half, picks.pick_not_beyond, counts.count_unlike), thing=thing)
    chain.maybe((*DESCRIBE, edits.mask_out), 0.5, thing=thing)


@task("static_spatial", things=2)
def distant_recall(chain: Chain) -> None:
    """Come back to a thing from the first prompt after turns about something else."""
    thing = chain.add(questions.introduce_thing)
    if turned := chain.maybe(edits.turn_picture, 0.5):
        chain.maybe(FIND_AGAIN, picture=turned)
    else:
        chain.add(chain.controls)
        chain.maybe(chain.controls, 0.5)
    chain.add((*DESCRIBE, *EDIT_THING), thing=thing)


@task("static_spatial", things=2)
def follow_topic(chain: Chain) -> None:
    """Several turns about the one thing that the first prompt introduced."""
    thing = chain.add(questions.introduce_thing)
    chain.add((*DESCRIBE, *EDIT_THING), thing=thing)
    chain.maybe(DESCRIBE, 0.7, thing=thing)


@task("static_spatial", things=2)
def name_then_describe(chain: Chain) -> None:
    """Name a thing, then answer short questions about it."""
    thing = chain.add(PICK)
    chain.add(DESCRIBE, thing=thing)
    chain.maybe(DESCRIBE, 0.8, thing=thing)
    chain.maybe((*DESCRIBE, *EDIT_THING), 0.5, thing=thing)


@task("static_spatial", things=2)
def same_question(chain: Chain) -> None:
    """Answer a question again for another thing, though it is not repeated."""
    pair = chain.maybe((picks.pick_by_size, picks.pick_by_place), 0.7)
    asked = chain.add(claims.check_side, thing=pair)
    chain.add(claims.ask_again, asked=asked, pair=pair)


@task("static_spatial", things=1)
def same_side(chain: Chain) -> None:
    """Say which side a thing is on, then what else is there."""
    side = chain.add(questions.ask_half)
    chain.add(claims.check_same_side, side=side)


@task("static_spatial")
def more_than_that(chain: Chain) -> None:
    """Count one kind, then say whether there are more of another."""
    chain.add(claims.check_more, number=chain.add(counts.count_kind))


@task("static_spatial", things=3)
def combine_answers(chain: Chain) -> None:
    """Compare the things that two earlier answers named."""
    first = chain.add(PICK)
    second = chain.add(PICK)
    if not chain.maybe(COMPARE, thing=first, other=second):
        chain.add(edits.crop_to_pair, thing=first, other=second)
    chain.maybe(EDIT_THING, 0.4, thing=chain.random.choice((first, second)))


@task("static_spatial")
def sum_of_counts(chain: Chain) -> None:
    """Add up two earlier counts."""
    first = chain.add(counts.count_kind)
    second = chain.add(counts.count_kind)
    chain.add(counts.add_counts, first=first, second=second)


@task("static_spatial", things=1)
def turn_and_locate(chain: Chain) -> None:
    """Flip or rotate the picture once or twice, and say where things now are."""
    picture = chain.add(edits.turn_picture)
    asked = chain.maybe(FIND_AGAIN, 0.4, picture=picture)
    if not asked or chain.random.random() < 0.6:
        picture = chain.maybe(edits.turn_picture, 0.7, picture=picture) or picture
        chain.add(FIND_AGAIN, picture=picture)
    chain.maybe(EDIT_THING, 0.3, picture=picture)


@task("static_spatial", things=2)
def find_after_turn(chain: Chain) -> None:
    """Find a thing that was named before the picture was flipped or rotated."""
    thing = chain.add((*PICK, questions.introduce_thing))
    picture = chain.add(edits.turn_picture)
    found = chain.add((*WHERE, edits.outline, edits.mask_out), thing=thing, picture=picture)
    if found.trace.picture is not None:
        chain.maybe(edits.turn_picture, 0.5, picture=found)


@task("static_spatial", things=2)
def crop_and_turn(chain: Chain) -> None:
    """Crop to a named thing, then work on the crop."""
    thing = chain.add((*PICK, questions.introduce_thing))
    cropped = chain.add(edits.crop_to, thing=thing)
    chain.maybe(DESCRIBE, 0.5, thing=thing)
    chain.add(edits.turn_picture, picture=cropped)


@task("static_spatial", things=2)
def outline_and_ask(chain: Chain) -> None:
    """Outline a thing, then answer about what is in the box."""
    boxed = chain.add(edits.outline)
    asked = chain.add((*DESCRIBE, *HOP), thing=boxed)
    if asked.trace.answer and asked.trace.answer.sort == "thing":
        chain.maybe((questions.ask_attribute, *WHERE), thing=asked)
    elif turned := chain.maybe(edits.turn_picture, 0.6, picture=boxed):
        chain.maybe(FIND_AGAIN, picture=turned)


@task("static_spatial")
def hide_and_recount(chain: Chain) -> None:
    """Cut off or cover part of the picture, then say what is left."""
    picture = chain.add((edits.crop_half, edits.crop_half, edits.mask_out))
    chain.add((counts.count_kind, picks.pick_out_of_view, claims.check_in_view), picture=picture)
    if turned := chain.maybe(edits.turn_picture, 0.5, picture=picture):
        chain.maybe(FIND_AGAIN, picture=turned)


@task("static_spatial", things=2)
def marking_rule(chain: Chain) -> None:
    """Follow a standing instruction in several variants of one source picture."""
    rule = chain.add(edits.define_marking)
    thing = chain.maybe(PICK, 0.5)
    chain.add(edits.mark, rule=rule, thing=thing)
    chain.maybe(edits.mark, 0.6, rule=rule)


@task("static_spatial", things=2)
def home_edge_rule(chain: Chain) -> None:
    """Keep using a word that the first prompt defined."""
    rule = chain.add(edits.define_home_edge)
    if chain.random.random() < 0.5:
        chain.add(edits.pick_by_home_edge, rule=rule, picture=chain.add(edits.turn_picture))
    else:
        chain.maybe(DESCRIBE, 0.7, thing=rule)
        cropped = chain.add(edits.crop_to_home_half, rule=rule)
        chain.maybe((counts.count_kind, picks.pick_in_view), picture=cropped)


@task("static_spatial", things=2)
def edit_sequence(chain: Chain) -> None:
    """Two or three edits, each on the last one's picture, with no questions between."""
    picture = chain.add((edits.outline, edits.mask_out, edits.turn_picture))
    picture = chain.add((*EDIT_THING, edits.turn_picture), picture=picture)
    chain.maybe((*EDIT_THING, edits.turn_picture, edits.crop_half), 0.5, picture=picture)
