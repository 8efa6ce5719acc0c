"""Storage: immutable Parquet shards, pictures by hash, append-only logs, and the executors."""

from turnloom.workspace.store import Workspace

__all__ = ["Workspace"]
