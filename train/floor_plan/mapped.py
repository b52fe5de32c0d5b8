"""Drives through the real mapper, panorama network and completion network, which the quick mapper cannot mimic."""

import math
from collections.abc import Iterator
from dataclasses import replace
from functools import cache

import numpy as np

from im2pano3d_ros import Config
from im2pano3d_ros.geometry.poses import optical_pose
from im2pano3d_ros.mapping.mapper import Mapper
from im2pano3d_ros.networks.completion.completer import Completer
from im2pano3d_ros.networks.floor_plan.inputs import add_panorama, add_volume, encode
from im2pano3d_ros.networks.floor_plan.sightings import SightingMemory
from im2pano3d_ros.networks.panorama.predictor import PanoramaPredictor
from im2pano3d_ros.sim.camera import DepthCamera
from im2pano3d_train.floor_plan.episodes import Site, draw_episode
from im2pano3d_train.floor_plan.examples import Example, example, window_at

_LONGEST_M, _MOST_EXAMPLES = 12.0, 6
_IMAGE_WIDTH = 96


def mapped_examples(
    site: Site, rng: np.random.Generator, side: int, panorama_weights: str
) -> Iterator[Example]:
    """The examples from one drive."""
    episode, (predict, complete) = draw_episode(site, rng, _LONGEST_M), _networks(panorama_weights)
    sensor, has_labels = episode.sensors[0], rng.random() < 0.25
    rows = round(_IMAGE_WIDTH * math.tan(sensor.vertical_fov / 2) / math.tan(sensor.horizontal_fov / 2))
    camera = DepthCamera(_IMAGE_WIDTH, rows, sensor.horizontal_fov, sensor.max_range, sensor.noise)
    mapper, memory = (
        Mapper(Config(robot_height=site.robot_height, max_range=sensor.max_range)),
        SightingMemory(),
    )
    stops, forgets = sorted(set(episode.stops))[:_MOST_EXAMPLES], rng.random() < 0.3
    for number, (x, y, yaw, _) in enumerate(episode.poses[: stops[-1]]):
        pose, map_from_true = optical_pose((x, y, sensor.height), yaw, sensor.pitch), np.eye(4)
        map_from_true[:2, [0, 1, 3]] = episode.map_from_true[number]
        frame = camera.capture(site.scene, pose, number / 2, color=False, labels=has_labels)
        mapper.add(replace(frame, pose=map_from_true @ pose))
        if number + 1 in stops and (snapshot := mapper.snapshot()):
            panorama = predict(snapshot.canvas)
            sightings = (SightingMemory() if forgets else memory).update(snapshot, panorama)
            window, position = window_at(episode, number + 1, snapshot.grid, side, rng)
            image = encode(window, snapshot.grid, sightings)
            add_panorama(image, window, panorama, snapshot.floor_z)
            if rng.random() < 0.4:
                add_volume(image, window, complete(snapshot, panorama), site.robot_height)
            yield example(site, episode.map_from_true[number], window, position, image)


@cache
def _networks(panorama_weights: str) -> tuple[PanoramaPredictor, Completer]:
    # A worker process that was forked cannot use a GPU.
    config = Config(weights=panorama_weights, device="cpu")
    return PanoramaPredictor(config), Completer(config)
