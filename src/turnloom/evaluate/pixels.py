"""Decides from the pixels whether a picture shows a drawn world's state.

Both pictures are cropped to their ink and brought to one size, so size, shape and margins do not matter.
"""

from functools import lru_cache

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from scipy import ndimage

from turnloom.drawing.worlds import draw_world

Pixels = NDArray[np.float32]

_LONGEST_SIDE = 768
_INK_CONTRAST = 70
_WORKING_SCALE = 0.5
_WINDOW = 5
"""A pixel may match anything in a square of this side around its place."""
_BLUR = 1.0
_COLOUR_TOLERANCE = 55
_SMALLEST_FAULT = 30
_CELL_PURITY = 0.9
# Where each name ends on the circle of hues, in degrees.
_HUES = ((18, "r"), (40, "o"), (72, "y"), (170, "g"), (255, "b"), (330, "p"), (361, "r"))


def shows_state(picture: Image.Image, world: str, state: str) -> bool:
    ink = _cropped_to_ink(picture)
    if ink is None:
        return False
    if world == "grid":
        return _grid_cells(ink) == state
    target = _target(world, state)
    given = _softened(ink, (target.shape[1], target.shape[0]))
    differing = _outside(given, target) | _outside(target, given)
    faults, _ = ndimage.label(differing[1:-1, 1:-1])  # The crop may be a pixel off.
    return bool(np.bincount(faults.ravel())[1:].max(initial=0) < _SMALLEST_FAULT)


@lru_cache(maxsize=64)
def _target(world: str, state: str) -> Pixels:
    drawn = draw_world(world, state)
    ink = _cropped_to_ink(drawn) or drawn
    return _softened(ink, (round(ink.width * _WORKING_SCALE), round(ink.height * _WORKING_SCALE)))


def _cropped_to_ink(picture: Image.Image) -> Image.Image | None:
    """Without its white paper, and without bars of another colour around that."""
    picture = picture.copy()
    picture.thumbnail((_LONGEST_SIDE, _LONGEST_SIDE))
    corner = np.asarray(picture, np.int16)[0, 0]
    if corner.min() < 255 - _INK_CONTRAST and (inner := _differing(picture, corner)):
        rim = max(3, max(inner.size) // 100)  # Resampling smears the bars into the paper.
        if min(inner.size) > 4 * rim:
            paper = np.asarray(inner)[rim:-rim, rim:-rim]
            edges = np.concatenate([paper[0], paper[-1], paper[:, 0], paper[:, -1]])
            if (edges.min(axis=1) > 255 - _INK_CONTRAST).mean() > 0.99:
                picture = Image.fromarray(paper)
    return _differing(picture, np.full(3, 255, np.int16))


def _differing(picture: Image.Image, colour: NDArray[np.int16]) -> Image.Image | None:
    # Brightness alone, because JPEG smears colour further.
    brightness = float(colour @ np.array([0.299, 0.587, 0.114]))
    differs = np.abs(np.asarray(picture.convert("L"), np.float32) - brightness) > _INK_CONTRAST
    rows, columns = (np.flatnonzero(differs.any(axis=axis)) for axis in (1, 0))
    if len(rows) == 0:
        return None
    return picture.crop((int(columns[0]), int(rows[0]), int(columns[-1]) + 1, int(rows[-1]) + 1))


def _softened(picture: Image.Image, size: tuple[int, int]) -> Pixels:
    pixels = np.asarray(picture.resize(size, Image.Resampling.BILINEAR), np.float32)
    return ndimage.gaussian_filter(pixels, (_BLUR, _BLUR, 0), mode="constant", cval=255)


def _outside(pixels: Pixels, other: Pixels) -> NDArray[np.bool_]:
    """Where `pixels` have a colour that no blend of what lies nearby in `other` could give."""
    window = (_WINDOW, _WINDOW, 1)
    low, high = ndimage.minimum_filter(other, window), ndimage.maximum_filter(other, window)
    return np.linalg.norm(pixels - np.clip(pixels, low, high), axis=2) > _COLOUR_TOLERANCE


def _grid_cells(ink: Image.Image) -> str:
    """A grid may be drawn from words alone, so its cells are read by hue, in whatever style."""
    hue, saturation, value = np.moveaxis(np.asarray(ink.resize((60, 60)).convert("HSV"), np.float32), 2, 0)
    ends, letters = zip(*_HUES, strict=True)
    names = np.array(letters)[np.searchsorted(ends, hue * 360 / 255)]
    names[saturation < 64] = "."
    names[value < np.where(saturation < 64, 190, 80)] = "?"
    cells = ""
    for top in (0, 20, 40):
        for left in (0, 20, 40):
            found, counts = np.unique(names[top + 4 : top + 16, left + 4 : left + 16], return_counts=True)
            cells += found[counts.argmax()] if counts.max() >= _CELL_PURITY * counts.sum() else "?"
    return cells
