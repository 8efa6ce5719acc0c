"""Times `review push` of 3,113 chains with their pictures, against a fresh local Label Studio.

Usage: python benchmarks/review_push.py DATA [photos|worlds]

DATA holds `coco`, `gqa` and `clevr`. The filter is left out, since it has no bearing on the upload.
"""

import os
import sys
import tempfile
import time
from pathlib import Path

from msgspec.structs import replace

import turnloom
from turnloom.records.filtering import FilterOutcome, filter_basis
from turnloom.records.funnel import Selected
from turnloom.stages.building.recipes import LoadedRecipe, load_recipe
from turnloom.stages.building.stage import build
from turnloom.stages.ingest import ingest
from turnloom.stages.review.server.serve import server_folder, serving
from turnloom.workspace import Workspace, views
from turnloom.workspace.tables import OUTCOMES, SELECTED

CHAINS = 3113
TARGET_SECONDS = 120


def prepared(root: Path, data: Path, source: str) -> Workspace:
    recipe = load_recipe("worlds" if source == "worlds" else "chains").recipe
    if source != "worlds":
        ingest(root, [data / "coco/annotations/instances_val2017.json"], images=data / "coco/val2017")
        ingest(root, [data / "gqa/val_sceneGraphs.json"], images=data / "gqa/images")
        ingest(root, sorted(data.glob("clevr/scenes/*.json")), images=data / "clevr/images")
        recipe = replace(recipe, chains=replace(recipe.chains, candidates_per_image=64))
    workspace = Workspace.open_or_create(root)
    build(workspace, LoadedRecipe(recipe))
    items = sorted(views.items(workspace), key=lambda item: item.id)
    workspace.replace(OUTCOMES, [FilterOutcome(item.id, filter_basis(item), "keep") for item in items])
    workspace.replace(SELECTED, [Selected(item.id, "test") for item in items[:CHAINS]])
    return workspace


def main(data: str, source: str = "photos") -> None:
    os.environ.pop("LABEL_STUDIO_URL", None)
    os.environ.pop("LABEL_STUDIO_API_KEY", None)
    with tempfile.TemporaryDirectory() as scratch:
        workspace = prepared(Path(scratch, "workspace"), Path(data), source)
        children = os.times().children_user + os.times().children_system
        with serving(workspace, port=0):
            start, own = time.perf_counter(), time.process_time()
            pushed = turnloom.review_push(workspace.root, "timed")
            seconds, own = time.perf_counter() - start, time.process_time() - own
        server = os.times().children_user + os.times().children_system - children
        print(f"{pushed.tasks - pushed.planted:,} chains and {pushed.planted:,} planted checks")
        print(
            f"{seconds:.0f} s, {seconds / TARGET_SECONDS:.2f} of the target, at load {os.getloadavg()[0]:.1f}"
        )
        print(f"Processor time: {own:.0f} s here, and {server:.0f} s in the server, its start included")
        uploads = list(server_folder(workspace).glob("media/upload/*/*"))
        print(f"{len(uploads):,} pictures, {sum(path.stat().st_size for path in uploads) / 1e6:.0f} MB")


if __name__ == "__main__":
    main(*sys.argv[1:])
