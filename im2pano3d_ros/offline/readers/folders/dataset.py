"""What every folder format is read into."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from im2pano3d_ros.sensing.images.camera_model import CameraModel

_FRAME_PERIOD_S, _LONGEST_PERIOD_S = 1 / 30, 2.0
_SPEED_PER_S = 1.0
"""In metres and in radians: how fast the camera is taken to move where a folder has no times."""


@dataclass
class Dataset:
    """Files and poses by their stamps in nanoseconds. No image has been opened yet."""

    depths: dict[int, Path]
    colors: dict[int, Path]
    poses: dict[int, np.ndarray]
    """(4, 4) world from optical frame. One that is not rigid marks a frame where tracking was lost."""
    lens: CameraModel | None = None
    """Of the depth. A width of 0 means the images' own size."""
    units_per_metre: float | None = None
    """Of the depth, where the format states it."""
    color_lens: CameraModel | None = None
    """Where the colour is not registered to the depth."""
    lenses: dict[int, CameraModel] = field(default_factory=dict)
    """Where the calibration changes from frame to frame."""
    confidences: dict[int, Path] = field(default_factory=dict)
    """Images that are 0 where the depth is not to be trusted."""
    video: Path | None = None
    """The colour, where it is one video with a picture for each of `video_stamps`."""
    video_stamps: Sequence[int] = ()
    claims_z_up: bool = False


def untimed(
    depths: Mapping[Any, Path], colors: Mapping[Any, Path], poses: Mapping[Any, np.ndarray], **more: Any
) -> Dataset:
    """Of frames that have a key, such as their number, but no time. They come in the order of `depths`."""
    stamps, seconds, last = {}, 1.0, None
    lost = np.full((4, 4), np.nan)
    for key in depths:
        pose, period = poses.get(key, lost), _FRAME_PERIOD_S
        if is_rigid(pose):
            if last is not None:
                # The difference of two rotation matrices is about 1.4 times the angle between them.
                motion = (
                    np.linalg.norm(pose[:3, 3] - last[:3, 3]),
                    np.linalg.norm((pose - last)[:3, :3]) / 1.4,
                )
                period = min(max(period, float(max(motion)) / _SPEED_PER_S), _LONGEST_PERIOD_S)
            last = pose
        seconds += period
        stamps[key] = round(seconds * 1e9)

    def by_stamp(values: Mapping[Any, Any]) -> dict[int, Any]:
        return {stamp: values[key] for key, stamp in stamps.items() if key in values}

    more["lenses"] = by_stamp(more.get("lenses", {}))
    poses = {key: poses.get(key, lost) for key in depths}
    return Dataset(by_stamp(depths), by_stamp(colors), by_stamp(poses), **more)


def is_rigid(pose: np.ndarray) -> bool:
    rotation = pose[:3, :3]
    return bool(
        np.abs(pose).max() < 1e8
        and np.abs(rotation @ rotation.T - np.eye(3)).max() < 0.02
        and np.linalg.det(rotation) > 0
        and np.abs(pose[3] - (0, 0, 0, 1)).max() < 1e-3
    )
