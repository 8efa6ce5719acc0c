from random import Random

import pytest
from PIL import Image, ImageDraw, ImageOps

from benchmarks.evaluate_pixels import trial
from turnloom.drawing.worlds import draw_world
from turnloom.evaluate.pixels import shows_state
from turnloom.programs.worlds import WORLDS


@pytest.mark.parametrize("world", WORLDS)
def test_distorted_pictures_pass_and_near_misses_fail(world):
    random = Random(0)
    assert [trial(world, random) for _ in range(4)] == [(True, True)] * 4


@pytest.mark.parametrize("world", WORLDS)
def test_blank_and_tiny_pictures_fail(world):
    state = WORLDS[world].start(Random(0))
    blanks = (
        Image.new("RGB", size, colour) for size in ((1, 1), (90, 60)) for colour in ("white", "black", "red")
    )
    assert not any(shows_state(picture, world, state) for picture in blanks)


def test_black_bars_are_margins_and_a_stray_mark_is_a_fault():
    picture = draw_world("stack", "rgb")
    assert shows_state(ImageOps.pad(picture, (700, 700), color="black"), "stack", "rgb")
    ImageDraw.Draw(picture).ellipse((50, 300, 80, 330), "blue")
    assert not shows_state(picture, "stack", "rgb")


def test_a_grid_is_read_in_another_style():
    picture = Image.new("RGB", (330, 330), "#f4f1ea")
    for at, colour in enumerate(
        ["#f00", "white", "lime", "white", "navy", "white", "gold", "white", "white"]
    ):
        left, top = 15 + at % 3 * 100, 15 + at // 3 * 100
        ImageDraw.Draw(picture).rectangle((left, top, left + 100, top + 100), colour, "black", 2)
    assert shows_state(picture, "grid", "r.g.b.y..")
    assert not shows_state(picture, "grid", "r.g.b.y.r")
