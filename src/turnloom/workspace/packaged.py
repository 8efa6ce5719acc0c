"""Reads a release: its manifest, items, scenes and pictures. It needs nothing but the release's folder."""

import hashlib
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from functools import cached_property, lru_cache
from pathlib import Path
from typing import get_args

import msgspec
import pyarrow as pa
import pyarrow.parquet as pq
from PIL import Image

from turnloom.errors import InputError
from turnloom.files.logs import as_record, read_record_lines
from turnloom.files.pictures import decode_picture, upright_rgb
from turnloom.files.schemas import read_versioned
from turnloom.files.text import file_sha256
from turnloom.programs import rulebook
from turnloom.records.item import Item
from turnloom.records.manifest import FORMAT_VERSION, KeyHeader, Manifest, PictureEntry, ReviewLog
from turnloom.records.scene import Scene

MANIFEST = "manifest.json"
PICTURES = "pictures.jsonl"
SCENES = "scenes.jsonl"
REVIEW = "review"
KEY_METADATA = b"turnloom_key"
PICTURE_LISTS = ("images", "standalone_images")

_CACHED_ROW_GROUPS = 4
_ROWS_PER_BATCH = 256
_MEND = "Fetch the release again."


def is_release(folder: Path) -> bool:
    return (folder / MANIFEST).is_file()


def read_items(folder: Path, key: Path | None = None) -> Iterator[tuple[Item, str]]:
    """Every item of a release with its split. See `Release.items`."""
    return Release(folder, key).items()


def read_manifest(folder: Path) -> Manifest:
    path = folder / MANIFEST
    if not path.is_file():
        raise InputError(f"{folder} is not a release: it has no {MANIFEST}. Name a release's own folder.")
    document = read_versioned(path, "manifest", FORMAT_VERSION)
    return as_record(document, Manifest, str(path), _MEND)


def seal_of(content: bytes, seal: str) -> str:
    """What the seal of this manifest file should be, given the one that it states."""
    return hashlib.sha256(content.replace(seal.encode(), b"0" * 64, 1)).hexdigest()


class Release:
    """An open release. With its `key`, withheld items come whole: answers, scenes and reference pictures."""

    def __init__(self, folder: Path, key: Path | None = None) -> None:
        self.folder = folder
        self.manifest = read_manifest(folder)
        self.key = key
        self.rules = rulebook.Rulebook(folder)
        self.key_header = None if key is None else self._open_key(key)
        self._row_group = lru_cache(_CACHED_ROW_GROUPS)(_held_pictures)

    def items(self) -> Iterator[tuple[Item, str]]:
        """Each item with its split, in stored order. Without the key, withheld items have no answers."""
        replaced = self.key_header.split if self.key_header else None
        yield from ((item, split) for item, split in self.public_items() if split != replaced)
        if self.key and replaced:
            yield from ((item, replaced) for item in _shard_items(self.key))

    def public_items(self) -> Iterator[tuple[Item, str]]:
        """The items as `datasets` gives them to anyone."""
        for shard in self.manifest.shards:
            yield from ((item, shard.split or "") for item in _shard_items(self.folder / shard.path))

    def lacks_answers(self, split: str) -> bool:
        return (
            self.key is None and self.manifest.withheld is not None and self.manifest.withheld.split == split
        )

    def scenes(self, keys: Collection[str | None] | None = None) -> Iterator[Scene]:
        """The scenes that the items' programs run on, or those with these keys."""
        for scene in read_record_lines(self.folder / SCENES, Scene, _MEND):
            if keys is None or scene.key in keys:
                yield scene
        if self.key:
            with _parquet(self.key) as file:
                for batch in file.iter_batches(_ROWS_PER_BATCH, columns=["scene_json"]):
                    held = (msgspec.json.decode(text, type=Scene) for text in batch[0].to_pylist() if text)
                    yield from (scene for scene in held if keys is None or scene.key in keys)

    @property
    def rule_names(self) -> list[str]:
        """The rules that the manifest lists. Format 1 has none."""
        paths = (Path(file.path) for file in self.manifest.files)
        return [path.stem for path in paths if path.parent.name == rulebook.FOLDER]

    @cached_property
    def review(self) -> ReviewLog:
        """With the key's part. Empty in releases that were made before they shipped one."""
        listed, lines = {file.path for file in self.manifest.files}, {}
        for field in msgspec.structs.fields(ReviewLog):
            path = f"{REVIEW}/{field.name}.jsonl"
            public = (
                read_record_lines(self.folder / path, get_args(field.type)[0], _MEND)
                if path in listed
                else ()
            )
            lines[field.name] = (
                *public,
                *(getattr(self.key_header.review, field.name) if self.key_header else ()),
            )
        return ReviewLog(**lines)

    @cached_property
    def pictures(self) -> dict[str, PictureEntry]:
        """The public pictures by name."""
        entries = read_record_lines(self.folder / PICTURES, PictureEntry, _MEND)
        return {entry.name: entry for entry in entries}

    def picture_bytes(self, name: str) -> bytes:
        """A picture that a turn names. Quickest when items are taken in stored order."""
        place = self._places.get(name)
        content = self._row_group(*place).get(name) if place else None
        if content is not None:
            return content
        if self.manifest.by_reference:
            raise InputError(
                f"{self.folder} holds its photographs by reference. "
                f"Run `turnloom restore {self.folder} --images DIR --out COPY`, and use the copy."
            )
        raise InputError(f"{self.folder} has no picture {name}. Run `turnloom verify` on it.")

    def picture(self, name: str) -> Image.Image:
        return upright_rgb(decode_picture(self.picture_bytes(name), f"{self.folder}: {name}"))

    @cached_property
    def _places(self) -> dict[str, tuple[Path, int]]:
        shards = {shard.path: self.folder / shard.path for shard in self.manifest.shards}
        places = {e.name: (shards[e.shard], e.row_group) for e in self.pictures.values() if e.shard in shards}
        if self.key:
            with _parquet(self.key) as file:
                for group in range(file.num_row_groups):
                    for pictures in _picture_arrays(file, group, ("path",)):
                        for name in pictures.field("path").to_pylist():
                            places.setdefault(name, (self.key, group))
        return places

    def _open_key(self, key: Path) -> KeyHeader:
        withheld = self.manifest.withheld
        if withheld is None:
            raise InputError(f"{self.folder} withholds nothing. Leave out the key.")
        if not key.is_file() or file_sha256(key) != withheld.key_sha256:
            raise InputError(
                f"{key} is not the key of {self.folder}. Name the file that was written with it."
            )
        return read_key_header(key)


