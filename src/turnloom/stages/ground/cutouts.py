"""Finds from a photograph's pixels where a thing could stand, what could fill its place, and its colour."""

from collections.abc import Iterator, Sequence
from colorsys import rgb_to_hsv

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from PIL import Image, ImageFilter
from scipy.ndimage import gaussian_filter, zoom

from turnloom.drawing.composites import PAINTS, Pixels, distances_from, likeness, reach_of
from turnloom.files.masks import mask_picture
from turnloom.programs.composites import Shift, pixel_corners
from turnloom.programs.facts import Facts
from turnloom.programs.geometry import Corners, in_half
from turnloom.records.scene import Cutout, SceneObject

_WORKING_SIDE = 128
_SMALLEST, _LARGEST_PASTED = 0.008, 0.25
_SMALLEST_PAINTED, _LARGEST_PAINTED = 0.015, 0.7
_MOST_SPOTS = 3
# In levels of 255, which nine tenths of the pixels keep to: between the ground around a thing and that around
# a spot, and between the ground in a spot and that to the thing's sides.
_UNLIKE_GROUND, _UNEVEN_GROUND = 72, 48
_SWAYS = (-0.2, -0.1, 0, 0.1, 0.2)
_MOST_TOUCHED = 0.02
_ALIKE, _MAIN_COLOR_SHARE = 0.7, 0.6
_VIVID, _MOST_VIVID = 70, 0.08
_SUPPORTS = ("bed", "couch")


def editable(facts: Facts) -> list[SceneObject]:
    """The things for which a mask could be of use."""
    return [thing for thing in facts.scene.objects if _may_paste(thing, facts) or _may_paint(thing, facts)]


def cutouts_in(picture: Image.Image, facts: Facts) -> Iterator[Cutout]:
    ground = _Ground(picture, facts)
    for thing in (each for each in editable(facts) if each.mask):
        shifts = ground.shifts(thing) if _may_paste(thing, facts) else []
        spots = _apart(thing, [shift for shift in shifts if _stays_as_whole(thing, shift, facts)], facts)
        patch = shifts[0] if shifts else None
        tone = (
            _tone(picture, thing, facts) if _may_paint(thing, facts) and ground.is_uncovered(thing) else None
        )
        paints = tuple(name for name, paint in PAINTS.items() if tone and _is_another_color(paint, tone))
        if spots or patch or paints:
            yield Cutout(thing.key, spots, patch, tone, paints)


def _may_paste(thing: SceneObject, facts: Facts) -> bool:
    words = facts.lexicon
    is_loose = thing.label not in words.fixed | words.boxed_in_part | words.mounted
    return _is_plain_to_see(thing, facts) and is_loose and facts.share(thing) <= _LARGEST_PASTED


def _apart(thing: SceneObject, shifts: Sequence[Shift], facts: Facts) -> tuple[Shift, ...]:
    """A few of the best that leave room for each other, with one in the other half if there is any."""
    box = Corners.of(thing.box)
    other_half = "left" if box.centre[0] > facts.size[0] / 2 else "right"
    across = [each for each in shifts if in_half(box.shifted(*each), other_half, facts.size, facts.margins)]
    chosen: list[Shift] = []
    for shift in (*across[:1], *shifts):
        if not any(box.shifted(*shift).share_inside(box.shifted(*each)) for each in (*chosen, (0, 0))):
            chosen.append(shift)
    return tuple(sorted(chosen[:_MOST_SPOTS], key=shifts.index))


def _stays_as_whole(thing: SceneObject, shift: Shift, facts: Facts) -> bool:
    """What the frame cuts off must stay against that edge."""
    box, near = Corners.of(thing.box), 2 * facts.margins.at_the_frame * max(facts.size)
    gaps = min(box.left, facts.size[0] - box.right), min(box.top, facts.size[1] - box.bottom)
    return all(gap > near or not step for gap, step in zip(gaps, shift, strict=True))


def _may_paint(thing: SceneObject, facts: Facts) -> bool:
    words, can_be_named = facts.lexicon, len(facts.by_label[thing.label]) <= 3
    is_solid = (
        words.can_be_painted(thing.label) and thing.label not in words.open_topped | words.boxed_in_part
    )
    fits = _SMALLEST_PAINTED <= facts.share(thing) <= _LARGEST_PAINTED
    return _is_plain_to_see(thing, facts) and is_solid and can_be_named and fits


def _is_plain_to_see(thing: SceneObject, facts: Facts) -> bool:
    words, kin = facts.lexicon, facts.by_label[thing.label]
    is_known = thing.label in words.group_of and thing.label not in words.sprawling | words.comes_in_heaps
    is_clear = facts.share(thing) >= _SMALLEST and not facts.is_sliver(thing)
    return is_known and is_clear and len(kin) <= facts.margins.most_counted and not any(o.crowd for o in kin)


