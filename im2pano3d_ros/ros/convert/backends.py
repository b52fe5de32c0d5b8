"""Chooses a backend by name. There is no fallback."""

import sys

import sensor_msgs.msg

from im2pano3d_ros.errors import InputError
from im2pano3d_ros.sensing.backend import Backend
from im2pano3d_ros.sensing.portable import PortableBackend


def make_backend(name: str) -> Backend:
    if name == "portable":
        return PortableBackend(sensor_msgs.msg)
    try:
        from im2pano3d_ros.ros.convert.standard import StandardBackend

        return StandardBackend()
    except (ImportError, AttributeError) as error:
        # A package that was written for another NumPy fails with either.
        raise InputError(
            f"the standard backend does not load in {sys.executable}: {error}. Install the packages in "
            "package.xml with rosdep and keep the distribution's NumPy, or set backend:=portable"
        ) from error
