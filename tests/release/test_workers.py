"""A release is the same on any workers, and its edited photographs are small and the same wherever loaded."""

import io
import json

import numpy as np
from PIL import Image

import turnloom
from tests.release.sample import copy_of, files_of, judge
from turnloom.files.pictures import drawn_bytes
from turnloom.pipeline.releasing import release
from turnloom.stages.release.packaging import files
from turnloom.workspace import Workspace
from turnloom.workspace.executor import IN_PROCESS, Engine
from turnloom.workspace.packaged import Release


def test_one_worker_two_and_ray_give_the_same_bytes(unreleased, tmp_path, monkeypatch):
    monkeypatch.setattr(files, "_FEWEST_ROWS", 4)
    monkeypatch.chdir(tmp_path)
    made = []
    for number, engine in enumerate([IN_PROCESS, Engine(workers=2), Engine("ray", workers=1)]):
        workspace = Workspace(copy_of(unreleased, tmp_path / str(number)).root.relative_to(tmp_path))
        done = release(workspace, "1.0.0", unreviewed=True, withhold="test", engine=engine)
        made.append(files_of(done.release) | {"key": done.key.read_bytes()})
        assert not list(workspace.root.rglob("*.partial"))
    assert made[0] == made[1] == made[2]
    assert "chains/validation-00001.parquet" in made[0]
    assert turnloom.verify(done.release, key=done.key).ok


def test_the_surroundings_of_an_edit_are_the_same_with_it_and_without():
    plain = Image.effect_mandelbrot((640, 480), (-2, -1, 1, 1), 60).convert("RGB")
    edited = plain.copy()
    edited.paste("red", (300, 200, 340, 260))
    first, second = (np.asarray(Image.open(io.BytesIO(drawn_bytes(p, "a.jpg")))) for p in (plain, edited))
    rows, columns = np.nonzero((first != second).any(axis=2))
    assert 200 - 17 <= rows.min() < rows.max() < 260 + 17
    assert 300 - 17 <= columns.min() < columns.max() < 340 + 17


def test_cocos_chains_are_small_and_show_the_same_pixels_everywhere(data, tmp_path, load):
    document = json.loads((data / "coco/annotations/instances_val2017.json").read_text())
    images = document["images"][:20]
    boxes = [box for box in document["annotations"] if box["image_id"] in {each["id"] for each in images}]
    (tmp_path / "instances.json").write_text(json.dumps(document | {"images": images, "annotations": boxes}))
    root, photos = tmp_path / "ws", data / "coco/val2017"
    turnloom.ingest(root, [tmp_path / "instances.json"], images=photos, workers=1)
    turnloom.build(root, workers=1)
    judge(workspace := Workspace(root))
    made = turnloom.release(root, "1.0.0", unreviewed=True)
    assert sum(path.stat().st_size for path in made.release.glob("chains/*")) < 250_000 * made.items
    assert turnloom.verify(made.release).ok

    by_reference = turnloom.release(root, "1.0.1", unreviewed=True, by_reference=True).release
    restored = Release(turnloom.restore(by_reference, images=photos, out=tmp_path / "whole").release)
    items, edits = {item.id: item for item, _ in restored.items()}, 0
    for row in (row for split in load(made.release).values() for row in split):
        item = items[row["id"]]
        for stored, turn in zip(row["turns"], item.turns, strict=True):
            if name := turn.reference_image:
                pictures = (
                    stored["reference_image"],
                    restored.picture(name),
                    workspace.images.load(name, item.drawings),
                )
                assert len({picture.tobytes() for picture in pictures}) == 1
                edits += name.endswith(".jpg") and stored["reference_image"].format == "JPEG"
    assert edits > 10
