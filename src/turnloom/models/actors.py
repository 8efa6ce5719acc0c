"""Runs jobs that need models: on this machine's cores, or in Ray actors across a cluster.

One process holds the models, and does little else. Its workers do all that is done for each picture.
"""

import threading
from collections import Counter, deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from math import ceil
from typing import Any

from turnloom.errors import InputError
from turnloom.models.hosting import LocalHost
from turnloom.models.roles import Runtime
from turnloom.models.serving import Address, RemoteHost, serving
from turnloom.progress import notice, track
from turnloom.workspace.executor import RETRIES, Engine, Job, Result

# Each actor holds its own copy of the models, so one for each core would not fit in memory.
_CORES_PER_ACTOR = 4
# Enough to keep the models busy. Each one more would only cost memory.
_WORKERS_WITH_GPU = 16
_WORKERS_WITHOUT = 4
_FEWEST_JOBS_FOR_WORKERS = 4
_JOBS_PER_WORKER = 4


def run_with_models(
    work: Callable[[Runtime, Job], Result],
    jobs: Sequence[Job],
    runtime: Runtime,
    engine: Engine,
    description: str,
) -> list[Result]:
    """The results of `work`, in the order of `jobs`. Models stay loaded from one job to the next."""
    if engine.name == "ray":
        with engine.connected():
            results = dict(track(_in_actors(work, jobs, runtime, engine.workers), description, len(jobs)))
        return [results[index] for index in range(len(jobs))]
    workers = engine.workers or (
        _usual_workers(runtime.device) if len(jobs) >= _FEWEST_JOBS_FOR_WORKERS else 1
    )
    return _run_here(work, jobs, runtime, LocalHost(runtime.device), workers, description)


def _usual_workers(device: str | None) -> int:
    from joblib import cpu_count

    from turnloom.models.devices import find_devices

    return min(cpu_count(), _WORKERS_WITH_GPU if find_devices(device)[0].type == "cuda" else _WORKERS_WITHOUT)


def _run_here(
    work: Callable[[Runtime, Job], Result],
    jobs: Sequence[Job],
    runtime: Runtime,
    host: LocalHost,
    workers: int,
    description: str,
) -> list[Result]:
    if len(jobs) < 2:
        return [work(replace(runtime, shared_host=host), job) for job in jobs]
    runtime, engine = replace(runtime, quiet=True), Engine(workers=workers)
    if workers == 1:
        return engine.run(partial(work, replace(runtime, shared_host=host)), jobs, description)
    with serving(host) as address:
        return engine.run(partial(_in_worker, work, runtime, address), jobs, description)


def _in_worker(
    work: Callable[[Runtime, Job], Result], runtime: Runtime, address: Address, job: Job
) -> Result:
    return work(replace(runtime, shared_host=_remote_host(address, threading.get_ident())), job)


@lru_cache(1)
def _remote_host(address: Address, _thread: int) -> RemoteHost:
    """Kept from job to job, to map its memory once. Inside a caller's own joblib, workers are threads."""
    return RemoteHost(address)


@dataclass(frozen=True)
class ActorPlan:
    """How many actors there are, and what each reserves."""

    actors: int
    cpus: int
    gpus: int

    @property
    def workers(self) -> int:
        """Of each actor. With no GPU, the models need its cores."""
        return max(1, self.cpus) if self.gpus else 1


