"""Rounds without a server: tasks are recorded as `push` does it, and verdicts arrive in exported files."""

import json
from itertools import count

from msgspec.structs import replace

from tests.review.people import result
from turnloom.pipeline.corrections import builder_of
from turnloom.stages.review.assigning import assign, candidates_for, new_round
from turnloom.stages.review.experts import record_disputes
from turnloom.stages.review.pull import pull
from turnloom.stages.review.rounds import Person, PushOptions, assignments, known_round

PEOPLE = tuple(Person(n, f"{name}@example.com") for n, name in enumerate(("first", "second", "expert"), 1))
_ids = count(1)


def start(workspace, name="r1", experts=(3,), **options):
    """The round's first-stage tasks, the planted ones last."""
    candidates = candidates_for(workspace, PushOptions(**options), {})
    round_ = new_round(workspace, name, PushOptions(**options), candidates, "http://studio.invalid", {})
    assign(
        workspace,
        replace(round_, people=PEOPLE, named=experts),
        candidates,
        builder_of(workspace),
        redraw=True,
    )
    return sorted(assignments(workspace, known_round(workspace, name)), key=lambda t: t.plant is not None)


def disputes(workspace, name="r1"):
    return record_disputes(workspace, known_round(workspace, name))


def annotation(user, **controls):
    """Each is later than the one before."""
    number = next(_ids)
    updated = f"2030-01-01T00:00:00.{number:06}Z"
    return {
        "id": number,
        "completed_by": user,
        "updated_at": updated,
        "lead_time": user,
        "result": result(**controls),
    }


def exported(task, *annotations):
    return {"data": json.loads(task.screen), "annotations": list(annotations)}


def both(task, **controls):
    return exported(task, annotation(1, **controls), annotation(2, **controls))


def hand_in(workspace, *tasks, name="r1", **options):
    file = workspace.root / "export.json"
    file.write_text(json.dumps(tasks))
    return pull(workspace, name, file, **options)