class _Ground:
    """The photograph at a small size, as colour and roughness, with the pixels that each object takes."""

    def __init__(self, picture: Image.Image, facts: Facts) -> None:
        self._facts, self._scale = facts, _WORKING_SIDE / max(picture.size)
        size = (max(1, round(picture.width * self._scale)), max(1, round(picture.height * self._scale)))
        edges = picture.convert("L").filter(ImageFilter.FIND_EDGES)
        layers = [
            np.asarray(each.resize(size, Image.Resampling.BOX), np.float32) for each in (picture, edges)
        ]
        self._looks = gaussian_filter(np.dstack([layers[0], 0.6 * layers[1]]), (0.8, 0.8, 0))
        self._taken = {thing.key: self._pixels_of(thing) for thing in facts.scene.objects}

    def is_uncovered(self, thing: SceneObject) -> bool:
        """A mask may run under what lies on the thing, which must not be painted with it."""
        own, facts = self._taken[thing.key], self._facts
        smaller = (o for o in facts.scene.objects if o is not thing and facts.share(o) < facts.share(thing))
        return sum((self._taken[o.key] & own).sum() for o in smaller) <= 5 * _MOST_TOUCHED * own.sum()

    def shifts(self, thing: SceneObject) -> list[Shift]:
        """To each place with free ground like the thing's own, the likest first."""
        corners = pixel_corners(thing.box)
        reach = reach_of(corners)
        distances = zoom(distances_from(corners, thing.mask, 3 * reach), self._scale, order=1) / reach
        margin = round(3 * reach * self._scale) + 2
        left, top = (round((end - 3 * reach) * self._scale) + margin for end in corners[:2])
        here = np.s_[top : top + distances.shape[0], left : left + distances.shape[1]]
        others = self._taken_by_others(thing)
        in_frame = np.pad(np.ones_like(others), margin)[here]
        hole, rim = (distances <= 1) & in_frame, (distances > 1.25) & (distances < 3) & in_frame
        # What a person touches, they are likely to hold.
        most_touched = 0 if self._facts.lexicon.is_person(thing.label) else _MOST_TOUCHED
        if not (hole.any() and rim.any()) or np.pad(others, margin)[here][hole].mean() > most_touched:
            return []

        looks = np.pad(self._looks, ((margin, margin), (margin, margin), (0, 0)), "edge")
        blocked = np.pad(others | self._taken[thing.key], margin, constant_values=True)
        places, in_the_way = (sliding_window_view(each, hole.shape, (0, 1)) for each in (looks, blocked))
        scored = []
        for down in {round(sway * hole.shape[0]) for sway in _SWAYS} & set(range(-top, len(places) - top)):
            for column in np.flatnonzero(~in_the_way[top + down][::2, hole].any(1)) * 2:
                there = np.moveaxis(places[top + down, column], 0, -1)
                unlike = _mostly_within(there[rim] - looks[here][rim]) / _UNLIKE_GROUND
                if unlike > 1:
                    continue
                sides = looks[here][:, [0, -1]] + np.median(there[rim] - looks[here][rim], 0)
                if (score := max(unlike, _unevenness(there, sides, hole) / _UNEVEN_GROUND)) <= 1:
                    scored.append((score, (round((column - left) / self._scale), round(down / self._scale))))
        return [shift for _, shift in sorted(scored)]

    def _taken_by_others(self, thing: SceneObject) -> NDArray[np.bool_]:
        taken, box = np.zeros(self._looks.shape[:2], bool), Corners.of(thing.box)
        for other in self._facts.scene.objects:
            can_bear = other.label in self._facts.lexicon.sprawling or other.label in _SUPPORTS
            if other is not thing and not (can_bear and box.share_inside(Corners.of(other.box)) > 0.9):
                taken |= self._taken[other.key]
        return taken

    def _pixels_of(self, thing: SceneObject) -> NDArray[np.bool_]:
        left, top, right, bottom = (round(end * self._scale) for end in Corners.of(thing.box))
        canvas = Image.new("L", self._looks.shape[1::-1])
        if any(thing.box):
            size = (max(1, right - left), max(1, bottom - top))
            canvas.paste(
                mask_picture(thing.mask, size) if thing.mask else Image.new("L", size, 255), (left, top)
            )
        return np.asarray(canvas) > 64


def _mostly_within(differences: Pixels) -> float:
    return float(np.quantile(np.abs(differences).max(-1), 0.9))


def _unevenness(region: Pixels, sides: Pixels, hole: NDArray[np.bool_]) -> float:
    """How much is unlike the ground on both `sides` of its row, as a stray thing is and a horizon is not."""
    to_left, to_right = (np.abs(region - sides[:, [end]]).max(-1) for end in (0, -1))
    return float(np.quantile(np.minimum(to_left, to_right)[hole], 0.96))


def _tone(picture: Image.Image, thing: SceneObject, facts: Facts) -> tuple[int, int, int] | None:
    """The colour that most of the thing has, if there is one."""
    size = (32, 32)
    boxed = np.asarray(picture.resize(size, Image.Resampling.NEAREST, pixel_corners(thing.box)), np.float64)
    shape = np.asarray(mask_picture(thing.mask, size))
    pixels, ground = boxed[shape > 200], boxed[shape < 50]
    if not len(pixels):
        return None
    alike = max((likeness(pixels, pixel) > _ALIKE for pixel in pixels[:: len(pixels) // 12 + 1]), key=np.sum)
    red, green, blue = tone = np.median(pixels[alike], 0).round().astype(int).tolist()
    # A bicycle's mask is mostly the street behind it.
    if thing.label in facts.lexicon.spindly and (likeness(ground, tone) > _ALIKE).sum() > len(ground) / 2:
        return None
    is_main = likeness(pixels, tone) > _ALIKE
    # Grey and black parts may stay as they are, but not stripes of another colour.
    is_gaudy = (~is_main & (np.ptp(pixels, axis=1) > _VIVID)).mean() > _MOST_VIVID
    return (red, green, blue) if is_main.mean() >= _MAIN_COLOR_SHARE and not is_gaudy else None


def _is_another_color(paint: tuple[int, int, int], tone: tuple[int, int, int]) -> bool:
    (hue, _, _), (own_hue, saturation, _) = (rgb_to_hsv(*each) for each in (paint, tone))
    return saturation < 0.15 or 0.5 - abs(abs(hue - own_hue) - 0.5) > 0.2
