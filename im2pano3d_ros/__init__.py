"""Predict the part of a room that a robot's depth camera has not yet seen."""

from importlib import import_module
from pkgutil import extend_path
from typing import TYPE_CHECKING, Any

# The generated `msg` subpackage lives in the build tree, apart from a checkout's modules.
__path__ = extend_path(__path__, __name__)

if TYPE_CHECKING:
    from im2pano3d_ros.config import Config
    from im2pano3d_ros.errors import FrameError, InputError
    from im2pano3d_ros.extrapolator import Extrapolator
    from im2pano3d_ros.frame import Frame, PanoramaFrame
    from im2pano3d_ros.geometry.grid import Grid
    from im2pano3d_ros.networks.completion.volume import Volume
    from im2pano3d_ros.prediction import Prediction

__all__ = [
    "Config",
    "Extrapolator",
    "Frame",
    "FrameError",
    "Grid",
    "InputError",
    "PanoramaFrame",
    "Prediction",
    "Volume",
]

_HOMES = {
    "Config": "config",
    "Extrapolator": "extrapolator",
    "Frame": "frame",
    "FrameError": "errors",
    "Grid": "geometry.grid",
    "InputError": "errors",
    "PanoramaFrame": "frame",
    "Prediction": "prediction",
    "Volume": "networks.completion.volume",
}


def __getattr__(name: str) -> Any:
    # Imported on use, so that a client of `im2pano3d_ros.msg` needs neither torch nor numba.
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
