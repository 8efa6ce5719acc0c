"""Holds loaded models, and runs prepared views through them."""

import threading
from collections.abc import Iterator, Sequence
from functools import cached_property, partial
from queue import SimpleQueue
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

from turnloom.models.readings import Prepared, Sizing
from turnloom.models.specs import Checkpoint, Role, find_checkpoint, load_backend
from turnloom.progress import notice

if TYPE_CHECKING:
    from turnloom.models.batching import Batcher
    from turnloom.models.devices import Hardware

_VIEWS_FOR_A_SERVER = 128


class ModelName(NamedTuple):
    role: Role
    spec: str
    precision: str


class Host(Protocol):
    def describe(self, name: ModelName) -> tuple[Checkpoint, str]:
        """The checkpoint, and all else that can change a reading. Loads nothing."""

    def load(self, name: ModelName) -> Sizing:
        """Loads the model, unless it is loaded."""

    def read(self, name: ModelName, views: Sequence[Prepared[Any]]) -> list[Sequence[Any]]:
        """A loaded model's result for each query of each view."""


class HostedModel:
    """A copy on each device. As many threads can read at once."""

    def __init__(self, name: ModelName, device: str | None) -> None:
        from turnloom.models.devices import find_hardware

        self.checkpoint = find_checkpoint(name.spec, name.role)
        self.hardware: list[Hardware] = find_hardware(device, name.precision)
        if self.checkpoint.server:
            del self.hardware[1:]
        self._idle: SimpleQueue[Batcher[Any]] = SimpleQueue()

    @property
    def takes_turns(self) -> bool:
        """With the other models. One alone uses all of a processor, and MPS has no streams."""
        return not self.checkpoint.server and self.hardware[0].device.type != "cuda"

    @cached_property
    def sizing(self) -> Sizing:
        """Only the loaded model knows it."""
        from turnloom.models.batching import Batcher

        if not self.checkpoint.server:
            places = ", ".join(str(hardware.device) for hardware in self.hardware)
            notice(f"Loading {self.checkpoint.name} on {places}.")
        batchers = [Batcher(partial(load_backend, self.checkpoint), one) for one in self.hardware]
        for batcher in batchers:
            if self.checkpoint.server:
                batcher.batch = _VIEWS_FOR_A_SERVER
            self._idle.put(batcher)
        return batchers[0].backend.sizing

    def read(self, views: Sequence[Prepared[Any]]) -> Iterator[tuple[int, Sequence[Any]]]:
        """Each view's position and results."""
        batcher = self._idle.get()
        try:
            yield from batcher.read(views)
        finally:
            self._idle.put(batcher)


class LocalHost:
    """In this process."""

    def __init__(self, device: str | None) -> None:
        self._device = device
        self._models: dict[ModelName, HostedModel] = {}
        # transformers changes global state as it loads a model.
        self._loading = threading.RLock()

    def model(self, name: ModelName) -> HostedModel:
        if name not in self._models:
            with self._loading:
                self._models[name] = self._models.get(name) or HostedModel(name, self._device)
        return self._models[name]

    def describe(self, name: ModelName) -> tuple[Checkpoint, str]:
        model = self.model(name)
        return model.checkpoint, "" if model.checkpoint.server else model.hardware[0].arithmetic

    def load(self, name: ModelName) -> Sizing:
        with self._loading:
            return self.model(name).sizing

    def read(self, name: ModelName, views: Sequence[Prepared[Any]]) -> list[Sequence[Any]]:
        results = dict(self.model(name).read(views))
        return [results[at] for at in range(len(views))]
