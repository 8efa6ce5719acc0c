"""Reference pictures that no program can draw: what a model is to draw, and how that is checked."""
