"""Compiling the pipeline's loops before real frames come, and the command `im2pano3d compile`."""

import argparse
import logging
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

import numpy as np

from im2pano3d_ros.config import Config
from im2pano3d_ros.extrapolator import Extrapolator
from im2pano3d_ros.frame import Frame
from im2pano3d_ros.geometry.poses import level_pose, optical_pose
from im2pano3d_ros.prediction import Prediction

_log = logging.getLogger(__name__)
_ROWS, _COLUMNS, _FOCAL = 120, 160, 84.0
_CAMERA_HEIGHT_M, _WALL_M = 0.6, 3.0
_NOTICEABLE_S = 1.5


def warm_up(extrapolator: Extrapolator, complete: bool = True) -> None:
    """Take a few made-up frames through every step. The extrapolator's own maps are left as they are.

    Loops are compiled on first use, and cached on disk. A step that takes long is logged, so that the wait after
    an install or an update is explained.
    """
    spare = extrapolator.with_empty_maps()
    frames = _frames()
    steps: dict[str, Callable[[], object]] = {
        "fusion": lambda: [spare.add(frame) for frame in frames[:3]],
        "prediction": spare.predict,
        "the building's results": lambda: _read_lazy_results(spare.predict()),
        "completion": spare.complete if complete else lambda: None,
        "a SLAM map": lambda: _predict_with_slam_map(spare),
        "loop closure": lambda: [(spare.add(frame), spare.predict()) for frame in frames[3:]],
    }
    for number, (name, step) in enumerate(steps.items(), 1):
        began_s = time.monotonic()
        with _muted("im2pano3d_ros.mapping"):  # What it says of the made-up camera is no news.
            step()
        if (took_s := time.monotonic() - began_s) > _NOTICEABLE_S:
            _log.info("Prepared %s in %.0f s (step %d of %d).", name, took_s, number, len(steps))


@contextmanager
def _muted(package: str) -> Iterator[None]:
    logger = logging.getLogger(package)
    level = logger.level
    logger.setLevel(logging.ERROR)
    try:
        yield
    finally:
        logger.setLevel(level)


def _predict_with_slam_map(extrapolator: Extrapolator) -> Prediction:
    extrapolator.set_slam_map(extrapolator.predict().costmap_mask)
    return extrapolator.predict()


def _read_lazy_results(prediction: Prediction) -> object:
    # The made-up room may have no place to stop, and then `where` would look for no approach.
    approach = replace(prediction.reachable, places=np.zeros((1, 2)), distances_m=np.zeros(1)).approach
    return prediction.costmap_mask, prediction.layout, prediction.where("bed"), approach(np.ones((1, 2)))


def _frames() -> list[Frame]:
    """A floor and a wall: seen twice at camera rate, after a turn, and after two corrections."""
    intrinsics = np.array([[_FOCAL, 0, (_COLUMNS - 1) / 2], [0, _FOCAL, (_ROWS - 1) / 2], [0, 0, 1]])
    down = (np.arange(_ROWS) - intrinsics[1, 2]) / _FOCAL
    row_depths = _CAMERA_HEIGHT_M / np.maximum(down, _CAMERA_HEIGHT_M / _WALL_M)
    depth = np.repeat(row_depths, _COLUMNS).reshape(_ROWS, _COLUMNS).astype(np.float32)
    depth[:20, :20] = np.inf
    color, labels = np.full((*depth.shape, 3), 128, np.uint8), np.full(depth.shape, 255, np.uint8)
    return [
        Frame(
            *(depth, intrinsics, optical_pose((0, 0, _CAMERA_HEIGHT_M), yaw), stamp, color, labels),
            map_from_world=level_pose(np.array([shift_m, 0, 0]), 0),
        )
        for stamp, yaw, shift_m in ((0, 0, 0), (0.03, 0, 0), (1, 1.6, 0), (2, 1.6, 0.5), (3, 3.2, 0.5))
    ]


def main(parser: argparse.ArgumentParser, argv: Sequence[str]) -> int:
    parser.parse_args(argv)
    logging.basicConfig(format="%(message)s", stream=sys.stdout)  # colcon takes stderr for a fault.
    _log.setLevel(logging.INFO)
    print("Compiling. After an install or an update, this takes about a minute.", flush=True)
    warm_up(Extrapolator(Config(device="cpu")))
    return 0
