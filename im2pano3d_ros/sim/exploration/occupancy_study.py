"""Scores the predicted occupancy against the truth, and refits its weights.

python -m im2pano3d_ros.sim.exploration.occupancy_study WORLD... [--starts N] [--fit]
"""

import argparse
import dataclasses
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from im2pano3d_ros.extrapolator import Extrapolator
from im2pano3d_ros.mapping.snapshot import FREE, Grid
from im2pano3d_ros.planning.occupancy import draw
from im2pano3d_ros.planning.plane import bearing, cell_centers, cut, values_at, wrap
from im2pano3d_ros.planning.sightlines import Sightlines
from im2pano3d_ros.sim.camera import DepthCamera, optical_pose
from im2pano3d_ros.sim.endurance import false_share
from im2pano3d_ros.sim.exploration.comparison import markdown
from im2pano3d_ros.sim.exploration.rover import CAMERA_HEIGHT_M
from im2pano3d_ros.sim.exploration.world import CONFIG, World, load_world

_CAMERA = DepthCamera(192, 112)
_APART_RAD, _RADIUS_M, _DISC_M = 1.2, 3.0, 3.0


class Cells(NamedTuple):
    """The cells that the first two frames left unobserved or that lie outside their wedge."""

    chance: np.ndarray
    """Predicted, of being occupied."""
    evidence: np.ndarray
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
    room = extrapolator.predict()
    for frame in frames:
        extrapolator.add(frame)
    snapshot, occupancy = extrapolator.snapshot(), room.occupancy
    assert snapshot is not None

    points = cell_centers(Grid(occupancy.observed, occupancy.origin, occupancy.resolution))
    distance_m = np.linalg.norm(points - position, axis=-1)
    outside = (
        np.abs(wrap(bearing(points - position) - yaw - _APART_RAD / 2))
        > (_APART_RAD + _CAMERA.horizontal_fov) / 2
    )
    lines = Sightlines.of(room, 0.0, CONFIG.robot_height)
    layout = Grid(occupancy.observed, occupancy.origin, occupancy.resolution)
    drawn = (draw(each, lines.center, layout) for each in lines.evidence)
    evidence = np.dstack([cut(cells, -low, distance_m.shape[::-1] - low, np.nan) for cells, low in drawn])
    scored = outside & (distance_m <= _RADIUS_M)
    kept = scored | ~(occupancy.observed | np.isnan(occupancy.probability))
    floor, revealed = world.truth.is_floor(points[kept]), values_at(snapshot.grid, points[kept]) == FREE
    cells = Cells(
        occupancy.probability[kept], evidence[kept], distance_m[kept], outside[kept], floor, revealed & floor
    )
    return cells, np.array([false_share(snapshot.grid, world.truth.grid), 1]) * (
        snapshot.grid.cells >= FREE
    ).sum()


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


def fit(cells: Cells) -> np.ndarray:
    """Logistic regression of the true floor on the evidence."""
    guessed = np.flatnonzero((cells.chance > 0) & (cells.chance < 1) & ~np.isnan(cells.evidence[:, 0]))[::5]
    evidence, floor = cells.evidence[guessed].astype(float), cells.floor[guessed]
    # Far cells are many, but it is the near ones that a robot acts on.
    share = 1 / cells.distance_m[guessed].clip(1) ** 2
    share /= share.sum()

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        logit = evidence @ weights
        return share @ (np.logaddexp(0, logit) - floor * logit), share * (expit(logit) - floor) @ evidence

    return minimize(loss, np.zeros(evidence.shape[1]), jac=True).x


def _joined(parts: Sequence[Cells]) -> Cells:
    return Cells(*map(np.concatenate, zip(*parts, strict=True)))


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("worlds", nargs="+", metavar="WORLD", help="as for im2pano3d explore")
    parser.add_argument("--starts", type=int, default=20)
    parser.add_argument("--weights", default="")
    parser.add_argument("--fit", action="store_true", help="also print FLOOR_WEIGHTS for these worlds")
    options = parser.parse_args(argv)
    extrapolator = Extrapolator(dataclasses.replace(CONFIG, max_range=6.0, weights=options.weights))
    results = {}
    for world in map(load_world, options.worlds):
        parts, counts = zip(
            *(look(extrapolator, world, start) for start in world.starts(options.starts)), strict=True
        )
        results[world.name] = _joined(parts), np.sum(counts, axis=0)
    parts, counts = zip(*results.values(), strict=True)
    results["all"] = (pooled := _joined(parts)), np.sum(counts, axis=0)

    rows = [["world", "floor IoU", f"a disc of {_DISC_M:g} m", "false observed cells"], ["---"] * 4]
    for name, (cells, (false, observed)) in results.items():
        ious = floor_iou(cells, cells.chance < 0.5), floor_iou(cells, cells.distance_m < _DISC_M)
        rows.append([name, *(f"{iou:.2f}" for iou in ious), f"{false / observed:.2%}"])
    header = ["predicted chance", "share of cells", "mean prediction", "truly occupied"]
    print(markdown(rows), markdown([header, ["---"] * 4, *reliability(pooled)]), sep="\n\n")
    if options.fit:
        print(f"\nFLOOR_WEIGHTS = {fit(pooled).round(2).tolist()}")


if __name__ == "__main__":
    main()
