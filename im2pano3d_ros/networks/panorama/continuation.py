"""Planes that were seen, carried on into the unseen part as guesses for the network to accept or reject.

All of it works on a canvas that is turned to its walls. A guess is (nx, ny, nz, distance, remoteness), where
remoteness runs from 0 at the pixel that showed the plane to 1 where there is no evidence.
"""

import numpy as np

from im2pano3d_ros.compiled import inline, kernel

GUESSES = ("floor or ceiling", "nearest surface", "wall on the left", "wall on the right")
_USUAL_CEILING_M = 2.6
_SNAP_COS = 0.95
_NO_WAY = 9999


def continue_planes(
    range_m: np.ndarray, normals: np.ndarray, rays: np.ndarray, above_floor_m: float
) -> np.ndarray:
    """(4, 5, H / 2, W / 2): the `GUESSES` for each block of 2 x 2 pixels."""
    rows, columns = range_m.shape[0] // 2, range_m.shape[1] // 2
    guesses = np.zeros((len(GUESSES), 5, rows, columns), np.float32)
    guesses[:, 3], guesses[:, 4] = 2.0, 1.0
    _floor_and_ceiling(range_m, normals, rays, above_floor_m, guesses[0])
    steps, source = np.full((2, rows, columns), _NO_WAY, np.int32)
    _nearest_surface(range_m, normals, rays, steps, source, guesses[1])
    walls = np.zeros((columns, 4), np.float32)
    _column_walls(range_m, normals, rays, np.empty((3, 2 * len(range_m)), np.float32), walls)
    _carry_sideways(walls, 1, guesses[2])
    _carry_sideways(walls, -1, guesses[3])
    return guesses


@inline
def _plane(
    nx: float, ny: float, nz: float, ray: np.ndarray | tuple[float, float, float], range_m: float
) -> tuple[float, float, float, float]:
    """The plane through a point. A normal near an axis is put on it, since noise grows when a plane is extended."""
    if max(abs(nx), abs(ny), abs(nz)) > _SNAP_COS:
        nx, ny, nz = np.rint(nx), np.rint(ny), np.rint(nz)
    return (
        np.float64(nx),
        np.float64(ny),
        np.float64(nz),
        max(-(nx * ray[0] + ny * ray[1] + nz * ray[2]) * range_m, 0.02),
    )


def _floor_and_ceiling(
    range_m: np.ndarray, normals: np.ndarray, rays: np.ndarray, above_floor_m: float, guess: np.ndarray
) -> None:
    z, up = range_m[:, ::2] * rays[:, ::2, 2], normals[:, ::2, 2]
    floor_count = np.count_nonzero((up > 0.9) & (abs(z + above_floor_m) < 0.08))
    heights = z[(up < -0.9) & (z + above_floor_m > 2.05)]
    count, highest = len(heights), z.max(initial=0)
    ceiling = np.median(heights) if count >= 4 else max(_USUAL_CEILING_M - above_floor_m, highest)
    horizon = guess.shape[1] // 2
    guess[2, :horizon], guess[3, :horizon], guess[4, :horizon] = (
        -1,
        max(ceiling, 0.2),
        8 / (8 + count * (count >= 4)),
    )
    guess[2, horizon:], guess[3, horizon:], guess[4, horizon:] = 1, above_floor_m, 8 / (8 + floor_count)


@kernel
def _nearest_surface(
    range_m: np.ndarray,
    normals: np.ndarray,
    rays: np.ndarray,
    steps: np.ndarray,
    source: np.ndarray,
    guess: np.ndarray,
) -> None:
    rows, columns = steps.shape
    for row in range(2 * rows):
        for column in range(2 * columns):
            if range_m[row, column] > 0:
                steps[row // 2, column // 2], source[row // 2, column // 2] = 0, row * 2 * columns + column
    for way in 1, -1:
        for row in range(0 if way > 0 else rows - 1, rows if way > 0 else -1, way):
            above = min(max(row - way, 0), rows - 1)
            for column in range(columns):
                if steps[above, column] + 1 < steps[row, column]:
                    steps[row, column], source[row, column] = steps[above, column] + 1, source[above, column]
            # Twice round, to get across the seam.
            last = 0 if way < 0 else columns - 1
            for lap in range(2 * columns):
                column = lap % columns if way > 0 else columns - 1 - lap % columns
                if steps[row, last] + 1 < steps[row, column]:
                    steps[row, column], source[row, column] = steps[row, last] + 1, source[row, last]
                last = column
    for row in range(rows):
        for column in range(columns):
            if steps[row, column] < _NO_WAY:
                i, j = divmod(source[row, column], 2 * columns)
                plane = _plane(
                    normals[i, j, 0], normals[i, j, 1], normals[i, j, 2], rays[i, j], range_m[i, j]
                )
                for k in range(4):
                    guess[k, row, column] = plane[k]
                guess[4, row, column] = steps[row, column] / (steps[row, column] + columns / 16)


@inline
def _median(values: np.ndarray) -> float:
    """Of a few values, odd in number. `np.median` takes seconds to compile."""
    median = -np.inf
    for value in values:
        below = 0
        for at in range(len(values)):
            below += values[at] < value
        median = value if 2 * below < len(values) and value > median else median
    return median


@kernel
def _column_walls(
    range_m: np.ndarray, normals: np.ndarray, rays: np.ndarray, scratch: np.ndarray, walls: np.ndarray
) -> None:
    """Each of `walls` becomes the upright plane at the top of a pair of columns. Furniture stands lower."""
    distances, rows, columns = scratch[0], scratch[1], scratch[2]
    for pair in range(len(walls)):
        count = 0
        for row in range(len(range_m)):
            for column in 2 * pair, 2 * pair + 1:
                if range_m[row, column] > 0 and abs(normals[row, column, 2]) < 0.4:
                    distances[count] = range_m[row, column] * np.sqrt(1 - rays[row, column, 2] ** 2)
                    rows[count], columns[count] = row, column
                    count += 1
        if count < 4:
            continue
        middle = _median(distances[: max(count // 3, 3) | 1])
        nx = ny = x = y = agreeing = 0.0
        for k in range(count):
            if abs(distances[k] - middle) < 0.06 * middle:
                i, j = int(rows[k]), int(columns[k])
                nx, ny, agreeing = nx + normals[i, j, 0], ny + normals[i, j, 1], agreeing + 1
                x, y = x + rays[i, j, 0] * range_m[i, j], y + rays[i, j, 1] * range_m[i, j]
        if agreeing >= 3:
            length = np.hypot(nx, ny) + 1e-9
            for k, value in enumerate(_plane(nx / length, ny / length, 0.0, (x, y, 0.0), 1 / agreeing)):
                walls[pair, k] = value


@kernel
def _carry_sideways(walls: np.ndarray, way: int, guess: np.ndarray) -> None:
    columns, source, steps = len(walls), -1, 0
    for lap in range(2 * columns):
        column = (lap * way) % columns
        source, steps = (column, 0) if walls[column, 3] > 0 else (source, steps + 1)
        if source >= 0 and lap >= columns:
            for row in range(guess.shape[1]):
                for k in range(4):
                    guess[k, row, column] = walls[source, k]
                guess[4, row, column] = steps / (steps + columns / 8)
