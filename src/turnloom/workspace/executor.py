"""Runs a stage's function over its shards, in this process or on several."""

import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from typing import TypeVar

from turnloom.progress import track

Job = TypeVar("Job")
Result = TypeVar("Result")

# Starting a worker costs seconds, which a handful of jobs does not repay.
_FEWEST_PARALLEL_JOBS = 4


def run_jobs(
    work: Callable[[Job], Result], jobs: Sequence[Job], description: str, workers: int | None = None
) -> list[Result]:
    """The results of `work`, in the order of `jobs`. Unset, `workers` is every usable core."""
    if workers is None:
        workers = _usable_cores() if len(jobs) >= _FEWEST_PARALLEL_JOBS else 1
    return list(track(_results(work, jobs, min(workers, len(jobs))), description, len(jobs)))


def _results(work: Callable[[Job], Result], jobs: Sequence[Job], workers: int) -> Iterator[Result]:
    if workers <= 1:
        yield from map(work, jobs)
        return
    pool = ProcessPoolExecutor(workers, mp_context=get_context("spawn"))
    try:
        yield from pool.map(work, jobs)
    finally:
        pool.shutdown(cancel_futures=True)


def _usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
