"""Finds the pictures that are copies of one photograph: resized, saved again, mirrored or cropped.

An index proposes each picture's few nearest neighbours, and laying one over the other decides.
"""

from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from itertools import islice, product

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from turnloom.files.pictures import decode_picture
from turnloom.records.base import Record

Floats = NDArray[np.float32]

_SIDE = 40
_NEIGHBOURS = 6
_PAIRS_AT_ONCE = 32
_FURTHEST_DESCRIPTOR = 0.9
_FURTHEST_HASH = 6
_CHROMA_EDGES = (108, 120, 126, 131, 137, 149)
# The middle of one picture is sought in the other, so either may have lost this much of any side.
_MARGIN = 0.14
_COMPARISONS = ((7, 0.8), (15, 0.8))
"""Cells along a side, and the least correlation. The first is quick, and turns most pairs away."""


class Signature(Record, frozen=True):
    """All that the search needs of a picture."""

    picture: str
    descriptor: bytes
    """Its layout and colours, in float16. A mirror leaves them as they are, and a crop moves them little."""
    thumbnail: bytes


def signature(name: str, content: bytes) -> Signature:
    picture = decode_picture(content, name, least_side=2 * _SIDE).convert("RGB")
    small = np.asarray(picture.resize((_SIDE, _SIDE), Image.Resampling.BOX).convert("YCbCr"))
    descriptor = np.concatenate([_layout(small), 2 * _colours(small)])
    return Signature(name, descriptor.astype(np.float16).tobytes(), small[..., 0].tobytes())


def likely_pairs(signatures: Iterable[Signature]) -> NDArray[np.int64]:
    """The positions of pictures that may be copies."""
    descriptors = np.array([np.frombuffer(one.descriptor, np.float16) for one in signatures])
    return _neighbours(descriptors, _FURTHEST_DESCRIPTOR)


def are_copies(pairs: Iterable[tuple[Signature, Signature]]) -> Iterator[bool]:
    remaining = iter(pairs)
    while batch := list(islice(remaining, _PAIRS_AT_ONCE)):
        content = b"".join(each.thumbnail for pair in batch for each in pair)
        levels = np.frombuffer(content, np.uint8).reshape(-1, 2, _SIDE, _SIDE).astype(np.float32)
        first, second = (levels - levels.mean((2, 3), keepdims=True)).swapaxes(0, 1)
        found = np.zeros(len(batch), bool)
        for turned in (second, second[..., ::-1]):
            left = np.flatnonzero(~found)
            for cells, least in _COMPARISONS:
                left = left[_correlations(first[left], turned[left], cells) >= least]
            found[left] = True
        yield from found.tolist()


def hash_pairs(hashes: Sequence[str]) -> list[list[int]]:
    """The positions of near difference hashes, which stand in for pictures that are not at hand.

    >>> hash_pairs(["0000000000000000", "ffffffffffffffff", "000000000000003f", "00000000007f0000"])
    [[0, 2]]
    """
    return _neighbours(
        np.frombuffer(bytes.fromhex("".join(hashes)), np.uint8).reshape(-1, 8), _FURTHEST_HASH
    ).tolist()


def _neighbours(points: NDArray[np.float16 | np.uint8], furthest: float) -> NDArray[np.int64]:
    """Each point with those of its nearest others within a squared distance. Bytes are eight bits each."""
    if len(points) < 2:
        return np.empty((0, 2), np.int64)
    from usearch.index import Index

    if points.dtype == np.uint8:
        index = Index(ndim=8 * points.shape[1], metric="hamming", dtype="b1")
    else:
        index = Index(ndim=points.shape[1], metric="l2sq", dtype="f16")
    # Several threads would build another graph each time.
    index.add(np.arange(len(points)), points, threads=1)
    found = index.search(points, min(_NEIGHBOURS + 1, len(points)))
    rows, ranks = np.nonzero(found.distances <= furthest)
    pairs = np.sort(np.column_stack([rows, found.keys[rows, ranks].astype(np.int64)]))
    return np.unique(pairs[pairs[:, 0] != pairs[:, 1]], axis=0)


