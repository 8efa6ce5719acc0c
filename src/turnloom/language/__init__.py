"""English: inflection, the lexicon of things, and wording templates."""
