"""Follow-through: scores a reply by the model's own answers and pictures, so that a mistake counts once."""

from collections.abc import Mapping
from contextlib import suppress

from msgspec.structs import replace

from turnloom.drawing.likeness import is_blank
from turnloom.models.chat import opened
from turnloom.programs.interpreter import program_text
from turnloom.programs.replay import Gold
from turnloom.records.item import Turn
from turnloom.stages.evaluate.calls import Reply
from turnloom.stages.evaluate.grading.photographs import mistaken_program
from turnloom.stages.evaluate.grading.scoring import Past, Played, Scorer, ancestors, state_in, world_of
from turnloom.stages.evaluate.strategies import prompts


def followed_score(scorer: Scorer, turn: Turn, reply: Reply, past: Past, score: float | None) -> float | None:
    """`score` is against the fixed gold, which after a wrong picture counts too.

    None where the earlier replies leave no gold, whatever this one is.
    """
    if score is None:
        return None
    gold: Gold | None = scorer.fixed(turn)
    readers = (*ancestors(scorer.item, turn), turn)
    used = {edge.turn for reader in readers for edge in reader.depends_on if edge.kind == "answer"}
    if turn.dynamic:
        gold = scorer.replayed(turn, past)
    elif any(past[number].named is not None for number in used):
        gold = scorer.replayed(turn, past)
        score = _score(scorer, gold, turn, reply, past)
    if gold is None or score is None or not (misdrawn := _misdrawn(scorer, turn, past)):
        return score
    theirs = _gold_after(scorer, turn, past, misdrawn)
    if turn.output == "text" or (theirs and world_of(theirs.drawing)):
        excused = _score(scorer, theirs, turn, reply, past)
    else:
        excused = _faithfulness(scorer, theirs or gold, turn, reply, past, misdrawn, is_right=score == 1)
    return None if excused is None else max(score, excused)


def as_drawn(
    scorer: Scorer, turn: Turn, reply: Reply, past: Past, score: float | None, followed: float | None
) -> Played:
    """The model's own picture, as later turns find it."""
    played = Played(reply, score=score)
    if not (played.is_misdrawn and reply.picture and turn.program):
        return played
    gold = scorer.replayed(turn, past) if turn.dynamic else scorer.fixed(turn)
    drawing, shows = gold.drawing if gold else None, None
    if world := world_of(drawing):
        if state := state_in(reply.picture, world["world"]):
            shows = program_text(("world", world["world"], state))
    elif followed == 1:
        shows = turn.program
    elif edit := scorer.photographs.edit(drawing):
        own = scorer.own_picture(turn, past, drawing)
        shows = mistaken_program(turn, own[1] if own else edit.before, opened(reply.picture))
    return Played(reply, score=score, shows=shows)


def _score(scorer: Scorer, gold: Gold | None, turn: Turn, reply: Reply, past: Past) -> float | None:
    if gold is None:
        return None
    aimed = turn if gold.rubric == turn.rubric else replace(turn, reference_image=None)
    return scorer.against(gold, aimed, reply, past).score


def _misdrawn(scorer: Scorer, turn: Turn, past: Past) -> dict[int, Played]:
    """The wrong pictures that a turn builds on, and the wrong ones that those were made from."""
    found: dict[int, Played] = {}
    for edge in turn.depends_on:
        if edge.kind == "state" and (played := past[edge.turn]).is_misdrawn:
            if played.shows and not played.shows.startswith('["world"'):
                found |= _misdrawn(scorer, scorer.item.turns[edge.turn - 1], past)
            found[edge.turn] = played
    return dict(sorted(found.items()))


def _gold_after(scorer: Scorer, turn: Turn, past: Past, misdrawn: Mapping[int, Played]) -> Gold | None:
    programs = {number: played.shows for number, played in misdrawn.items() if played.shows}
    if len(programs) == len(misdrawn):
        # A state that is read from a picture may be one that the world's rules never reach.
        with suppress(LookupError, ValueError):
            return scorer.replayed(turn, past, programs)
    return None


def _faithfulness(
    scorer: Scorer,
    gold: Gold,
    turn: Turn,
    reply: Reply,
    past: Past,
    misdrawn: Mapping[int, Played],
    *,
    is_right: bool,
) -> float | None:
    """Whether the reply is the requested edit of the model's own picture: by its pixels, or by the judge."""
    earlier = {number: played.reply.picture or b"" for number, played in misdrawn.items()}
    edit = scorer.photographs.edit(gold.drawing)
    own = scorer.own_picture(turn, past, scorer.fixed(turn).drawing or gold.drawing)
    edit = edit.of(own[1]) if edit and own else None
    if not (edit or scorer.judge) or not reply.picture or is_blank(opened(earlier[max(earlier)])):
        return None
    verdict = is_right or (edit.verdict(opened(reply.picture)) if edit else None)
    if verdict is not None:
        return float(verdict)
    if scorer.judge is None:
        return None
    context = [
        (f"what came of the earlier request {scorer.item.turns[number - 1].prompt!r}", picture)
        for number, picture in earlier.items()
    ]
    return scorer.judge.grade(turn.prompt, (prompts()["faithful"],), context, reply)
