"""From exported annotations to decisions, corrections and figures."""

import json

import msgspec
import pytest

from tests.review.offline import annotation, both, disputes, exported, hand_in, start
from tests.review.sample import chain, long_chain, make_item, opening, sample_workspace, store_items
from turnloom import InputError
from turnloom.records.item import Edge
from turnloom.records.recipe import BuiltRecipe
from turnloom.records.scene import Premise
from turnloom.stages.review.standing import round_status
from turnloom.workspace import views
from turnloom.workspace.reviews import VERDICTS, review_standing
from turnloom.workspace.rewordings import refresh_rewordings
from turnloom.workspace.tables import ITEMS, PATCHES, RECIPES, REWORDED_PART, SELECTED

WRONG = {"verdict_1": ["wrong_answer"]}


@pytest.fixture
def workspace(tmp_path):
    return sample_workspace(tmp_path / "ws", [chain] * 4)


def decision(workspace, task):
    found = review_standing(workspace).decisions[task.item.id]
    return found.status, found.reason


def counted(pulled):
    return {kind: count for kind, count in pulled.annotations.items() if count}


def with_policy(workspace, **review):
    workspace.replace(RECIPES, [BuiltRecipe("sample", json.dumps({"review": review}), ".", 0)])


def ruled(workspace, **controls):
    """The first task, after its reviewers disagreed and the expert set `controls`."""
    task = start(workspace)[0]
    hand_in(workspace, exported(task, annotation(1), annotation(2, **WRONG)))
    (dispute,) = disputes(workspace)
    hand_in(workspace, exported(dispute, annotation(3, **controls)))
    return task, dispute


@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [
        ({}, {"note": "fine"}, ("accepted", "")),
        ({"verdict_0": ["right"]}, {}, ("accepted", "")),
        (WRONG, WRONG, ("rejected", "wrong_answer")),
        ({}, WRONG, ("pending", "awaiting_expert")),
        ({"verdict_0": ["ambiguous"]}, WRONG, ("pending", "awaiting_expert")),
        (WRONG, WRONG | {"correction": "it is orange"}, ("pending", "awaiting_expert")),
    ],
)
def test_two_votes(workspace, first, second, expected):
    task = start(workspace)[0]
    hand_in(workspace, exported(task, annotation(1, **first), annotation(2, **second)))
    assert decision(workspace, task) == expected


@pytest.mark.parametrize(
    ("change", "kind"),
    [
        ({"updated_by": 1}, "edited_by_another"),
        ({"result": []}, "invalid"),
        ({"result": "yes"}, "invalid"),
        ({"completed_by": None}, "invalid"),
        ({"result": annotation(2, verdict_0=["superb"])["result"]}, "invalid"),
        ({"result": annotation(2, verdict_0=["no_history"])["result"]}, "invalid"),
        ({"result": annotation(2, verdict_1=["ambiguous", "bad_wording"])["result"]}, "invalid"),
        ({"result": annotation(2, verdict_7=["ambiguous"])["result"]}, "invalid"),
        ({"result": annotation(2, wording_0="Which?")["result"]}, "invalid"),
        ({"completed_by": 1}, "repeated"),
        ({"completed_by": {"id": 1, "email": "first@example.com"}}, "repeated"),
    ],
)
def test_what_is_not_a_second_vote_is_counted_apart(workspace, change, kind):
    task = start(workspace)[0]
    pulled = hand_in(workspace, exported(task, annotation(1), annotation(2) | change))
    assert counted(pulled) == {"new": 1, kind: 1}
    assert decision(workspace, task) == ("pending", "awaiting_reviewers")


def test_drafts_and_altered_or_foreign_tasks_decide_nothing(workspace):
    drafted, altered, foreign, _ = (both(task) for task in start(workspace))
    drafted["drafts"] = drafted.pop("annotations")
    altered["data"]["turns"][1]["html"] += "really?"
    foreign["data"] = {"text": "someone else's"}
    pulled = hand_in(workspace, drafted, altered, foreign)
    assert counted(pulled) == {"drafts": 2, "altered_task": 2, "unknown_task": 2}
    assert pulled.awaiting_reviewers == 4


