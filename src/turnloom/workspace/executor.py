"""Runs a stage's function over its shards: in this process, on this machine's cores, or on Ray."""

import gc
import os
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass
from typing import Literal, TypeVar

from turnloom.errors import InputError
from turnloom.progress import notice, track

Job = TypeVar("Job")
Result = TypeVar("Result")

EngineName = Literal["local", "ray"]

RETRIES = 3
"""How often a job is tried again after its worker died."""
# Starting a worker costs a second, which a handful of jobs does not repay.
_FEWEST_PARALLEL_JOBS = 4


@dataclass(frozen=True)
class Engine:
    """Where jobs run. A job may run twice, so it must give the same result each time."""

    name: EngineName = "local"
    workers: int | None = None
    """Unset, every core of the machine or cluster."""
    address: str | None = None
    """A Ray cluster's. Unset, Ray starts on this machine."""

    def __post_init__(self) -> None:
        if self.name not in ("local", "ray"):
            raise InputError(f"There is no engine {self.name!r}. Use 'local' or 'ray'.")
        if self.address and self.name != "ray":
            raise InputError("An address names a Ray cluster. Add --engine ray.")
        if self.workers is not None and self.workers < 1:
            raise InputError(f"The number of workers must be 1 or more, not {self.workers}.")

    def connected(self) -> AbstractContextManager[None]:
        """Keeps Ray up across several runs. Re-entrant."""
        if self.name == "local":
            return nullcontext()
        from turnloom.workspace.cluster import connection

        return connection(self.address, self.workers)

    def run(self, work: Callable[[Job], Result], jobs: Sequence[Job], description: str) -> list[Result]:
        """The results of `work`, in the order of `jobs`."""
        return list(self.stream(work, jobs, description))

    def stream(
        self, work: Callable[[Job], Result], jobs: Sequence[Job], description: str
    ) -> Iterator[Result]:
        """The same, each as soon as those before it are there, for results that do not all fit in memory."""
        if not jobs:
            return
        early, due = {}, 0
        with self.connected():
            for index, result in track(self._finished(work, jobs), description, len(jobs)):
                early[index] = result
                while due in early:
                    yield early.pop(due)
                    due += 1

    def _finished(self, work: Callable[[Job], Result], jobs: Sequence[Job]) -> Iterator[tuple[int, Result]]:
        if self.name == "ray":
            from turnloom.workspace.cluster import run_tasks

            return run_tasks(work, jobs, self.workers, RETRIES)
        if self.workers == 1 or len(jobs) < (2 if self.workers else _FEWEST_PARALLEL_JOBS):
            return enumerate(map(work, jobs))
        return _in_processes(work, jobs, self.workers)


LOCAL = Engine()
IN_PROCESS = Engine(workers=1)


@contextmanager
def collector_paused() -> Iterator[None]:
    """For jobs that make many small records, where looking for cycles takes a third of the time."""
    was_running = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_running:
            gc.enable()


def _in_processes(
    work: Callable[[Job], Result], jobs: Sequence[Job], workers: int | None
) -> Iterator[tuple[int, Result]]:
    from joblib import Parallel, cpu_count, delayed
    from joblib.externals.loky.process_executor import TerminatedWorkerError

    left, deaths = dict(enumerate(jobs)), 0
    while left:
        pool = Parallel(
            min(workers or cpu_count(), max(2, len(left))),
            return_as="generator_unordered",
            initializer=_die_with,
            initargs=(os.getpid(),),
        )
        try:
            for index, result in pool(delayed(_numbered)(work, *job) for job in list(left.items())):
                del left[index]
                deaths = 0
                yield index, result
        except TerminatedWorkerError as error:
            deaths += 1
            if deaths > RETRIES:
                raise InputError(
                    "Workers keep dying, most likely for lack of memory. Rerun with fewer --workers; "
                    "what was finished is kept."
                ) from error
            notice("A worker died. Its work is being done again.")


def _numbered(work: Callable[[Job], Result], index: int, job: Job) -> tuple[int, Result]:
    return index, work(job)


def _die_with(parent: int) -> None:
    """A killed command must not leave its workers running."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.2)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
