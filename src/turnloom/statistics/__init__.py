"""Statistics that several stages share, as pure functions with explicit seeds."""
