"""Wording that points back. Each pointer is the shortest that has exactly one sensible antecedent."""

from collections.abc import Sequence
from random import Random

from turnloom.language.english import ORDINALS, plural
from turnloom.programs.values import PhotoState, Target, Thing
from turnloom.stages.building.draft import BuiltTurn, Phrase, StuckError

_ONLY_PICTURE = Phrase(("photo",), "the image", "the image")
_SAME_PICTURE = _ONLY_PICTURE._replace(goes_without_saying=True)
_OTHER_ONE_SHARE = 0.4
_ORIGINAL = Phrase(("photo",), "the original image", "the image")


def thing_pointers(earlier: BuiltTurn, built: Sequence[BuiltTurn], random: Random) -> list[Phrase]:
    """Ways to point at the thing that a turn introduced, named or outlined."""
    trace = earlier.trace
    if isinstance(trace.topic, Thing):
        return _topic_pointers(earlier, built, trace.topic, random)
    if isinstance(trace.picture, PhotoState) and len(trace.picture.marks) == 1:
        return [_outline_pointer(earlier, built, trace.picture.marks[0][1])]
    if trace.answer is None or trace.answer.sort != "thing":
        raise StuckError("nothing_to_point_at")
    # The noun fits every option, so that it says nothing about which was right.
    nouns = [
        trace.facts.lexicon.nouns_for(trace.facts.objects[thing.key].label)
        for thing in trace.answer.meanings.values()
    ]
    shared = [noun for noun in nouns[0] if all(noun in others for others in nouns)]
    noun, alone = shared[0], f"the {trace.answer.right[0]}"
    has_anchor = "thing" in earlier.draft.slots
    if earlier is built[-1] and has_anchor:
        text = f"that {noun}"
    elif not has_anchor and _is_still_the_subject(alone, earlier, built):
        noun, text = ("it", "it") if "it" in shared else (noun, f"that {noun}")
    else:
        text = _reply_pointer(earlier, built, noun, "picked" if trace.free else "named", random)
    pointers = [Phrase(("as", noun, ("named", earlier.number, "thing")), text, alone)]
    if earlier is built[-1] and random.random() < _OTHER_ONE_SHARE:
        pointers += other_pointers(earlier, built)
    return pointers


def other_pointers(earlier: BuiltTurn, built: Sequence[BuiltTurn]) -> list[Phrase]:
    """Points at the option that was not named, while the talk has stayed on the one that was."""
    answer = earlier.trace.answer
    if not answer or answer.sort != "thing" or len(answer.meanings) != 2 or "thing" in earlier.draft.slots:
        return []
    if not _is_still_the_subject(f"the {answer.right[0]}", earlier, built):
        return []
    return [Phrase(("other", earlier.number), "the other one", f"the {answer.wrong[0]}")]


def kind_pointer(earlier: BuiltTurn, built: Sequence[BuiltTurn], random: Random) -> Phrase:
    """Points at a kind of thing, in the plural: "How many {pointer} are there?"."""
    trace = earlier.trace
    if trace.answer is None or trace.answer.sort != "kind":
        raise StuckError("nothing_to_point_at")
    label = trace.answer.meanings[trace.answer.right[0]]
    text = (
        "of those"
        if earlier is built[-1]
        else "of " + _reply_pointer(earlier, built, "kind", "named", random)
    )
    return Phrase(("named", earlier.number, "kind"), text, plural(trace.facts.lexicon.name(label)))


def picture_pointer(earlier: BuiltTurn | None, built: Sequence[BuiltTurn], random: Random) -> Phrase:
    """Points at a picture that the model made, or with None at the one it was given."""
    made = [turn for turn in built if turn.trace.picture is not None]
    if earlier is None:
        return _ORIGINAL if made else _SAME_PICTURE if built else _ONLY_PICTURE
    picture: Target | None = earlier.trace.picture
    if picture is None:
        raise StuckError("nothing_to_point_at")
    if earlier is built[-1]:
        text = random.choice(("the image you just made", "your new image"))
    elif len(made) == 1:
        text = random.choice(("the image you made earlier", "the image you made"))
    elif earlier is made[-1]:
        text = "the last image you made"
    else:
        text = f"the {ORDINALS[_rank(earlier, made)]} image you made"
    exact = picture.spec is not None and not earlier.trace.free
    program = ("picture", earlier.number)
    since = (getattr(turn.draft.slots.get("picture"), "program", None) for turn in built[earlier.number :])
    is_current = earlier is made[-1] and all(each == program for each in since)
    return Phrase(program, text, "the image" if exact else None, picture, is_current)


def _reply_pointer(
    earlier: BuiltTurn, built: Sequence[BuiltTurn], noun: str, verb: str, random: Random
) -> str:
    replies = [turn for turn in built if turn.trace.answer is not None]
    naming = [turn for turn in replies if _names_something(turn)]
    if earlier is built[-1] and (len(naming) > 1 or random.random() < 0.6):
        return f"the {noun} you just {verb}"
    if len(naming) == 1:
        return f"the {noun} you {verb}" + ("" if earlier is built[-1] else " earlier")
    if all(turn.trace.answer is not None for turn in built[: earlier.number]):
        return f"the {noun} you {verb} in your {ORDINALS[earlier.number - 1]} answer"
    # After a picture, "your second answer" may or may not count it.
    return f"the {noun} you {verb} in the {ORDINALS[earlier.number - 1]} turn"


def _topic_pointers(
    earlier: BuiltTurn, built: Sequence[BuiltTurn], thing: Thing, random: Random
) -> list[Phrase]:
    if earlier is not built[0]:
        raise StuckError("pointer_unclear")
    label = earlier.trace.facts.objects[thing.key].label
    alone = f"the {thing.name}"
    nouns = earlier.trace.facts.lexicon.nouns_for(label)
    # An exact noun that fits nothing else has no witness, and the prover then moves on to a vaguer one.
    if not _is_still_the_subject(alone, earlier, built):
        texts = {noun: f"the {noun} I first asked about" for noun in nouns[:3] if noun != "it"}
    else:
        texts = {"it": "it"} if "it" in nouns else {noun: f"that {noun}" for noun in nouns}
    return [Phrase(("as", noun, ("topic", earlier.number)), text, alone) for noun, text in texts.items()]


def _is_still_the_subject(name: str, earlier: BuiltTurn, built: Sequence[BuiltTurn]) -> bool:
    """Whether every turn since has been about this thing, and has brought in no other."""
    for turn in built[earlier.number :]:
        slots = turn.draft.slots
        is_about_it = getattr(slots.get("thing"), "alone", None) == name and not slots.keys() & {
            "other",
            "kinds",
        }
        # Any other edit brings in a box or a new picture, which "it" could also be.
        brings_in_more = turn.trace.answer is None and turn.draft.template != "recolor"
        if not is_about_it or brings_in_more or _names_something(turn):
            return False
    return True


def _outline_pointer(earlier: BuiltTurn, built: Sequence[BuiltTurn], thing: Thing) -> Phrase:
    if (
        sum(turn.draft.program[0] == "outline" for turn in built) != 1
        or earlier.draft.program[0] != "outline"
    ):
        raise StuckError("pointer_unclear")
    program = ("outlined", ("picture", earlier.number))
    return Phrase(program, "the one in the box", f"the {thing.name}")


def _names_something(turn: BuiltTurn) -> bool:
    return turn.trace.answer is not None and turn.trace.answer.sort in ("thing", "things", "kind")


def _rank(turn: BuiltTurn, among: Sequence[BuiltTurn]) -> int:
    return [other.number for other in among].index(turn.number)
