"""Composites show what their turn asked for, judged by the pixels of a picture that can be counted."""

import re

import numpy as np
import pytest
from msgspec.structs import replace
from PIL import Image, ImageDraw
from scipy.ndimage import center_of_mass, label

from tests.building.invariants import assert_sound
from tests.scenes import PHOTO, RULES, chains_of, gold, run_all, scene_of, thing
from turnloom.drawing import draw
from turnloom.files.masks import mask_of_polygons
from turnloom.programs.facts import Facts
from turnloom.programs.proof import problems
from turnloom.programs.values import drawing_of
from turnloom.records.patch import Patch, apply_patch
from turnloom.stages.ground.cutouts import cutouts_in

RED, WHITE = (200, 30, 30), (240, 240, 240)
BUS, SHEEP = ("the", "bus"), ("the", "sheep")


def diamond(label, x, y, side=90):
    points = [x + side / 2, y, x + side, y + side / 2, x + side / 2, y + side, x, y + side / 2]
    return thing(label, x, y, side, side, mask=mask_of_polygons([points], (x, y, side, side))), points


def meadow(*extras):
    """A red bus high on the left and a white sheep low on the right, on grass. The dog is not drawn."""
    grass = (
        np.random.default_rng(0).normal((70, 140, 60), 5, (400, 600, 3)) + np.linspace(-15, 15, 600)[:, None]
    )
    picture = Image.fromarray(grass.clip(0, 255).astype(np.uint8))
    shapes = [(*diamond("bus", 40, 40), RED), (*diamond("sheep", 450, 270), WHITE)]
    for _, points, color in shapes:
        ImageDraw.Draw(picture).polygon(points, color)
    for box in extras:
        ImageDraw.Draw(picture).rectangle(box, (20, 20, 120))
    scene = scene_of(*(each for each, _, _ in shapes), thing("dog", 20, 170, 70, 70))
    return picture, replace(scene, cutouts=tuple(cutouts_in(picture, Facts(scene, RULES))))


@pytest.fixture(scope="module")
def plain():
    return meadow()


def drawn(meadow, *programs):
    drawing = drawing_of(run_all(meadow[1], *programs)[-1].picture)
    return drawing and draw(drawing.spec, lambda _: meadow[0])


def places(picture, color):
    """How far across each patch of that colour lies."""
    alike = np.abs(np.asarray(picture, int) - color).max(-1) < 45
    patches, number = label(alike)
    return sorted(round(x) for _, x in center_of_mass(alike, patches, range(1, number + 1)))


def test_each_change_shows_and_nothing_else_does(plain):
    assert len(places(drawn(plain, ("add", PHOTO, "bus", 2)), RED)) == 3
    assert places(drawn(plain, ("remove", PHOTO, BUS)), RED) == []
    (moved,) = places(drawn(plain, ("move_across", PHOTO, BUS, "right")), RED)
    assert moved > 360
    painted = drawn(plain, ("recolor", PHOTO, BUS, "blue"))
    assert (places(painted, RED), places(painted, (35, 85, 200))) == ([], places(plain[0], RED))
    assert np.array_equal(np.asarray(painted)[200:], np.asarray(plain[0])[200:])


def test_changes_build_on_each_other_and_undo(plain):
    programs = ("add", PHOTO, "bus", 1), ("add", ("picture", 1), "bus", 1), ("remove", ("picture", 2), SHEEP)
    last = drawn(plain, *programs)
    assert (len(places(last, RED)), places(last, WHITE)) == (3, [])
    assert len(places(drawn(plain, *programs, ("undo_first", ("picture", 3))), RED)) == 2
    mirrored = drawn(plain, *programs, ("turn", ("picture", 3), "mirror"))
    assert places(mirrored, RED)[-1] == pytest.approx(600 - 85, abs=2)


def test_a_paste_leaves_no_edge_in_the_ground(plain):
    rows = np.asarray(drawn(plain, ("remove", PHOTO, BUS)), float)[60:110].mean((0, 2))
    original = np.asarray(plain[0], float)[150:200].mean((0, 2))
    assert np.abs(rows - original).max() < 4


@pytest.mark.parametrize(
    "programs",
    [
        [("turn", PHOTO, "mirror"), ("remove", ("picture", 1), BUS)],
        [("move_across", PHOTO, BUS, "right"), ("outline", ("picture", 1), BUS, "green")],
        [("recolor", PHOTO, BUS, "blue"), ("move_across", ("picture", 1), BUS, "right")],
        [("recolor", PHOTO, BUS, "red")],
        [("add", PHOTO, "bus", 3), ("add", ("picture", 1), "bus", 1)],
    ],
)
def test_what_cannot_be_drawn_truly_has_no_picture(plain, programs):
    assert drawn(plain, *programs) is None


def test_nothing_is_pasted_over_or_copied_from_a_thing_that_has_no_label():
    _, scene = meadow(*((x, 50, x + 30, 120) for x in range(170, 600, 70)))
    bus = next(each for each in scene.cutouts if each.key == "o0")
    assert (bus.spots, bus.patch) == ((), None)


def test_a_moved_thing_is_known_only_by_its_half(plain):
    moved = ("move_across", PHOTO, BUS, "right")
    assert (
        gold(plain[1], moved, ("count", ("on_side", ("every", ("picture", 1), "bus"), "left")))
        == "void: already_told"
    )
    assert gold(plain[1], moved, ("placed", ("picture", 1), BUS, ("the", "dog"), "x")) == "further right"
    assert gold(plain[1], moved, ("placed", ("picture", 1), BUS, SHEEP, "x")) == "void: no_clear_margin"
    assert gold(plain[1], ("move_across", PHOTO, BUS, "left")) == "void: already_done"


def test_chains_take_the_changes_that_have_pictures_and_say_so(plain):
    items = [item for seed in range(3) for item in chains_of(plain[1], seed)]
    composites = [item for item in items if item.origin == "composite"]
    changes = {"add", "remove", "move_across", "recolor"}
    assert changes <= {turn.template for item in composites for turn in item.turns if turn.reference_image}
    for item in items:
        assert_sound(item, plain[1])
        is_drawn = any(re.search('"(paste|repaint)"', drawing.spec) for drawing in item.drawings)
        assert is_drawn == (item.origin == "composite")


def test_an_item_from_before_the_cutouts_still_holds_but_a_composite_needs_them(plain):
    bare = replace(plain[1], cutouts=())
    assert not any(
        problems(item, plain[1], RULES)
        for item in chains_of(bare, tasks={"add_and_count": 1, "move_and_look": 1})
    )
    assert all(problems(item, bare, RULES) for item in chains_of(plain[1]) if item.origin == "composite")


def test_a_correction_to_a_box_withdraws_the_spots_that_it_may_cover(plain):
    corrected = apply_patch(plain[1], Patch(plain[1].key, "add", "new", "cat", box=(200, 40, 90, 90)))
    assert drawn((plain[0], corrected), ("add", PHOTO, "bus", 1)) is None
    assert drawn((plain[0], corrected), ("recolor", PHOTO, BUS, "blue"))


def test_a_thing_with_stripes_of_another_colour_is_not_repainted(plain):
    striped = plain[0].copy()
    ImageDraw.Draw(striped).rectangle((78, 50, 92, 120), (30, 200, 220))
    assert [
        bool(next(cutouts_in(picture, Facts(plain[1], RULES))).paints) for picture in (plain[0], striped)
    ] == [True, False]
