from collections import Counter
from random import Random

import pytest
from msgspec.structs import replace

from turnloom.records.item import Edge, Item, Turn
from turnloom.records.recipe import Recipe
from turnloom.records.releasing import SelectSettings
from turnloom.records.scene import Source
from turnloom.stages.release.selection.search import pick


def pool(tasks="abcde", yes_share=0.75, images=200):
    random = Random(0)
    return [
        Item(
            f"{image}-{number}",
            "chain",
            random.choice(tasks),
            Source("test", str(image)),
            (Turn(1, "text", "Is it?", options=("yes", "no"), answers=(answer,), template=str(number % 2)),),
            "hybrid",
        )
        for image in range(images)
        for number in range(12)
        for answer in ["yes" if random.random() < yes_share else "no"]
    ]


def picked(items, **settings):
    dropped = Counter()
    chosen = pick(items, Recipe(select=SelectSettings(**settings)), dropped)
    assert len(chosen) + dropped.total() == len(items)
    return chosen


def test_a_skewed_pool_gives_balanced_answers_within_the_limit_for_each_image():
    chosen = picked(pool())
    assert len(chosen) > 700
    assert sum(item.turns[0].answers == ("yes",) for item in chosen) / len(chosen) == pytest.approx(
        0.5, abs=0.03
    )
    assert max(Counter(item.group for item in chosen).values()) == 4


def test_chains_that_can_carry_a_mistake_are_preferred_and_the_answers_stay_balanced():
    def lengthened(item, kind, reference):
        drawn = Turn(2, "image", "Draw it.", template=item.id, reference_image=reference)
        asked = replace(item.turns[0], turn=3, depends_on=(Edge(1, kind, "witness"),))
        return replace(item, turns=(Turn(1, "text", "Name it."), drawn, asked))

    forms = [
        ("answer", "images/a.png"),
        ("answer", None),
        *[("reference", "images/a.png"), ("reference", None)] * 2,
    ]
    chosen = picked([lengthened(item, *forms[at % 6]) for at, item in enumerate(pool(images=100))])
    referenced = [item for item in chosen if item.turns[1].reference_image]
    assert len(referenced) > 0.7 * len(chosen)
    assert sum(item.turns[2].depends_on[0].kind == "answer" for item in referenced) > 0.3 * len(chosen)
    assert sum(item.turns[2].answers == ("yes",) for item in chosen) / len(chosen) == pytest.approx(
        0.5, abs=0.05
    )


def test_no_task_type_exceeds_its_share():
    chosen = picked(pool(tasks="a" * 30 + "bcde", yes_share=0.5))
    assert max(Counter(item.task for item in chosen).values()) <= 0.3 * len(chosen)


def test_size_and_quotas_hold():
    chosen = picked(pool(yes_share=0.5), size=100, quotas={"a": 3, "b": 0}, max_task_share=1)
    tasks = Counter(item.task for item in chosen)
    assert (len(chosen), tasks["a"], tasks["b"]) == (100, 3, 0)


def test_the_order_of_candidates_does_not_matter():
    items = pool(images=30)
    assert picked(items) == picked(items[::-1])
