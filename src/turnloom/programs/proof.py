"""Re-proves a stored item from its programs and its scene."""

from collections.abc import Iterator, Sequence

import msgspec
from msgspec.structs import replace

from turnloom.language.english import mentions
from turnloom.programs.facts import NO_SCENE, Facts
from turnloom.programs.interpreter import Trace, evaluate, parse_program, run_program
from turnloom.programs.rules import Rules
from turnloom.programs.values import Expression, PhotoState, VoidError, drawing_of
from turnloom.programs.wording_checks import pointer_problem, twin_problem, witness_problem
from turnloom.records.item import Edge, Evidence, Item, Turn, aside_id, item_id
from turnloom.records.scene import Scene

# A stored program is outside input, and can fail in any of these ways.
_MALFORMED = (LookupError, TypeError, ValueError, AttributeError, ArithmeticError, RecursionError)


def under_witness(program: Expression, history: Sequence[Trace], turn: int, other: Trace) -> Trace:
    """Run a program with `other` in place of one earlier turn, and every other turn held fixed."""
    return run_program(program, other.facts, [*history[: turn - 1], other, *history[turn:]])


def is_witness(trace: Trace, changed: Trace, options: tuple[str, ...]) -> bool:
    """Whether `changed`, the same turn under another history, has another gold among the same options."""
    return changed.gold != trace.gold and (changed.answer is None or changed.answer.fits(options))


def is_inert(
    program: Expression, gold: object, history: Sequence[Trace], turn: int, edit: Expression
) -> bool:
    """Whether the gold would be the same had `edit`, the program of an earlier turn, not been carried out."""
    earlier = history[turn - 1]
    if earlier.free or len(edit) < 2 or type(edit[1]) is not tuple or edit[0] in ("restore", "undo_first"):
        return False
    try:
        before = evaluate(edit[1], earlier.facts, history[: turn - 1])
        if type(before) is not type(earlier.picture):
            return False
        return under_witness(program, history, turn, replace(earlier, picture=before)).gold == gold
    except (VoidError, ValueError):
        return False


def problems(item: Item, scene: Scene | None, rules: Rules) -> list[str]:
    """Everything that is wrong with an item; nothing if its golds and edges are proved."""
    found = []
    if item.id != item_id(item.turns):
        found.append("its id does not match its pictures, wording, options and answers")
    if any(turn.illustrator for turn in item.turns) and item.origin != "model":
        found.append("a model drew a picture of it, and its origin does not say so")
    if item.rules and item.asides != aside_id(item.turns):
        found.append("its twins or witnesses are not worded as they were built")
    if [turn.turn for turn in item.turns] != list(range(1, len(item.turns) + 1)) or not item.turns:
        return [*found, "its turns do not count up from 1"]
    if item.scene is not None and scene is None:
        return [*found, f"its scene {item.scene} is missing"]
    facts = Facts(scene or NO_SCENE, rules)
    if not item.scene and not any(turn.program for turn in item.turns):
        return found + [f"turn {t.turn}: {p}" for t in item.turns for p in _declared_problems(t)]
    history: list[Trace] = []
    for turn in item.turns:
        try:
            program = parse_program(turn.program)
            trace = run_program(program, facts, tuple(history))
            found += [
                f"turn {turn.turn}: {problem}" for problem in _turn_problems(item, turn, program, trace)
            ]
        except VoidError as error:
            return [*found, f"turn {turn.turn}: the scene gives it no clear answer ({error.reason})"]
        except (msgspec.MsgspecError, *_MALFORMED) as error:
            return [*found, f"turn {turn.turn}: its program cannot run ({error!r})"]
        history.append(trace)
    return found


def _declared_problems(turn: Turn) -> Iterator[str]:
    """An imported dialogue has no programs, so it may claim no proof."""
    if any(edge.evidence != "declared" or not 1 <= edge.turn < turn.turn for edge in turn.depends_on):
        yield "without a program, an edge can only be declared, and must point to an earlier turn"
    if turn.options and not set(turn.answers) <= set(turn.options):
        yield "its answer is not among its options"


