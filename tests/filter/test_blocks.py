import psutil
import pytest
from msgspec.structs import replace

from tests.filter.samples import SIGLIP, commit, item, outcomes, photo, stored, use_settings
from turnloom.models import actors
from turnloom.records.filtering import FilterSettings
from turnloom.records.patch import Patch
from turnloom.records.scene import Premise, Question, Scene
from turnloom.stages.filter import filter_items
from turnloom.stages.filter.runs import filter_record, recorded
from turnloom.stages.filter.thresholds import DEFAULT_THRESHOLDS
from turnloom.workspace import views
from turnloom.workspace.executor import Engine
from turnloom.workspace.tables import ITEMS, OUTCOMES, PATCHES, SCENES

CLEAR, SPLIT = ("2",) * 10, ("2", "3") * 5


def voted(name, scene, value="2", picture="unread"):
    return item(name, picture, Premise("answer", question="How many?", value=value), scene=scene)


def scene_with(key, answers):
    return Scene(key, (), questions=(Question("q", "How many?", "2", answers),))


def test_blocks_find_their_scenes_and_judge_a_repeated_item_as_its_first_copy(workspace):
    commit(workspace, SCENES, "all", [scene_with("é", SPLIT)], [], [scene_with("a", CLEAR)])
    commit(workspace, ITEMS, "first", [voted("1", "a"), voted("2", "é")], [])
    commit(workspace, ITEMS, "second", [voted("1", "a", "3"), voted("3", "a"), item("4", None, scene="ü")])
    done = filter_items(workspace)
    assert (done.kept, done.rejected, len(list(workspace.read(OUTCOMES)))) == (3, 1, 4)
    assert [one.id for one, _ in views.filtered_items(workspace)] == ["1", "3", "4"]


def test_a_corrected_answer_sets_aside_the_votes_for_the_old_one(workspace):
    commit(workspace, SCENES, "all", [scene_with("a", SPLIT)])
    commit(workspace, ITEMS, "all", [voted("1", "a", picture=stored(workspace, photo("chelsea")))])
    workspace.append(PATCHES, [Patch("a", "answer", "q", "2")])
    assert filter_items(workspace, model=SIGLIP).referred == 1


def test_a_run_records_its_thresholds_and_mixed_runs_state_only_what_they_share(workspace):
    commit(workspace, SCENES, "all", [scene_with("a", CLEAR)])
    commit(workspace, ITEMS, "all", [voted("1", "a")])
    runs = []
    for review_below in (0.7, 0.9):
        filter_items(workspace, reject_below=0.25, review_below=review_below)
        runs.append(outcomes(workspace)["1"].run)
    first, mixed = recorded(workspace, runs[:1]), recorded(workspace, runs)
    assert (first.reject_below["unique"], first.review_below["unique"]) == (0.25, 0.7)
    assert first.reject_below["answer"] == DEFAULT_THRESHOLDS.reject["answer"]
    assert mixed.reject_below == first.reject_below and "unique" not in mixed.review_below
    assert recorded(workspace, [runs[0], ""]) is None


def test_the_manifest_states_the_thresholds_that_flags_set(workspace):
    commit(workspace, SCENES, "all", [scene_with("a", CLEAR)])
    commit(workspace, ITEMS, "all", [voted("1", "a")])
    for reject_below in (0.1, 0.25):
        filter_items(workspace, reject_below=reject_below, review_below=0.7)
    stated = filter_record(workspace)
    assert (stated.reject_below["visible"], stated.review_below["visible"]) == (0.25, 0.7)


def test_a_run_that_stored_no_record_gets_one_that_a_later_recipe_does_not_change(workspace):
    commit(workspace, SCENES, "all", [scene_with("a", CLEAR)])
    commit(workspace, ITEMS, "all", [voted("1", "a")])
    filter_items(workspace)
    stated = filter_record(workspace)
    workspace.replace(OUTCOMES, [replace(one, run="") for one in outcomes(workspace).values()])
    assert filter_record(workspace) == stated
    use_settings(workspace, FilterSettings(reject_below=0.1))
    assert filter_record(workspace) == stated


def test_ray_outlives_a_killed_actor_and_gives_the_local_outcomes(workspace, monkeypatch, loads):
    use_settings(workspace, FilterSettings(model=SIGLIP, detector="", matcher=""))
    cat = stored(workspace, photo("chelsea"))
    commit(workspace, SCENES, "all", [scene_with("a", CLEAR)])
    pictured = [item(label, cat, Premise("absent", label)) for label in ("cat", "bus")]
    commit(workspace, ITEMS, "all", [voted("1", "a")], pictured)

    def killing_the_first_actor(results, *_):
        yield next(results)
        children = psutil.Process().children(recursive=True)
        (actor,) = (one for one in children if "".join(one.cmdline()).startswith("ray::ModelActor"))
        actor.kill()
        yield from results

    with monkeypatch.context() as patched:
        patched.setattr(actors, "track", killing_the_first_actor)
        remote = filter_items(workspace, device="cpu", engine=Engine("ray", workers=1))
    on_ray = outcomes(workspace)
    assert (remote.kept, remote.rejected, loads) == (2, 1, [])
    for file in workspace.root.rglob("*.pack"):
        file.unlink()
    assert filter_items(workspace, device="cpu") == remote
    for name, outcome in outcomes(workspace).items():
        assert (outcome.outcome, outcome.run) == (on_ray[name].outcome, on_ray[name].run)
        assert outcome.score == pytest.approx(on_ray[name].score, abs=0.01)
