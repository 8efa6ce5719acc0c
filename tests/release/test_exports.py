import dataclasses
import json

import pytest
from msgspec.structs import replace
from PIL import Image

from tests.release.sample import files_of
from turnloom.formats.benchmarks import read_dialogues
from turnloom.formats.readers.export import read_export
from turnloom.resources import builder_table
from turnloom.stages.release import exports
from turnloom.stages.release.exports.origin import workspace_origin
from turnloom.workspace import views
from turnloom.workspace.packaged import read_items


@pytest.fixture
def export(cli, released, tmp_path):
    def run(format):
        done = cli("export", "--format", format, "--release", released, "--out", tmp_path / format, "--json")
        assert done.code == 0, done.err
        return tmp_path / format

    return run


@pytest.fixture
def items(released):
    return {item.id: item for item, _ in read_items(released)}


def lines(path):
    return [json.loads(line) for line in path.read_bytes().splitlines()]


def test_jsonl_of_each_stage_passes_check_and_has_its_pictures(cli, made, export, tmp_path):
    out = tmp_path / "built" / "items.jsonl"
    assert cli("export", "--format", "jsonl", "--stage", "built", "--out", out, "-w", made.root).code == 0
    assert list(read_export(out)) == list(views.items(made))
    assert all((out.parent / name).is_file() for item in read_export(out) for name in item.picture_names)
    assert cli("check", out, "-w", made.root).code == 0
    assert set(read_export(export("jsonl"))) == {item for item, _ in views.selected_items(made)}


def test_chat_replies_are_the_gold_and_stop_before_the_models_own_choices(export, items):
    out = export("chat")
    assert len(read_dialogues(out).dialogues) == len(lines(out)) > 20
    for record in lines(out):
        assert all((out.parent / name).is_file() for name in record["images"])
        messages = record["messages"]
        for turn, question, reply in zip(
            items[record["id"]].turns, messages[::2], messages[1::2], strict=False
        ):
            assert not turn.dynamic
            assert [part["image"] for part in question["content"][:-1]] == [*turn.images]
            (said,) = reply["content"]
            if turn.options:
                listed = dict(
                    line.split(". ", 1) for line in question["content"][-1]["text"].splitlines()[1:-1]
                )
                assert {listed[letter] for letter in said["text"].split(", ")} == {*turn.answers}
            else:
                assert said.get("image", said.get("text")) in (turn.reference_image, *turn.answers[:1])


def test_imug_files_read_back_with_the_same_questions_keys_and_links(export, items):
    out = export("imug")
    dialogues = read_dialogues(out).dialogues
    assert len(dialogues) == sum(item.kind == "chain" for item in items.values())
    for dialogue in dialogues:
        item = items[dialogue.id.rpartition("/")[2]]
        assert dialogue.family == item.family
        for read, turn in zip(dialogue.turns, item.turns, strict=True):
            assert (read.prompt, read.options, read.output) == (turn.prompt, turn.options, turn.output)
            assert {*read.answers} == ({*turn.answers} if turn.options else set())
            assert [Image.open(out / "data/images" / name).format for name in read.images] == ["JPEG"] * len(
                turn.images
            )
            if turn.output == "image" or turn.resolver == "judge":
                drawn = {edge.turn for edge in turn.depends_on if item.turns[edge.turn - 1].output == "image"}
                assert drawn <= {link.turn for link in read.links} or (turn.dynamic and not turn.options)


def test_xtc_gets_only_the_facts_that_its_pipeline_can_find(made, data, tmp_path):
    """Its attributes go by label: a stop sign has no colour there, and a triangle no label."""
    labels = {"circle": "sofa", "square": "stop sign"}
    origin = workspace_origin(made, "built", None)
    items = {item.id: item for item, _ in origin.items if item.task == "attribute"}
    scenes = [
        replace(scene, objects=tuple(replace(o, label=labels.get(o.label, o.label)) for o in scene.objects))
        for scene in views.scenes(made)
    ]
    origin = dataclasses.replace(
        origin, items=[(i, "") for i in items.values()], scenes=lambda keys: iter(scenes)
    )
    out = tmp_path / "xtc"
    assert 0 < exports.export(origin, "xtc", out).items < len(items)
    mapping = json.loads((data / "xtc" / "updated_category_mapping.json").read_bytes())
    keys = {
        label: each["attribute_types"]
        for each in mapping["supercategories"].values()
        for label in each["categories"]
    }
    assert sorted(label for each in builder_table("xtc.toml").values() for label in each) == sorted(keys)
    questions = json.loads((out / "questions.json").read_bytes())["questions"]
    for question, prompt in zip(questions, json.loads((out / "prompts.json").read_bytes()), strict=True):
        reference = question["reference"]
        graph = json.loads((out / "scene_graphs" / reference["scene_graph"]).read_bytes())
        (box,) = (box for box in graph["boxes"] if reference["object_id"] in box["seg_ids"])
        assert box["label"] == "couch"
        assert reference["attribute_key"] in keys["couch"]
        assert box["attributes"][reference["attribute_key"]] == [question["answer"]]
        assert (prompt["image_id"], question["answer"] in prompt["prompt"]) == (question["image_id"], True)
        x, y, width, height = items[question["meta"]["item"]].turns[0].objects[0].bbox
        assert box["bbox_xyxy"] == pytest.approx([x, y, x + width, y + height])
        assert (out / "images" / question["image_file"]).is_file()


def test_an_export_never_replaces_a_folder_and_names_the_splits(cli, made, tmp_path):
    (tmp_path / "mine.txt").write_text("mine")
    for format in ("jsonl", "imug"):
        assert cli("export", "--format", format, "--out", tmp_path, "-w", made.root).code == 2
    assert (
        "test, validation" in cli("export", "--split", "tset", "--out", tmp_path / "a", "-w", made.root).err
    )
    assert files_of(tmp_path) == {"mine.txt": b"mine"}
