"""Straight lines along the ridges of a raster. Lengths are in cells, and points are (column, row)."""

import math

import numpy as np
from scipy.ndimage import map_coordinates

from im2pano3d_ros.compiled import jit
from im2pano3d_ros.geometry.grid import OCCUPIED, Grid
from im2pano3d_ros.geometry.segments import segment_distance
from im2pano3d_ros.networks.floor_plan.window import CELL_M, wall_yaw

_RIDGE, _FULL_RIDGE = 0.24, 0.65
"""The thickness at which a ridge begins to count as a wall, and past which it counts no more."""
_FLANK_WEIGHT = 0.4
"""A blur is no wall, so this share of what lies beside a ridge is taken from it."""
_LONG_SCORE, _SLANTED_SCORE, _SHORT_SCORE = 3.2, 2.1, 0.7
"""The least scores of lines. A clear wall scores about 0.4 for each cell of its length."""
_LEAST_SLANT_RAD = 0.15
_SAME_WALL = 1.6
"""A line within this distance of a stronger one is the same wall."""
_CORNER_REACH = 2.0
_SLANTS = 4
"""The most directions that are tried besides the raster's own."""


def find_lines(thickness: np.ndarray) -> np.ndarray:
    """(N, 2, 2) ends of the lines in a raster of each cell's share of wall, with their corners closed."""
    rest = thickness.astype(np.float32)
    # Short lines come last, or they would make a staircase of a slanted wall.
    lines = _take_lines(rest, np.zeros((0, 2, 2)), 0.0, _LONG_SCORE)
    for _ in range(_SLANTS):
        left, before = Grid((rest > _RIDGE) * np.int8(OCCUPIED), np.zeros(2), CELL_M), len(lines)
        yaw = wall_yaw(left, np.zeros(2), CELL_M * max(rest.shape))
        lines = _take_lines(rest, lines, yaw * (abs(yaw) > _LEAST_SLANT_RAD), _SLANTED_SCORE)
        if len(lines) == before:
            break
    return close_corners(_take_lines(rest, lines, 0.0, _SHORT_SCORE))


def _take_lines(rest: np.ndarray, lines: np.ndarray, yaw: float, least_score: float) -> np.ndarray:
    """`lines`, and then those along and across `yaw`, which are erased from `rest`."""
    found = [run for turn in (0, math.pi / 2) for run in _runs_along(rest, yaw + turn, least_score)]
    before = len(lines)
    for _, line in sorted(found, key=lambda run: -run[0]):
        lines = np.concatenate([lines, _new_part(line, lines)])
    _erase(rest, lines[before:], _SAME_WALL)
    return lines


def points_along(line: np.ndarray, step: float = 0.5) -> np.ndarray:
    """(N, 2) the middles of equal pieces of a line, each at most `step` long."""
    count = max(math.ceil(math.dist(*line) / step), 1)
    return line[0] + (np.arange(count)[:, None] + 0.5) / count * (line[1] - line[0])


