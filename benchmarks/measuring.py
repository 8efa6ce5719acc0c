"""Runs turnloom's commands as a user would, and measures all of their processes."""

import json
import resource
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from typing import NamedTuple

import psutil

from turnloom.records.filtering import FilterOutcome, filter_basis
from turnloom.workspace import Workspace, views
from turnloom.workspace.tables import OUTCOMES

TURNLOOM = (sys.executable, "-m", "turnloom")


class Measured(NamedTuple):
    document: dict
    wall: float
    processor: float
    peak_gb: float


def measure(*arguments):
    """The peak is the largest sum of resident memory, over the command and its workers."""
    start, before = time.perf_counter(), _child_seconds()
    with tempfile.TemporaryFile() as out, tempfile.TemporaryFile("w+") as err:
        process = psutil.Popen([*TURNLOOM, *map(str, arguments), "--json"], stdout=out, stderr=err)
        peak = 0
        while process.poll() is None:
            with suppress(psutil.NoSuchProcess):
                family = [process, *process.children(recursive=True)]
                peak = max(peak, sum(member.memory_info().rss for member in family))
            time.sleep(0.1)
        out.seek(0), err.seek(0)
        if process.returncode:
            raise subprocess.SubprocessError(f"{arguments[0]} failed: {err.read()[-2000:]}")
        return Measured(json.load(out), time.perf_counter() - start, _child_seconds() - before, peak / 1e9)


def stand_in_for_filter(root, rejected=0.1):
    """Reject a fixed share of the items, so that the stages after the filter run with no model."""
    workspace = Workspace.open(root)

    def outcome(item):
        fails = int(item.id[:4], 16) < rejected * 16**4
        verdict = {"outcome": "reject", "reason": "not_visible"} if fails else {"outcome": "keep"}
        return FilterOutcome(item.id, filter_basis(item), **verdict)

    workspace.replace(OUTCOMES, map(outcome, views.items(workspace)))


def _child_seconds():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime
