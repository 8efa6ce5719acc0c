"""One model with its cache. The model is loaded only when a reading is missing."""

from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING

from PIL import Image

from turnloom.filter.backends import Checkpoint, load_backend
from turnloom.filter.cache import ReadingCache
from turnloom.filter.probes import Probe, Reading
from turnloom.progress import notice, track
from turnloom.workspace import Workspace

if TYPE_CHECKING:
    from turnloom.filter.engine import Worker

Asked = tuple[str, Probe]
"""A picture's name, which stands for its content, and a probe of it."""


class Reader:
    """Answers probes from the workspace's cache, and runs the model on the rest."""

    def __init__(
        self, workspace: Workspace, checkpoint: Checkpoint, device: str | None, precision: str
    ) -> None:
        self.checkpoint = checkpoint
        self.probes_run = 0
        self._device = device
        self._precision = precision
        self._cache = ReadingCache(workspace, checkpoint, precision)

    def read(self, asked: Iterable[Asked], load: Callable[[str], Image.Image]) -> dict[Asked, Reading]:
        wanted = dict.fromkeys(asked)
        missing: dict[str, list[Probe]] = {}
        for picture, probe in wanted:
            if self._cache.get(picture, probe) is None:
                missing.setdefault(picture, []).append(probe)
        if missing:
            self._run(missing, load)
        return {one: reading for one in wanted if (reading := self._cache.get(*one)) is not None}

    def _workers(self) -> list["Worker"]:
        from turnloom.filter.backends.hardware import find_hardware
        from turnloom.filter.engine import Worker

        found = find_hardware(self._device, self._precision)
        places = ", ".join(str(hardware.device) for hardware in found)
        notice(f"Loading {self.checkpoint.name} on {places}.")
        return [Worker(load_backend(self.checkpoint, hardware), hardware.batch) for hardware in found]

    def _run(self, missing: dict[str, list[Probe]], load: Callable[[str], Image.Image]) -> None:
        from turnloom.filter.engine import run_probes

        pictures = run_probes(self._workers(), missing, load)
        try:
            for answered in track(pictures, f"Probing with {self.checkpoint.name}", len(missing)):
                self._cache.add(answered)
                self.probes_run += len(answered)
        finally:
            self._cache.save()
