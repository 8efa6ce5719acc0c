"""Tells from the pixels whether a reply is an edit of a photograph, where they leave no doubt."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from PIL import Image, ImageOps
from scipy import ndimage

from turnloom.drawing.edits import INKS, apply_edits
from turnloom.drawing.likeness import (
    NOTICEABLE,
    correlation,
    gaps,
    grid_for,
    is_blank,
    kinship,
    located,
    pixels,
    without_bars,
)
from turnloom.programs.geometry import Corners

EXACT = ("turn", "crop", "outline", "mask")
"""Edits with one right result. Many pictures rightly answer the others, such as "add a dog"."""

_UNRELATED = 0.2
_UNRELATED_TO_ANY_PART = 0.55
# How far a side of a box may lie inside and outside the reference's, as shares of its width or height.
_LEEWAY = (0.12, 0.25)
_LEEWAY_OF_A_HALF = (0.06, 0.06)


@dataclass(frozen=True)
class Edit:
    """`stroke` is the last entry of the spec that draws `after`."""

    before: Image.Image
    after: Image.Image
    stroke: Sequence[Any]

    def verdict(self, reply: Image.Image, wrong: Sequence[Image.Image] = ()) -> bool | None:
        """None where only a judge can tell. `wrong` has further pictures that are known to be no answer."""
        turned = map(ImageOps.contain(self.after, (320, 320)).transpose, Image.Transpose)
        found = which_of(reply, [self.after, self.before, *wrong, *turned])
        if found is not None or is_blank(reply):
            return found == 0
        if self.stroke[0] == "crop":
            return self._crop_verdict(reply)
        if max(kinship(reply, self.after), kinship(reply, self.before)) < _UNRELATED:
            return False
        return self._box_verdict(reply) if self.stroke[0] in ("outline", "mask") else None

    def of(self, picture: Image.Image) -> "Edit | None":
        """The same edit of another picture. None if that does not show the edited thing in the same place."""
        base = picture.resize(self.before.size, Image.Resampling.BICUBIC)
        if is_blank(base) or not (self.stroke[0] == "turn" or self._is_half or self._lines_up(base)):
            return None
        if self.stroke[0] in EXACT:
            return Edit(base, apply_edits(base, [self.stroke]), self.stroke)
        return Edit(base, Image.composite(self.after, base, Image.fromarray(self._changed)), self.stroke)

    @property
    def _box(self) -> Corners:
        return Corners(*self.stroke[1])

    @property
    def _changed(self) -> np.ndarray:
        """Beyond the noise of compression, with a rim."""
        size = grid_for(self.before)
        coarse = gaps(pixels(self.after, size), pixels(self.before, size)) > NOTICEABLE / 4
        return np.asarray(Image.fromarray(ndimage.binary_dilation(coarse)).resize(self.before.size))

    @property
    def _is_half(self) -> bool:
        """Or the whole: a crop that does not depend on what the picture shows."""
        width, height = self.before.size
        halves = [(0, 0, width // 2, height), (width // 2, 0, width, height)]
        halves += [(0, 0, width, height // 2), (0, height // 2, width, height)]
        return self.stroke[0] == "crop" and self._box in (*halves, (0, 0, width, height))

    def _lines_up(self, base: Image.Image) -> bool:
        size = grid_for(self.before)
        region = Image.new("1", base.size) if self.stroke[0] in EXACT else Image.fromarray(self._changed)
        if self.stroke[0] in EXACT:
            region.paste(1, tuple(self.stroke[1]))
        inside = np.asarray(region.convert("L").resize(size, Image.Resampling.BOX)) > 0
        alike = gaps(pixels(base, size), pixels(self.before, size)) < NOTICEABLE
        return bool(inside.any() and alike[inside].mean() > 0.8 and correlation(base, self.before) > 0.5)

    def _crop_verdict(self, reply: Image.Image) -> bool | None:
        window, fit = located(reply, self.before, self._box)
        size = grid_for(self.after, 48)
        if fit > 0.9:
            part = self.before.resize(self.after.size, box=window)
            if gaps(pixels(reply, size), pixels(part, size)).max() < NOTICEABLE:
                if _is_near(window, self._box, _LEEWAY_OF_A_HALF if self._is_half else _LEEWAY):
                    return True
                # A plain patch, such as sky, fits in many places, and a model may be bound to one shape.
                is_elsewhere = self._box.share_inside(window) < 0.5 and fit > 0.97
                return False if is_elsewhere and kinship(reply, self.after) < 0.9 else None
        if fit < _UNRELATED_TO_ANY_PART and kinship(reply, self.after) < _UNRELATED:
            return None if located(without_bars(reply), self.before, self._box)[1] > fit + 0.1 else False
        return None

    def _box_verdict(self, reply: Image.Image) -> bool | None:
        """For a reply that differs from `before` by one rectangle, and by nothing else."""
        size = grid_for(self.before)
        drawn = pixels(reply, size)
        changed = gaps(drawn, pixels(self.before, size)) > NOTICEABLE
        if not changed.any():
            return None
        rows, columns = ndimage.find_objects(changed.astype(int))[0]
        within = changed[rows, columns]
        if min(within.shape) < 10:
            return None
        if self.stroke[0] == "mask":
            paint = drawn[rows, columns][3:-3, 3:-3].reshape(-1, 3)
            is_rectangle = np.ptp(paint, axis=0).max() < NOTICEABLE
        else:
            sides = (within[:3].any(0), within[-3:].any(0), within[:, :3].any(1), within[:, -3:].any(1))
            is_rectangle = min(side.mean() for side in sides) > 0.6 and not within[5:-5, 5:-5].any()
            paint = self._paint(reply, changed)
        if not is_rectangle:
            return None
        across, down = self.before.width / size[0], self.before.height / size[1]
        # The blur has widened it by about a pixel.
        left, top, right, bottom = columns.start + 1, rows.start + 1, columns.stop - 1, rows.stop - 1
        box = Corners(left * across, top * down, right * across, bottom * down)
        if max(box.share_inside(self._box), self._box.share_inside(box)) < 0.3:
            return False
        misses = {name: np.linalg.norm(np.median(paint, axis=0) - ink) for name, ink in INKS.items()}
        nearest = min(misses, key=misses.__getitem__)
        if nearest != self.stroke[2]:
            return False if misses[nearest] < 50 else None
        return True if misses[nearest] < 110 and _is_near(box, self._box, _LEEWAY) else None

    def _paint(self, reply: Image.Image, changed: np.ndarray) -> np.ndarray:
        """The colours at the heart of a thin line, which only the full size shows."""
        drawn = np.asarray(reply.resize(self.before.size, Image.Resampling.BICUBIC), np.float32)
        near = np.asarray(Image.fromarray(changed).resize(self.before.size))
        apart = gaps(drawn, np.asarray(self.before, np.float32))[near]
        return drawn[near][apart >= np.quantile(apart, 0.8)]


def which_of(reply: Image.Image, pictures: Sequence[Image.Image]) -> int | None:
    """The place of the picture that the reply is a copy of. Of those that look alike, the first."""
    size = grid_for(pictures[0])
    seen, *known = (pixels(picture, size) for picture in (reply, *pictures))
    best = None
    for at, candidate in enumerate(known):
        if gaps(seen, candidate).max() >= NOTICEABLE:
            continue
        if best is None:
            best = at
        elif (telling := gaps(candidate, known[best]) > NOTICEABLE / 4).any():
            # Two that are both near differ by a faint edit, so only its place decides.
            best = min((best, at), key=lambda one: gaps(seen, known[one])[telling].mean())
    return best


def _is_near(box: Corners, wanted: Corners, leeway: tuple[float, float]) -> bool:
    outward = (np.array(box) - wanted) * (-1, -1, 1, 1) / ((wanted.width, wanted.height) * 2)
    return bool(-leeway[0] <= outward.min() and outward.max() <= leeway[1])
