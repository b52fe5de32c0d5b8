"""From a snapshot to a floor plan: turn a window to the walls, run the network, and turn the result back."""

import math

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from im2pano3d_ros.classes import CLASS_NAMES, ROOM_TYPES
from im2pano3d_ros.geometry.grid import OCCUPIED, UNKNOWN, Grid, cell_centers
from im2pano3d_ros.mapping.snapshot import Snapshot
from im2pano3d_ros.networks.completion.volume import Volume
from im2pano3d_ros.networks.floor_plan.inputs import SIGHTINGS, add_panorama, add_volume, encode
from im2pano3d_ros.networks.floor_plan.result import BuildingPlan, FloorPlan
from im2pano3d_ros.networks.floor_plan.sightings import Sightings, with_local_heights
from im2pano3d_ros.networks.floor_plan.unet import FloorPlanNetwork
from im2pano3d_ros.networks.floor_plan.window import CELL_M, SIDE, Window, wall_yaw
from im2pano3d_ros.networks.panorama.result import Panorama
from im2pano3d_ros.networks.runtime.checkpoint import load_for
from im2pano3d_ros.networks.runtime.runner import Estimator, Runner
from im2pano3d_ros.settings.network import NetworkSettings

BUILDING_REACH_M = 100.0
"""How far from the robot, along each axis, `whole_building` goes."""

_TILE_MARGIN = 24
"""Cells at each edge of a window that only give context to the rest."""
_VOLUME_NEAR_M, _VOLUME_MOVED_M = 1.5, 0.1
_FEW_CHANGES = 25
"""Values of the image that have changed by over half. A parked camera's noise changes fewer."""
_NO_SIGHTINGS = Sightings()


class LastRun:
    """The network's last run on one map. Its plan serves again until the input has changed in earnest."""

    def __init__(self) -> None:
        self._kept: tuple[Window, np.ndarray, FloorPlan] | None = None

    def keep(self, window: Window, image: np.ndarray, plan: FloorPlan) -> None:
        self._kept = window, image, plan

    def plan_for(self, window: Window, image: np.ndarray) -> FloorPlan | None:
        if self._kept is None:
            return None
        old_window, old_image, plan = self._kept
        if not (
            np.array_equal(window.corner, old_window.corner) and np.array_equal(window.axes, old_window.axes)
        ):
            return None
        changes = np.maximum(image, old_image) - np.minimum(image, old_image)
        return plan if np.count_nonzero(changes > 127) < _FEW_CHANGES else None


