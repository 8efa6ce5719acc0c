"""A task type of your own. Build it with `turnloom build builders/example/spotlight.toml`.

A step yields every turn of one kind that could come next. turnloom runs each program for its gold, drops
those with no clear answer, finds the edges, and proves each with another turn from the earlier step.
"""

from itertools import combinations

import turnloom

turnloom.add_wordings(
    "spotlight",
    [
        "Imagine a light shining in from the {side} edge of {picture}. Which of these does it reach first?",
        "A light sweeps across {picture} from the {side}. Which of these is lit first?",
        "Scan {picture} from its {side} edge. Which of these do you meet first?",
        "Coming in from the {side} of {picture}, which of these is first?",
    ],
)


def first_lit(chain):
    picture = chain.picture()
    for pair in combinations(chain.things(), 2):
        for side in ("left", "right", "top", "bottom"):
            program = ("extreme", picture.program, side, *(thing.program for thing in pair))
            yield turnloom.Draft(program, "spotlight", {"picture": picture, "side": side})


def frame_it(chain, lit):
    picture = chain.picture()
    # Given an earlier turn, `things` gives pointers such as "the one you just named".
    for thing in chain.things(lit):
        program = ("outline", picture.program, thing.program, "yellow")
        yield turnloom.Draft(program, "outline", {"picture": picture, "thing": thing, "ink": "yellow"})


@turnloom.task("static_spatial", things=2)
def spotlight(chain):
    """Say which thing a light reaches first, then frame it."""
    lit = chain.add(first_lit)
    chain.add(frame_it, lit=lit)
