"""Task types: each is a function that adds a chain's turns."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from turnloom.build.chain import Chain
from turnloom.records.item import Family

Plan = Callable[[Chain], object]
Needs = Literal["boxes", "captions", "questions", "steps", "world"]


@dataclass(frozen=True)
class Task:
    name: str
    family: Family
    plan: Plan
    needs: Needs
    things: int


TASKS: dict[str, Task] = {}


def task(family: Family, *, needs: Needs = "boxes", things: int = 0) -> Callable[[Plan], Plan]:
    """Register a function as a task type of the same name.

    It is tried on scenes that have what it `needs`, and at least so many `things` that can be named.
    """

    def register(plan: Plan) -> Plan:
        TASKS[plan.__name__] = Task(plan.__name__, family, plan, needs, things)
        return plan

    return register
