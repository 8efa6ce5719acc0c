"""The programs stage."""
