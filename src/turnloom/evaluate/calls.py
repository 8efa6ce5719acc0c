"""Every call to a model goes through here, so that none is paid for twice."""

import hashlib
import random
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

import msgspec
from filelock import FileLock, Timeout

from turnloom import progress
from turnloom.errors import InputError
from turnloom.evaluate.models.protocol import CallError, Model, Request, Response, UnreachableError
from turnloom.files.atomic import write_atomically
from turnloom.files.pictures import decode_picture
from turnloom.records.run import Call

CALLS = "calls.jsonl"
FIRST_WAIT_SECONDS = 1.0
_LONGEST_WAIT_SECONDS = 120

T = TypeVar("T")
R = TypeVar("R")


class StoppedError(Exception):
    """Another worker met an error that ends the run."""


@dataclass(frozen=True)
class Reply:
    text: str = ""
    picture: bytes | None = None
    picture_name: str | None = None
    error: str | None = None
    calls: int = 1
    tokens: int | None = None


class CallLog:
    """An append-only file of replies. A failure is kept too, and tried again by the next run."""

    def __init__(self, folder: Path, retries: int) -> None:
        self.made = 0
        self.failures: list[str] = []
        self._folder, self._retries = folder, retries
        self._calls = dict(self._stored())
        self._settled = {key for key, call in self._calls.items() if call.error is None}
        self._writing = threading.Lock()
        self._waiting: dict[str, threading.Lock] = {}
        self._stopped = threading.Event()

    def ask(self, model: Model, request: Request, stored_only: bool = False) -> Reply:
        key = request.key(model.name)
        with self._waiting.setdefault(key, threading.Lock()):
            if stored_only and key not in self._calls:
                raise InputError(
                    f"{self._folder} lacks a reply that these options need. Leave out --rescore to get it."
                )
            if not stored_only and not self._is_settled(key):
                self._record(self._call(model, request, key))
        call = self._calls[key]
        picture = (self._folder / call.picture).read_bytes() if call.picture else None
        return Reply(call.text, picture, call.picture, call.error, tokens=call.tokens)

    def each(self, work: Callable[[T], R], jobs: Sequence[T], workers: int, description: str) -> list[R]:
        """`work` on every job, in order. After an error, calls under way are kept and no more are made."""
        errors: list[BaseException] = []

        def guarded(job: T) -> R:
            try:
                return work(job)
            except BaseException as error:
                errors.append(error)
                self._stopped.set()
                raise

        pool = ThreadPoolExecutor(workers)
        try:
            return list(progress.track(pool.map(guarded, jobs), description, len(jobs)))
        except StoppedError:
            raise errors[0] from None
        except KeyboardInterrupt:
            self._stopped.set()
            raise
        finally:
            pool.shutdown(cancel_futures=True)

    def _is_settled(self, key: str) -> bool:
        if key not in self._settled:
            return False
        picture = self._calls[key].picture
        return picture is None or (self._folder / picture).is_file()

    def _call(self, model: Model, request: Request, key: str) -> Call:
        attempt = 0
        while not self._stopped.is_set():
            started = time.monotonic()
            try:
                response = model.respond(request)
                seconds = round(time.monotonic() - started, 3)
                text = response.text.encode(errors="replace").decode()
                return Call(key, text, self._kept_picture(response), None, response.tokens, seconds)
            except CallError as error:
                if error.passing and attempt < self._retries:
                    back_off = FIRST_WAIT_SECONDS * 2**attempt * random.uniform(0.5, 1)
                    self._stopped.wait(min(error.wait or back_off, _LONGEST_WAIT_SECONDS))
                    attempt += 1
                elif isinstance(error, UnreachableError):
                    raise InputError(f"{error}. Start it and run this again; no reply is lost.") from error
                else:
                    return Call(key, error=str(error))
        raise StoppedError

    def _kept_picture(self, response: Response) -> str | None:
        if response.picture is None:
            return None
        try:
            extension = str(decode_picture(response.picture, "The reply").format).lower()
        except InputError as error:
            raise CallError("the reply is not a readable picture") from error
        name = f"pictures/{hashlib.sha256(response.picture).hexdigest()[:32]}.{extension}"
        write_atomically(self._folder / name, response.picture)
        return name

    def _record(self, call: Call) -> None:
        with self._writing, (self._folder / CALLS).open("ab") as log:
            log.write(msgspec.json.encode(call) + b"\n")
            self._calls[call.key] = call
            self._settled.add(call.key)
            self.made += 1
            if call.error is not None:
                self.failures.append(call.error)

    def _stored(self) -> Iterator[tuple[str, Call]]:
        """A line that a kill cut short is passed over, and its call is made again."""
        decoder, line = msgspec.json.Decoder(Call), b"\n"
        with (self._folder / CALLS).open("a+b") as log:
            log.seek(0)
            for line in log:
                try:
                    call = decoder.decode(line)
                except (msgspec.DecodeError, UnicodeError):
                    continue
                yield call.key, call
            if not line.endswith(b"\n"):
                log.write(b"\n")


@contextmanager
def call_log(folder: Path, retries: int) -> Iterator[CallLog]:
    """The log in `folder`, for this process alone."""
    folder.mkdir(parents=True, exist_ok=True)
    try:
        with FileLock(folder / ".lock", timeout=0):
            yield CallLog(folder, retries)
    except Timeout as error:
        raise InputError(f"Another command is writing to {folder}. Wait for it to end.") from error
