"""Examples for the floor-plan network, and its loss."""

import math
from functools import lru_cache
from random import Random
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.utils.data import Dataset

from im2pano3d_ros.classes import CLASS_NAMES, ROOM_TYPES, Label
from im2pano3d_ros.geometry.grid import OCCUPIED, Grid, cell_of, center_of
from im2pano3d_ros.networks.floor_plan.inputs import encode
from im2pano3d_ros.networks.floor_plan.sightings import OVERHEAD, TALL, Sightings
from im2pano3d_ros.networks.floor_plan.unet import FloorPlanNetwork
from im2pano3d_ros.networks.floor_plan.window import CELL_M, Window, wall_yaw
from im2pano3d_ros.sim.quick.building import DOORWAY, FLOOR, FURNITURE, WALL
from im2pano3d_ros.sim.quick.mapper import QuickMapper, Sensor
from im2pano3d_train.config import DataSettings, LossSettings
from im2pano3d_train.floor_plan.episodes import STAGES, Episode, Site, draw_episode, draw_site

Example = dict[str, Any]
SAMPLES = 16
"""Targets count how many of this many points in a cell are of each kind."""

_DRIVES, _SITES = 3, 32
"""Drives in a building, and buildings whose examples are shuffled together."""
_NEAR_M, _FAR_WEIGHT = 6.5, 0.3
_BYTES = np.arange(256)[:, None]
_KINDS = _BYTES & np.array([FLOOR, WALL, FURNITURE, DOORWAY, 0, 0, 0, 0]) > 0
_ROOMS = np.arange(len(ROOM_TYPES)) == _BYTES
_CLASSES = np.arange(16) == _BYTES
_CLASSES[: len(CLASS_NAMES), Label.CEILING] = True
_LASER = Sensor(height=0.22, horizontal_fov=math.pi / 2, vertical_fov=0.02, max_range=8.0)


class FloorPlanTensors(Dataset):
    """A building yields many examples, which are spread over several steps. So one process makes them fastest."""

    def __init__(self, settings: DataSettings, network: FloorPlanNetwork, series: str) -> None:
        self._settings, self._series = settings, series

    def __getitem__(self, index: int) -> Example:
        block, within = divmod(index, _SITES * _DRIVES * STAGES)
        turn, site = divmod(within, _SITES)
        return _quick_examples(self._settings, self._series, block * _SITES + site)[turn]


@lru_cache(_SITES)
def _quick_examples(settings: DataSettings, series: str, number: int) -> list[Example]:
    site = draw_site(f"{series} {number}", settings.path, held_out=not series.startswith("train"))
    rng = np.random.default_rng(Random(f"{series} {number} drives").getrandbits(64))
    examples = [each for _ in range(_DRIVES) for each in _drive(site, rng, settings.plan_side)]
    return [examples[k] for k in rng.permutation(len(examples))]


def _drive(site: Site, rng: np.random.Generator, side: int) -> list[Example]:
    episode = draw_episode(site, rng)
    mapper = QuickMapper(
        site.building, site.robot_height, episode.map_from_true[0], 0.1 if rng.random() < 0.06 else 0.05
    )
    slam, examples, done = rng.choice(["none", "live", "whole"], p=[0.86, 0.09, 0.05]), [], 0
    if slam == "whole":
        _add_outline(mapper.grid, site, episode.map_from_true[0])
    for stop in episode.stops:
        poses, placed, done = episode.poses[done:stop], episode.map_from_true[done:stop], stop
        for sensor in episode.sensors:
            mapper.add(sensor, poses, placed)
        for quarter in range(4 * (slam == "live")):
            mapper.add(_LASER._replace(yaw=quarter * math.pi / 2), poses[::4], placed[::4], is_laser=True)
        window, position = window_at(episode, stop, mapper.grid, side, rng)
        image = encode(window, mapper.grid, _remembered(mapper.sightings, position, rng))
        examples.append(example(site, episode.map_from_true[stop - 1], window, position, image))
    return examples


def window_at(
    episode: Episode, stop: int, grid: Grid, side: int, rng: np.random.Generator
) -> tuple[Window, np.ndarray]:
    """The window after `stop` frames, shifted, turned and mirrored at random; and the robot's place in the map."""
    position = episode.map_from_true[stop - 1] @ np.append(episode.poses[stop - 1, :2], 1)
    yaw = wall_yaw(grid, position) + rng.integers(4) * math.pi / 2
    corner, axes, _ = Window.around(position + rng.uniform(-1.6, 1.6, 2), yaw, side)
    return Window(corner, axes[:, ::-1].copy() if rng.random() < 0.5 else axes, side), position


