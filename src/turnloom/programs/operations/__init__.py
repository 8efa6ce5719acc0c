"""The operations that programs are made of, by subject. Importing a module registers its operations."""

from turnloom.programs.interpreter import OPERATIONS
from turnloom.programs.operations import (
    changes,
    choices,
    claims,
    dialogue,
    domains,
    edits,
    layout,
    objects,
    statements,
    texts,
    worlds,
)

__all__ = [
    "OPERATIONS",
    "changes",
    "choices",
    "claims",
    "dialogue",
    "domains",
    "edits",
    "layout",
    "objects",
    "statements",
    "texts",
    "worlds",
]
