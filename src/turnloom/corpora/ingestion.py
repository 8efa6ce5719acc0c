"""The ingest stage: annotation files to fragments, and fragments to scenes."""

import tempfile
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import islice
from pathlib import Path
from typing import Any

import msgspec
import pyarrow.compute as pc
import pyarrow.dataset as ds
from msgspec.structs import replace

from turnloom.corpora.entries import Entry, Format
from turnloom.corpora.finder import PictureFinder, default_folder
from turnloom.corpora.formats import format_of
from turnloom.corpora.join import join_fragments
from turnloom.corpora.photos import UnusableEntryError, placed_scene, store_photo
from turnloom.errors import InputError
from turnloom.files.text import file_sha256
from turnloom.progress import notice, track
from turnloom.records.base import Record, digest
from turnloom.records.funnel import Drop, SourceFile
from turnloom.records.scene import Scene
from turnloom.workspace import Workspace
from turnloom.workspace.arrow import arrow_schema
from turnloom.workspace.executor import LOCAL, Engine
from turnloom.workspace.tables import DROPS, SCENES, SOURCES, Table

FRAGMENTS = Table("fragments", Scene)

# Raise this when readers give something new for the same file, so that stored shards are not reused.
_READER_REVISION = 1
_ENTRIES_PER_SHARD = 500
_SCENES_PER_SHARD = 100
_SCENES_IN_MEMORY = 10_000
_SHOWN_DROPS = 3

Located = tuple[Entry, tuple[str, ...]]
"""An entry, with the file of its picture and then those of its steps."""


class IngestSummary(Record, frozen=True):
    scenes: int
    """In the whole workspace."""
    skipped: dict[str, int]
    """Records of these files that were left out, by reason."""
    files: tuple[SourceFile, ...]


@dataclass(frozen=True)
class _Batch:
    spool: Path
    key: str
    file: str
    folder: Path


@dataclass(frozen=True)
class _ReadFile:
    part: str
    source: SourceFile
    batches: list[_Batch]
    drops: list[Drop]


def ingest(
    root: Path,
    paths: Sequence[Path],
    *,
    images: Path | None = None,
    format: str | None = None,
    engine: Engine = LOCAL,
) -> IngestSummary:
    """Add annotation files to the workspace at `root`. A file ingested before is replaced.

    Every file is read to its end before anything is written, so a bad one leaves the workspace as it was.
    """
    formats = {path: format_of(path, format) for path in paths}
    finder_of = cache(PictureFinder)
    with tempfile.TemporaryDirectory(prefix="turnloom-") as spool:
        files = [
            _read(path, known, finder_of(images or default_folder(path)), Path(spool))
            for path, known in formats.items()
        ]
        workspace = Workspace.open_or_create(root)
        with workspace.locked():
            batches = [batch for file in files for batch in file.batches]
            missing = [(workspace, b) for b in batches if not workspace.has_shard(FRAGMENTS, b.key)]
            engine.run(_store_batch, missing, "Reading pictures")
            scenes = _commit(workspace, files)

    drops = [drop for file in files for drop in workspace.read(DROPS, f"ingest/{file.part}")]
    return IngestSummary(scenes, _tally(drops), tuple(file.source for file in files))


def _read(path: Path, known: Format, finder: PictureFinder, spool: Path) -> _ReadFile:
    drops: list[Drop] = []
    located = _located(path, known, finder, drops)
    batches: list[_Batch] = []
    records = 0
    while chunk := list(islice(located, _ENTRIES_PER_SHARD)):
        content = msgspec.msgpack.encode(chunk)
        key = digest(_READER_REVISION, path.name, finder.state, content)
        (spool / key).write_bytes(content)
        batches.append(_Batch(spool / key, key, path.name, finder.folder.absolute()))
        records += len(chunk)
    if not records:
        cause = f"{drops[0].record}: {drops[0].detail}" if drops else f"It has no {known.name} records."
        raise InputError(f"Nothing in {path} can be used. {cause}")
    source = SourceFile(path.name, file_sha256(path), known.name, records, known.credit)
    return _ReadFile(digest(str(path.resolve())), source, batches, drops)


