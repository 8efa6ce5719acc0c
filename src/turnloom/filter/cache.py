"""Readings kept in the workspace, so that no probe is ever run twice."""

import time
from collections.abc import Iterable

from turnloom.filter.backends import Checkpoint
from turnloom.filter.probes import Probe, Reading
from turnloom.records.base import Record, digest
from turnloom.workspace import Workspace
from turnloom.workspace.tables import Table

SAVE_SECONDS = 15.0
READING_VERSION = 2
"""Raise it when a back end would give another reading for the same probe."""


class StoredReading(Record, frozen=True):
    """A reading, under the hash of its picture and probe."""

    key: str
    reading: Reading


READINGS = Table("readings", StoredReading)


def reading_key(picture: str, probe: Probe) -> str:
    return digest(picture, probe)


class ReadingCache:
    """The readings of one model. They are saved every few seconds, so a killed run loses little."""

    def __init__(self, workspace: Workspace, checkpoint: Checkpoint, precision: str) -> None:
        self._workspace = workspace
        self._part = digest(checkpoint.revision, precision, READING_VERSION)
        self._known = {row.key: row.reading for row in workspace.read(READINGS, self._part)}
        self._unsaved: list[StoredReading] = []
        self._saved_at = time.monotonic()

    def get(self, picture: str, probe: Probe) -> Reading | None:
        return self._known.get(reading_key(picture, probe))

    def add(self, readings: Iterable[tuple[str, Probe, Reading]]) -> None:
        for picture, probe, reading in readings:
            row = StoredReading(reading_key(picture, probe), reading)
            self._known[row.key] = reading
            self._unsaved.append(row)
        if time.monotonic() - self._saved_at >= SAVE_SECONDS:
            self.save()

    def save(self) -> None:
        if self._unsaved:
            shards = self._workspace.parts(READINGS).get(self._part, [])
            shard = self._workspace.write_shard(READINGS, self._unsaved)
            self._workspace.commit({(READINGS, self._part): [*shards, shard]})
        self._unsaved = []
        self._saved_at = time.monotonic()
