"""Brings an item into line with a corrected scene, keeping its wording."""

from msgspec.structs import replace

from turnloom.programs.facts import Facts
from turnloom.programs.interpreter import Run, parse_program, run_program
from turnloom.programs.proof import problems, under_witness, witness_reply
from turnloom.programs.values import VoidError
from turnloom.records.item import Edge, Item, Turn, item_id
from turnloom.records.premise import Premise
from turnloom.records.scene import Scene


def mended(item: Item, scene: Scene) -> Item | None:
    """The same turns with the golds that the scene now gives, if they can all be proved again.

    Twins and rubrics word what earlier answers named, so an answer that is pointed at may not change.
    The prompts of concept and cycle items state their facts, and so are always built again.
    """
    if item.kind != "chain":
        return None
    facts = Facts(scene)
    history: list[Run] = []
    turns: list[Turn] = []
    premises: dict[Premise, None] = {}
    try:
        for turn in item.turns:
            run = run_program(parse_program(turn.program), facts, tuple(history))
            history.append(run)
            premises.update(run.premises)
            if any(
                turns[edge.turn - 1].answers != item.turns[edge.turn - 1].answers for edge in turn.depends_on
            ):
                return None
            turns.append(_mended_turn(turn, run, premises))
    except VoidError:
        return None
    again = replace(item, id=item_id(turns), turns=tuple(turns), premises=tuple(premises))
    return None if problems(again, scene) else again


def _mended_turn(turn: Turn, run: Run, premises: dict[Premise, None]) -> Turn:
    edges = tuple(_mended_edge(turn, edge, run, premises) for edge in turn.depends_on)
    if run.answer is None or turn.dynamic or set(run.answer.right) == set(turn.answers):
        return replace(turn, depends_on=edges)
    options, right = turn.options, run.answer.right
    if options and right[0] not in options:
        options = tuple(right[0] if option in turn.answers else option for option in options)
    return replace(turn, options=options, answers=right, depends_on=edges, floor=None)


def _mended_edge(turn: Turn, edge: Edge, run: Run, premises: dict[Premise, None]) -> Edge:
    if edge.witness is None:
        return edge
    other = run_program(parse_program(edge.witness.program), run.facts, run.history[: edge.turn - 1])
    later = under_witness(parse_program(turn.program), run.history, edge.turn, other)
    premises.update({**other.premises, **later.premises})
    return replace(edge, witness=replace(edge.witness, answers=witness_reply(other), then=later.gold_text))
