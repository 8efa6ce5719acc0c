"""Lets worker processes share the models of this one, and joins their views into large batches.

A DataLoader would not do: what is asked of a picture next depends on the last answer, so workers need
replies. Pixels travel in mapped memory, and all else through a local socket that takes a key.
"""

import mmap
import os
import pickle
import tempfile
import threading
import traceback
from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from itertools import accumulate, pairwise
from math import ceil
from multiprocessing import AuthenticationError
from multiprocessing.connection import Client, Connection, Listener
from pathlib import Path
from typing import Any, NamedTuple

from turnloom.errors import InputError
from turnloom.models.hosting import LocalHost, ModelName
from turnloom.models.readings import Prepared, Sizing
from turnloom.models.specs import Checkpoint

# Joining several batches' worth lets the views of a rare size fill a batch of their own.
_BATCHES_JOINED = 4
_WAITING_CONNECTIONS = 128


class Address(NamedTuple):
    socket: Any
    key: bytes
    folder: str
    """For mapped files. /dev/shm is too small in most containers."""


class RemoteHost:
    """A `Host` that another process serves."""

    def __init__(self, address: Address) -> None:
        self._connection, self._folder = Client(address.socket, authkey=address.key), address.folder
        self._shared = memoryview(bytearray())

    def describe(self, name: ModelName) -> tuple[Checkpoint, str]:
        return self._call("describe", name)

    def load(self, name: ModelName) -> Sizing:
        return self._call("load", name)

    def read(self, name: ModelName, views: Sequence[Prepared[Any]]) -> list[Sequence[Any]]:
        return self._call("read", name, views)

    def _call(self, *call: Any) -> Any:
        arrays: list[pickle.PickleBuffer] = []
        pickled = pickle.dumps(call, protocol=5, buffer_callback=arrays.append)
        ends = list(accumulate((len(array.raw()) for array in arrays), initial=0))
        new_file = self._grow(ends[-1]) if ends[-1] > len(self._shared) else None
        for array, (start, end) in zip(arrays, pairwise(ends), strict=True):
            self._shared[start:end] = array.raw()
        self._connection.send((pickled, ends, new_file))
        result, error = self._connection.recv()
        if error:
            raise error
        return result

    def _grow(self, size: int) -> str:
        with tempfile.NamedTemporaryFile(dir=self._folder, delete=False) as file:
            # Written out, since a full disk would kill a process that fills a sparse file through a map.
            file.write(bytes(size + size // 8))
        self._shared = _mapped(file.name)
        return file.name


@contextmanager
def serving(host: LocalHost) -> Iterator[Address]:
    key = os.urandom(32)
    with (
        tempfile.TemporaryDirectory(prefix="turnloom-", ignore_cleanup_errors=True) as folder,
        Listener(authkey=key, backlog=_WAITING_CONNECTIONS) as listener,
    ):
        server = _Server(host)
        accepting = threading.Thread(target=server.accept, args=(listener,), daemon=True)
        accepting.start()
        try:
            yield Address(listener.address, key, folder)
        finally:
            server.close()
            # Nothing else wakes a thread that waits for a connection.
            Client(listener.address).close()
            accepting.join()


class _Request(NamedTuple):
    views: Sequence[Prepared[Any]]
    results: Future[list[Sequence[Any]]]


class _Lane(NamedTuple):
    """Where one model's requests wait, and the threads that run them."""

    waiting: deque[_Request]
    threads: ThreadPoolExecutor
    sizing: Future[Sizing]


class _Server:
    """On GPUs each model has its own threads and streams, so that it is fed while the others compute."""

    def __init__(self, host: LocalHost) -> None:
        self._host, self._closed = host, False
        self._lanes: dict[ModelName, _Lane] = {}
        self._lock = threading.Lock()
        self._in_turn = ThreadPoolExecutor(1)

    def accept(self, listener: Listener) -> None:
        while not self._closed:
            with suppress(AuthenticationError, ConnectionError, EOFError):
                threading.Thread(target=self._answer, args=(listener.accept(),), daemon=True).start()

    def close(self) -> None:
        """Waits for the batches in hand, and drops the rest."""
        with self._lock:
            self._closed = True
        for lane in self._lanes.values():
            lane.threads.shutdown()
        # Idle workers outlive the command, and their connections must not keep its models in memory.
        del self._host

    def describe(self, name: ModelName) -> tuple[Checkpoint, str]:
        return self._host.describe(name)

    def load(self, name: ModelName) -> Sizing:
        model = self._host.model(name)
        with self._lock:
            self._check_open()
            if name not in self._lanes:
                threads = self._in_turn if model.takes_turns else ThreadPoolExecutor(len(model.hardware))
                self._lanes[name] = _Lane(deque(), threads, threads.submit(self._host.load, name))
        return self._lanes[name].sizing.result()

    def read(self, name: ModelName, views: Sequence[Prepared[Any]]) -> list[Sequence[Any]]:
        lane, request = self._lanes[name], _Request(views, Future())
        lane.waiting.append(request)
        lane.threads.submit(self._run_waiting, name)
        return request.results.result()

    def _run_waiting(self, name: ModelName) -> None:
        """The further a model falls behind, the more workers' views it takes at once."""
        model, waiting = self._host.model(name), self._lanes[name].waiting
        requests: list[_Request] = []
        views: list[Prepared[Any]] = []
        with self._lock:
            share = ceil(len(waiting) / len(model.hardware))
            while len(requests) < share and len(views) < _BATCHES_JOINED * model.hardware[0].batch:
                requests.append(waiting.popleft())
                views += requests[-1].views
        results = {}
        try:
            self._check_open()
            for at, own in model.read(views):
                self._check_open()
                results[at] = own
        except BaseException as error:
            for request in requests:
                request.results.set_exception(error)
            return
        ends = accumulate((len(request.views) for request in requests), initial=0)
        for request, (start, end) in zip(requests, pairwise(ends), strict=True):
            request.results.set_result([results[at] for at in range(start, end)])

    def _check_open(self) -> None:
        if self._closed:
            raise CancelledError

    def _answer(self, connection: "Connection[Any, Any]") -> None:
        """Serves one worker, until it goes."""
        shared = memoryview(bytearray())
        with connection, suppress(EOFError, OSError):
            while True:
                pickled, ends, new_file = connection.recv()
                if new_file:
                    shared = _mapped(new_file)
                    with suppress(PermissionError):  # Windows keeps a mapped file.
                        Path(new_file).unlink()
                method, *arguments = pickle.loads(pickled, buffers=(shared[a:b] for a, b in pairwise(ends)))
                connection.send(self._result_or_error(method, arguments))

    def _result_or_error(self, method: str, arguments: list[Any]) -> tuple[Any, BaseException | None]:
        try:
            return getattr(self, method)(*arguments), None
        except InputError as error:
            return None, error
        except BaseException as error:
            error.add_note(traceback.format_exc())  # A pickled error loses its traceback.
            return None, error


def _mapped(file: str) -> memoryview:
    with Path(file).open("r+b") as opened:
        return memoryview(mmap.mmap(opened.fileno(), 0))
