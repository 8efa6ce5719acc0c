"""The main job on a built-in sample, which needs no files from the user."""

from pathlib import Path

from turnloom import __version__
from turnloom.demo.sample import write_sample
from turnloom.pipeline.inspecting import write_gallery
from turnloom.pipeline.running import RunSummary, run
from turnloom.workspace import Workspace


def run_demo(root: Path) -> tuple[RunSummary, Path]:
    """The run's summary, and its gallery."""
    workspace = Workspace.open_or_create(root)
    recipe = write_sample(root / "sample")
    # Another turnloom may select other items, and a version is never overwritten.
    summary = run(root, recipe=recipe, version=__version__, unreviewed=True, workers=1)
    return summary, write_gallery(workspace, root / "gallery.html")
