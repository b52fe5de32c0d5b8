"""What a panorama says of the floor plan: a profile along each of its columns."""

import math
from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy.special import expit

from im2pano3d_ros.classes import Label
from im2pano3d_ros.compiled import jit
from im2pano3d_ros.geometry import skybox
from im2pano3d_ros.networks.panorama.result import QUANTILE_HEIGHT, Panorama

STEP_M, STEPS = 0.1, 80
DISTANCES_M = ((np.arange(STEPS) + 0.5) * STEP_M).astype(np.float32)
BEYOND_WALL_STEPS = 3
"""The profile goes on this far past a wall, so that the wall has a thickness."""

FLOOR_WEIGHTS = np.array([0.61, 4.6, -2.59, 0.71, 0.42, 1.56, 0.78, -2.89, 0.96, 1.17, -0.3], np.float32)
"""Of the logistic model on `evidence`. `im2pano3d study occupancy --fit` refits them."""

_SCALE = skybox.HEIGHT // QUANTILE_HEIGHT
_SOUGHT_ROWS = 4
_FAINTEST = np.float32(0.05)
"""A class that is nowhere likelier than this steers the robot less."""
_LOWEST_OBSTACLE_M = 0.15
_MAX_ERROR_M = 1.5
_LABEL_ERROR_M = 0.5
"""A wrong label counts as much as a surface that is this far off."""


@dataclass(frozen=True, eq=False)
class Sightlines:
    """Arrays of (160 columns, STEPS distances) round `center`."""

    center: np.ndarray
    evidence: tuple[np.ndarray, ...]
    """What `floor` is computed from."""
    floor: np.ndarray
    """Chance that the robot's height band is empty there, with floor beneath."""
    clear: np.ndarray
    """Chance that nothing stands in the band up to there."""
    inside: np.ndarray
    """Chance that the room goes on that far."""
    in_sight: np.ndarray
    """Chance that the place is in the room or in its wall. Where this is low, the panorama says nothing."""
    doubt_m: np.ndarray
    """(160,) expected error, of structure and of labels, of the column's unobserved surfaces."""
    sought: np.ndarray
    """(160,) how likely the column is to hold the class that is sought, where the likeliest has up to 1."""

    @classmethod
    def of(
        cls, panorama: Panorama, floor_z: float, robot_height: float, sought: int | None = None
    ) -> "Sightlines":
        eye = float(panorama.center[2] - floor_z)
        nearest, farthest = _column_extents(
            panorama.range_quantiles, skybox.rays(QUANTILE_HEIGHT), eye, robot_height
        )
        clear, inside = _survival(nearest), _survival(farthest)
        in_sight = shifted(inside, -BEYOND_WALL_STEPS)
        features = (
            np.ones_like(clear),
            clear,
            shifted(clear, -4),
            shifted(clear, 4),
            _visible_floor(panorama.probabilities, eye),
            inside,
            shifted(inside, 6),
            in_sight,
            # Squared, so that a sure surface counts for more than a vague one.
            (shifted(clear, -5) - clear) ** 2,
            (in_sight - inside) ** 2,
            np.broadcast_to(DISTANCES_M / DISTANCES_M[-1], clear.shape),
        )
        floor = expit(sum(weight * feature for weight, feature in zip(FLOOR_WEIGHTS, features, strict=True)))
        heat = np.zeros(len(clear), np.float32) if sought is None else _heat(panorama, sought)
        return cls(panorama.center[:2], features, floor, clear, inside, in_sight, _doubt_m(panorama), heat)


@cache
def profile_cells(side: float) -> np.ndarray:
    """For a square of cells whose middle corner is the viewpoint, where each is in a flat profile; -1 beyond."""
    return _profile_cells(math.ceil(STEPS * STEP_M / side - 1e-6), side)


def shifted(profile: np.ndarray, steps: int) -> np.ndarray:
    return profile.take(np.arange(steps, STEPS + steps), axis=1, mode="clip")


