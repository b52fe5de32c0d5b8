"""Errors that are the input's fault, and are shown to users as one sentence."""


class InputError(ValueError):
    """A setting, file or message that cannot be used. The text names the cause and, if known, the cure."""


class FrameError(InputError):
    """One frame cannot be used. `cause` is a short, stable key under which such drops are counted."""

    def __init__(self, cause: str, message: str) -> None:
        super().__init__(message)
        self.cause = cause
