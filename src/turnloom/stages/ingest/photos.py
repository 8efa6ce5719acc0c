"""Stores each picture once, however often it is named, and puts boxes in its frame, upright."""

import math
from collections.abc import Iterable
from pathlib import Path

import numpy as np
from msgspec.structs import replace
from PIL import ExifTags, Image

from turnloom.errors import InputError
from turnloom.files.pictures import decode_picture, picture_bytes, png_bytes, upright_rgb
from turnloom.files.spool import read_back
from turnloom.formats.format import Entry
from turnloom.formats.objects import is_inside
from turnloom.records.base import Record
from turnloom.records.funnel import Drop
from turnloom.records.scene import Box, Photo, Scene, SceneObject
from turnloom.stages.ingest.spool import Picture
from turnloom.workspace import Workspace
from turnloom.workspace.executor import Engine
from turnloom.workspace.images import ImageStore
from turnloom.workspace.tables import Table

_ASPECT_TOLERANCE = 0.02
# Beyond this share of a box outside the picture, it was not drawn on this picture.
_MAX_OVERSHOOT = 0.5
_SIZE_SLACK = 1.1
_EXTENSIONS = {"JPEG": "jpg", "MPO": "jpg", "PNG": "png"}
# For each EXIF orientation: whether the axes swap, then whether x and y run backwards.
_ORIENTATIONS = {
    2: (False, True, False),
    3: (False, True, True),
    4: (False, False, True),
    5: (True, False, False),
    6: (True, True, False),
    7: (True, True, True),
    8: (True, False, True),
}
_PICTURES_PER_JOB = 200


class UnusableEntryError(Exception):
    def __init__(self, reason: str, detail: str) -> None:
        super().__init__(detail)
        self.reason = reason


class StoredPhoto(Record, frozen=True):
    photo: Photo
    orientation: int


def store_photo(images: ImageStore, content: bytes, where: str) -> StoredPhoto:
    """Keep a plain JPEG or PNG byte for byte. Anything that viewers show differently becomes a PNG."""
    stored = decode_picture(content, where)
    tag = stored.getexif().get(ExifTags.Base.Orientation)
    orientation = int(tag) if tag in _ORIENTATIONS else 1
    upright = upright_rgb(stored)
    extension = _EXTENSIONS.get(stored.format or "")
    opaque = stored.mode in ("RGB", "L") or (
        stored.mode == "RGBA" and stored.getchannel("A").getextrema()[0] == 255
    )
    if not extension or not opaque or orientation in _ORIENTATIONS:
        content, extension = png_bytes(upright), "png"
    name = images.add(content, extension)
    return StoredPhoto(Photo(name, *upright.size, fingerprint=_fingerprint(upright)), orientation)


def placed_scene(entry: Entry, stored: StoredPhoto, record: str) -> tuple[Scene, list[Drop]]:
    """The entry's scene on its picture, and the boxes that had to go."""
    photo = replace(stored.photo, licence=entry.licence, licence_url=entry.licence_url, url=entry.url)
    scene = replace(entry.scene, key=Path(photo.name).stem, photo=photo)
    if not scene.objects:
        return scene, []
    size, orientation = _frame(entry, stored)
    objects, drops = [], []
    for thing in scene.objects:
        if placed := _placed(thing, size, orientation, photo):
            objects.append(placed)
        else:
            # The object is there even though its box is useless, so its kind cannot be counted.
            objects.append(replace(thing, box=(0, 0, 0, 0), area=None, crowd=True, mask=()))
            detail = f"The {thing.label} at {list(thing.box)} is empty or outside the picture."
            drops.append(Drop("ingest", "bad_box", record, detail))
    return replace(scene, objects=tuple(objects)), drops


def _frame(entry: Entry, stored: StoredPhoto) -> tuple[tuple[float, float], int]:
    """The size that the boxes were drawn at, and the EXIF turn that they still need."""
    photo, swaps = stored.photo, stored.orientation >= 5
    width, height = entry.size or (photo.width, photo.height)

    def fits(across: float, down: float) -> bool:
        return (
            min(across, down) > 0 and abs(across / down * photo.height / photo.width - 1) <= _ASPECT_TOLERANCE
        )

    def holds_boxes(size: tuple[float, float]) -> bool:
        return all(is_inside(thing.box, size) for thing in entry.scene.objects)

    if not (fits(width, height) or (swaps and fits(height, width))):
        raise UnusableEntryError(
            "size_mismatch",
            f"{photo.file_name} is {photo.width}x{photo.height}, but is declared as {width:g}x{height:g}. "
            "Use the picture that was annotated.",
        )
    upright = (1, 1) if entry.in_fractions else (width, height) if fits(width, height) else (height, width)
    frames = {"upright": (upright, 1), "stored": (upright[::-1] if swaps else upright, stored.orientation)}
    if stored.orientation == 1:
        if not (entry.size or holds_boxes((upright[0] * _SIZE_SLACK, upright[1] * _SIZE_SLACK))):
            raise UnusableEntryError(
                "size_mismatch",
                f"Boxes run far out of {photo.file_name}, and no size is declared to scale them from. "
                "Use the picture that was annotated.",
            )
        return frames["upright"]
    if entry.box_frame:
        return frames[entry.box_frame]
    possible = [frame for frame in frames.values() if holds_boxes(frame[0])]
    if len(possible) == 1:
        return possible[0]
    # A tool that declares the turned size knew of the tag. One that declares the stored size may have too.
    if entry.size and swaps and not fits(height, width):
        return frames["upright"]
    raise UnusableEntryError(
        "ambiguous_orientation",
        f"{photo.file_name} has an EXIF rotation, and nothing shows whether its boxes allow for it. "
        "Say so with --box-frame upright (as browsers show it) or --box-frame stored.",
    )


