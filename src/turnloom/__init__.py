"""Turn single-turn vision corpora into multi-turn benchmarks whose dependencies are proved."""

from turnloom.errors import GateError, InputError, TurnloomError

__version__ = "0.1.0"

__all__ = ["GateError", "InputError", "TurnloomError"]