def test_an_added_column_or_ids_saved_as_text_change_nothing(workspace):
    task = start(workspace)[0]
    saved = exported(task, annotation(1) | {"completed_by": "1"}, annotation(2) | {"completed_by": 2.0})
    saved["data"]["batch"] = "March"
    assert hand_in(workspace, saved).accepted == 1


def test_an_edit_replaces_a_vote_and_an_older_export_does_not_bring_it_back(workspace):
    task = start(workspace)[0]
    old = exported(task, annotation(1), annotation(2, **WRONG))
    new = exported(task, old["annotations"][0], annotation(2) | {"id": old["annotations"][1]["id"]})
    hand_in(workspace, old)
    assert counted(hand_in(workspace, new)) == {"known": 1, "edited": 1}
    assert counted(hand_in(workspace, old)) == {"known": 2}
    assert counted(hand_in(workspace, exported(task))) == {}
    assert decision(workspace, task) == ("accepted", "")
    assert len(workspace.entries(VERDICTS)) == 3


@pytest.mark.parametrize(
    ("content", "message"),
    [('[{"verdict_0": "x"}]', "JSON-MIN"), ('[{"data": {}}]', "no task of round r1"), ("[{", "malformed")],
)
def test_a_wrong_file_is_named(workspace, cli, tmp_path, content, message):
    start(workspace)
    (tmp_path / "wrong.json").write_text(content)
    run = cli("review", "pull", "r1", "--file", tmp_path / "wrong.json", "-w", workspace.root)
    assert run.code == 2
    assert message in run.err and "wrong.json" in run.err


def test_an_unknown_round_suggests_the_nearest(workspace, cli):
    start(workspace, "pilot")
    assert "Did you mean 'pilot'?" in cli("review", "status", "pilto", "-w", workspace.root).err


def test_the_expert_sees_the_votes_and_decides(workspace):
    task, dispute = ruled(workspace)
    assert "Reviewer 2:</b> Wrong answer" in json.loads(dispute.screen)["turns"][1]["html"]
    assert decision(workspace, task) == ("accepted", "")
    assert disputes(workspace) == []


@pytest.mark.parametrize(
    ("controls", "patch"),
    [
        ({"fact_0": "A Vase."}, ("relabel", "1", "vase")),
        ({"fact_1": "no"}, ("remove", "2", "")),
        ({"fact_2": "no"}, ("incomplete", "", "square")),
        ({"fact_3": "orange", "fact_0": "square", "fact_1": "yes"}, ("attribute", "1", "orange")),
    ],
)
def test_a_factual_correction_is_logged_once(workspace, controls, patch):
    task, _ = ruled(workspace, **controls)
    hand_in(workspace)
    assert [(p.action, p.target, p.value) for p in workspace.entries(PATCHES)] == [patch]
    assert decision(workspace, task) == ("rejected", "wrong_answer")


@pytest.mark.parametrize("controls", [{"fact_0": "it is a triangles"}, {"fact_2": "3"}, {"fact_3": "square"}])
def test_text_that_is_no_value_of_its_fact_goes_back_with_the_reason(workspace, controls):
    task, _ = ruled(workspace, **controls)
    assert (decision(workspace, task), workspace.entries(PATCHES)) == (("pending", "awaiting_expert"), [])
    assert disputes(workspace)[0].returned.startswith(f'"{next(iter(controls.values()))}" is not')


@pytest.mark.parametrize(
    ("label", "action", "status"), [("Box 2", "move", "accepted"), ("Missed square", "add", "rejected")]
)
def test_a_drawn_box_is_logged_in_pixels(tmp_path, label, action, status):
    workspace = sample_workspace(tmp_path / "ws", [chain])
    task, _ = ruled(
        workspace, box_0={"x": 10, "y": 25, "width": 50, "height": 50, "rectanglelabels": [label]}
    )
    assert [(patch.action, patch.box) for patch in workspace.entries(PATCHES)] == [
        (action, (64, 120, 320, 240))
    ]
    assert decision(workspace, task)[0] == status


