"""Times `review push` of 3,113 chains with their pictures, and a pull, against a fresh local Label Studio.

Usage: python benchmarks/review_push.py DATA [photos|worlds]

DATA holds `coco`, `gqa` and `clevr`. The filter is left out, since it has no bearing on the upload.
"""

import os
import sys
import tempfile
import time
from pathlib import Path

from msgspec.structs import replace

from turnloom.build import build, load_recipe
from turnloom.corpora import ingest
from turnloom.records.filtering import FilterOutcome, filter_basis
from turnloom.records.funnel import Selected
from turnloom.review.pull import pull
from turnloom.review.push import push
from turnloom.review.rounds import PushOptions
from turnloom.review.serve import serving
from turnloom.workspace import Workspace, views
from turnloom.workspace.tables import OUTCOMES, SELECTED

CHAINS = 3113
TARGET_SECONDS = 120


def prepared(root: Path, data: Path, source: str) -> Workspace:
    recipe, folder = load_recipe("worlds" if source == "worlds" else "chains")
    if source != "worlds":
        ingest(root, [data / "coco/annotations/instances_val2017.json"], images=data / "coco/val2017")
        ingest(root, [data / "gqa/val_sceneGraphs.json"], images=data / "gqa/images")
        ingest(root, sorted(data.glob("clevr/scenes/*.json")), images=data / "clevr/images")
        recipe = replace(recipe, chains=replace(recipe.chains, candidates_per_image=64))
    workspace = Workspace.open_or_create(root)
    build(workspace, recipe, folder)
    items = sorted(views.items(workspace), key=lambda item: item.id)
    workspace.replace(OUTCOMES, [FilterOutcome(item.id, filter_basis(item), "keep") for item in items])
    workspace.replace(SELECTED, [Selected(item.id, "test") for item in items[:CHAINS]])
    return workspace


def main(data: str, source: str = "photos") -> None:
    os.environ.pop("LABEL_STUDIO_URL", None)
    os.environ.pop("LABEL_STUDIO_API_KEY", None)
    with tempfile.TemporaryDirectory() as scratch:
        workspace = prepared(Path(scratch, "workspace"), Path(data), source)
        with serving(workspace.root, port=0):
            steps = {
                "push": lambda: push(workspace, "timed", PushOptions()),
                "push again": lambda: push(workspace, "timed", PushOptions()),
                "pull": lambda: pull(workspace, "timed"),
            }
            for name, step in steps.items():
                load, start = os.getloadavg()[0], time.perf_counter()
                tasks = step().tasks
                seconds = time.perf_counter() - start
                share = seconds / TARGET_SECONDS
                print(f"{name}: {tasks:,} tasks, {seconds:.1f} s, {share:.2f} of target (load {load:.1f})")
        uploads = list(workspace.root.glob(".label-studio/media/upload/*/*"))
        print(f"{len(uploads):,} pictures, {sum(path.stat().st_size for path in uploads) / 1e6:.0f} MB")


if __name__ == "__main__":
    main(*sys.argv[1:])
