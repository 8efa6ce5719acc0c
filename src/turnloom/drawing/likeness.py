"""Compares photographs, whatever their size, stretch and compression."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageChops, ImageFilter, ImageOps
from scipy import optimize, signal

from turnloom.programs.geometry import Corners, Size

Pixels = NDArray[np.float32]

NOTICEABLE = 32
"""A difference in one channel that resizing and compression do not cause, at the sizes compared here."""
_SIDE = 160
_COARSE = (16, 16)
_SEARCHED_SIDE = 72


def grid_for(picture: Image.Image, side: int = _SIDE) -> Size:
    scale = min(side / max(picture.size), 0.4)
    return max(round(picture.width * scale), 8), max(round(picture.height * scale), 8)


def pixels(picture: Image.Image, size: Size) -> Pixels:
    small = picture.resize(size, Image.Resampling.BICUBIC, reducing_gap=2)
    return np.asarray(small.filter(ImageFilter.GaussianBlur(0.8)), np.float32)


def gaps(first: Pixels, second: Pixels) -> Pixels:
    return np.abs(first - second).max(axis=2)


def is_blank(picture: Image.Image) -> bool:
    return bool(np.ptp(pixels(picture, grid_for(picture)), axis=(0, 1)).max() < 12)


def correlation(first: Image.Image, second: Image.Image, size: Size = _COARSE) -> float:
    """Of their layouts. It is blind to detail, brightness and contrast."""
    one, other = (np.asarray(each.resize(size, Image.Resampling.BOX), np.float32) for each in (first, second))
    one, other = one - one.mean(axis=(0, 1)), other - other.mean(axis=(0, 1))
    return float((one * other).sum() / (np.linalg.norm(one) * np.linalg.norm(other) + 1))


def kinship(reply: Image.Image, picture: Image.Image) -> float:
    """Their correlation, where the reply may also have been padded or cut to another shape."""
    reply, picture = (each.reduce(min(each.size) // 96 or 1) for each in (reply, picture))
    return max(
        correlation(reply, picture),
        correlation(without_bars(reply), picture),
        correlation(reply, ImageOps.fit(picture, reply.size)),
    )


def without_bars(picture: Image.Image) -> Image.Image:
    corner = Image.new("RGB", picture.size, picture.getpixel((0, 0)))
    return picture.crop(ImageChops.difference(picture, corner).point(lambda gap: gap > 24).getbbox())


def located(part: Image.Image, whole: Image.Image, guess: Corners) -> tuple[Corners, float]:
    """The window of `whole` that is most like `part`, and their correlation. `guess` is tried too."""
    scale = min(1, 256 / max(whole.size))
    small = whole.resize((round(whole.width * scale), round(whole.height * scale)), Image.Resampling.BOX)
    wanted, limits = part.resize((32, 32), Image.Resampling.BOX), np.array(whole.size * 2)

    def loss(shares: NDArray[np.float64]) -> float:
        left, top, right, bottom = shares.clip(0, 1) * (small.size * 2)
        if min(right - left, bottom - top) < 4:
            return 1
        window = small.resize(wanted.size, Image.Resampling.BILINEAR, (left, top, right, bottom))
        return -correlation(window, wanted, wanted.size)

    start = min((np.array(guess) / limits, *_windows(part, whole)), key=loss)
    simplex = np.vstack([start, start + np.diag([1, 1, -1, -1]) * 0.03 * (start[2:] - start[:2]).max()])
    settings = {"initial_simplex": simplex, "xatol": 5e-4, "fatol": 1e-4}
    best = optimize.minimize(loss, start, method="Nelder-Mead", options=settings)
    return Corners(*map(float, best.x.clip(0, 1) * limits)), -float(best.fun)


def _windows(part: Image.Image, whole: Image.Image) -> Iterator[NDArray[np.float64]]:
    """For each size, where `part` fits best by normalised cross-correlation, in shares of `whole`."""
    field = np.asarray(ImageOps.contain(whole, (_SEARCHED_SIDE,) * 2).convert("L"), float)
    height, width = field.shape
    totals = [np.pad(field**power, (1, 0)).cumsum(0).cumsum(1) for power in (1, 2)]
    largest = ImageOps.contain(part, (width, height)).convert("L")
    for scale in np.geomspace(1, 0.12, 28):
        across, down = (max(round(side * scale), 3) for side in largest.size)
        if across > width or down > height:
            continue
        patch = np.asarray(largest.resize((across, down), Image.Resampling.BOX), float)
        sums, squares = (
            total[down:, across:] - total[:-down, across:] - total[down:, :-across] + total[:-down, :-across]
            for total in totals
        )
        spread = np.sqrt(np.maximum(squares - sums**2 / patch.size, patch.size))
        fits = signal.correlate(field, patch - patch.mean(), "valid", "fft") / spread
        top, left = np.unravel_index(fits.argmax(), fits.shape)
        yield np.array([left, top, left + across, top + down]) / (width, height, width, height)