def example(
    site: Site, map_from_true: np.ndarray, window: Window, position: np.ndarray, image: np.ndarray
) -> Example:
    turn_back, grid = map_from_true[:, :2].T, site.building.grid
    fine = Window(turn_back @ (window.corner - map_from_true[:, 2]), turn_back @ window.axes, window.side)
    coarse = Window(fine.corner, 2 * fine.axes, fine.side // 2)
    counts = {
        "kinds": fine.count(grid(site.kinds), _KINDS, 4)[..., :4],
        "room_type": coarse.count(grid(site.room_types), _ROOMS, 4),
        "classes": coarse.count(grid(site.classes), _CLASSES, 4)[..., : len(CLASS_NAMES)],
    }
    targets = {name: np.ascontiguousarray(each.transpose(2, 0, 1)) for name, each in counts.items()}
    return {"inputs": {"image": image}, "robot": window.place_of(position).astype(np.float32), **targets}


def _add_outline(grid: Grid, site: Site, map_from_true: np.ndarray) -> None:
    """Draw a laser's map of the whole building, as a robot that localises in one has."""
    floor = site.kinds & FLOOR > 0
    beside = np.roll(floor, 1, 0) | np.roll(floor, -1, 0) | np.roll(floor, 1, 1) | np.roll(floor, -1, 1)
    cells = np.argwhere(beside & site.building.obstacles(_LASER.height))[:, ::-1]
    cells = cell_of(
        grid, center_of(site.building.grid(floor), cells) @ map_from_true[:, :2].T + map_from_true[:, 2]
    )
    grid.cells[tuple(cells.clip(0, np.array(grid.cells.shape[::-1]) - 1).T[::-1])] = OCCUPIED


def _remembered(sightings: Sightings, position: np.ndarray, rng: np.random.Generator) -> Sightings:
    """Sightings are noted only when a prediction is made, which some programs do seldom."""
    points, bits = sightings
    reach_m = rng.choice([np.inf, rng.uniform(2, 6), 0], p=[0.65, 0.23, 0.12])
    near = np.hypot(*(points - position).T) < reach_m
    heights_only = bits & (TALL | OVERHEAD) if rng.random() < 0.5 else np.zeros_like(bits)
    return Sightings(points, np.where(near, bits, heights_only))


class FloorPlanObjective(nn.Module):
    """Every term is a proper scoring rule, so the chances come out calibrated. Cells near the robot count most."""

    def __init__(self, network: FloorPlanNetwork, weights: LossSettings) -> None:
        super().__init__()
        self.network, self._weights = network, weights

    def forward(self, batch: dict[str, Any], step: int) -> dict[str, Tensor]:
        logits, weights = self.network(**batch["inputs"]), self._weights
        shares, door = (batch["kinds"] / SAMPLES).split([3, 1], 1)
        shares = torch.cat([shares, 1 - shares.sum(1, keepdim=True)], 1)
        offsets = torch.arange(shares.shape[-1], device=shares.device) + 0.5 - batch["robot"][..., None]
        is_near = offsets[:, :1, None] ** 2 + offsets[:, 1:, :, None] ** 2 < (_NEAR_M / CELL_M) ** 2
        fine = torch.where(is_near, 1.0, _FAR_WEIGHT)
        fine = fine / fine.sum()
        coarse = 4 * fine[..., ::2, ::2]

        def binary(logit: Tensor, truth: Tensor, weight: Tensor) -> Tensor:
            return functional.binary_cross_entropy_with_logits(logit, truth, weight, reduction="sum")

        log_chances = logits.kinds.log_softmax(1)
        floor, true_floor = log_chances[:, :1].exp().clamp(1e-5, 1 - 1e-5), shares[:, :1]
        return {
            "kinds": -(fine * shares * log_chances).sum(),
            "floor": -(fine * (true_floor * log_chances[:, :1] + (1 - true_floor) * (-floor).log1p())).sum(),
            "door": 3 * binary(logits.door, door, fine),
            "error": weights.error * binary(logits.error, (floor.detach() - true_floor).abs(), fine),
            "room_type": -weights.room_type
            * (coarse * batch["room_type"] * logits.room_type.log_softmax(1)).sum()
            / SAMPLES,
            "classes": weights.classes * binary(logits.classes, batch["classes"] / SAMPLES, coarse),
        }
