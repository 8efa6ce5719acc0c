"""Visual Genome, XTC and GQA."""

import json

from tests.corpora.samples import CAT, DOG, VISUAL_GENOME, XTC, golds, ingested, png, write, write_zip
from tests.scenes import chains_of, write_coco
from turnloom.records.scene import Relation, Source
from turnloom.stages.release.selection.splits import Splitter, copies_in
from turnloom.workspace import Workspace
from turnloom.workspace.executor import IN_PROCESS

COLORS = [("brown",), ("white",), ("black",)]


def things(scene):
    return {o.key: (o.label, [a.value for a in o.attributes], o.crowd) for o in scene.objects}


def test_visual_genomes_files_join_by_object_id_in_any_order(tmp_path):
    paths = write(tmp_path / "vg", {**VISUAL_GENOME, "VG_100K/7.jpg": 1})
    (scene,), summary = ingested(tmp_path, paths)
    assert [file.format.removeprefix("vg-") for file in summary.files] == [
        *("images", "objects", "attributes", "relationships", "questions", "regions")
    ]
    assert things(scene) == {
        "11": ("dog", ["lying", "brown"], False),
        "12": ("couch", [], False),
        "13": ("cat", ["white"], False),
    }
    assert scene.objects[0].aliases == ("pet",)
    assert scene.relations == (Relation("11", "lying on", "12"),)
    assert (scene.exhaustive, scene.captions) == ((), ())
    assert set(scene.sources) == {Source("vg", "7"), Source("coco", "42")}
    assert [gold for gold in golds(scene).values() if gold] == ["dog", "brown"]
    assert summary.skipped == {"answer_is_prose": 1, "open_ended": 1}
    for path in reversed(paths):
        again, _ = ingested(tmp_path / "again", path)
    assert again == [scene]

    turns = [turn for item in chains_of(scene) for turn in item.turns if turn.output == "text"]
    colors = {(o.label, t.answers[0]) for t in turns for o in t.objects if t.answers[:1] in COLORS}
    assert {pair for pair in colors if pair[0] != "couch"} == {("dog", "brown"), ("cat", "white")}


def test_an_object_with_no_name_is_skipped_and_a_scene_graph_names_objects_by_id(tmp_path):
    objects = [{**DOG, "names": ["dog"], "attributes": ["brown", "black and tan"]}, {**CAT, "names": []}]
    links = [{"predicate": "near", "subject_id": 11, "object_id": 13}]
    files = {"scene_graphs.json": [{"image_id": 7, "objects": objects, "relationships": links}], "7.jpg": 1}
    (scene,), summary = ingested(tmp_path, write(tmp_path / "vg", files))
    assert (summary.files[0].format, summary.skipped) == ("vg-scene-graphs", {"malformed_record": 1})
    assert [thing.values("color") for thing in scene.objects] == [("black and tan", "brown")]
    assert scene.relations == ()


def test_a_second_dog_in_a_phrase_or_a_longer_name_forbids_the_dog(tmp_path):
    def names_the_dog(name, extra_object=(), phrases=()):
        regions = [{"phrase": text, "x": x, "y": 10, "width": 50, "height": 60} for text, x in phrases]
        objects = [*VISUAL_GENOME["objects.json"][0]["objects"], *extra_object]
        files = {"o.json": [{"image_id": 7, "objects": objects}], "7.jpg": 1}
        files["r.json"] = [
            {"id": 7, "regions": regions or VISUAL_GENOME["region_descriptions.json"][0]["regions"]}
        ]
        (scene,), _ = ingested(tmp_path / name, write(tmp_path / name / "vg", files))
        return any(o.label == "dog" for item in chains_of(scene) for turn in item.turns for o in turn.objects)

    assert names_the_dog("one")
    assert not names_the_dog("plural", phrases=[("two dogs resting", 10)])
    assert not names_the_dog("elsewhere", phrases=[("a dog", 140)])
    assert not names_the_dog(
        "longer", [{"object_id": 5, "names": ["small dog"], "x": 90, "y": 0, "w": 9, "h": 9}]
    )