def plan_actors(nodes: Sequence[Mapping[str, float]], device: str | None, workers: int | None) -> ActorPlan:
    """An actor for each GPU of the cluster, or a few for each node where it has none.

    >>> plan_actors([{"CPU": 16, "GPU": 2}, {"CPU": 8}], None, None)
    ActorPlan(actors=2, cpus=8, gpus=1)
    >>> plan_actors([{"CPU": 16, "GPU": 2}, {"CPU": 8}], "cpu", None)
    ActorPlan(actors=6, cpus=4, gpus=0)
    >>> plan_actors([{"CPU": 2}, {}], None, 2)
    ActorPlan(actors=2, cpus=1, gpus=0)
    """
    if device not in (None, "auto", "cpu", "cuda"):
        raise InputError(f"Ray shares out the devices itself. Give --device cpu or cuda, not {device!r}.")
    with_gpus = [node for node in nodes if node.get("GPU", 0) >= 1]
    if with_gpus and device != "cpu":
        gpus = sum(int(node["GPU"]) for node in with_gpus)
        cpus = min(int(node.get("CPU", 0) // node["GPU"]) for node in with_gpus)
        return ActorPlan(min(workers or gpus, gpus), min(cpus, _WORKERS_WITH_GPU), 1)
    if device == "cuda":
        raise InputError("The Ray cluster has no GPU. Leave out --device, or add a node that has one.")
    cores = [int(node["CPU"]) for node in nodes if node.get("CPU", 0) >= 1] or [1]
    cpus = max(1, min(_CORES_PER_ACTOR, *cores, sum(cores) // (workers or 1)))
    room = sum(one // cpus for one in cores)
    return ActorPlan(min(workers or room, room), cpus, 0)


class ModelActor:
    """Holds the models in a process of Ray's."""

    def __init__(self, work: Callable[[Runtime, Any], Any], runtime: Runtime, workers: int) -> None:
        self._work, self._runtime, self._workers = work, runtime, workers
        self._host = LocalHost(runtime.device)

    def run(self, jobs: Sequence[Any]) -> list[Any]:
        return _run_here(self._work, jobs, self._runtime, self._host, self._workers, "")


def _in_actors(
    work: Callable[[Runtime, Job], Result],
    jobs: Sequence[Job],
    runtime: Runtime,
    workers: int | None,
) -> Iterator[tuple[int, Result]]:
    """Each job's position and result, as they finish.

    An actor gets jobs only once it is running, so one that waits for a lost node holds nothing up.
    """
    import ray

    from turnloom.workspace.cluster import result_of

    plan = plan_actors([node["Resources"] for node in ray.nodes() if node["Alive"]], runtime.device, workers)
    runtime = replace(runtime, device="cuda" if plan.gpus else "cpu", quiet=True)
    deaths = (ray.exceptions.RayActorError, ray.exceptions.OutOfMemoryError)
    remote: Any = ray.remote(num_cpus=plan.cpus, num_gpus=plan.gpus, scheduling_strategy="SPREAD")(ModelActor)
    size = 1 if plan.workers == 1 else min(plan.workers * _JOBS_PER_WORKER, ceil(len(jobs) / plan.actors))
    waiting, losses = deque(range(0, len(jobs), max(1, size))), Counter[int | None]()
    calls: dict[Any, tuple[Any, int | None]] = {}
    """For each call in flight, its actor and the first of its jobs. The first call of an actor has none."""
    idle: list[Any] = []

    def add_actor() -> None:
        actor = remote.remote(work, runtime, plan.workers)
        calls[actor.__ray_ready__.remote()] = actor, None

    try:
        for _ in range(min(plan.actors, len(waiting))):
            add_actor()
        while waiting or any(index is not None for _, index in calls.values()):
            while idle and waiting:
                actor, next_index = idle.pop(), waiting.popleft()
                calls[actor.run.remote(jobs[next_index : next_index + size])] = actor, next_index
            (call,), _ = ray.wait(list(calls))
            actor, index = calls.pop(call)
            try:
                result = result_of(call)
            except InputError as error:
                losses[index] += 1
                if not isinstance(error.__cause__, deaths) or losses[index] > RETRIES:
                    raise
                notice("An actor died. Its work is being done again.")
                ray.kill(actor)
                if index is not None:
                    waiting.appendleft(index)
                add_actor()
                continue
            idle.append(actor)
            if index is not None:
                del losses[None]
                yield from enumerate(result, index)
    finally:
        for actor in (*idle, *(actor for actor, _ in calls.values())):
            ray.kill(actor)
