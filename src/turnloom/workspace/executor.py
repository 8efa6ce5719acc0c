"""Runs a stage's function over its shards, in this process or on several."""

from collections.abc import Callable, Sequence
from typing import TypeVar

from joblib import Parallel, cpu_count, delayed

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
        workers = cpu_count() if len(jobs) >= _FEWEST_PARALLEL_JOBS else 1
    if not jobs:
        return []
    results = Parallel(min(workers, len(jobs)), return_as="generator")(delayed(work)(job) for job in jobs)
    return list(track(results, description, len(jobs)))