class FloorPlanPredictor:
    """It keeps no state, and any thread may call it."""

    def __init__(self, settings: NetworkSettings, robot_height: float) -> None:
        self.network = load_for(FloorPlanNetwork, settings.floor_plan_weights)
        self._robot_height = robot_height
        self._run = Runner("floor-plan network", _Resampled(self.network), settings)

    def __call__(
        self,
        snapshot: Snapshot,
        panorama: Panorama | None = None,
        volume: Volume | None = None,
        sightings: Sightings = _NO_SIGHTINGS,
        slam_map: Grid | None = None,
        last_run: LastRun | None = None,
    ) -> FloorPlan:
        """The building out to 12.5 m round the robot. `slam_map` is int8."""
        position, grid = snapshot.base_position, snapshot.near(0.71 * SIDE * CELL_M + 1).grid
        window = Window.around(position, _yaw(grid, position, SIDE * CELL_M / 2, panorama))
        image = encode(window, grid, sightings, slam_map)
        if panorama is not None:
            add_panorama(image, window, panorama, snapshot.floor_z)
        if volume is not None and _is_current(volume, snapshot):
            add_volume(image, window, volume, self._robot_height)
        last_run = last_run or LastRun()
        if plan := last_run.plan_for(window, image):
            return plan
        origin = Window.around(position, 0).corner
        places = window.place_of(cell_centers(Grid(image[..., 0], origin, CELL_M)))
        covered = (np.abs(places - SIDE / 2) < SIDE / 2).all(axis=-1)
        plan = _floor_plan(origin, covered, *self._estimate(image, places))
        last_run.keep(window, image, plan)
        return plan

    def whole_building(
        self, snapshot: Snapshot, panorama: Panorama | None, sightings: Sightings, slam_map: Grid | None
    ) -> BuildingPlan:
        """All that has been mapped and its surroundings, from one window for each 16 m square that holds any of it."""
        grid, sightings = snapshot.near(BUILDING_REACH_M).grid, with_local_heights(sightings, snapshot)
        yaw = _yaw(grid, snapshot.base_position, BUILDING_REACH_M, panorama)
        known = np.argwhere(grid.cells[::4, ::4] != UNKNOWN)[:, ::-1] * 4 * grid.resolution + grid.origin
        frame = Window.around(snapshot.base_position, yaw)
        places, step = frame.place_of(np.vstack([known, snapshot.base_position])), SIDE - 2 * _TILE_MARGIN
        counts = (np.ptp(places, axis=0) // step).astype(int) + 1
        first = np.round((places.min(axis=0) + places.max(axis=0) - step * counts) / 2) - _TILE_MARGIN
        corner, shape = frame.corner + frame.axes @ first, counts[::-1] * step + 2 * _TILE_MARGIN

        offsets = np.arange(SIDE) + 0.5
        own_places = np.dstack(np.meshgrid(offsets, offsets))
        # Where windows overlap, each counts for less towards its edge.
        weight = (SIDE / 2 - np.abs(own_places - SIDE / 2)).clip(0, 2 * _TILE_MARGIN).prod(axis=-1) ** 2
        sums, weights = np.zeros((_Resampled.CHANNELS, *shape), np.float32), np.zeros(shape, np.float32)
        measured = np.zeros((*shape, 2), np.uint8)
        for tile in np.unique(
            ((places - first - _TILE_MARGIN) // step).clip(0, counts - 1).astype(int), axis=0
        ):
            x, y = tile * step
            window = Window(corner + frame.axes @ [x, y], frame.axes, SIDE)
            image = encode(window, grid, sightings, slam_map)
            if panorama is not None:
                add_panorama(image, window, panorama, snapshot.floor_z)
            part = np.s_[y : y + SIDE, x : x + SIDE]
            sums[:, y : y + SIDE, x : x + SIDE] += weight * np.concatenate(self._estimate(image, own_places))
            weights[part] += weight
            solid = image[..., [2, SIGHTINGS.start, SIGHTINGS.start + 1]].max(axis=2)
            measured[part] = np.dstack([image[..., 0], solid])
        plan = _floor_plan(np.zeros(2), weights > 0, *np.split(sums / weights.clip(1e-9), [_Resampled.FINE]))
        return BuildingPlan(plan, corner, yaw, measured[..., 0] / 255, measured[..., 1] > 64)

    def _estimate(self, image: np.ndarray, places: np.ndarray) -> list[np.ndarray]:
        return self._run(image=image[None], places=(2 * places[None] / SIDE - 1).astype(np.float32))


class _Resampled(Estimator):
    """The network's chances at `places`, which run from -1 to 1 across the window, as two stacks of rasters."""

    FINE = 5
    CHANNELS = FINE + len(ROOM_TYPES) + len(CLASS_NAMES)

    def forward(self, image: Tensor, places: Tensor) -> list[Tensor]:  # type: ignore[override]
        kinds, door, error, room_type, classes = self.network.estimate(image=image)
        stacks = {"bilinear": [kinds[:, :3], door, error], "nearest": [room_type, classes]}
        return [
            functional.grid_sample(torch.cat(stack, 1), places, mode, "border", align_corners=False)[0]
            for mode, stack in stacks.items()
        ]


def _yaw(grid: Grid, center: np.ndarray, reach_m: float, panorama: Panorama | None) -> float:
    """The direction of the measured walls. Where there are none, as with a photograph, that of the panorama's."""
    if panorama is None or (grid.cells == OCCUPIED).any():
        return wall_yaw(grid, center, reach_m)
    # Walls at right angles agree on four times their angle.
    normals = panorama.normals[::8, ::8]
    return float(np.angle(((normals[..., 0] + 1j * normals[..., 1]) ** 4).sum()) / 4)


def _floor_plan(origin: np.ndarray, covered: np.ndarray, fine: np.ndarray, coarse: np.ndarray) -> FloorPlan:
    for stack in fine, coarse:
        np.minimum(stack, covered, out=stack)
        stack.flags.writeable = False
    floor, wall, furniture, door, error = fine
    room_type, classes = np.split(np.moveaxis(coarse, 0, -1), [len(ROOM_TYPES)], axis=-1)
    return FloorPlan(origin, CELL_M, covered, floor, wall, furniture, door, room_type, classes, error)


def _is_current(volume: Volume, snapshot: Snapshot) -> bool:
    """Whether the robot is still near its middle, and no loop closure has moved the map from under it."""
    corners = volume.origin[:2] + np.outer([0, 1], volume.occupied.shape[:2]) * volume.resolution
    moved = snapshot.anchors.relocate(corners, np.full(2, volume.version)) - corners
    is_near = math.dist(corners.mean(axis=0), snapshot.base_position) < _VOLUME_NEAR_M
    return is_near and np.abs(moved).max() < _VOLUME_MOVED_M
