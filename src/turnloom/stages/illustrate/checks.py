"""Whether an editor made the change that it was asked for, and no other."""

import hashlib
import threading
from collections.abc import Sequence

import numpy as np
from PIL import Image

from turnloom.drawing.likeness import NOTICEABLE, correlation, gaps, grid_for, is_blank, pixels
from turnloom.models.roles import Answerer, Runtime
from turnloom.stages.illustrate.changes import Change, Claim
from turnloom.workspace import Workspace

_MOST_STRAY = 0.02
"""Of the pixels outside the regions of a change, the share that may differ."""
_MOST_ADDED = 0.4
_LEAST_CORRELATION = 0.5
_LEAST_CHANGE = 0.002
_LEAST_CHANCE = 0.6


def surroundings_fault(change: Change, before: Image.Image | None, after: Image.Image) -> str | None:
    if is_blank(after):
        return "blank"
    if before is None:
        return None
    size = grid_for(before)
    differs = gaps(pixels(before, size), pixels(after, size)) >= NOTICEABLE
    inside = np.full_like(differs, not change.regions)
    for region in change.regions or ():
        left, top, right, bottom = np.round(np.array(region) * size[0] / before.width).astype(int)
        inside[top:bottom, left:right] = True
    if change.regions:
        is_kept = (differs & ~inside).sum() <= _MOST_STRAY * (~inside).sum()
    elif change.regions is None:
        is_kept = differs.mean() <= _MOST_ADDED
    else:
        is_kept = correlation(before, after) >= _LEAST_CORRELATION
    if not is_kept:
        return "surroundings_changed"
    return "unchanged" if differs[inside].mean() < _LEAST_CHANGE else None


class ClaimChecker:
    """Asks the filter's model. It is loaded when it is first needed."""

    def __init__(self, spec: str, workspace: Workspace, device: str | None) -> None:
        self._pictures: dict[str, Image.Image] = {}
        self._spec, self._runtime = spec, Runtime(workspace, device, True, self._pictures.__getitem__)
        self._answerer: Answerer | None = None
        self._asking = threading.Lock()

    def confirms(self, claims: Sequence[Claim], before: Image.Image, after: Image.Image) -> bool:
        """A model that says the same of the picture before has seen no change."""
        with self._asking:
            return self._hold(claims, after) and not self._hold(claims, before)

    def _hold(self, claims: Sequence[Claim], picture: Image.Image) -> bool:
        self._answerer = self._answerer or Answerer(self._spec, self._runtime)
        parts = [picture.crop(claim.region) for claim in claims]
        names = [hashlib.sha256(part.tobytes()).hexdigest() for part in parts]
        self._pictures.clear()
        self._pictures.update(zip(names, parts, strict=True))
        readings = self._answerer.answer(zip(names, (claim.probe for claim in claims), strict=True))
        return all(
            reading and reading.chance(claim.answer) >= _LEAST_CHANCE
            for claim, reading in zip(claims, readings, strict=True)
        )
