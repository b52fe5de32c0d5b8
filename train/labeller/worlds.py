"""Sources of labels in mesh worlds: with half of each room seen, and from a colour panorama."""

import math
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import numpy as np
from tqdm import tqdm

from im2pano3d_ros import Config, Extrapolator
from im2pano3d_ros.frame import Frame, PanoramaFrame
from im2pano3d_ros.geometry import equirectangular, skybox
from im2pano3d_ros.sim.camera import DepthCamera, optical_pose
from im2pano3d_ros.sim.render import render_panorama
from im2pano3d_ros.sim.scene import Scene
from im2pano3d_train.evaluation.metrics import Guess, Tally
from im2pano3d_train.evaluation.study import Table
from im2pano3d_train.evaluation.worlds import CAMERA_M, YAWS, capture, places

_MATTERPORT = DepthCamera(320, 256, math.radians(62))
_COLUMNS = "accuracy", "IoU", "surface mean", "error mean / true mean"


def score_worlds(folder: Path, config: Config, give_labels: bool) -> Table:
    """Each place of the worlds test, at one of its yaws in turn."""
    extrapolator, tallies = Extrapolator(replace(config, max_range=math.inf)), defaultdict[str, Tally](Tally)
    for number, (_, scene, xy) in enumerate(tqdm(list(places(folder)), unit="place", mininterval=2)):
        center = np.array([*xy, CAMERA_M])
        truth = render_panorama(scene, center)
        for view, frames in _views(scene, center, YAWS[number % len(YAWS)], give_labels).items():
            extrapolator.reset()
            for frame in frames:
                extrapolator.add(frame)
            room = extrapolator.predict()
            tallies[f"{view}, unobserved"].add(Guess.of(room), truth, ~room.observed)
            if view == "half":
                tallies[f"{view}, observed"].add(Guess.of(room), truth, room.observed)
    source = "true labels" if give_labels else config.labeller
    summaries = {row: tally.summary() for row, tally in tallies.items()}
    return {
        f"{source}: {row}": {name: each.get(name, math.nan) for name in _COLUMNS}
        for row, each in summaries.items()
    }


def _views(
    scene: Scene, center: np.ndarray, yaw: float, labels: bool
) -> dict[str, list[Frame | PanoramaFrame]]:
    pose, rays = np.eye(4), equirectangular.rays_of(512)
    pose[:3, :3], pose[:3, 3] = skybox.rotation(yaw), center
    all_round = render_panorama(scene, center, 512, yaw)
    given = equirectangular.skybox_along(all_round.labels, rays) if labels else None
    panorama = PanoramaFrame(equirectangular.skybox_along(all_round.colors, rays), pose, labels=given)
    return {
        "half": [*capture(scene, center, "half", yaw, labels)],
        "rgbpano": [panorama],
        "rgbpano+1": [panorama, _MATTERPORT.capture(scene, optical_pose(center, yaw), labels=labels)],
    }
