"""Joins or starts Ray, and runs jobs as its tasks."""

import logging
import os
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, redirect_stdout
from itertools import islice
from typing import Any, TypeVar
from unittest.mock import patch

from turnloom.errors import InputError

try:
    import ray
except ImportError as error:
    raise InputError(
        "--engine ray needs Ray. Install turnloom with its `ray` extra, or run `pip install ray`."
    ) from error

Job = TypeVar("Job")
Result = TypeVar("Result")

# Jobs and results are small: the data travels through the workspace.
_OBJECT_STORE_BYTES = 256 * 2**20
_QUEUED_PER_CPU = 2


@contextmanager
def connection(address: str | None, cpus: int | None) -> Iterator[None]:
    """Use the caller's own Ray session if there is one, else the cluster at `address`, else a private one."""
    if ray.is_initialized():
        yield
        return
    quiet: dict[str, Any] = {"logging_level": logging.ERROR, "log_to_driver": False}
    if address:
        try:
            ray.init(address, **quiet)
        except (ConnectionError, ValueError, RuntimeError) as error:
            raise InputError(f"No Ray cluster can be joined at {address}: {error}") from error
    else:
        with on_loopback():
            ray.init(
                "local",
                num_cpus=cpus,
                include_dashboard=False,
                object_store_memory=_OBJECT_STORE_BYTES,
                **quiet,
            )
    # Ray reports a lost worker on stdout, which belongs to the command's result.
    with redirect_stdout(sys.stderr):
        try:
            yield
        finally:
            ray.shutdown()


@contextmanager
def on_loopback() -> Iterator[None]:
    """Ray nodes started in here listen on loopback alone, and contact nobody.

    Ray has no setting for the second: even with the dashboard and usage reports off, its API server asks
    the cloud metadata addresses where it runs. Tasks and actors do not need that server.
    """
    settings = {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0", "RAY_USAGE_STATS_ENABLED": "0"}
    with (
        patch.dict(os.environ, settings),
        patch("ray._private.ray_constants.ENABLE_RAY_CLUSTER", False, create=True),
        patch("ray._private.node.Node.start_api_server", create=True),
    ):
        yield


def run_tasks(
    work: Callable[[Job], Result], jobs: Sequence[Job], workers: int | None, retries: int
) -> Iterator[tuple[int, Result]]:
    """Each job's position and result, as they finish. Only a few are queued, however many there are."""
    task: Any = ray.remote(num_cpus=1, max_retries=retries, scheduling_strategy="SPREAD")(_call)
    shared = ray.put(work)
    waiting = enumerate(jobs)
    running: dict[Any, int] = {}
    try:
        while True:
            # Asked each time, since a cluster can grow.
            limit = workers or _QUEUED_PER_CPU * max(1, int(ray.cluster_resources().get("CPU", 0)))
            for index, job in islice(waiting, max(0, limit - len(running))):
                running[task.remote(shared, job)] = index
            if not running:
                return
            ray.wait(list(running))
            finished, _ = ray.wait(list(running), num_returns=len(running), timeout=0)
            for reference in finished:
                yield running.pop(reference), result_of(reference)
    finally:
        for reference in running:
            ray.cancel(reference)


def result_of(reference: Any) -> Any:
    """A task's result, or the very error that it raised."""
    try:
        return ray.get(reference)
    except ray.exceptions.RayTaskError as error:
        raise error.cause from error
    except ray.exceptions.RayError as error:
        raise InputError(
            f"Ray lost a job too many times ({type(error).__name__}). Check the nodes' memory and rerun; "
            "what was finished is kept."
        ) from error


def _call(work: Callable[[Job], Result], job: Job) -> Result:
    return work(job)
