"""Ingest, as the public API offers it."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from turnloom import corpora
from turnloom.corpora import Corpus, IngestSummary
from turnloom.workspace.executor import Engine, EngineName


def ingest(
    workspace: str | Path,
    paths: "Corpus | Sequence[Corpus]",
    *,
    images: str | Path | Sequence[str | Path] | None = None,
    format: str | None = None,
    columns: Mapping[str, str] | None = None,
    subset: str | None = None,
    split: str | None = None,
    workers: int | None = None,
    engine: EngineName = "local",
    address: str | None = None,
) -> IngestSummary:
    """Read files, zips, folders, `hf:NAME` or `datasets` objects into a workspace, joined by picture."""
    return corpora.ingest(
        Path(workspace),
        paths,
        images=images,
        format=format,
        columns=columns,
        subset=subset,
        split=split,
        engine=Engine(engine, workers, address),
    )