def sample(raster: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Bilinear, and 0 outside the raster."""
    return map_coordinates(raster, [points[..., 1] - 0.5, points[..., 0] - 0.5], np.float32, order=1)


def _runs_along(thickness: np.ndarray, yaw: float, least_score: float) -> list[tuple[float, np.ndarray]]:
    """The score and the ends of each stretch of ridge that runs in one direction."""
    cells = np.argwhere(thickness > _RIDGE / 4)[:, ::-1] + 0.5
    if not len(cells):
        return []
    axes = np.array([[math.cos(yaw), math.sin(yaw)], [-math.sin(yaw), math.cos(yaw)]])
    low, high = np.floor((cells @ axes.T).min(axis=0)) - 3.5, (cells @ axes.T).max(axis=0) + 5
    turned = sample(thickness, np.dstack(np.meshgrid(*map(np.arange, low, high))) @ axes)
    wide = np.pad(turned, ((3, 3), (0, 0)))
    shifted = [wide[k : k + len(turned)] for k in range(7)]
    ridge = sum(shifted[2:5]) - _FLANK_WEIGHT * 1.5 * np.minimum(sum(shifted[:2]), sum(shifted[5:]))
    # The last term prefers the middle of a thick wall, where the capped ridge is flat.
    scores = np.minimum(ridge, _FULL_RIDGE) - _RIDGE + 0.05 * turned
    return [
        (score, (low + _fitted(turned, row, first, stop)) @ axes)
        for score, row, first, stop in _best_runs(scores, least_score)
    ]


def _fitted(turned: np.ndarray, row: int, first: int, stop: int) -> np.ndarray:
    """The ends of a run, moved to the middle of its ridge. A long one may lean, as walls do after drift."""
    band, along = turned[max(row - 1, 0) : row + 2, first:stop], np.arange(first, stop)
    weights, ends = band.sum(axis=0) + 1e-6, np.array([first - 0.5, stop - 0.5])
    across = max(row - 1, 0) + np.arange(len(band)) @ band / weights
    weights = np.minimum(weights, _FULL_RIDGE)
    slope, offset = np.polyfit(along, across, 1, w=weights)
    level = np.average(across, weights=weights)
    leaning_miss, level_miss = (weights @ np.abs(across - fit) for fit in (offset + slope * along, level))
    # A wall with a step in it also fits a slope, but not much better.
    if len(along) < 10 or abs(slope) * len(along) < 0.6 or leaning_miss > 0.4 * level_miss:
        slope, offset = 0, level
    return np.column_stack([ends, offset + slope * ends])


def _new_part(line: np.ndarray, lines: np.ndarray) -> np.ndarray:
    """The line, or none if it mostly follows those that are there."""
    is_new = ~is_near(points_along(line), lines, _SAME_WALL)
    return line[None] if is_new.sum() >= 2 and is_new.mean() > 0.3 else np.zeros((0, 2, 2))


def close_corners(lines: np.ndarray) -> np.ndarray:
    """Move each end to where its line meets another, if that is near both."""
    lengths = np.linalg.norm(lines[:, 1] - lines[:, 0], axis=1)
    directions = (lines[:, 1] - lines[:, 0]) / lengths[:, None]
    normals, closed = directions[:, ::-1] * [-1, 1], lines.copy()
    for number, end in np.ndindex(len(lines), 2):
        point, sines = lines[number, end], normals @ directions[number]
        crosses = np.abs(sines) > 0.3
        steps = ((lines[:, 0] - point) * normals).sum(axis=1) / np.where(crosses, sines, 1)
        meetings = point + steps[:, None] * directions[number]
        beyond = np.abs(((meetings - lines.mean(axis=1)) * directions).sum(axis=1)) - lengths / 2
        misses = np.where(crosses & (beyond < _CORNER_REACH), np.abs(steps), np.inf)
        if misses.min() < min(_CORNER_REACH, lengths[number] / 2):
            closed[number, end] = meetings[misses.argmin()]
    return closed


@jit()
def _best_runs(scores: np.ndarray, least: float) -> list[tuple[float, int, int, int]]:
    """(sum, row, first, stop) of runs along rows, best first. Each hides the two rows on either side of it."""
    rows, columns = scores.shape
    best, spans, stale = np.zeros(rows), np.zeros((rows, 2), np.int64), np.ones(rows, np.bool_)
    found: list[tuple[float, int, int, int]] = []
    while True:
        for row in np.flatnonzero(stale):
            best[row], total, first, peak = 0, 0.0, 0, 0.0
            for column in range(columns):
                total += scores[row, column]
                peak = max(peak, total)
                # A gap of three empty cells ends a run, however long it is.
                if total <= 0 or peak - total > 2.5 * _RIDGE:
                    total, first, peak = 0.0, column + 1, 0.0
                elif total > best[row]:
                    best[row], spans[row, 0], spans[row, 1] = total, first, column + 1
        top = int(best.argmax())
        if best[top] < least:
            return found
        found.append((best[top], top, spans[top, 0], spans[top, 1]))
        stale[:] = False
        for near in range(max(top - 2, 0), min(top + 3, rows)):
            stale[near] = True
            for column in range(spans[top, 0], spans[top, 1]):
                scores[near, column] = -10


@jit()
def is_near(points: np.ndarray, lines: np.ndarray, reach: float) -> np.ndarray:
    """Whether each point is within `reach` of a line."""
    near = np.zeros(len(points), np.bool_)
    left, right = points[:, 0].min() - reach, points[:, 0].max() + reach
    bottom, top = points[:, 1].min() - reach, points[:, 1].max() + reach
    for line in lines:
        x, y, dx, dy = line[0, 0], line[0, 1], line[1, 0] - line[0, 0], line[1, 1] - line[0, 1]
        if max(x, x + dx) < left or min(x, x + dx) > right or max(y, y + dy) < bottom or min(y, y + dy) > top:
            continue
        for k in range(len(points)):
            near[k] |= segment_distance(points[k, 0] - x, points[k, 1] - y, dx, dy) <= reach
    return near


def near_lines(shape: tuple[int, ...], lines: np.ndarray, reach: float) -> np.ndarray:
    """bool raster: the cell's centre is within `reach` of a line."""
    kept = np.ones(shape, np.float32)
    _erase(kept, lines, reach)
    return kept == 0


@jit()
def _erase(raster: np.ndarray, lines: np.ndarray, reach: float) -> None:
    for line in lines:
        x, y, dx, dy = line[0, 0], line[0, 1], line[1, 0] - line[0, 0], line[1, 1] - line[0, 1]
        for row in range(
            max(int(min(y, y + dy) - reach), 0), min(int(max(y, y + dy) + reach) + 1, len(raster))
        ):
            for column in range(
                max(int(min(x, x + dx) - reach), 0), min(int(max(x, x + dx) + reach) + 1, raster.shape[1])
            ):
                if segment_distance(column + 0.5 - x, row + 0.5 - y, dx, dy) <= reach:
                    raster[row, column] = 0
