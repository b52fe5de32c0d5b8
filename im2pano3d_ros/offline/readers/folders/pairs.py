"""Choosing the few pairs of images from which a folder's units and its vertical are found."""

import numpy as np
from scipy.spatial.transform import Rotation, Slerp

from im2pano3d_ros.offline.readers.folders.dataset import Dataset

_PAIRS = 10
_BASELINE_M, _NEARBY_FRAMES = 0.3, 150
"""Enough motion to show the scale, and little enough to keep the overlap and leave no time for drift."""


def place_depths(dataset: Dataset) -> tuple[list[int], np.ndarray]:
    """The stamps of the depth images that lie within the trajectory, and (N, 4, 4) their poses."""
    tracked = sorted(dataset.poses)
    stamps = sorted(stamp for stamp in dataset.depths if tracked[0] <= stamp <= tracked[-1])
    if all(stamp in dataset.poses for stamp in stamps):
        return stamps, np.array([dataset.poses[stamp] for stamp in stamps])
    known = np.array([dataset.poses[stamp] for stamp in tracked])
    known_s, wanted_s = ((np.array(each) - tracked[0]) / 1e9 for each in (tracked, stamps))
    poses = np.tile(np.eye(4), (len(stamps), 1, 1))
    poses[:, :3, :3] = Slerp(known_s, Rotation.from_matrix(known[:, :3, :3]))(wanted_s).as_matrix()
    poses[:, :3, 3] = np.transpose([np.interp(wanted_s, known_s, axis) for axis in known[:, :3, 3].T])
    return stamps, poses


def choose_pairs(poses: np.ndarray) -> dict[int, int]:
    """Frames spread over the recording, each with one that shows the same scene from a little way off."""
    return {
        first: _partner(poses, first) for first in np.linspace(0, len(poses) - 1, _PAIRS).astype(int).tolist()
    }


def _partner(poses: np.ndarray, index: int) -> int:
    """It is `index` itself only if there is no other frame."""
    nearby = np.arange(max(index - _NEARBY_FRAMES, 0), min(index + _NEARBY_FRAMES, len(poses)))
    distances = np.linalg.norm(poses[nearby, :3, 3] - poses[index, :3, 3], axis=1)
    turns = np.linalg.norm(poses[nearby, :3, :3] - poses[index, :3, :3], axis=(1, 2))
    costs = np.abs(np.log(distances / _BASELINE_M + 0.01)) + 4 * turns**2 + 1000 * (nearby == index)
    return int(nearby[costs.argmin()])
