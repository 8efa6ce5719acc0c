"""Questions that are answered with yes or no, and those about a side that an earlier answer named."""

from itertools import combinations

from msgspec.structs import replace

from turnloom.programs.geometry import AXIS, SIDES, Corners, span
from turnloom.programs.interpreter import Trace, operation
from turnloom.programs.operations.layout import half, located, placed
from turnloom.programs.operations.objects import Group, every
from turnloom.programs.values import Answer, PhotoState, Thing, VoidError, yes_or_no


@operation("is")
def is_so(trace: Trace, value: str, answer: Answer) -> Answer:
    """Whether another question's answer is this one."""
    if value not in (*answer.right, *answer.wrong):
        raise VoidError("no_clear_margin")
    if value in answer.wrong:
        denied = [each for each in trace.premises if each.kind == "attribute" and each.value in answer.right]
        trace.premises.update(dict.fromkeys(replace(each, rivals=(value,)) for each in denied))
    return yes_or_no(value in answer.right)


@operation("is_on")
def is_on(trace: Trace, view: PhotoState, thing: Thing, side: str) -> Answer:
    """Whether the thing is in that half of the picture."""
    return yes_or_no(half(trace, view, thing, AXIS[side]).right == (side,))


@operation("on_side")
def on_side(trace: Trace, group: Group, side: str) -> Group:
    """Those of the group that are in that half of the picture. No other may reach into it."""
    view, found = group.view, []
    if all(map(view.moves, group.keys)):
        raise VoidError("already_told")
    for key in group.keys:
        if is_on(trace, view, Thing(key, ""), side).right == ("yes",):
            found.append(key)
        elif span(view.box(Thing(key, "")), side, view.size)[0] < 0.5:
            raise VoidError("no_clear_margin")
    return group._replace(keys=tuple(found))


@operation("several")
def several(trace: Trace, label: str) -> Answer:
    """Whether there is more than one. Two that are plain to see settle it, however many others there are."""
    facts = trace.facts
    trace.decide_by(("count", label))
    plain = [
        thing
        for thing in facts.by_label.get(label, ())
        if not (thing.crowd or facts.is_sliver(thing))
        and facts.share(thing) >= 2 * facts.margins.smallest_present
    ]
    for one, other in combinations(plain, 2) if label not in facts.lexicon.hard_to_count else ():
        if Corners.of(one.box).gap_to(Corners.of(other.box)) > 0:
            trace.rest_on(facts.visible(one))
            trace.rest_on(facts.visible(other))
            trace.mentions |= dict.fromkeys((one.key, other.key))
            return yes_or_no(True)
    return yes_or_no(len(every(trace, facts.view, label).keys) > 1)


@operation("any_beyond")
def any_beyond(trace: Trace, group: Group, side: str, anchor: Thing) -> Answer:
    others = [Thing(key, "") for key in group.keys if key != anchor.key]
    if not others:
        raise VoidError("already_told")
    return yes_or_no(
        f"further {side}" in [placed(trace, group.view, o, anchor, "x").right[0] for o in others]
    )


@operation("at_frame")
def at_frame(trace: Trace, view: PhotoState, thing: Thing) -> Answer:
    """Whether the thing touches an edge of the photograph. A scene graph's boxes are too loose to tell."""
    facts, box = trace.facts, located(trace, view, thing)
    label = view.objects[thing.key].label
    if (
        view.steps
        or label not in facts.exhaustive
        or label in facts.lexicon.boxed_in_part | facts.lexicon.mounted
    ):
        raise VoidError("no_clear_outline")
    gap = min(span(box, side, view.size)[0] for side in SIDES)
    if facts.margins.at_the_frame <= gap < facts.margins.edge_gap:
        raise VoidError("no_clear_margin")
    trace.decide_by(("frame", thing.key))
    return yes_or_no(gap < facts.margins.at_the_frame)


@operation("shows")
def shows(trace: Trace, view: PhotoState, thing: Thing) -> Answer:
    """Whether the thing is still in view."""
    is_gone = view.objects[thing.key].shown == "gone" and not thing.by_position
    if not is_gone:
        view.placed(thing)
    trace.decide_by(("seen", thing.key))
    # After a crop, this is only another way to ask where it was.
    trace.tests.update({("x", thing.key), ("y", thing.key)})
    return yes_or_no(not is_gone)


@operation("named_side")
def named_side(trace: Trace, turn: int) -> str:
    """The side of the picture that an earlier reply named."""
    answer = trace.read(turn, "answer").answer
    if answer is None or answer.right[0] not in SIDES:
        raise VoidError("nothing_named")
    return answer.right[0]
