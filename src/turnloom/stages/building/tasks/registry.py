"""Task types: each is a function that adds a chain's turns."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, get_args

from turnloom.errors import InputError
from turnloom.extensions import declare
from turnloom.records.item import Family
from turnloom.stages.building.chain import Chain

Plan = Callable[[Chain], object]
Needs = Literal["boxes", "cutouts", "captions", "questions", "statements", "pair", "steps", "world"]


@dataclass(frozen=True)
class Task:
    name: str
    family: Family
    plan: Plan
    needs: Needs
    things: int
    domain: str | None = None

    @property
    def is_shipped(self) -> bool:
        return self.plan.__module__.startswith("turnloom.")


SHIPPED_TASKS: dict[str, Task] = {}


def task(
    family: Family, *, needs: Needs = "boxes", things: int = 0, domain: str | None = None
) -> Callable[[Plan], Plan]:
    """Make a function `(chain)` a task type of the same name.

    It is tried on scenes that have what it `needs`, and at least so many `things` that can be named.
    """
    for name, value, valid in (("family", family, get_args(Family)), ("needs", needs, get_args(Needs))):
        if value not in valid:
            raise InputError(f"A task type's `{name}` cannot be {value!r}. Use one of: {', '.join(valid)}.")

    def register(plan: Plan) -> Plan:
        made = Task(plan.__name__, family, plan, needs, things, domain)
        if made.is_shipped:
            SHIPPED_TASKS[made.name] = made
        else:
            declare("task type", made.name, made)
        return plan

    return register
