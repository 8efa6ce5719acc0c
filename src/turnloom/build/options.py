"""Choosing a turn's options, so that as many as possible are right under some other history."""

from collections.abc import Collection, Sequence
from random import Random

from turnloom.programs.values import Answer

OPTION_COUNT = 4


def choose_options(
    answer: Answer, rivals: Sequence[Sequence[Answer]], plausible: Collection[str], random: Random
) -> tuple[str, ...]:
    """Options in random order. `rivals` has, for each parent, the golds under its other histories."""
    if not answer.wrong and not answer.multiple:
        return ()
    if answer.fixed_options or len(answer.wrong) < OPTION_COUNT:
        options = [*answer.right, *answer.wrong]
    elif answer.sort == "number":
        options = _run_of_numbers(answer, rivals, random)
    else:
        options = _compatible(answer, rivals, plausible, random)
    random.shuffle(options)
    return tuple(options)


def _run_of_numbers(answer: Answer, rivals: Sequence[Sequence[Answer]], random: Random) -> list[str]:
    """Neighbouring numbers, so that none stands out. Zero is offered only if it is ever right."""
    gold = int(answer.right[0])
    others = [{int(rival.right[0]) for rival in golds} for golds in rivals]
    lowest = 0 if gold == 0 or any(0 in golds for golds in others) else 1
    runs = [
        range(start, start + OPTION_COUNT) for start in range(max(lowest, gold - OPTION_COUNT + 1), gold + 1)
    ]
    runs = [run for run in runs if answer.fits(tuple(map(str, run)))]
    if not runs:
        return _compatible(answer, rivals, [str(number) for number in range(lowest, gold + 5)], random)
    random.shuffle(runs)
    best = max(runs, key=lambda run: [min(2, len(golds.intersection(run) - {gold})) for golds in others])
    return [str(number) for number in best]


def _compatible(
    answer: Answer, rivals: Sequence[Sequence[Answer]], plausible: Collection[str], random: Random
) -> list[str]:
    options, golds = list(answer.right), [answer]
    # Each parent gets its first rival before any gets a second.
    by_rank = sorted(
        ((rank, rival) for each in rivals for rank, rival in enumerate(each)), key=lambda r: r[0]
    )
    for _, rival in by_rank:
        wider = (*options, *rival.right)
        room = len(options) < OPTION_COUNT and rival.right[0] not in options
        if room and all(gold.fits(wider) for gold in (*golds, rival)):
            options, golds = list(wider), [*golds, rival]
    spare = [text for text in answer.wrong if text not in options and all(text in g.wrong for g in golds)]
    random.shuffle(spare)
    spare.sort(key=lambda text: text not in plausible)
    return (options + spare)[:OPTION_COUNT]
