"""Errors that are the input's fault, and are shown to users as one sentence."""

import sys


class InputError(ValueError):
    """A setting, file or message that cannot be used. The text names the cause and, if known, the cure."""


class FrameError(InputError):
    """One frame cannot be used. `cause` is a short, stable key under which such drops are counted."""

    def __init__(self, cause: str, message: str) -> None:
        super().__init__(message)
        self.cause = cause


def missing_package(error: ModuleNotFoundError) -> InputError:
    """Says which Python lacks what, since ROS often runs another than the one that pip installed into."""
    return InputError(
        f"{sys.executable} cannot import {error.name or error}: activate the virtual environment that has it (made "
        f"with --system-site-packages, for ROS), or run `{sys.executable} -m pip install PATH/TO/im2pano3d_ros`"
    )
