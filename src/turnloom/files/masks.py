"""An object's shape, as runs of off and on over a square grid that is stretched across its box."""

from collections.abc import Sequence

import numpy as np
from PIL import Image, ImageDraw

from turnloom.records.scene import Box, Mask

_GRID = 64
# Some tools write a box as its own outline.
_MOST_FILLED = 0.98


def mask_of_polygons(polygons: Sequence[Sequence[float]], box: Box) -> Mask:
    """Each polygon is x, y, x, y and so on, in the units of the box."""
    grid = Image.new("L", (_GRID, _GRID))
    for polygon in polygons:
        points = (np.reshape(polygon, (-1, 2)) - box[:2]) / box[2:] * _GRID
        ImageDraw.Draw(grid).polygon(points.ravel().tolist(), 255)
    return mask_of_picture(grid)


def mask_of_picture(shape: Image.Image) -> Mask:
    """`shape` covers the box, and is bright on the object. Empty if it says no more than the box."""
    cells = np.asarray(shape.resize((_GRID, _GRID), Image.Resampling.BILINEAR)).ravel() > 127
    if not 0 < cells.mean() <= _MOST_FILLED:
        return ()
    changes = np.flatnonzero(np.diff(cells, prepend=False))
    return tuple(np.diff([0, *changes, cells.size]).tolist())


def mask_picture(mask: Sequence[int], size: tuple[int, int]) -> Image.Image:
    """
    >>> triangle = mask_of_polygons([[10, 10, 30, 10, 10, 50]], (10, 10, 20, 40))
    >>> [mask_picture(triangle, (20, 40)).getpixel(at) for at in ((2, 2), (18, 38))]
    [255, 0]
    """
    cells = np.repeat(np.arange(len(mask)) % 2 * 255, mask).astype(np.uint8).reshape(_GRID, _GRID)
    return Image.fromarray(cells).resize(size, Image.Resampling.BILINEAR)
