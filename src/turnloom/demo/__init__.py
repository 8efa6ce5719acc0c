"""The main job on a built-in sample, which needs no files from the user."""

from pathlib import Path

from turnloom.demo.sample import write_sample
from turnloom.pipeline.inspecting import write_gallery
from turnloom.pipeline.running import RunSummary, run
from turnloom.workspace import Workspace


def run_demo(root: Path) -> tuple[RunSummary, Path]:
    """The run's summary, and its gallery."""
    workspace = Workspace.open_or_create(root)
    recipe = write_sample(root / "sample")
    summary = run(root, recipe=recipe, version="0.1.0", unreviewed=True, workers=1)
    return summary, write_gallery(workspace, root / "gallery.html")
