"""Runs any number of views through a back end, in batches that fit the device's memory."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, Generic

import torch

from turnloom.errors import InputError
from turnloom.models.devices import Hardware
from turnloom.models.readings import Backend, Prepared, Query

_OUT_OF_MEMORY = ("out of memory", "can't allocate memory", "_ALLOC_FAILED")


class Batcher(Generic[Query]):
    """A back end on one device. Its batch halves whenever memory runs out, and stays halved."""

    def __init__(self, load: Callable[[Hardware], Backend[Query]], hardware: Hardware) -> None:
        self.batch, self._stream = hardware.batch, hardware.new_stream()
        with self._stream():
            self.backend = load(hardware)

    def read(self, views: Sequence[Prepared[Query]]) -> Iterator[tuple[int, Sequence[Any]]]:
        """Each view's position and results. Like views go together, so that little is padded."""
        waiting = sorted(range(len(views)), key=lambda at: (views[at].pixels.shape, len(views[at].queries)))
        while waiting:
            batch = waiting[: self.batch]
            results = self._try([views[at] for at in batch])
            if results is None and len(batch) > 1:
                self.batch = len(batch) // 2
                continue
            yield from zip(batch, results or [self._read_halves(views[batch[0]])], strict=True)
            del waiting[: len(batch)]

    def _try(self, views: Sequence[Prepared[Query]]) -> Sequence[Sequence[Any]] | None:
        try:
            with self._stream():
                return self.backend.read(views)
        except RuntimeError as error:
            if not any(sign in str(error) for sign in _OUT_OF_MEMORY):
                raise
        # Outside the handler, whose traceback would keep the failed batch's tensors alive.
        torch.cuda.empty_cache()
        return None

    def _read_halves(self, view: Prepared[Query]) -> list[Any]:
        middle = len(view.queries) // 2
        if not middle:
            raise InputError(
                "The model ran out of memory on one probe. Use a smaller --model, or another --device; "
                "what was finished is kept."
            )
        halves = (Prepared(view.pixels, half) for half in (view.queries[:middle], view.queries[middle:]))
        return [result for half in halves for _, results in self.read([half]) for result in results]