def _visible_floor(probabilities: np.ndarray, eye: float) -> np.ndarray:
    """The chance of the floor's class at the pixel that looks at each place."""
    columns = np.arange(_SCALE // 2, skybox.WIDTH, _SCALE)
    ahead = np.abs(skybox.rays()[skybox.HEIGHT // 2, columns, :2]).max(axis=1)
    rows = skybox.HEIGHT / 2 + skybox.WIDTH / 8 * eye / (ahead[:, None] * DISTANCES_M)
    return probabilities[rows.clip(0, skybox.HEIGHT - 1).astype(np.intp), columns[:, None], Label.FLOOR]


def _doubt_m(panorama: Panorama) -> np.ndarray:
    """Averaged over the rows near the horizon, which are those that a camera's turn would bring into view."""
    pixels = np.s_[skybox.HEIGHT // 3 : -skybox.HEIGHT // 3 : _SCALE, _SCALE // 2 :: _SCALE]
    doubt = np.minimum(panorama.error[pixels], _MAX_ERROR_M) + _LABEL_ERROR_M * panorama.label_error[pixels]
    return np.where(panorama.observed[pixels], 0, doubt).mean(axis=0, dtype=np.float32)


def _heat(panorama: Panorama, label: int) -> np.ndarray:
    """A class has to fill several rows to count. Squaring keeps the many faint columns from outweighing the peak."""
    heat = np.sort(panorama.probabilities[_SCALE // 2 :: _SCALE, _SCALE // 2 :: _SCALE, label], axis=0)
    heat = heat[-_SOUGHT_ROWS:].mean(axis=0)
    return (heat / max(heat.max(), _FAINTEST)) ** 2


@jit()
def _column_extents(
    quantiles: np.ndarray, rays: np.ndarray, eye: float, robot_height: float
) -> tuple[np.ndarray, np.ndarray]:
    """For each column and quantile, the distance to the first thing in the band, and to the farthest surface.

    A column's pixels err together, as a wall is nearer or farther all the way up, so each quantile is
    read as one possible room. The farthest surface is the wall above the furniture, or what lies past a door.
    """
    rows, columns, levels = quantiles.shape
    nearest, farthest = np.full((columns, levels), np.inf), np.zeros((columns, levels))
    for row in range(rows):
        for column in range(columns):
            x, y, z = rays[row, column]
            level_share = math.sqrt(x * x + y * y)
            for k in range(levels):
                range_m = quantiles[row, column, k]
                farthest[column, k] = max(farthest[column, k], range_m * level_share)
                if min(_LOWEST_OBSTACLE_M, robot_height / 2) < eye + range_m * z < robot_height:
                    nearest[column, k] = min(nearest[column, k], range_m * level_share)
    return np.minimum(nearest, farthest), farthest


@jit()
def _survival(samples: np.ndarray) -> np.ndarray:
    """The share of each column's equally likely distances beyond each step, each blurred by a tenth of itself."""
    share = np.zeros((len(samples), STEPS), np.float32)
    for column in range(len(samples)):
        for sample in samples[column]:
            slope = np.float32(1 / (STEP_M + 0.1 * sample))
            first, shares = np.float32(0.5 + sample * slope), share[column]
            for step in range(STEPS):
                shares[step] += min(max(first - DISTANCES_M[step] * slope, np.float32(0)), np.float32(1))
    return share / np.float32(samples.shape[1])


@jit()
def _profile_cells(half: int, side: float) -> np.ndarray:
    places = np.full((2 * half, 2 * half), -1, np.int32)
    for row in range(2 * half):
        for column in range(2 * half):
            x, y = (column + 0.5 - half) * side, (row + 0.5 - half) * side
            step = int(math.sqrt(x * x + y * y) / STEP_M)
            if step < STEPS:
                places[row, column] = int(skybox.project(x, y, 0.0, QUANTILE_HEIGHT)[1]) * STEPS + step
    return places