def read_key_header(key: Path) -> KeyHeader:
    with _parquet(key) as file:
        return msgspec.json.decode(file.schema_arrow.metadata[KEY_METADATA], type=KeyHeader)


def shard_pictures(path: Path) -> Iterator[tuple[int, str, bytes | None]]:
    """Every place where a shard names a picture: the row group, the name, and the bytes held there."""
    with _parquet(path) as file:
        for group in range(file.num_row_groups):
            yield from ((group, name, content) for name, content in _row_group_pictures(file, group))


def _held_pictures(path: Path, group: int) -> dict[str, bytes]:
    with _parquet(path) as file:
        return {name: content for name, content in _row_group_pictures(file, group) if content}


def _row_group_pictures(file: pq.ParquetFile, group: int) -> Iterator[tuple[str, bytes | None]]:
    for pictures in _picture_arrays(file, group, ("path", "bytes")):
        yield from zip(pictures.field("path").to_pylist(), pictures.field("bytes").to_pylist(), strict=True)


def _picture_arrays(file: pq.ParquetFile, group: int, leaves: tuple[str, ...]) -> Iterator[pa.StructArray]:
    columns = [column.path for column in file.schema if column.name in leaves]
    for chunk in file.read_row_group(group, columns=columns)["turns"].chunks:
        turns = chunk.flatten()
        yield turns.field("reference_image").drop_null()
        yield from (turns.field(name).flatten() for name in PICTURE_LISTS)


def _shard_items(path: Path) -> Iterator[Item]:
    with _parquet(path) as file:
        columns = [column.path for column in file.schema if column.name not in ("bytes", "scene_json")]
        for batch in file.iter_batches(_ROWS_PER_BATCH, columns=columns):
            for row in batch.to_pylist():
                for turn in row["turns"]:
                    turn["reference_image"] = turn["reference_image"] and turn["reference_image"]["path"]
                    turn.update({name: [picture["path"] for picture in turn[name]] for name in PICTURE_LISTS})
                yield as_record(row, Item, f"{path}, item {row['id']}", _MEND)


@contextmanager
def _parquet(path: Path) -> Iterator[pq.ParquetFile]:
    try:
        with pq.ParquetFile(path) as file:
            yield file
    except (OSError, pa.ArrowException, UnicodeError, KeyError) as error:
        raise InputError(f"{path} is missing or damaged ({error}). {_MEND}") from error
