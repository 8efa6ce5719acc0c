"""The corpora stage."""
