"""Turn single-turn vision corpora into multi-turn benchmarks whose dependencies are proved.

The names in `__all__` are the whole public API. Every module below this one is internal.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from turnloom.errors import GateError, InputError, TurnloomError

if TYPE_CHECKING:
    from turnloom.build.chain import Chain
    from turnloom.build.draft import Draft
    from turnloom.build.tasks.registry import task
    from turnloom.language.wording import add_wordings
    from turnloom.pipeline.ingesting import ingest
    from turnloom.pipeline.running import run

__version__ = "0.2.0"

__all__ = [
    "Chain",
    "Draft",
    "GateError",
    "InputError",
    "TurnloomError",
    "add_wordings",
    "ingest",
    "run",
    "task",
]

# Imported on first use, so that the command line starts quickly.
_HOMES = {
    "Chain": "build.chain",
    "Draft": "build.draft",
    "add_wordings": "language.wording",
    "ingest": "pipeline.ingesting",
    "run": "pipeline.running",
    "task": "build.tasks.registry",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'turnloom' has no attribute '{name}'")
    return getattr(import_module(f"turnloom.{_HOMES[name]}"), name)
