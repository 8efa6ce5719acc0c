"""Rounds on facts, and planted checks, on chains that the real builder makes of a farm."""

from collections import Counter

import pytest
from msgspec.structs import replace

import turnloom
from tests.release.sample import judge
from tests.review.offline import annotation, both, disputes, exported, hand_in, start
from tests.review.sample import chain, concept, cycle, long_chain, sample_workspace
from tests.scenes import RULES, farm
from turnloom.pipeline.corrections import builder_of
from turnloom.programs.proof import problems
from turnloom.programs.rulebook import Rulebook
from turnloom.records.item import item_id
from turnloom.stages.review.planting import Planter
from turnloom.stages.review.standing import round_status
from turnloom.workspace import Workspace, views
from turnloom.workspace.reviews import review_standing
from turnloom.workspace.tables import SCENES


@pytest.fixture
def workspace(tmp_path):
    workspace = Workspace.open_or_create(tmp_path / "ws")
    scene = farm()
    workspace.replace(SCENES, [replace(scene, exhaustive=(*scene.exhaustive, "cow"))])
    turnloom.build(workspace.root, {"chains": {"candidates_per_image": 40}}, workers=1)
    judge(workspace)
    return workspace


def marking(task, words):
    (turn,) = (turn for turn in task.item.turns if words in turn.prompt)
    return {f"verdict_{turn.turn - 1}": ["wrong_answer"]}


def planter(workspace, seed=""):
    scenes = {scene.key: scene for scene in views.scenes(workspace)}
    return Planter(scenes, Rulebook(workspace.root), builder_of(workspace), seed)


def test_a_false_fact_takes_out_exactly_the_chains_that_rest_on_it_and_leaves_the_rest_to_wording(workspace):
    (task,) = start(workspace, "facts", facts=True)
    pulled = hand_in(workspace, both(task, **marking(task, "This is a dog")), name="facts")
    items, standing = list(views.items(workspace)), review_standing(workspace)
    on_dog = {i.id for i in items if any((p.kind, p.label) == ("visible", "dog") for p in i.premises)}
    assert {item.id for item in items if not standing.allows(item.id, unreviewed=True)} == on_dog
    assert (pulled.facts.refuted, pulled.facts.items_out) == (1, len(on_dog)) and len(on_dog) > 1
    assert (standing.summary.accepted, standing.verified([item.id for item in items])) == (0, 0)
    with pytest.raises(turnloom.InputError, match="No fact of a filtered item"):
        start(workspace, "again", facts=True)
    tasks = start(workspace, "main")
    assert {task.item.id for task in tasks if not task.plant} == {item.id for item in items} - on_dog
    assert all(
        ("were verified" in task.screen) == bool(task.item.premises) for task in tasks if not task.plant
    )
    assert {task.plant.defect for task in tasks if task.plant} <= {"no_history", "bad_wording"}


def test_facts_that_waited_in_a_lost_project_go_to_the_next_round(workspace):
    assert start(workspace, "r1", facts=True)[0].item == start(workspace, "r2", facts=True)[0].item


def test_reviewers_must_agree_on_every_fact_and_the_expert_may_correct_one(workspace):
    (task,) = start(workspace, facts=True)
    dog, cat = marking(task, "This is a dog"), marking(task, "This is a cat")
    pulled = hand_in(workspace, exported(task, annotation(1, **dog), annotation(2, **dog, **cat)))
    assert (pulled.awaiting_expert, pulled.facts.pending) == (1, len(task.item.turns))
    (dispute,) = disputes(workspace)
    labels = [fact.value for fact in dispute.facts]
    hand_in(workspace, exported(dispute, annotation(3, **{f"fact_{labels.index('dog')}": "cow"})))
    assert next(views.scenes(workspace)).objects[0].label == "cow"
    on_dog = sum(premise.label == "dog" for premise in task.item.premises)
    assert round_status(workspace, "r1").summary.facts.verified == len(task.item.turns) - on_dog


def test_a_fault_of_the_picture_is_planted_in_an_item_that_the_true_scene_refutes(workspace):
    causes, scene, plant = Counter(), next(views.scenes(workspace)), planter(workspace).plant
    for check, planted in filter(None, map(plant, views.items(workspace))):
        causes[planted.cause] += 1
        assert check.id == item_id(check.turns)
        assert not planted.cause or problems(check, scene, RULES)
    assert causes.keys() >= {"missed_instance", "wrong_label", "partial_box", ""}


def test_a_planted_sheet_differs_from_its_own_in_the_facts_it_names(workspace):
    (task,) = start(workspace, facts=True)
    causes = set()
    for seed in range(20):
        check, planted = planter(workspace, str(seed)).plant(task.item)
        new = {n for n, premise in enumerate(check.premises, 1) if premise not in task.item.premises}
        assert planted.turn in new <= {planted.turn, *planted.also}
        causes.add(planted.cause)
    assert causes >= {"missed_instance", "wrong_label", "partial_box"}


def test_a_fault_of_wording_is_in_exactly_the_turn_it_names(tmp_path):
    workspace, defects = sample_workspace(tmp_path, [chain, long_chain, concept, cycle]), set()
    for plant in [planter(workspace, str(seed)).plant for seed in range(5)]:
        for item in views.items(workspace):
            check, planted = plant(item, wording_only=True)
            assert [new.turn for new, old in zip(check.turns, item.turns, strict=True) if new != old] == [
                planted.turn
            ]
            defects.add(planted.defect)
    assert defects == {"no_history", "bad_wording"}