def test_visual_genome_as_it_ships_falls_back_on_cocos_larger_copy(tmp_path):
    for name in ("image_data.json", "objects.json"):
        write_zip(tmp_path / "vg" / f"{name}.zip", {name: VISUAL_GENOME[name]})
    pictures = {"train2017/000000000042.jpg": png(1, (400, 200)), "train2017/000000000007.jpg": 2}
    write_zip(tmp_path / "vg" / "train2017.zip", pictures)
    (scene,), _ = ingested(tmp_path, tmp_path / "vg" / "objects.json.zip")
    assert (scene.photo.file_name, scene.objects[0].box) == ("train2017/000000000042.jpg", (20, 20, 120, 140))


def test_copies_that_look_different_share_a_split_through_the_coco_id(tmp_path):
    asked = {"questions": [{"image_id": 42, "question_id": 1, "question": "What is it?"}]}
    files = {"image_data.json": VISUAL_GENOME["image_data.json"], "q.json": asked}
    scenes, _ = ingested(tmp_path, write(tmp_path / "in", {**files, "7.jpg": 1, "000000000042.jpg": 2}))
    copies = copies_in(Workspace(tmp_path / "ws"), [], IN_PROCESS)
    splitter = Splitter({f"split{number}": 0.01 for number in range(100)}, copies, [])
    assert (len(scenes), len({splitter.split_of(scene.key) for scene in scenes})) == (2, 1)


def test_exhaustive_boxes_supersede_visual_genomes_on_the_same_picture(tmp_path):
    images = [{"id": 42, "file_name": "7.png", "width": 200, "height": 100}]
    box = {"id": 1, "image_id": 42, "category_id": 1, "bbox": [10, 10, 60, 70]}
    coco = write_coco(tmp_path / "in", [box], images, pictures=["7.png"])
    (scene,), _ = ingested(tmp_path, [coco, *write(tmp_path / "in", VISUAL_GENOME)])
    assert (things(scene), scene.relations, len(scene.questions)) == ({"o0": ("dog", [], False)}, (), 4)


def test_a_folder_of_xtc_graphs_is_one_source_whose_groups_and_stuff_are_never_named(tmp_path):
    second = {**XTC, "image_id": 2, "file_name": "2.png"}
    write(tmp_path / "x", {"scene-graph_1.json": XTC, "scene-graph_2.json": second, "1.png": 1, "2.png": 2})
    (scene, _), summary = ingested(tmp_path, tmp_path / "x")
    assert [(file.format, file.records) for file in summary.files] == [("xtc-scenes", 2)]
    assert list(things(scene).values()) == [
        ("dog", ["sitting", "brown"], False),
        ("table", [], True),
        ("sheep", [], True),
        ("horse", ["black"], False),
    ]
    assert scene.objects[0].box == (10, 10, 60, 70)
    assert [relation.predicate for relation in scene.relations] == ["on", "beside"]
    named = {thing.label for item in chains_of(scene) for turn in item.turns for thing in turn.objects}
    assert named == {"dog", "horse"}


def test_real_gqa_questions_join_their_graphs_in_both_shapes(data, tmp_path):
    paths = [*data.glob("gqa/*.json"), *data.glob("formats/gqa_programs/*.json")]
    scenes, summary = ingested(tmp_path, paths)
    assert (len(scenes), sum(bool(scene.objects) for scene in scenes)) == (92, 90)
    source = json.loads((data / "gqa/val_questions_reduced.json").read_text())
    source |= {"202218649": {"answer": "picture", "imageId": "n578564"}}
    source |= json.loads((data / "formats/gqa_programs/questions1.json").read_text())
    asked = {
        q.key.removeprefix("gqa:"): (q.answer, s.sources[0].image_id) for s in scenes for q in s.questions
    }
    assert asked.keys() == source.keys()
    assert all(
        asked[key] in ((row["answer"], row["imageId"]), (None, row["imageId"])) for key, row in source.items()
    )
    assert sum(summary.skipped.values()) < 0.05 * len(source)
