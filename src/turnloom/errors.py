"""The exceptions users meet. Each message names what is wrong and how to mend it."""


class TurnloomError(Exception):
    """Root of every error that turnloom raises on purpose."""


class InputError(TurnloomError):
    """A file, argument, model or server cannot be used. The command line exits with 2."""


class GateError(TurnloomError):
    """A check or a release gate failed. The command line exits with 1."""
