"""Seeded chains with no bias, and ways to plant each kind."""

import random

import msgspec
from msgspec.structs import replace

from turnloom.records.item import Edge, Item, Turn, Witness
from turnloom.records.scene import Source

NOUNS = ("dog", "kite", "bench", "truck", "vase", "zebra", "clock", "boat", "chair", "lamp", "sofa", "tent")
ANSWERS = (
    ("red", "blue", "green", "yellow", "purple", "turquoise", "tan", "magenta"),
    ("1", "2", "3", "4", "5", "6"),
    ("running", "asleep", "eating", "sitting down", "flying", "wet"),
    ("yes", "no"),
)
QUESTIONS = (
    "What is true of the {}?",
    "Which fits the {} best?",
    "How would you describe that {}?",
    "Look at the {}. What applies?",
    "Tell me about the {} you named.",
    "Pick the word for this {}.",
)
EDITS = ("Crop to the {}.", "Outline the {}.", "Now hide that {}.")


def clean_items(count=500, seed=0):
    """Three chains to an image, which often share their first turn, as real chains do."""
    rng = random.Random(seed)
    items = []
    for number in range(count):
        image = number // 3
        if number % 3 == 0:
            shared = _question(rng, 1)
        turns = [
            replace(shared if rng.random() < 0.5 else _question(rng, 1), images=(f"images/{image}.jpg",))
        ]
        for turn in range(2, rng.randint(2, 7) + 1):
            parents = rng.sample(range(1, turn), min(rng.choice((0, 1, 1, 1, 2)), turn - 1))
            edges = tuple(
                Edge(at, "answer", "witness", Witness("?", ("a",), ("b",))) for at in sorted(parents)
            )
            edit = Turn(turn, "image", rng.choice(EDITS).format(rng.choice(NOUNS)))
            turns.append(replace(edit if rng.random() < 0.25 else _question(rng, turn), depends_on=edges))
        task = rng.randrange(8)
        family = ("static_spatial", "temporal_causal", "hybrid")[task % 3]
        source = Source("synthetic", str(image))
        items.append(Item(f"{seed}-{number}", "chain", f"task_{task}", source, tuple(turns), family))
    return items


def with_splits(items):
    return [(item, "validation" if int(item.source.image_id) % 5 == 0 else "test") for item in items]


def write_export(path, items):
    path.write_bytes(msgspec.json.Encoder().encode_lines(items))
    return path


def _question(rng, turn):
    kind = rng.randrange(len(ANSWERS))
    options = tuple(rng.sample(ANSWERS[kind], 2 if kind == 3 else rng.choice((3, 4, 4))))
    prompt = rng.choice(QUESTIONS).format(rng.choice(NOUNS))
    return Turn(
        turn, "text", prompt, options=options, answers=(rng.choice(options),), template=f"kind_{kind}"
    )


def on_choice_turns(change, share):
    """A planter that applies `change(turn, earlier turns, rng)` to a share of the choice turns."""

    def plant(items, rng):
        planted = []
        for item in items:
            turns = []
            for turn in item.turns:
                turns.append(change(turn, turns, rng) if turn.options and rng.random() < share else turn)
            planted.append(replace(item, turns=tuple(turns)))
        return planted

    return plant


def _gold_first(turn, earlier, rng):
    return replace(turn, options=tuple(sorted(turn.options, key=lambda option: option not in turn.answers)))


def _favourite_answer(turn, earlier, rng):
    return replace(turn, answers=(min(turn.options),))


def _padded_gold(turn, earlier, rng):
    longer = f"{turn.answers[0]} {rng.getrandbits(60):x}"
    options = tuple(longer if option in turn.answers else option for option in turn.options)
    return replace(turn, options=options, answers=(longer,))


def _repeated_answer(turn, earlier, rng):
    before = next((other for other in reversed(earlier) if other.options), turn)
    options = tuple(rng.sample(before.options, len(before.options)))
    return replace(turn, options=options, answers=before.answers, template=before.template)


def _idle_witnesses(turn, earlier, rng):
    edges = (replace(edge, witness=Witness("?", (), turn.answers)) for edge in turn.depends_on)
    return replace(turn, depends_on=tuple(edges))


def _alternating(items, rng):
    def turns(item):
        return tuple(
            replace(turn, output="image", options=(), answers=())
            if turn.turn % 2 == 0
            else replace(turn, output="text")
            for turn in item.turns
        )

    return [replace(item, turns=turns(item)) for item in items]


def _copies(items, rng):
    def shuffled(turn):
        return replace(turn, options=tuple(rng.sample(turn.options, len(turn.options))))

    copied = rng.sample(items, len(items) // 25)
    return items + [
        replace(item, id=f"{item.id}b", turns=tuple(map(shuffled, item.turns))) for item in copied
    ]


PLANTERS = {
    "position_bias": on_choice_turns(_gold_first, 0.25),
    "answer_prior": on_choice_turns(_favourite_answer, 0.3),
    "length_cue": on_choice_turns(_padded_gold, 0.25),
    "copy_previous": on_choice_turns(_repeated_answer, 0.3),
    "answer_leak": on_choice_turns(
        lambda t, *_: replace(t, prompt=f"{t.prompt} It is {t.answers[0]}."), 0.05
    ),
    "bad_wording": on_choice_turns(lambda t, *_: replace(t, prompt=f"{t.prompt} Ignore the knifes."), 0.04),
    "decorative_dependency": on_choice_turns(_idle_witnesses, 0.1),
    "template_monoculture": on_choice_turns(
        lambda t, _, rng: replace(t, prompt=QUESTIONS[0].format(rng.choice(NOUNS))), 0.6
    ),
    "forced_alternation": _alternating,
    "duplicates": _copies,
}
