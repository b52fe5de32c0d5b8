"""Completion in mesh worlds, through the public API: two frames go in, and what no camera saw is scored."""

import math
from collections import Counter, defaultdict
from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy.ndimage import binary_dilation
from tqdm import tqdm

from im2pano3d_ros import Config, Extrapolator
from im2pano3d_ros.geometry import skybox
from im2pano3d_ros.networks.completion.lattice import VOXEL_M, Lattice
from im2pano3d_ros.networks.completion.volume import Volume
from im2pano3d_ros.prediction import Prediction
from im2pano3d_ros.sim.camera import DepthCamera, optical_pose
from im2pano3d_ros.sim.render import render_panorama
from im2pano3d_ros.sim.scene import Scene
from im2pano3d_ros.sim.voxelise import voxelise
from im2pano3d_train.completion.generated import within_reach
from im2pano3d_train.completion.metrics import percent
from im2pano3d_train.completion.truth import is_matter
from im2pano3d_train.evaluation.study import Table
from im2pano3d_train.evaluation.worlds import places

_CAMERA, _CAMERA_M, _APART_RAD = DepthCamera(), 1.2, 1.2
_RADIUS_M, _LOWEST_M, _HIGHEST_M = 2.4, 0.15, 2.2
_VIEWS = 2


def worlds_test(folder: Path, configs: dict[str, Config], give_labels: bool) -> dict[str, Table]:
    extrapolators, rng = (
        {name: Extrapolator(config) for name, config in configs.items()},
        np.random.default_rng(0),
    )
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    for world, upright, xy in tqdm(list(places(folder)) * _VIEWS, "worlds", unit="view", mininterval=1):
        turn, yaw = skybox.rotation(rng.uniform(0, math.tau)), rng.uniform(0, math.tau)
        scene = replace(upright, triangles=(upright.triangles.reshape(-1, 3) @ turn.T).reshape(-1, 3, 3))
        center = turn @ (*xy, _CAMERA_M)
        poses = [optical_pose(center, yaw + i * _APART_RAD) for i in range(2)]
        frames = [_CAMERA.capture(scene, pose, float(i), labels=give_labels) for i, pose in enumerate(poses)]
        for number, (name, extrapolator) in enumerate(extrapolators.items()):
            extrapolator.reset()
            for frame in frames:
                extrapolator.add(frame)
            room, volume = extrapolator.predict(), extrapolator.complete()
            guesses = dict.fromkeys([name, f"{name}: {world}"], volume.occupied > 0.5)
            if number == 0:
                true, scored = _truth(scene, center, volume)
                guesses |= {"panorama alone": _panorama_voxels(room, volume), "fill everything": scored}
            for row, guess in guesses.items():
                counts[row].update(_count(guess, true, scored))
    return {
        "Hidden surfaces": {
            row: {"precision": percent(n["right"], n["guessed"]), "recall": percent(n["found"], n["true"])}
            for row, n in sorted(counts.items())
        }
    }


def _truth(scene: Scene, center: np.ndarray, volume: Volume) -> tuple[np.ndarray, np.ndarray]:
    """The true surfaces, and the voxels that count."""
    lattice = Lattice(volume.origin)
    heights = volume.origin[2] + (np.arange(lattice.shape[2]) + 0.5) * VOXEL_M
    near = np.linalg.norm(lattice.columns_xy() - center[:2], axis=2)[..., None] < _RADIUS_M
    scored = near & (heights > _LOWEST_M) & (heights < _HIGHEST_M) & ~volume.observed
    return is_matter(voxelise(scene, lattice)[0]), scored & within_reach(
        lattice, render_panorama(scene, center)
    )


def _panorama_voxels(room: Prediction, volume: Volume) -> np.ndarray:
    edges = [
        low + VOXEL_M * np.arange(n + 1) for low, n in zip(volume.origin, volume.occupied.shape, strict=True)
    ]
    return np.histogramdd(room.points[~room.observed], edges)[0] > 0


def _count(guess: np.ndarray, true: np.ndarray, scored: np.ndarray) -> dict[str, int]:
    # A surface in the next voxel along an axis is at most 0.12 m from this one's middle.
    # Only guesses find a surface: one that merely lies beside a measurement has not been completed.
    guess = guess & scored
    masks = guess, guess & binary_dilation(true), true & scored, true & scored & binary_dilation(guess)
    return dict(zip(("guessed", "right", "true", "found"), map(np.count_nonzero, masks), strict=True))