def _placed(
    thing: SceneObject, size: tuple[float, float], orientation: int, photo: Photo
) -> SceneObject | None:
    x, y, width, height = thing.box
    if not all(map(math.isfinite, thing.box)) or width <= 0 or height <= 0:
        return None
    across = (max(0, x / size[0]), min(1, (x + width) / size[0]))
    down = (max(0, y / size[1]), min(1, (y + height) / size[1]))
    inside = max(0, across[1] - across[0]) * size[0] * max(0, down[1] - down[0]) * size[1]
    if inside < (1 - _MAX_OVERSHOOT) * width * height:
        return None
    swap, reverse_x, reverse_y = _ORIENTATIONS.get(orientation, (False, False, False))
    if swap:
        across, down = down, across
    left, top = 1 - across[1] if reverse_x else across[0], 1 - down[1] if reverse_y else down[0]
    box: Box = (
        round(left * photo.width, 2),
        round(top * photo.height, 2),
        round((across[1] - across[0]) * photo.width, 2),
        round((down[1] - down[0]) * photo.height, 2),
    )
    area_scale = photo.width * photo.height / (size[0] * size[1])
    area = round(thing.area * area_scale, 2) if thing.area else None
    keeps_its_shape = orientation not in _ORIENTATIONS and inside > 0.98 * width * height
    return replace(thing, box=box, area=area, mask=thing.mask if keeps_its_shape else ())


def _fingerprint(picture: Image.Image) -> str:
    levels = np.asarray(picture.convert("L").resize((9, 8), Image.Resampling.BOX), dtype=np.int16)
    return np.packbits(levels[:, 1:] > levels[:, :-1]).tobytes().hex()


class _Decoded(Record, frozen=True):
    picture: str
    stored: StoredPhoto


# Never live: every shard on disk counts, so that a rerun keeps what a killed run finished.
# Rename the table when `store_photo` gives something new for the same bytes.
_DECODED = Table("decoded_2", _Decoded)


def stored_photos(
    workspace: Workspace, pictures: Iterable[Picture], engine: Engine
) -> dict[str, StoredPhoto | str]:
    """By each picture's id, its place in the store, or else why it cannot be used."""
    left = {picture.id: picture for picture in pictures}
    done: dict[str, StoredPhoto | str] = {}
    for shard in workspace.shard_path(_DECODED.name, "").parent.glob("*.parquet"):
        for row in workspace.read_shard(_DECODED, shard.stem):
            if row.picture in left and _is_stored(workspace, row.stored):
                done[row.picture] = row.stored
                del left[row.picture]
    ordered = sorted(left.values(), key=lambda picture: (picture.offset or 0, picture.name))
    batches = [ordered[at : at + _PICTURES_PER_JOB] for at in range(0, len(ordered), _PICTURES_PER_JOB)]
    for results in engine.run(_decode, [(workspace, batch) for batch in batches], "Reading pictures"):
        done |= results
    return done


def _decode(job: tuple[Workspace, list[Picture]]) -> dict[str, StoredPhoto | str]:
    workspace, pictures = job
    results: dict[str, StoredPhoto | str] = {}
    for picture in pictures:
        path = picture.root / picture.name
        try:
            if picture.offset is None:
                results[picture.id] = store_photo(workspace.images, picture_bytes(path), str(path))
            else:
                content = _embedded(picture.root, picture.offset)
                results[picture.id] = store_photo(workspace.images, content, "The embedded picture")
        except InputError as error:
            if picture.offset is None and not picture.root.exists():
                raise InputError(f"A worker cannot see {picture.root}. Put it on shared storage.") from error
            results[picture.id] = str(error)
    if rows := [_Decoded(key, stored) for key, stored in results.items() if not isinstance(stored, str)]:
        workspace.write_shard(_DECODED, rows)
    return results


def _embedded(spool: Path, offset: int) -> bytes:
    with spool.open("rb") as stream:
        return read_back(stream, offset)


def _is_stored(workspace: Workspace, stored: StoredPhoto) -> bool:
    try:
        return bool(workspace.images.path(stored.photo.name))
    except InputError:
        return False