def _located(path: Path, known: Format, finder: PictureFinder, drops: list[Drop]) -> Iterator[Located]:
    for entry in track(known.read(path), f"Reading {path.name}"):
        if isinstance(entry, Drop):
            drops.append(replace(entry, record=f"{path.name}, {entry.record}"))
            continue
        if entry.scene.prompt is not None:
            yield entry, ()
            continue
        image_id = entry.scene.sources[0].image_id
        names = (entry.file_name, *entry.step_files)
        found = {name or image_id: finder.find(name, image_id) for name in names}
        problem = next(((name, files) for name, files in found.items() if len(files) != 1), None)
        if problem is None:
            yield entry, tuple(found[name or image_id][0] for name in names)
            continue
        name, files = problem
        reason, detail = (
            ("ambiguous_image", f"{name} could be {' or '.join(files[:3])}. Narrow --images.")
            if files
            else ("missing_image", f"No picture {name} is under {finder.folder}. Check --images.")
        )
        drops.append(Drop("ingest", reason, f"{path.name}, image {image_id}", detail))


def _store_batch(job: tuple[Workspace, _Batch]) -> None:
    workspace, batch = job
    fragments, drops = [], []
    for entry, files in msgspec.msgpack.decode(batch.spool.read_bytes(), type=list[Located]):
        record = f"{batch.file}, image {entry.scene.sources[0].image_id}"
        if not files:
            fragments.append(replace(entry.scene, key=digest(entry.scene, size=32)))
            continue
        try:
            first, *later = (store_photo(workspace.images, batch.folder, name) for name in files)
            scene, bad_boxes = placed_scene(entry, first, record)
        except UnusableEntryError as error:
            drops.append(Drop("ingest", error.reason, record, str(error)))
            continue
        if later:
            steps = zip(scene.steps, later, strict=True)
            scene = replace(scene, steps=tuple(replace(step, photo=after.photo) for step, after in steps))
        fragments.append(scene)
        drops += bad_boxes
    # The fragments' shard marks the batch as done, so it is written last.
    workspace.write_shard(DROPS, drops, batch.key)
    workspace.write_shard(FRAGMENTS, fragments, batch.key)


def _commit(workspace: Workspace, files: list[_ReadFile]) -> int:
    changes: dict[tuple[Table[Any], str], list[str]] = {}
    fragments = workspace.parts(FRAGMENTS)
    for file in files:
        keys = fragments[file.part] = changes[FRAGMENTS, file.part] = [batch.key for batch in file.batches]
        changes[SOURCES, file.part] = [workspace.write_shard(SOURCES, [file.source])]
        changes[DROPS, f"ingest/{file.part}"] = [workspace.write_shard(DROPS, file.drops), *keys]

    shards, drops, total = [], [], 0
    scenes = _joined(workspace, sorted({key for keys in fragments.values() for key in keys}))
    while chunk := list(islice(scenes, _SCENES_PER_SHARD)):
        shards.append(workspace.write_shard(SCENES, [scene for scene, _ in chunk]))
        drops += [drop for _, dropped in chunk for drop in dropped]
        total += len(chunk)
    changes[SCENES, "all"] = shards
    changes[DROPS, "join"] = [workspace.write_shard(DROPS, drops)]
    workspace.commit(changes)
    return total


def _joined(workspace: Workspace, shards: list[str]) -> Iterator[tuple[Scene, list[Drop]]]:
    """Scenes in the order of their keys, a bounded range of keys at a time."""
    paths = [str(workspace.shard_path(FRAGMENTS.name, key)) for key in shards]
    fragments = ds.dataset(paths, schema=arrow_schema(Scene))
    keys = sorted(set(fragments.to_table(columns=["key"])["key"].to_pylist()))
    for start in range(0, len(keys), _SCENES_IN_MEMORY):
        window = keys[start : start + _SCENES_IN_MEMORY]
        in_window = (pc.field("key") >= window[0]) & (pc.field("key") <= window[-1])
        by_key = defaultdict(list)
        for rows in fragments.to_batches(filter=in_window):
            for fragment in msgspec.convert(rows.to_pylist(), list[Scene]):
                by_key[fragment.key].append(fragment)
        yield from (join_fragments(by_key[key]) for key in window)


def _tally(drops: list[Drop]) -> dict[str, int]:
    counts: Counter[str] = Counter()
    shown: Counter[str] = Counter()
    for drop in drops:
        counts[drop.reason] += drop.count
        shown[drop.reason] += 1
        if shown[drop.reason] <= _SHOWN_DROPS:
            notice(f"Skipped {drop.record}: {drop.detail}")
    return dict(sorted(counts.items()))
