"""Frees the disk space that no command needs any more."""

import shutil
from collections.abc import Iterator
from pathlib import Path

from turnloom.files.atomic import SCRATCH_PATTERN
from turnloom.records.base import Record
from turnloom.workspace.store import Workspace


class Cleaned(Record, frozen=True):
    files: int
    bytes: int


def clean(workspace: Workspace) -> Cleaned:
    """Delete the shards that are not live, and what killed commands left half written."""
    files = size = 0
    with workspace.locked():
        for path in [*_dead_shards(workspace), *_scratch(workspace)]:
            held = [each for each in path.rglob("*") if each.is_file()] if path.is_dir() else [path]
            files += len(held)
            size += sum(each.stat().st_size for each in held)
            if path.is_dir():
                shutil.rmtree(path)
            else:
                path.unlink()
    return Cleaned(files, size)


def _dead_shards(workspace: Workspace) -> Iterator[Path]:
    live = {workspace.shard_path(name, key) for name, keys in workspace.live_shards().items() for key in keys}
    return (path for path in workspace.root.glob("tables/*/*.parquet") if path not in live)


def _scratch(workspace: Workspace) -> Iterator[Path]:
    for folder in (".", "tables/*", "images/*", "readings/*/*", "releases", "keys"):
        yield from workspace.root.glob(f"{folder}/{SCRATCH_PATTERN}")
