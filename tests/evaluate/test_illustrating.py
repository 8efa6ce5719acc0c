import json
import re

import numpy as np
import pytest
from msgspec.structs import replace
from PIL import Image, ImageDraw

import turnloom
from tests.evaluate.simulated import pictures, serving, texts
from tests.evaluate.test_edits import photograph
from tests.release.sample import RECIPE, copy_of, make_workspace, review, write_corpus
from turnloom.models.readings import YES_NO, Probe
from turnloom.programs.geometry import Corners
from turnloom.programs.proof import problems
from turnloom.programs.rulebook import Rulebook
from turnloom.records.recipe import ChainSettings
from turnloom.records.releasing import SelectSettings
from turnloom.stages.building.recipes import LoadedRecipe
from turnloom.stages.building.stage import build
from turnloom.stages.filter.scorer import DEFAULT_MODEL
from turnloom.stages.illustrate.changes import Change, Claim, missing_turns
from turnloom.stages.illustrate.checks import ClaimChecker, surroundings_fault
from turnloom.workspace import views
from turnloom.workspace.executor import IN_PROCESS
from turnloom.workspace.packaged import Release

CHANGES = replace(
    RECIPE,
    builders=("chains",),
    chains=ChainSettings(tasks={"name_then_remove": 1, "change_then_crop": 1}, candidates_per_image=2),
    select=SelectSettings(max_per_image=2, max_task_share=1, splits={"test": 1}),
    audit=replace(RECIPE.audit, fail_on=()),
)


@pytest.fixture(scope="module")
def selected(tmp_path_factory):
    root = tmp_path_factory.mktemp("changes")
    made = make_workspace(root / "ws", write_corpus(root / "corpus", 4, ["CC BY 4.0"]), CHANGES)
    turnloom.select(made.root)
    return made


@pytest.fixture
def workspace(selected, tmp_path):
    return copy_of(selected, tmp_path / "ws")


class Editor:
    """Paints over the first thing that a request is about, or else makes a small mark. It grades too."""

    def __init__(self, workspace, mark=5):
        self.mark = mark
        self.boxes = {
            (workspace.images.load(item.photo).tobytes(), turn.rubric[0]): turn.objects[-1].bbox
            for item in views.items(workspace)
            for turn in missing_turns(item)
            if turn.program.startswith('["remove"')
        }

    def draw(self, messages):
        picture, asked = pictures(messages)[0].convert("RGB"), texts(messages, "user")[0]
        found = (
            box for (photo, point), box in self.boxes.items() if point in asked and photo == picture.tobytes()
        )
        x, y, width, height = next(found, (4, 4, 30, 30))
        ImageDraw.Draw(picture).rectangle((x, y, x + width, y + height), "black")
        return picture.resize((512, 512))

    def reply(self, messages):
        points = len(re.findall(r"^\d+\. ", texts(messages, "user")[0], re.MULTILINE))
        return json.dumps({"scores": [self.mark] + [5] * (points - 1)})


def illustrated(workspace, spec, editor=None):
    name = spec(editor or Editor(workspace))
    return turnloom.illustrate(workspace.root, editor=name, judge=name)


def new_items(workspace):
    return [item for item in views.items(workspace) if item.illustrated]


def released_ids(workspace, version, **options):
    folder = turnloom.release(workspace.root, version, workers=1, **options).release
    return {item.id for item, _ in Release(folder).items()}


