"""What a panorama says of the floor plan: a profile along each of its columns."""

import math
from dataclasses import dataclass

import numpy as np
from numba import njit
from scipy.special import expit

from im2pano3d_ros.classes import Label
from im2pano3d_ros.mapping import skybox
from im2pano3d_ros.networks.panorama import QUANTILE_HEIGHT, Panorama

STEP_M, STEPS = 0.1, 80
DISTANCES_M = ((np.arange(STEPS) + 0.5) * STEP_M).astype(np.float32)
BEYOND_WALL_STEPS = 3
"""The profile goes on this far past a wall, so that the wall has a thickness."""

FLOOR_WEIGHTS = np.array([-0.16, 4.83, -2.31, 0.51, 0.19, 1.44, 0.67, -2.05, 1.01, 0.9, -0.22], np.float32)
"""Of the logistic model on `evidence`. `sim.exploration.occupancy_study --fit` refits them."""

_LOWEST_OBSTACLE_M = 0.15
_MAX_ERROR_M = 1.5
_LABEL_ERROR_M = 0.5
"""A wrong label counts as much as a surface that is this far off."""


@dataclass(frozen=True, eq=False)
class Sightlines:
    """Arrays of (160 columns, STEPS distances) round `center`."""

    center: np.ndarray
    evidence: np.ndarray
    """(160, STEPS, features) that `floor` is computed from."""
    floor: np.ndarray
    """Chance that the robot's height band is empty there, with floor beneath."""
    clear: np.ndarray
    """Chance that nothing stands in the band up to there."""
    inside: np.ndarray
    """Chance that the room goes on that far."""
    in_sight: np.ndarray
    """Chance that the place is in the room or in its wall. Where this is low, the panorama says nothing."""
    doubt_m: np.ndarray
    """Expected error, of structure and of labels, of the column's unobserved surfaces."""

    @classmethod
    def of(cls, panorama: Panorama, floor_z: float, robot_height: float) -> "Sightlines":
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
        evidence = np.stack(features, axis=-1)
        doubt_m = np.broadcast_to(_doubt_m(panorama)[:, None], clear.shape)
        return cls(
            panorama.center[:2], evidence, expit(evidence @ FLOOR_WEIGHTS), clear, inside, in_sight, doubt_m
        )

    def sample(
        self,
        profiles: np.ndarray,
        origin: np.ndarray,
        shape: tuple[int, int],
        side: float,
        least_in_sight: float = 0.5,
    ) -> np.ndarray:
        """Draw (160, STEPS, N) profiles on a grid of square cells; NaN behind the likely walls."""
        x, y = origin + side / 2 - self.center
        return _sample(profiles, self.in_sight > least_in_sight, x, y, shape[0], shape[1], side)


def shifted(profile: np.ndarray, steps: int) -> np.ndarray:
    return profile[:, (np.arange(STEPS) + steps).clip(0, STEPS - 1)]


def _visible_floor(probabilities: np.ndarray, eye: float) -> np.ndarray:
    """The chance of the floor's class at the pixel that looks at each place."""
    scale = skybox.HEIGHT // QUANTILE_HEIGHT
    columns = np.arange(scale // 2, skybox.WIDTH, scale)
    ahead = np.abs(skybox.rays()[skybox.HEIGHT // 2, columns, :2]).max(axis=1)
    rows = skybox.HEIGHT / 2 + skybox.WIDTH / 8 * eye / (ahead[:, None] * DISTANCES_M)
    return probabilities[rows.clip(0, skybox.HEIGHT - 1).astype(np.intp), columns[:, None], Label.FLOOR]


def _doubt_m(panorama: Panorama) -> np.ndarray:
    """Averaged over the rows near the horizon, which are those that a camera's turn would bring into view."""
    scale = skybox.HEIGHT // QUANTILE_HEIGHT
    pixels = np.s_[skybox.HEIGHT // 3 : -skybox.HEIGHT // 3 : scale, scale // 2 :: scale]
    doubt = np.minimum(panorama.error[pixels], _MAX_ERROR_M) + _LABEL_ERROR_M * panorama.label_error[pixels]
    return np.where(panorama.observed[pixels], 0, doubt).mean(axis=0, dtype=np.float32)


@njit(cache=True, nogil=True)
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


@njit(cache=True, nogil=True)
def _survival(samples: np.ndarray) -> np.ndarray:
    """The share of each column's equally likely distances beyond each step, each blurred by a tenth of itself."""
    share = np.zeros((len(samples), STEPS), np.float32)
    for column in range(len(samples)):
        for sample in samples[column]:
            slope = 1 / (STEP_M + 0.1 * sample)
            for step in range(STEPS):
                share[column, step] += min(max(0.5 + (sample - (step + 0.5) * STEP_M) * slope, 0.0), 1.0)
    return share / np.float32(samples.shape[1])


@njit(cache=True, nogil=True)
def _sample(
    profiles: np.ndarray, in_sight: np.ndarray, x0: float, y0: float, rows: int, columns: int, side: float
) -> np.ndarray:
    drawn = np.full((rows, columns, profiles.shape[2]), np.nan, np.float32)
    for row in range(rows):
        for column in range(columns):
            x, y = x0 + column * side, y0 + row * side
            step = int(math.sqrt(x * x + y * y) / STEP_M)
            if step >= STEPS:
                continue
            line = int(skybox.project(x, y, 0.0, QUANTILE_HEIGHT)[1])
            if in_sight[line, step]:
                for k in range(profiles.shape[2]):
                    drawn[row, column, k] = profiles[line, step, k]
    return drawn