def test_a_relation_can_be_denied(tmp_path):
    def related(scene):
        square, circle = (thing.box for thing in scene.objects)
        on = Premise("relation", "square", square, "on", other="circle", other_box=circle)
        return msgspec.structs.replace(chain(scene), premises=(on,))

    workspace = sample_workspace(tmp_path / "ws", [related])
    ruled(workspace, fact_2="No.")
    assert [p.in_words for p in workspace.entries(PATCHES)] == ["object 1 (square) is not on object 2"]


def test_items_that_no_longer_exist_count_only_if_they_were_rejected(workspace):
    accepted, rejected, disputed, kept = start(workspace)
    hand_in(workspace, both(accepted), both(rejected, **WRONG), both(disputed, correction="?"), both(kept))
    store_items(workspace, [kept.item])
    for summary in (review_standing(workspace).summary, round_status(workspace, "r1").summary):
        assert (summary.accepted, summary.rejected, summary.pending, summary.superseded) == (1, 1, 0, 2)
    assert disputes(workspace) == []


def test_an_expert_who_rules_again_takes_the_earlier_correction_back(workspace):
    def labels():
        return {thing.label for scene in views.scenes(workspace) for thing in scene.objects}

    before = labels()
    task, dispute = ruled(workspace, fact_0="vase")
    assert labels() == before | {"vase"}
    hand_in(workspace, exported(dispute, annotation(3, fact_0="kite")))
    assert labels() == before | {"kite"}
    hand_in(workspace, exported(dispute, annotation(3)))
    assert labels() == before and len(workspace.entries(PATCHES)) == 2
    assert decision(workspace, task) == ("accepted", "")


def test_a_rewording_is_an_accepted_item_that_lives_as_long_as_its_original(workspace):
    built = list(views.items(workspace))
    task, _ = ruled(workspace, wording_1="Which colour has the shape you named?")
    refresh_rewordings(workspace)
    (new,) = workspace.read(ITEMS, REWORDED_PART)
    assert (new.lineage, new.turns[1].prompt) == (task.item.lineage, "Which colour has the shape you named?")
    assert review_standing(workspace).allows(new.id)
    assert not review_standing(workspace).allows(task.item.id, unreviewed=True)
    workspace.replace(ITEMS, [item for item in built if item.id != task.item.id], "sample")
    refresh_rewordings(workspace)
    assert list(workspace.read(ITEMS, REWORDED_PART)) == []


def test_wording_that_makes_the_history_needless_is_refused(workspace):
    task, _ = ruled(workspace, wording_1="What colour is the square?")
    assert decision(workspace, task) == ("pending", "awaiting_expert")
    assert "names what turn 2 must take from an earlier turn" in disputes(workspace)[0].returned


@pytest.mark.parametrize(("noun", "status"), [("square", "pending"), ("figure", "rejected")])
def test_wording_may_not_name_what_an_earlier_prompt_introduced(tmp_path, noun, status):
    def topic_chain(scene):
        first, second = opening(scene)
        pointing = msgspec.structs.replace(second, depends_on=(Edge(1, "reference", "declared"),))
        return make_item(scene, "chain", "topic", [first, pointing])

    workspace = sample_workspace(tmp_path / "ws", [topic_chain])
    task, _ = ruled(workspace, wording_1=f"What colour is that {noun}?")
    assert decision(workspace, task)[0] == status


def test_a_rewording_does_not_save_an_item_with_another_defect(workspace):
    task, _ = ruled(workspace, wording_0="Which shape is leftmost?", **WRONG)
    refresh_rewordings(workspace)
    assert len(list(views.items(workspace))) == 4
    assert decision(workspace, task)[0] == "rejected"


def test_only_changed_items_return_in_the_next_round(workspace):
    hand_in(workspace, *map(both, start(workspace)))
    with pytest.raises(InputError, match="needs review"):
        start(workspace, "r2")
    *same, _ = views.items(workspace)
    changed = long_chain(next(views.scenes(workspace)))
    store_items(workspace, [*(msgspec.structs.replace(item, recipe="v2") for item in same), changed])
    assert [task.item.id for task in start(workspace, "r2")] == [changed.id]


