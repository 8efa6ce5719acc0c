"""Draws exact pictures from their specs: edited photographs and simulated worlds."""

import json
from collections.abc import Callable

from PIL import Image

from turnloom.drawing.edits import apply_edits


def draw(spec: str, load: Callable[[str], Image.Image]) -> Image.Image:
    """The picture that a `Drawing.spec` describes. `load` opens a stored photograph by name."""
    document = json.loads(spec)
    return apply_edits(load(document["photo"]), document["edits"])