def test_a_servers_pictures_are_marked_released_verified_and_shown_to_the_oracle(cli, run, workspace):
    with serving(Editor(workspace)) as server:
        url = f"{server.url}/v1"
        command = ("illustrate", "--editor", f"openai:painter@{url}", "--judge", f"openai:judge@{url}")
        done = cli(*command, "-w", workspace.root, "--json")
        assert (done.code, done.json["drawn"] > 0) == (0, True), done.err
        again = cli(*command, "-w", workspace.root, "--json").json
    assert (again["drawn"], again["calls"]) == (0, 0)
    build(workspace, LoadedRecipe(CHANGES), engine=IN_PROCESS)
    made = new_items(workspace)
    assert {item.origin for item in made} == {"model"}
    assert len(made) == done.json["items"]
    ids = released_ids(workspace, "1.0.0", unreviewed=True)
    assert {item.id for item in made} <= ids
    assert ids.isdisjoint(item.illustrated.item for item in made)
    release = Release(workspace.root / "releases" / "1.0.0")
    assert turnloom.verify(release.folder).ok
    card = (release.folder / "README.md").read_text()
    assert f"painter {done.json['drawn']}" in card.partition("A model drew some reference pictures")[2]
    entries = {(e.origin, e.licence, e.illustrator) for e in release.pictures.values() if e.illustrator}
    assert entries == {("edited", "cc-by", "openai:painter")}
    whole = {item.id for item in made if not missing_turns(item)}
    scores = run(release.folder, lambda messages: "A", "--histories", "oracle").scores
    assert {row.status for row in scores if row.item in whole} == {"scored", "not_drawn"}
    item = replace(made[0], origin="people")
    assert problems(
        item, views.scenes_of(workspace, [item])[item.scene], Rulebook(workspace.root)[item.rules]
    )


def test_a_reviewed_item_stands_until_its_illustrations_are_accepted(spec, workspace):
    before = {item.id for item, _ in views.selected_items(workspace)}
    review(workspace, before)
    illustrated(workspace, spec)
    good, bad, *_ = new_items(workspace)
    assert released_ids(workspace, "1.0.0") == before
    review(workspace, [*before, good.id], [bad.id])
    assert released_ids(workspace, "2.0.0", by_reference=True) == before
    assert released_ids(workspace, "3.0.0") == before - {good.illustrated.item} | {good.id}


def test_a_rejection_holds_for_every_version_that_people_have_not_accepted(spec, workspace):
    illustrated(workspace, spec)
    first, second, *_ = new_items(workspace)
    review(workspace, [], [first.id, second.illustrated.item])
    ids = released_ids(workspace, "1.0.0", unreviewed=True)
    assert ids.isdisjoint(name for item in (first, second) for name in (item.id, item.illustrated.item))


@pytest.mark.parametrize(
    ("draw", "mark", "reason"),
    [
        (lambda messages: pictures(messages)[0], 5, "unchanged"),
        (lambda messages: photograph("coffee"), 5, "surroundings_changed"),
        (lambda messages: Image.new("RGB", (9, 9)), 5, "blank"),
        (None, 3, "rubric_not_met"),
    ],
)
def test_a_picture_that_fails_a_check_is_refused(spec, workspace, draw, mark, reason):
    editor = Editor(workspace, mark)
    editor.draw = draw or editor.draw
    done = illustrated(workspace, spec, editor)
    assert (done.drawn, new_items(workspace)) == (0, [])
    assert max(done.reasons, key=done.reasons.get) == reason


def test_failures_and_models_that_do_not_draw_are_reported(cli, spec, workspace):
    editor = Editor(workspace)
    editor.draw = lambda messages: 1 / 0
    done = cli("illustrate", "--editor", spec(editor), "-w", workspace.root, "--json")
    assert (done.code, done.json["refused"], "ZeroDivisionError" in done.err) == (1, 0, True)
    assert (
        "does not draw" in cli("illustrate", "--editor", spec(lambda messages: ""), "-w", workspace.root).err
    )


def test_a_change_beside_the_thing_is_refused():
    before = photograph("coffee")
    after = np.array(before)
    after[100:200, 100:200] = (0, 0, 255)
    change = Change("photo", regions=[Corners(90, 90, 210, 210)])
    assert surroundings_fault(change, before, Image.fromarray(after)) is None
    after[220:290, 300:390] = (0, 0, 255)
    assert surroundings_fault(change, before, Image.fromarray(after)) == "surroundings_changed"


def test_without_a_judge_the_filters_model_must_see_the_change(workspace):
    checker = ClaimChecker(DEFAULT_MODEL, workspace, "cpu")
    gone = [Claim(Corners(0, 0, 400, 300), Probe("Is there a cat?", YES_NO), "no")]
    cat, cup = photograph("chelsea"), photograph("coffee")
    assert [checker.confirms(gone, *pair) for pair in [(cat, cup), (cat, cat), (cup, cup)]] == [
        True,
        False,
        False,
    ]
