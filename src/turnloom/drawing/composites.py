"""Adds, erases and repaints a thing in a photograph, with nothing but the photograph's own pixels.

A thing is moved with some of the ground around it, shadow included, and that ground is shaded to meet its new
surroundings, so there is no cut edge to be seen.
"""

from collections.abc import Sequence

import numpy as np
import scipy  # Its parts load on first use, which most commands never make.
from numpy.typing import NDArray
from PIL import Image

from turnloom.files.masks import mask_picture

Pixels = NDArray[np.float64]

PAINTS = {
    "red": (195, 30, 35),
    "green": (35, 150, 60),
    "blue": (35, 85, 200),
    "yellow": (235, 205, 35),
    "purple": (130, 55, 175),
}
_BRIGHTNESS = np.array([0.299, 0.587, 0.114])


def reach_of(corners: Sequence[int]) -> int:
    """How many pixels of ground go with a thing. Half as many again fade into the surroundings."""
    left, top, right, bottom = corners
    return max(5, round(0.06 * ((right - left) * (bottom - top)) ** 0.5))


def distances_from(corners: Sequence[int], mask: Sequence[int], margin: int) -> Pixels:
    """Of each pixel from the thing, over its box and a margin around that."""
    left, top, right, bottom = corners
    shape = np.asarray(mask_picture(mask, (right - left, bottom - top))) > 127
    return scipy.ndimage.distance_transform_edt(~np.pad(shape, margin))


def paste(
    picture: Image.Image,
    photo: Image.Image,
    corners: Sequence[int],
    mask: Sequence[int],
    source: Sequence[int],
    target: Sequence[int],
) -> None:
    """Copy a region of the thing's shape from `photo` to `picture`. Both places are shifts from the thing."""
    reach = reach_of(corners)
    distances = distances_from(corners, mask, 2 * reach)
    outer = np.array(corners) + np.array([-2, -2, 2, 2]) * reach
    new, has_new = _region(photo, outer + np.tile(source, 2))
    old, has_old = _region(picture, outer + np.tile(target, 2))
    rim = (distances > reach) & has_new & has_old
    # Differences in texture, or a neighbour at the rim, must not tint the whole.
    steps = np.clip(old - new, -25, 25) * rim[..., None]
    shading = _spread(steps, reach) / (_spread(rim[..., None].astype(np.float64), reach) + 1e-9)
    cover = (np.clip(3 - 2 * distances / reach, 0, 1) * has_new)[..., None]
    _put(picture, old + cover * (new + shading - old), outer[:2] + target)


def repaint(
    picture: Image.Image,
    photo: Image.Image,
    corners: Sequence[int],
    mask: Sequence[int],
    tone: Sequence[int],
    color: str,
) -> None:
    """Replace the thing's main colour and keep its shading. Windows, wheels and lettering are left."""
    margin = 3
    outer = np.array(corners) + np.array([-1, -1, 1, 1]) * margin
    original, old = (_region(each, outer)[0] for each in (photo, picture))
    inside = np.clip(1.5 - distances_from(corners, mask, margin) / 2, 0, 1)
    cover = scipy.ndimage.gaussian_filter(inside * likeness(original, tone), 0.7)[..., None]
    light = (((original @ _BRIGHTNESS + 20) / (_BRIGHTNESS @ tone + 20)) ** 0.8)[..., None]
    # A dark thing is often in the shade, where full colour would glow.
    paint = np.array(PAINTS[color]) * min(1, 0.7 + _BRIGHTNESS @ tone / 400)
    painted = paint * light + 60 * np.maximum(light - 1.3, 0)
    _put(picture, old + cover * (painted - old), outer[:2])


def likeness(pixels: Pixels, tone: Sequence[int] | Pixels) -> Pixels:
    """From 0 to 1, how nearly each pixel is that colour in more or less light."""
    lit, own = pixels + 30, np.asarray(tone) + 30.0
    tint = np.abs(lit / lit.sum(-1, keepdims=True) - own / own.sum()).sum(-1)
    light = np.abs(np.log(lit.sum(-1) / own.sum()))
    # A strong colour is known by its tint in any light, and a grey only by its brightness.
    strength = np.abs(own / own.sum() - 1 / 3).sum()
    return np.clip(2 - np.hypot(tint / (0.06 + 0.35 * strength), light / (0.4 + 2 * strength)), 0, 1)


def _region(picture: Image.Image, corners: NDArray[np.int_]) -> tuple[Pixels, NDArray[np.bool_]]:
    """The pixels, and which of them lie in the picture."""
    left, top, right, bottom = corners.tolist()
    rows, columns = np.ogrid[top:bottom, left:right]
    exists = (rows >= 0) & (rows < picture.height) & (columns >= 0) & (columns < picture.width)
    return np.asarray(picture.crop((left, top, right, bottom)), np.float64), exists


def _spread(values: Pixels, reach: int) -> Pixels:
    return scipy.ndimage.gaussian_filter(values, (reach, reach, 0), mode="constant") + 0.01 * values.mean(
        (0, 1)
    )


def _put(picture: Image.Image, pixels: Pixels, corner: NDArray[np.int_]) -> None:
    left, top = corner.tolist()
    picture.paste(Image.fromarray(np.clip(pixels, 0, 255).round().astype(np.uint8)), (left, top))
