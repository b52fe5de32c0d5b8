"""The one interface to whatever labels colour images."""

from pathlib import Path
from typing import Protocol

import numpy as np

from im2pano3d_ros.errors import InputError
from im2pano3d_ros.frame import Frame
from im2pano3d_ros.labelling.segmenter import Segmenter
from im2pano3d_ros.networks.segmentation.color import ColorLabeller
from im2pano3d_ros.settings.labelling import LabellingSettings


class Labeller(Protocol):
    def __call__(self, frame: Frame, floor_z: float) -> np.ndarray:
        """(H, W) uint8 classes, PERSON or UNLABELLED, for a frame with colour. Its depth may be all holes."""


def load_labeller(settings: LabellingSettings) -> Labeller | None:
    """None for `geometry`: the panorama network names whatever it is given no label for."""
    name = settings.labeller
    if name == "geometry":
        return None
    if name == "color":
        return ColorLabeller(settings)
    if "/" not in name and not Path(name).is_dir():
        raise InputError(
            f"'labeller' must be geometry, color, a folder, or a model's name such as owner/model, not {name!r}"
        )
    return Segmenter(settings)
