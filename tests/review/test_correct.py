"""The `correct` command, on drawn shapes, which need no model."""

import json
import shutil

import pytest
from PIL import Image

import turnloom
from tests.review.sample import built_workspace
from turnloom.records.scene import Relation
from turnloom.workspace import Workspace, views
from turnloom.workspace.tables import PATCHES, SELECTED


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    return built_workspace(tmp_path_factory.mktemp("built"))


@pytest.fixture
def workspace(built, tmp_path):
    return Workspace(shutil.copytree(built.root, tmp_path / "ws"))


def scene_of(workspace, key=None):
    return next(views.scenes(workspace, key and [key]))


def test_a_new_label_changes_only_that_pictures_items_and_can_be_undone(workspace, cli):
    before = {item.id: item for item in views.items(workspace)}
    selection = list(workspace.read(SELECTED))
    item = before[selection[0].item]
    thing = next(each for turn in item.turns for each in turn.objects)
    label = "star" if thing.label != "star" else "square"
    command = ("relabel", "--target", thing.key, "--value", f"A {label}.")
    done = cli("correct", item.id[:8], *command, "-w", workspace.root, "--json").json
    after = {item.id: item for item in views.items(workspace)}
    assert (done["logged"], done["rebuilt"]) == (1, len(after.keys() - before.keys()))
    assert {(before | after)[changed].scene for changed in before.keys() ^ after.keys()} == {item.scene}
    assert turnloom.check(workspace.root).failed == ()
    lineages = {before[row.item].lineage for row in selection} & {each.lineage for each in after.values()}
    assert {after[row.item].lineage for row in workspace.read(SELECTED)} == lineages
    assert "1 were already so" in cli("correct", item.scene, *command, "-w", workspace.root).out
    assert f"({thing.label}) is relabelled {label}" in cli("correct", item.scene, "-w", workspace.root).out
    assert turnloom.correct(workspace.root, undo=1).corrections == {}
    assert views.item_ids(workspace) == before.keys()


def test_a_table_holds_every_kind_and_may_be_given_twice(workspace, tmp_path):
    scene = scene_of(workspace)
    one, two, three, *_ = (thing.key for thing in scene.objects)
    rows = [
        f'move,{one},,"5,6,40,30",',
        f"attribute,{one},Yellow,,",
        f"relate,{one},touching,,{two}",
        f"relate,{two},touching,,{one}",
        f"remove,{three},,,",
        "add,,star,100 100 30 30,",
        "incomplete,,circle,,",
    ]
    file = tmp_path / "corrections.csv"
    lines = ["scene,action,target,value,box,other", *(f"{scene.photo.file_name},{row}" for row in rows)]
    file.write_text("\n".join(lines))
    assert turnloom.correct(workspace.root, file=file, new_words=True).logged == 7
    assert turnloom.correct(workspace.root, file=file, new_words=True).unchanged == 7
    now = turnloom.correct(
        workspace.root, scene.key, "unrelate", target=two, value="touching", other=one
    ).scene
    objects = {thing.key: thing for thing in now.objects}
    assert (objects[one].box, objects[one].values("color")) == ((5, 6, 40, 30), ("yellow",))
    assert three not in objects and ("star", (100, 100, 30, 30)) in [(o.label, o.box) for o in now.objects]
    assert [r for r in now.relations if r.predicate == "touching"] == [Relation(one, "touching", two)]
    assert turnloom.check(workspace.root).failed == ()


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ({"value": "it is a triangle"}, "is not a known label"),
        ({"value": "trinagle"}, "Did you mean 'triangle'?"),
        ({"target": "o99"}, "no object with the key 'o99'"),
        ({"scene": "nowhere.png"}, "No picture is called"),
        ({"value": None}, "relabel needs a `value`"),
        ({"box": [1, 2, 30, 40]}, "relabel takes no `box`"),
        ({"lable": "star"}, "is no field"),
        ({"action": "rename"}, "is no action"),
        ({"action": "add", "target": None, "box": [300, 200, 400, 300]}, "leaves the picture"),
        ({"action": "add", "target": None, "box": "1,2,nan,4"}, "is empty"),
        ({"action": "add", "target": None, "box": [1, 2, 3]}, "four numbers"),
        ({"action": "add", "box": [1, 2, 30, 40]}, "already an object"),
        ({"action": "attribute", "value": "star"}, "Give the `attribute`"),
        ({"action": "answer"}, "has no question"),
    ],
)
def test_one_bad_row_is_named_and_nothing_is_logged(built, cli, tmp_path, row, message):
    scene = scene_of(built)
    good = {"scene": scene.key, "action": "relabel", "target": scene.objects[0].key, "value": "dog"}
    (tmp_path / "rows.jsonl").write_text(f"{json.dumps(good)}\n{json.dumps(good | row)}\n")
    ran = cli("correct", "--file", tmp_path / "rows.jsonl", "-w", built.root)
    assert ran.code == 2 and "rows.jsonl, line 2" in ran.err and message in ran.err
    assert built.entries(PATCHES) == []


def test_an_answer_keeps_the_sort_that_its_question_takes(tmp_path):
    Image.new("RGB", (64, 64)).save(tmp_path / "a.png")
    (tmp_path / "questions.csv").write_text("image,question,answer\na.png,How many cups are there?,2\n")
    turnloom.ingest(tmp_path / "ws", [tmp_path / "questions.csv"], images=tmp_path, workers=1)
    (asked,) = turnloom.correct(tmp_path / "ws", "a.png").scene.questions
    with pytest.raises(turnloom.InputError, match="is not a number"):
        turnloom.correct(tmp_path / "ws", "a.png", "answer", target=asked.key, value="there are three")
    done = turnloom.correct(tmp_path / "ws", "a.png", "answer", target=asked.key, value="Three")
    assert done.scene.questions[0].answer == "3"
