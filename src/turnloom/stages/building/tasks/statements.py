"""Chains that keep people's questions and captions. Another thing, or another picture, gives the witness."""

from functools import partial

from turnloom.language import forms
from turnloom.stages.building.chain import Chain, Step
from turnloom.stages.building.draft import BuiltTurn, StuckError
from turnloom.stages.building.steps import picks, statements
from turnloom.stages.building.steps.edits import EDIT_THING
from turnloom.stages.building.tasks.registry import task
from turnloom.stages.building.tasks.static import WHERE

FIND_PICTURE = (statements.find_by_caption, statements.find_noun)


@task("static_spatial", needs="statements", things=2)
def name_then_ask(chain: Chain) -> None:
    """Name a thing by its place or size, then answer what a person asked or wrote of it."""
    thing = chain.add((picks.pick_by_place, picks.pick_by_size))
    chain.add(statements.ask_of_thing, thing=thing)
    chain.maybe((*WHERE, *EDIT_THING), 0.5, thing=thing)


@task("static_spatial", needs="pair")
def find_then_ask(chain: Chain) -> None:
    """Find a thing in one of two pictures, then answer what a person asked or wrote of it."""
    subject = _each_in_turn(chain, statements.find_subject)
    chain.add(statements.ask_of_subject, subject=subject)
    if not chain.maybe(statements.ask_of_subject, subject=subject):
        chain.maybe((statements.ask_of_picture, statements.turn_picked), 0.5, picked=subject)


@task("static_spatial", needs="pair")
def stay_on_picture(chain: Chain) -> None:
    """Answer people's questions on one of two pictures, which only the first turn singles out."""
    picked = chain.add((statements.open_on_picture, *FIND_PICTURE))
    chain.add(statements.ask_of_picture, picked=picked)
    chain.maybe(statements.ask_of_picture, picked=picked)


@task("static_spatial", needs="pair")
def match_caption(chain: Chain) -> None:
    """Pick the picture that a caption describes, then say what its other captions agree on, or turn it."""
    picked = chain.add(statements.find_by_caption)
    if not chain.maybe(statements.ask_of_picture, picked=picked):
        chain.add(statements.turn_picked, picked=picked)


@task("hybrid", needs="pair")
def mirror_then_describe(chain: Chain) -> None:
    """Mirror one of two pictures, then pick its caption or answer a person's question on it."""
    chain.add(statements.ask_of_mirrored, picked=_each_in_turn(chain, statements.mirror_one))


@task("temporal_causal", needs="pair")
def find_then_add(chain: Chain) -> None:
    """Find the picture with the things that people counted, add to them, and count the result."""
    subject = _each_in_turn(chain, partial(statements.find_subject, form=forms.COUNT))
    chain.add(statements.count_with_added, picture=chain.add(statements.add_more, subject=subject))


def _each_in_turn(chain: Chain, step: Step) -> BuiltTurn:
    """Open with another draft in each round, so that both pictures' answers are golds."""
    drafts = list(step(chain))
    usable = [draft for draft in drafts if draft.slots.get("source") != "model"]
    if not usable:
        raise StuckError("no_agreement")
    chosen = usable[chain.round % len(usable)]
    return chain.add_draft(
        chosen, chain.random.randrange(10_000), [each for each in drafts if each is not chosen]
    )