def _layout(small: NDArray[np.uint8]) -> Floats:
    sampler = _sampler(0.1, 0.1, 6)
    cells = sampler @ small.transpose(2, 0, 1) @ sampler.T
    cells = (cells - cells.mean((1, 2), keepdims=True)) * np.array([1, 2, 2])[:, None, None]
    left, right = cells[..., :3], cells[..., :2:-1]
    folded = np.concatenate([left + right, abs(left - right)]).ravel()
    return _unit(np.sign(folded) * abs(folded) ** 0.7)


def _colours(small: NDArray[np.uint8]) -> Floats:
    """Histograms of brightness and of hue, in which the borders count for little."""
    across = _sampler(0.1, 0.1, 6).mean(0)
    weights = np.outer(across, across).ravel()
    brightness, blue, red = small.reshape(-1, 3).T
    hues = np.digitize(blue, _CHROMA_EDGES) * 7 + np.digitize(red, _CHROMA_EDGES)
    return np.sqrt(
        np.concatenate([np.bincount(brightness // 16, weights, 16), np.bincount(hues, weights, 49)])
    )


def _correlations(first: Floats, second: Floats, cells: int) -> Floats:
    """How well the middle of each of `second` fits some window of `first`, sought one axis at a time."""
    down = across = _sampler(_MARGIN, _MARGIN, cells)
    middle, windows = down @ second @ across.T, _window_samplers(cells)
    stacked, shape = windows.reshape(-1, _SIDE), (len(first), len(windows), cells, cells)
    for _ in range(2):
        strips = (stacked @ (down @ first).swapaxes(1, 2)).reshape(shape)
        across = windows[_fits(strips, middle.swapaxes(1, 2)).argmax(1)]
        columns = first @ across.swapaxes(1, 2)
        down = windows[_fits((stacked @ columns).reshape(shape), middle).argmax(1)]
    return _fits(_detail(down @ columns)[:, None], _detail(middle))[:, 0]


def _detail(cells: Floats) -> Floats:
    """Without the rows' and columns' own levels, in which any two landscapes agree."""
    return np.diff(np.diff(cells, axis=1), axis=2)


def _fits(candidates: Floats, targets: Floats) -> Floats:
    """For each target, its correlation with each of its candidates. Centring those would cost a copy."""
    size = targets.shape[1] * targets.shape[2]
    rows, wanted = candidates.reshape(*candidates.shape[:2], size), targets.reshape(-1, size)
    wanted = _unit(wanted - wanted.mean(1, keepdims=True))
    squares = np.einsum("nij,nij->ni", rows, rows) - np.einsum("nij->ni", rows) ** 2 / size
    return (rows @ wanted[..., None])[..., 0] / (np.sqrt(abs(squares)) + 1e-3)


def _unit(rows: Floats) -> Floats:
    return rows / (np.linalg.norm(rows, axis=-1, keepdims=True) + 1e-3)


@cache
def _window_samplers(cells: int) -> Floats:
    insets = np.linspace(0, 2 * _MARGIN, cells)
    return np.array([_sampler(start, end, cells) for start, end in product(insets, repeat=2)])


@cache
def _sampler(start: float, end: float, cells: int) -> Floats:
    """The matrix that blurs a thumbnail's axis into `cells`, leaving out these shares at its two ends."""
    step = (1 - start - end) * _SIDE / cells
    centres = start * _SIDE + step * (np.arange(cells) + 0.5)
    weights = np.exp(-0.5 * ((np.arange(_SIDE) + 0.5 - centres[:, None]) / (0.6 * step)) ** 2)
    # Rounded, since products of denormal numbers are very slow.
    return (weights / weights.sum(1, keepdims=True)).round(6).astype(np.float32)
