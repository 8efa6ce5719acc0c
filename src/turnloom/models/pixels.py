"""Views of pictures as bytes, at the size that a model wants. A picture is decoded once for all models."""

import json
from collections.abc import Callable
from functools import lru_cache, partial
from math import ceil, floor

import numpy as np

from turnloom.drawing.edits import apply_edits
from turnloom.models.readings import Loader, Pixels, Size, Sizing, View
from turnloom.records.scene import Box

PICTURES_AT_ONCE = 32
CROP_MARGIN = 0.1
MOST_PIXELS = 2**21
"""A larger picture is scaled down first, which bounds both memory and a chat model's tokens."""


class Pictures:
    """Remembers the latest `PICTURES_AT_ONCE` pictures."""

    def __init__(self, load: Loader) -> None:
        self.load = load
        self._decoded = lru_cache(PICTURES_AT_ONCE)(partial(_decoded, load))
        self._part = lru_cache(PICTURES_AT_ONCE)(partial(_part, self._decoded))

    def pixels(self, name: str, view: View, sizing: Sizing) -> Pixels:
        import torch

        pixels = self._part(name, view.edits, view.crop, sizing)
        return torch.from_numpy(pixels).flip(1).numpy() if view.mirrored else pixels

    def frame(self, name: str, view: View) -> Size:
        """The view's width and height in the picture's own pixels."""
        left, top, right, bottom = edges(view.crop, self._decoded(name, "")[1])
        return right - left, bottom - top


def square(side: int, _: Size) -> Size:
    return side, side


def unchanged(size: Size) -> Size:
    return size


def edges(crop: Box | None, size: Size) -> tuple[int, int, int, int]:
    """The left, top, right and bottom of a crop, with a margin, and never empty."""
    x, y, width, height = crop or (0, 0, *size)
    left = min(max(0, round(x - CROP_MARGIN * width)), size[0] - 1)
    top = min(max(0, round(y - CROP_MARGIN * height)), size[1] - 1)
    right = max(min(size[0], round(x + (1 + CROP_MARGIN) * width)), left + 1)
    bottom = max(min(size[1], round(y + (1 + CROP_MARGIN) * height)), top + 1)
    return left, top, right, bottom


def _decoded(load: Loader, name: str, edits: str) -> tuple[Pixels, Size]:
    """With the picture's own size."""
    picture = apply_edits(load(name), json.loads(edits)) if edits else load(name)
    width, height = picture.size
    scale = min(1, (MOST_PIXELS / (width * height)) ** 0.5)
    return _resized(np.array(picture), (ceil(width * scale), ceil(height * scale))), picture.size


def _part(
    decoded: Callable[[str, str], tuple[Pixels, Size]],
    name: str,
    edits: str,
    crop: Box | None,
    sizing: Sizing,
) -> Pixels:
    pixels, size = decoded(name, edits)
    left, top, right, bottom = edges(crop, size)
    across, down = pixels.shape[1] / size[0], pixels.shape[0] / size[1]
    part = pixels[floor(top * down) : ceil(bottom * down), floor(left * across) : ceil(right * across)]
    return _resized(np.ascontiguousarray(part), sizing((part.shape[1], part.shape[0])))


def _resized(pixels: Pixels, size: Size) -> Pixels:
    """Pillow's bicubic filter, which the models' own processors use, at three times its speed."""
    import torch

    if pixels.shape[:2] == size[::-1]:
        return pixels
    batch = torch.from_numpy(pixels[None]).view(1, *pixels.shape).permute(0, 3, 1, 2)
    resized = torch.nn.functional.interpolate(batch, size[::-1], mode="bicubic", antialias=True)
    return resized.permute(0, 2, 3, 1).contiguous().numpy()[0]
