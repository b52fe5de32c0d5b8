"""The image that the floor-plan network reads: (side, side, CHANNELS) bytes, which are 0 where nothing is known."""

import math

import numpy as np

from im2pano3d_ros.compiled import jit
from im2pano3d_ros.geometry.grid import FREE, OCCUPIED, Grid
from im2pano3d_ros.geometry.skybox import project
from im2pano3d_ros.mapping.grid.overlay import SLAM_OBSTACLE
from im2pano3d_ros.networks.completion.volume import Volume
from im2pano3d_ros.networks.floor_plan.sightings import BITS, OVERHEAD, Sightings
from im2pano3d_ros.networks.floor_plan.window import CELL_M, Window
from im2pano3d_ros.networks.panorama.result import Panorama

GRID = slice(0, 3)
"""The share of the cell that is free, the share that is occupied, and whether any of it is."""
SLAM_FREE = GRID.stop
"""The share of the cell that is free in the SLAM map."""
SIGHTINGS = slice(SLAM_FREE + 1, SLAM_FREE + 1 + BITS)
PANORAMA = slice(SIGHTINGS.stop, SIGHTINGS.stop + 4)
"""Whether it covers the cell, and its chance of a clear line of sight to each of `_SIGHT_HEIGHTS_M`."""
VOLUME = slice(PANORAMA.stop, PANORAMA.stop + 3)
"""Its chance of floor, of something in the robot's way, and of something above."""
CHANNELS = VOLUME.stop

_SIGHT_HEIGHTS_M = (0.1, 0.7, 1.8)
_PANORAMA_REACH_M = 7.0
_TOP_M = 2.0
"""Higher voxels may be the ceiling."""
_FIRST_SIGHTING = SIGHTINGS.start
_STATES = np.zeros((256, 8), bool)
_STATES[FREE, 0] = _STATES[OCCUPIED, 1] = True
_SLAM_STATES = np.zeros((256, 8), bool)
_SLAM_STATES[:26, 0] = True  # map_server's default threshold for free is 25.
_SLAM_STATES[SLAM_OBSTACLE : OCCUPIED + 1, 1] = True
_MOST_SAMPLES = 15
"""Along a cell's side. Their square must fit in a byte."""


def encode(window: Window, grid: Grid, sightings: Sightings, slam_map: Grid | None = None) -> np.ndarray:
    """The image of what has been measured."""
    image = np.zeros((window.side, window.side, CHANNELS), np.uint8)
    _draw_grid(image, *_count(window, grid, _STATES), 0)
    _draw_sightings(image, window.place_of(sightings.points), sightings.bits)
    if slam_map is not None:
        # `grid` holds its obstacles too, but only as far as the cameras' own map goes.
        _draw_grid(image, *_count(window, slam_map, _SLAM_STATES), SLAM_FREE)
    return image


def add_panorama(image: np.ndarray, window: Window, panorama: Panorama, floor_z: float) -> None:
    first = window.corner + window.axes.sum(axis=1) / 2 - panorama.center[:2]
    heights = np.array(_SIGHT_HEIGHTS_M) + floor_z - panorama.center[2]
    _draw_sight(image[..., PANORAMA], panorama.range_quantiles, first, window.axes, heights)


def add_volume(image: np.ndarray, window: Window, volume: Volume, robot_height: float) -> None:
    heights = volume.origin[2] - volume.floor_z + np.arange(volume.occupied.shape[2]) * volume.resolution
    top, ceiling = np.searchsorted(heights, [min(robot_height, _TOP_M), _TOP_M]).clip(2)
    floor, band, above = np.split(
        volume.occupied[..., : max(ceiling, top + 1)], [1, min(top, len(heights) - 1)], axis=2
    )
    plan = np.dstack([floor, band.max(axis=2), above.mean(axis=2)])
    places = window.place_of(
        volume.origin[:2] + (np.indices(plan.shape[:2]).reshape(2, -1).T + 0.5) * volume.resolution
    )
    _draw_means(image[..., VOLUME], places, plan.reshape(-1, 3))


def _count(window: Window, grid: Grid, states: np.ndarray) -> tuple[np.ndarray, int]:
    """Each cell's free and occupied samples, and how many samples a cell has."""
    samples = min(math.ceil(CELL_M / grid.resolution - 1e-6), _MOST_SAMPLES)
    return window.tally(grid, states, samples), samples**2


@jit()
def _draw_grid(image: np.ndarray, counts: np.ndarray, samples: int, free_channel: int) -> None:
    for row in range(len(image)):
        for column in range(len(image)):
            free, occupied = counts[row, column, 0], counts[row, column, 1]
            if free:
                image[row, column, free_channel] = 255 * free // samples
            if occupied:
                image[row, column, 1] = max(image[row, column, 1], 255 * occupied // samples)
                image[row, column, 2] = 255


@jit()
def _draw_sightings(image: np.ndarray, places: np.ndarray, bits: np.ndarray) -> None:
    """Each is shared between the four nearest cells, which keeps its place within a cell."""
    first, side = _FIRST_SIGHTING, len(image)
    for k in range(len(bits)):
        x, y = places[k, 0] - 0.5, places[k, 1] - 0.5
        if not (0 <= x < side - 1 and 0 <= y < side - 1):
            continue
        for row in range(int(y), int(y) + 2):
            for column in range(int(x), int(x) + 2):
                # What stood on floor that is now free has been moved.
                standing = bits[k] & OVERHEAD if image[row, column, 0] == 255 else bits[k]
                weight = int(255 * (1 - abs(x - column)) * (1 - abs(y - row)))
                for bit in range(BITS):
                    if standing >> bit & 1:
                        image[row, column, first + bit] = max(image[row, column, first + bit], weight)


@jit(fastmath=True)
def _draw_sight(
    image: np.ndarray, quantiles: np.ndarray, first: np.ndarray, axes: np.ndarray, heights: np.ndarray
) -> None:
    for row in range(len(image)):
        for column in range(len(image)):
            x, y = (
                first[0] + axes[0, 0] * column + axes[0, 1] * row,
                first[1] + axes[1, 0] * column + axes[1, 1] * row,
            )
            if x * x + y * y > _PANORAMA_REACH_M**2:
                continue
            image[row, column, 0] = 255
            for channel, z in enumerate(heights):
                v, u = project(x, y, z, len(quantiles))
                ranges = quantiles[int(min(max(v, 0), len(quantiles) - 1)), int(u)]
                range_m, clear = math.sqrt(x * x + y * y + z * z), 0.0
                for each in ranges:
                    clear += min(max((each - range_m) / CELL_M + 0.5, 0.0), 1.0)
                image[row, column, 1 + channel] = 255 * clear / len(ranges)


@jit()
def _draw_means(image: np.ndarray, places: np.ndarray, values: np.ndarray) -> None:
    sums, counts = np.zeros(image.shape, np.float32), np.zeros(image.shape[:2], np.int32)
    for k in range(len(places)):
        if 0 <= places[k, 0] < len(image) and 0 <= places[k, 1] < len(image):
            row, column = int(places[k, 1]), int(places[k, 0])
            counts[row, column] += 1
            for channel in range(image.shape[2]):
                sums[row, column, channel] += values[k, channel]
    for row, column in zip(*np.nonzero(counts)):  # noqa: B905
        for channel in range(image.shape[2]):
            image[row, column, channel] = 255 * sums[row, column, channel] / counts[row, column]
