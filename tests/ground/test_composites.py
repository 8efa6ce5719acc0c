"""Cutouts of real photographs, with the real detector, matcher and segmenter."""

import json

import numpy as np
import pytest
from msgspec.structs import replace

import turnloom
from turnloom.files.masks import mask_picture
from turnloom.models.roles import Runtime
from turnloom.records.recipe import GroundSettings
from turnloom.stages.ground import composites
from turnloom.stages.ground.stage import Grounder
from turnloom.workspace import Workspace, views


@pytest.fixture(scope="module")
def giraffes(data, tmp_path_factory):
    """Two of them on open ground, with COCO's masks."""
    folder = tmp_path_factory.mktemp("giraffes")
    document = json.loads((data / "coco/annotations/instances_val2017.json").read_text())
    own = next(each["image_id"] for each in document["annotations"] if each["bbox"][0] == 203.08)
    document["images"] = [each for each in document["images"] if each["id"] == own]
    document["annotations"] = [each for each in document["annotations"] if each["image_id"] == own]
    (folder / "boxes.json").write_text(json.dumps(document))
    turnloom.ingest(
        folder / "ws", folder / "boxes.json", images=data / "coco/val2017", exhaustive=True, workers=1
    )
    workspace = Workspace.open(folder / "ws")
    return Runtime(workspace, quiet=True), next(views.scenes(workspace))


def grounded(runtime, scene, **settings):
    return next(Grounder(GroundSettings(**settings), runtime).grounded([scene]))


def test_each_can_be_erased_and_stand_elsewhere_unless_the_recipe_says_no(giraffes):
    cutouts = grounded(*giraffes).cutouts
    assert [(bool(each.spots), bool(each.patch), each.paints) for each in cutouts] == [(True, True, ())] * 2
    assert grounded(*giraffes, composites=False).cutouts == ()


def test_a_fill_that_leaves_the_thing_in_sight_is_refused(giraffes, monkeypatch):
    found = composites.cutouts_in
    monkeypatch.setattr(
        composites, "cutouts_in", lambda *given: [replace(c, patch=(2, 0)) for c in found(*given)]
    )
    assert grounded(*giraffes).cutouts == ()


def test_the_segmenter_outlines_bare_boxes_as_people_did_and_is_credited(giraffes):
    runtime, scene = giraffes
    bare = replace(scene, objects=tuple(replace(thing, mask=()) for thing in scene.objects))
    assert grounded(runtime, bare, segmenter="").cutouts == ()
    outlined = grounded(runtime, bare)
    pairs = [
        (ours, theirs) for ours, theirs in zip(outlined.objects, scene.objects, strict=True) if ours.mask
    ]
    assert pairs
    for pair in pairs:
        ours, theirs = (np.asarray(mask_picture(each.mask, (64, 64))) > 127 for each in pair)
        assert (ours & theirs).sum() / (ours | theirs).sum() > 0.65
    assert {(each.key, each.model) for each in outlined.findings} == {
        (f"mask of {ours.key}", GroundSettings().segmenter) for ours, _ in pairs
    }