def _turn_problems(item: Item, turn: Turn, program: Expression, trace: Trace) -> Iterator[str]:
    yield from _gold_problems(turn, trace)
    if problem := twin_problem(turn, trace):
        yield f"its standalone twin {problem}"
    stated = sorted((edge.turn, edge.kind) for edge in turn.depends_on)
    if stated != sorted(trace.reads.items()):
        yield f"it states the edges {stated}, but its program reads {sorted(trace.reads.items())}"
        return
    for edge in turn.depends_on:
        if problem := _edge_problem(turn, edge, item.turns[edge.turn - 1], program, trace):
            yield f"its edge from turn {edge.turn} {problem}"


def _gold_problems(turn: Turn, trace: Trace) -> Iterator[str]:
    if turn.dynamic != is_dynamic(trace):
        yield "it is wrongly marked as dynamic or as fixed"
    if trace.from_source == "model":
        yield "its gold is a model's answer"
    elif turn.from_source not in (None, trace.from_source):
        yield f"its gold is not from a {turn.from_source}"
    if (turn.output == "text") != (trace.answer is not None):
        yield f"its program gives no {turn.output}"
    elif trace.answer is not None:
        expected = () if turn.dynamic else trace.answer.right
        if sorted(turn.answers) != sorted(expected):
            yield f"its answer is {list(turn.answers)}, but its program gives {list(expected)}"
        if len(set(turn.options)) != len(turn.options) or not trace.answer.fits(turn.options):
            yield "its options must hold the answer, and otherwise only what is known to be false"
    elif trace.picture is not None:
        drawing = None if trace.free or trace.follows else drawing_of(trace.picture)
        # An item that was built before its picture had cutouts is as right without a composite.
        may_lack = isinstance(trace.picture, PhotoState) and trace.picture.is_composite
        if turn.illustrator:
            if trace.free or trace.follows or (drawing and not may_lack) or not turn.reference_image:
                yield "it cannot have a model's reference picture"
        elif turn.reference_image != (drawing and drawing.name) and (turn.reference_image or not may_lack):
            yield "its reference picture is not the one that its program draws"


def evidence_for(trace: Trace, turn: int) -> Evidence:
    return "bridge" if turn in trace.bridged else "declared" if turn in trace.declared else "witness"


def is_dynamic(trace: Trace) -> bool:
    return trace.follows is not None or trace.free == "choice"


def _edge_problem(turn: Turn, edge: Edge, parent: Turn, program: Expression, trace: Trace) -> str | None:
    expected = evidence_for(trace, edge.turn)
    if edge.evidence != expected:
        return f"claims {edge.evidence} evidence, where it can have only {expected}"
    if expected == "bridge":
        hidden = trace.bridged[edge.turn]
        leaked = any(mentions(text, hidden) for text in (turn.prompt, *turn.options))
        return f"is given away: the turn mentions '{hidden}'" if leaked else None
    if expected == "declared":
        return None
    if edge.inert and not is_inert(
        program, trace.gold, trace.history, edge.turn, parse_program(parent.program)
    ):
        return "is wrongly marked as inert"
    if edge.witness is None:
        return "has no witness"
    try:
        other = run_program(parse_program(edge.witness.program), trace.facts, trace.history[: edge.turn - 1])
        changed = under_witness(program, trace.history, edge.turn, other)
    except VoidError as error:
        return f"has a witness with no clear answer ({error.reason})"
    if not is_witness(trace, changed, turn.options):
        return "has a witness under which the answer does not change to another option"
    if sorted(edge.witness.answers) != sorted(witness_reply(other)):
        return "misstates its witness's answer"
    if changed.answer is not None and sorted(edge.witness.then) != sorted(changed.gold_text):
        return "misstates the answer that follows from its witness"
    return witness_problem(edge.witness, parent, other) or pointer_problem(turn, edge, trace, changed)


def witness_reply(trace: Trace) -> tuple[str, ...]:
    """A witness's own gold. A picture is described only where its prompt does not fix it."""
    return trace.gold_text if trace.answer is not None or trace.free else ()
