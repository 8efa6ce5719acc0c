"""The edits of a photograph whose result can be drawn exactly."""

from collections.abc import Callable, Sequence
from typing import Any

from PIL import Image, ImageDraw

from turnloom.drawing.composites import paste, repaint

INKS = {
    "red": (230, 25, 25),
    "green": (0, 190, 60),
    "blue": (20, 80, 255),
    "yellow": (255, 225, 0),
    "black": (0, 0, 0),
    "white": (255, 255, 255),
}
_COMPOSITES: dict[str, Callable[..., None]] = {"paste": paste, "repaint": repaint}
_TURNS = {
    "mirror": Image.Transpose.FLIP_LEFT_RIGHT,
    "flip": Image.Transpose.FLIP_TOP_BOTTOM,
    "clockwise": Image.Transpose.ROTATE_270,
    "counterclockwise": Image.Transpose.ROTATE_90,
    "half_turn": Image.Transpose.ROTATE_180,
}


def apply_edits(photo: Image.Image, edits: Sequence[Sequence[Any]]) -> Image.Image:
    """Apply `["turn", how]`, `["crop", corners]`, `["outline", corners, ink]` and `["mask", corners, ink]`.

    Corners are left, top, right and bottom in the picture as the edits before have left it. Before any of
    those may come `["paste", corners, mask, source, target]` and `["repaint", corners, mask, tone, color]`.
    """
    picture = photo.copy()
    stroke = max(3, round(max(photo.size) / 160))
    for action, *arguments in edits:
        if action == "turn":
            picture = picture.transpose(_TURNS[arguments[0]])
            continue
        if action in _COMPOSITES:
            _COMPOSITES[action](picture, photo, *arguments)
            continue
        left, top, right, bottom = arguments[0]
        if action == "crop":
            picture = picture.crop((left, top, right, bottom))
            continue
        ink = INKS[arguments[1]]
        fill = ink if action == "mask" else None
        ImageDraw.Draw(picture).rectangle((left, top, right - 1, bottom - 1), fill, ink, stroke)
    return picture
