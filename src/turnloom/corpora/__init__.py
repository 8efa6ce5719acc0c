"""One reader for each format, and the ingest that joins what they read into scenes."""

from turnloom.corpora.ingestion import IngestSummary, ingest

__all__ = ["IngestSummary", "ingest"]
