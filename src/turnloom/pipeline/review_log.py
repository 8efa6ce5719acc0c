"""Review as a release ships it."""

from turnloom.records.manifest import ReviewLog
from turnloom.workspace import Workspace, views


def review_log(workspace: Workspace) -> ReviewLog:
    return ReviewLog(corrections=tuple(views.patches_in_force(workspace)))
