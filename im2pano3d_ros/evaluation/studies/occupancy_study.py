"""Scores the predicted occupancy against the truth, and refits its weights."""

import dataclasses
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from im2pano3d_ros.evaluation.exploration.rover import CAMERA_HEIGHT_M
from im2pano3d_ros.evaluation.tables import markdown
from im2pano3d_ros.extrapolator import Extrapolator
from im2pano3d_ros.geometry.grid import FREE, Grid, cell_centers, laid_over, values_at
from im2pano3d_ros.geometry.poses import bearing, wrap
from im2pano3d_ros.planning import hidden
from im2pano3d_ros.planning.occupancy import draw, predict_occupancy
from im2pano3d_ros.planning.views.sightlines import Sightlines
from im2pano3d_ros.sim.camera import DepthCamera, optical_pose
from im2pano3d_ros.sim.working_day import false_share
from im2pano3d_ros.sim.world import CONFIG, World

_CAMERA = DepthCamera(192, 112)
_APART_RAD, _RADIUS_M, _DISC_M = 1.2, 3.0, 3.0


class Cells(NamedTuple):
    """The cells that the first two frames left unobserved or that lie outside their wedge."""

    chance: np.ndarray
    """Predicted, of being occupied."""
    completed: np.ndarray
    """The same, with the completed volume."""
    evidence: np.ndarray
    hidden_evidence: np.ndarray
    distance_m: np.ndarray
    outside_wedge: np.ndarray
    floor: np.ndarray
    """In truth."""
    revealed: np.ndarray
    """Observed free after a full turn."""


def look(extrapolator: Extrapolator, world: World, start: np.ndarray) -> tuple[Cells, np.ndarray]:
    """The cells after two frames; and, after a full turn, the counts of false and of all observed cells."""
    position, yaw = start[:2], start[2]
    poses = [optical_pose(np.append(position, CAMERA_HEIGHT_M), yaw + k * _APART_RAD) for k in range(6)]
    frames = (_CAMERA.capture(world.scene, pose, k, color=False) for k, pose in enumerate(poses))
    extrapolator.reset()
    extrapolator.add(next(frames))
    extrapolator.add(next(frames))
    before, room, volume = extrapolator.snapshot(), extrapolator.predict(), extrapolator.complete()
    for frame in frames:
        extrapolator.add(frame)
    after, occupancy, height = extrapolator.snapshot(), room.occupancy, CONFIG.robot_height
    assert before is not None and after is not None

    layout = Grid(occupancy.observed, occupancy.origin, occupancy.resolution)
    points = cell_centers(layout)
    distance_m = np.linalg.norm(points - position, axis=-1)
    off_axis = np.abs(wrap(bearing(points - position) - yaw - _APART_RAD / 2))
    outside = off_axis > (_APART_RAD + _CAMERA.horizontal_fov) / 2
    kept = (outside & (distance_m <= _RADIUS_M)) | ~(occupancy.observed | np.isnan(occupancy.probability))

    lines = Sightlines.of(room, before.canvas.floor_z, height)
    completed = predict_occupancy(before.grid, before.voids, lines, hidden.floor_odds(volume, height))
    profiles, lows = zip(*(draw(each, lines.center, layout) for each in lines.evidence), strict=True)
    evidence = Grid(np.dstack(profiles), layout.origin + lows[0] * layout.resolution, layout.resolution)
    floor, revealed = world.truth.is_floor(points[kept]), values_at(after.grid, points[kept]) == FREE
    cells = Cells(
        occupancy.probability[kept],
        completed.probability[kept],
        _spread(evidence, layout)[kept],
        _spread(hidden.evidence(volume, height), layout)[kept],
        distance_m[kept],
        outside[kept],
        floor,
        revealed & floor,
    )
    return cells, np.array([false_share(after.grid, world.truth.grid), 1]) * (after.grid.cells >= FREE).sum()


def _spread(evidence: Grid, layout: Grid) -> np.ndarray:
    cells = np.zeros((*layout.cells.shape, evidence.cells.shape[2]), np.float32)
    part, values = laid_over(evidence, layout)
    cells[part] = values
    return cells


def floor_iou(cells: Cells, predicted: np.ndarray) -> float:
    """Against the floor that a full turn reveals. Real floor that stays hidden counts neither way."""
    counted = cells.outside_wedge & (cells.distance_m <= _RADIUS_M) & (cells.revealed | ~cells.floor)
    return float((predicted & cells.revealed)[counted].sum() / (predicted | cells.revealed)[counted].sum())


def reliability(cells: Cells) -> Iterator[list[str]]:
    guessed = (cells.chance > 0) & (cells.chance < 1)
    for low in np.arange(5) / 5:
        within = guessed & (cells.chance > low) & (cells.chance <= low + 0.2)
        if within.any():
            figures = (
                within.sum() / guessed.sum(),
                cells.chance[within].mean(),
                1 - cells.floor[within].mean(),
            )
            yield [f"{low:.1f} to {low + 0.2:.1f}", *(f"{figure:.2f}" for figure in figures)]


def fit(cells: Cells) -> tuple[np.ndarray, np.ndarray]:
    """Logistic regression of the true floor on the panorama's evidence, and then on the volume's."""
    guessed = np.flatnonzero((cells.chance > 0) & (cells.chance < 1))[::5]
    # Far cells are many, but it is the near ones that a robot acts on.
    share = 1 / cells.distance_m[guessed].clip(1) ** 2
    share, floor = share / share.sum(), cells.floor[guessed]

    def regress(evidence: np.ndarray, prior: np.ndarray | float) -> np.ndarray:
        def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
            logit = prior + evidence @ weights
            return share @ (np.logaddexp(0, logit) - floor * logit), share * (expit(logit) - floor) @ evidence

        return minimize(loss, np.zeros(evidence.shape[1]), jac=True).x

    weights = regress(cells.evidence[guessed].astype(float), 0.0)
    return weights, regress(cells.hidden_evidence[guessed].astype(float), cells.evidence[guessed] @ weights)


def _joined(parts: Sequence[Cells]) -> Cells:
    return Cells(*map(np.concatenate, zip(*parts, strict=True)))


def study(
    worlds: Sequence[World], starts: int, weights: str, report: Callable[[str], None], refit: bool
) -> str:
    """Two tables. `report` is told of each world."""
    extrapolator = Extrapolator(dataclasses.replace(CONFIG, max_range=6.0, weights=weights))
    results = []
    for world in worlds:
        parts, counts = zip(
            *(look(extrapolator, world, start) for start in world.starts(starts)), strict=True
        )
        results.append((world.name, _joined(parts), np.sum(counts, axis=0)))
        report(f"Looked round {world.name}")
    _, parts, counts = zip(*results, strict=True)
    results.append(("all", pooled := _joined(parts), np.sum(counts, axis=0)))

    rows = []
    for name, cells, (false, observed) in results:
        guesses = cells.chance < 0.5, cells.completed < 0.5, cells.distance_m < _DISC_M
        rows.append([name, *(f"{floor_iou(cells, each):.2f}" for each in guesses), f"{false / observed:.2%}"])
    texts = [
        markdown(
            ["world", "floor IoU", "with completion", f"a disc of {_DISC_M:g} m", "false observed cells"],
            rows,
        ),
        markdown(
            ["predicted chance", "share of cells", "mean prediction", "truly occupied"], reliability(pooled)
        ),
    ]
    for name, fitted in zip(("FLOOR_WEIGHTS", "HIDDEN_WEIGHTS"), fit(pooled) if refit else (), strict=False):
        texts.append(f"{name} = {fitted.round(2).tolist()}")
    return "\n\n".join(texts)
