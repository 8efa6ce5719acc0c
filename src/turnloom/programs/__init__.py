"""Turns as programs: the interpreter, and the proof that a turn needs its history."""
