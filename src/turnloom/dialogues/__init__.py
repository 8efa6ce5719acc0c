"""Dialogues from any source in one form: their readers, their dependency graphs, and structural profiles."""