def test_a_round_draws_from_the_selection_if_there_is_one(workspace):
    picked = next(views.items(workspace)).id
    workspace.replace(SELECTED, [SELECTED.record(picked, "test")])
    assert [task.item.id for task in start(workspace)] == [picked]
    assert len(start(workspace, "r2", pool="filtered")) == 4


def test_scripted_verdicts_verify_nothing_and_yield_to_people(workspace):
    tasks = start(workspace)
    hand_in(workspace, *map(both, tasks), scripted=True)
    hand_in(workspace)
    standing = review_standing(workspace)
    assert standing.summary.scripted and standing.verified([task.item.id for task in tasks]) == 0
    hand_in(workspace, both(start(workspace, "r2")[0]), name="r2")
    standing = review_standing(workspace)
    assert (standing.summary.scripted, standing.summary.accepted, standing.summary.pending) == (False, 1, 3)


def test_the_sample_policy_releases_only_what_a_low_enough_bound_covers(tmp_path):
    workspace = sample_workspace(tmp_path / "ws", [chain] * 40)
    assert "No item has been reviewed" in review_standing(workspace).obstacle
    with_policy(workspace, policy="sample", max_error=0.25)
    tasks = start(workspace, budget=30)
    hand_in(workspace, *map(both, tasks[:10]))
    assert "Finish its sample" in review_standing(workspace).obstacle
    hand_in(workspace, *map(both, tasks[10:]))
    standing, ids = review_standing(workspace), [item.id for item in views.items(workspace)]
    error = standing.summary.error
    assert (error.population, error.sampled, error.unreviewed, error.bound) == (35, 22, 13, 3 / 13)
    assert standing.obstacle is None and all(map(standing.allows, ids))
    assert not standing.allows("an item built later")
    assert not any(standing.allows(task.item.id) for task in tasks if task.plant)
    with_policy(workspace, policy="all")
    assert sum(map(review_standing(workspace).allows, ids)) == standing.verified(ids) == 27


def test_status_reports_agreement_pace_and_planted_checks(tmp_path, cli):
    workspace = sample_workspace(tmp_path / "ws", [chain] * 10)
    *real, check = start(workspace)
    votes = zip(real, "0100000010", "1110010000", strict=True)
    hand_in(
        workspace,
        *(
            exported(t, *(annotation(n, **WRONG if v == "1" else {}) for n, v in enumerate(vs, 1)))
            for t, *vs in votes
        ),
        exported(check, annotation(1), annotation(2, **{f"verdict_{check.plant.turn - 1}": ["ambiguous"]})),
    )
    status = round_status(workspace, "r1")
    assert status.summary.alpha.value == pytest.approx(0.095, abs=5e-4)
    assert (status.summary.agreement, status.awaiting_expert, status.votes) == (0.6, 4, 22)
    assert [(r.flagged, r.caught, r.median_seconds) for r in status.reviewers.values()] == [
        (2, 0, 1),
        (4, 1, 2),
    ]
    assert [(row.decided, row.defects) for row in status.task_types] == [(6, {"wrong_answer": 1})]
    assert status.hours_left == pytest.approx(4 * 1.5 / 3600)
    assert "Alpha:      0.10 (" in cli("review", "status", "r1", "-w", workspace.root).out


def test_with_the_gold_hidden_replies_give_a_baseline_and_misses_go_to_the_expert(workspace):
    tasks = start(workspace, hide_gold=True)
    assert not any(word in tasks[0].screen for word in ("tl-gold", "tl-box", "is the square"))
    pulled = hand_in(
        workspace,
        both(tasks[0], pick_0=["B"], pick_1=["A"]),
        both(tasks[1], pick_0=["B"], pick_1=["C"]),
        both(tasks[2], pick_0=["B"]),
    )
    assert (pulled.accepted, pulled.awaiting_expert, pulled.annotations["invalid"]) == (1, 1, 2)
    baseline = review_standing(workspace).summary.baseline
    assert (baseline.value, baseline.count) == (6 / 8, 8)
