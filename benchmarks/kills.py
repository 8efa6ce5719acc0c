"""Kills the real commands at seeded moments, resumes them, and compares the release's bytes.

    python -m benchmarks.kills DATA [--kills 50] [--seed 0] [--pictures 10]

Every stage runs as a user would run it, the filter with its models. Kills come in turn to the command
alone and to its whole process group. A moment is drawn from the part of a stage after start-up; one that
the command did not live to see is not counted.
"""

import argparse
import json
import os
import signal
import tempfile
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path
from random import Random
from subprocess import DEVNULL

import psutil

from benchmarks.measuring import TURNLOOM, measure
from tests.release.sample import files_of

KILLS_PER_STAGE = 4


def write_sources(data, folder, pictures):
    """Some COCO photographs for the filter, and drawn worlds so that the build has two workers."""
    document = json.loads((data / "coco" / "annotations" / "instances_val2017.json").read_text())
    document["images"] = document["images"][:pictures]
    ids = {image["id"] for image in document["images"]}
    document["annotations"] = [each for each in document["annotations"] if each["image_id"] in ids]
    (folder / "instances.json").write_text(json.dumps(document))
    (folder / "recipe.toml").write_text('builders = ["chains", "worlds"]\n[worlds]\ncount = 150\n')
    return {
        "ingest": ("ingest", folder / "instances.json", "--images", data / "coco" / "val2017"),
        "build": ("build", folder / "recipe.toml", "--workers", 2),
        "filter": ("filter",),
        "select": ("select",),
        "release": ("release", "1", "--unreviewed"),
    }


def killed(command, root, moment, whole_group):
    """Whether the command lived to use so many seconds of processor time, which load does not change."""
    arguments = [*TURNLOOM, *map(str, command), "-w", root]
    process = psutil.Popen(arguments, stdout=DEVNULL, stderr=DEVNULL, start_new_session=True)
    while process.poll() is None:
        with suppress(psutil.NoSuchProcess):
            if sum(sum(member.cpu_times()[:4]) for member in (process, *process.children())) >= moment:
                (os.killpg if whole_group else os.kill)(process.pid, signal.SIGKILL)
                process.wait()
        time.sleep(0.02)
    assert process.returncode in (0, -signal.SIGKILL), f"{command[0]} failed after an earlier kill"
    return process.returncode != 0


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--kills", type=int, default=50)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--pictures", type=int, default=10)
    options = parser.parse_args()
    random, kills, runs, same = Random(options.seed), Counter(), 0, 0
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        stages = write_sources(options.data, folder, options.pictures)
        seconds = {
            name: measure(*command, "-w", folder / "whole").processor for name, command in stages.items()
        }
        start_up = measure("sql", "SELECT 1", "-w", folder / "whole").processor / 2
        expected = files_of(folder / "whole" / "releases" / "1")
        while kills.total() < options.kills:
            root = folder / f"run {runs}"
            for name, command in stages.items():
                for moment in sorted(random.uniform(start_up, seconds[name]) for _ in range(KILLS_PER_STAGE)):
                    if not killed(command, root, moment, whole_group=kills.total() % 2):
                        break
                    kills[name] += 1
                measure(*command, "-w", root)
            runs += 1
            same += files_of(root / "releases" / "1") == expected
            print(f"{kills.total()} kills {dict(kills)}: {same} of {runs} releases are the same", flush=True)
    raise SystemExit(same != runs)


if __name__ == "__main__":
    main()
