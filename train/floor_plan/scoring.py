"""Scores floor-plan weights through the public API: the unseen floor, the robot's own room, and the layout."""

import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.ndimage import distance_transform_edt

from im2pano3d_ros import Extrapolator
from im2pano3d_ros.errors import InputError
from im2pano3d_ros.geometry.grid import FREE, UNKNOWN, Grid, cell_of, center_of, crop, values_at
from im2pano3d_ros.geometry.poses import bearing, optical_pose, wrap
from im2pano3d_ros.mapping.snapshot import Snapshot
from im2pano3d_ros.networks.floor_plan.predictor import FloorPlanPredictor
from im2pano3d_ros.networks.floor_plan.sightings import SightingMemory
from im2pano3d_ros.sim.camera import DepthCamera
from im2pano3d_ros.sim.quick.building import FLOOR, Building, from_scene
from im2pano3d_ros.sim.scene import Scene
from im2pano3d_ros.sim.world import CONFIG, load_world
from im2pano3d_train.evaluation.study import Table
from im2pano3d_train.floor_plan.driving import DriveSampler
from im2pano3d_train.floor_plan.episodes import SOURCES, draw_site
from im2pano3d_train.floor_plan.measures import layout_scores, unseen_scores

_CAMERA, _CAMERA_HEIGHT_M = DepthCamera(96, 56, max_range=CONFIG.max_range), 0.6
_DRIVE_M = _UNSEEN_RADIUS_M = 6.0
_MARGINS_M = np.arange(1, 13) / 4
_ROOM_CAMERA, _ROOM_RANGE_M, _APART_RAD, _ROOM_RADIUS_M = DepthCamera(192, 112), 6.0, 1.2, 3.0
_LARGEST_HOME_M2 = 250.0
_FRAMES_BETWEEN_PREDICTIONS = 12


class ScoredBuilding(NamedTuple):
    """A building to score in. Those with one name are pooled."""

    name: str
    scene: Scene
    floor: Grid
    """bool"""
    building: Building | None
    """None where walls cannot be told from furniture, as in an extruded image."""


def world_cases(folder: Path) -> Iterator[ScoredBuilding]:
    """The meshes (.npz) and the images of floor plans (.png) anywhere under a folder."""
    paths = sorted([*folder.rglob("*.npz"), *folder.rglob("*.png")])
    if not paths:
        raise InputError(f"there are no worlds (.npz) or floor plans (.png) under {folder}")
    for path in paths:
        world = load_world(str(path))
        floor = replace(world.truth.grid, cells=world.truth.grid.cells == FREE)
        yield ScoredBuilding(
            world.name, world.scene, floor, from_scene(world.scene) if path.suffix == ".npz" else None
        )


def held_out_cases(plans: str, count: int) -> Iterator[ScoredBuilding]:
    """Buildings of each kind that training draws, but with other seeds and from the plans that it leaves out."""
    sources = [source for source in SOURCES if plans or not source.startswith("real")]
    for number in range(count):
        site = draw_site(f"held out {number}", plans, True, sources[number % len(sources)])
        floor = site.building.grid(site.building.kinds(CONFIG.robot_height) & FLOOR > 0)
        yield ScoredBuilding(site.source, site.scene, floor, None if site.is_laser_map else site.building)


class Scores:
    """Call `add` with each case, and then `tables`."""

    def __init__(self, weights: str, panorama_weights: str = "") -> None:
        config = replace(CONFIG, floor_plan_weights=weights, weights=panorama_weights)
        self._extrapolator = Extrapolator(config)
        self._predictor = FloorPlanPredictor(config, config.robot_height)
        self._overlaps: dict[str, dict[str, dict[str, np.ndarray]]] = defaultdict(
            lambda: defaultdict(lambda: defaultdict(lambda: np.zeros(2)))
        )
        """For each table, case and method: the sizes of the intersection and the union."""
        self._fifths = np.zeros((3, 5))
        self._rows: dict[str, dict[str, list[dict[str, float]]]] = defaultdict(lambda: defaultdict(list))
        """For each other table and case: rows to take the mean of."""

    def add(self, case: ScoredBuilding, starts: int) -> None:
        routes, rng = DriveSampler(case.floor), np.random.default_rng(0)
        for _ in range(starts):
            poses = routes.drive(rng, _DRIVE_M, 2 * _DRIVE_M, 0)
            self._unseen_floor(case, poses)
            self._own_room(case, poses[0])
        if case.building and routes.area_m2 < _LARGEST_HOME_M2:
            self._layout(case, case.building, routes.drive(rng, 30 + 1.5 * routes.area_m2, 30, 0.8))

    def tables(self) -> dict[str, Table]:
        tables = {}
        for title, cases in self._overlaps.items():
            rows = {
                name: {key: both / max(either, 1) for key, (both, either) in row.items()}
                for name, row in cases.items()
            }
            if margins := [key for key in _mean(rows) if key.startswith("grown")]:
                worse = set(margins) - {max(margins, key=_mean(rows).__getitem__)}
                rows = {
                    name: {key: row[key] for key in row if key not in worse} for name, row in rows.items()
                }
            tables[title] = rows | {"mean": _mean(rows)}
        cells, predicted, occupied = self._fifths
        tables["Calibration of the unseen floor"] = {
            f"{k / 5:.1f} to {k / 5 + 0.2:.1f}": {
                "share of cells": cells[k] / cells.sum(),
                "mean prediction": predicted[k] / cells[k],
                "truly occupied": occupied[k] / cells[k],
            }
            for k in np.flatnonzero(cells)
        }
        for title, lists in self._rows.items():
            means = {name: _mean(dict(enumerate(each))) for name, each in lists.items()}
            tables[title] = means | {"mean": _mean(means)}
        return tables

    def _unseen_floor(self, case: ScoredBuilding, poses: np.ndarray) -> None:
        self._start(CONFIG.max_range)
        snapshot = self._look(case, _CAMERA, poses)
        points = _disc(poses[-1, :2], _UNSEEN_RADIUS_M)
        points = points[values_at(snapshot.grid, points) == UNKNOWN]
        floor, plan = _is_floor(case, points), self._extrapolator.predict(snapshot).floor_plan
        self._rows["Other outputs, where unseen"][case.name].append(
            unseen_scores(plan, points, floor, case.building)
        )
        chances = self._occupied_chances(snapshot, points)
        around = crop(snapshot.grid, *cell_of(snapshot.grid, poses[-1, :2] + [[-10], [10]]))
        gaps = distance_transform_edt(around.cells != FREE) * around.resolution
        gap_m = values_at(replace(around, cells=gaps), points)
        guesses = {name: each < 0.5 for name, each in chances.items()}
        self._count(
            "Unseen floor IoU", case, floor, guesses | {f"grown {m:g} m": gap_m < m for m in _MARGINS_M}
        )
        chance = chances["occupancy"]
        known, fifth = np.isfinite(chance), np.minimum(np.nan_to_num(chance) * 5, 4).astype(int)
        self._fifths += [np.bincount(fifth[known], each[known], 5) for each in (known, chance, ~floor)]

    def _own_room(self, case: ScoredBuilding, start: np.ndarray) -> None:
        """Outside two frames' wedge, against the floor that a full turn reveals. Hidden floor is not counted."""
        self._start(_ROOM_RANGE_M)
        poses = start[:3] + np.outer(np.arange(6), [0, 0, _APART_RAD])
        points = _disc(start[:2], _ROOM_RADIUS_M)
        off_axis = np.abs(wrap(bearing(points - start[:2]) - start[2] - _APART_RAD / 2))
        points = points[off_axis > (_APART_RAD + _ROOM_CAMERA.horizontal_fov) / 2]
        chances = self._occupied_chances(self._look(case, _ROOM_CAMERA, poses[:2]), points)
        floor = _is_floor(case, points)
        counted = ~floor | (values_at(self._look(case, _ROOM_CAMERA, poses[2:], 2).grid, points) == FREE)
        guesses = {name: each[counted] < 0.5 for name, each in chances.items()}
        self._count("The same room's floor IoU", case, floor[counted], guesses | {"a disc": counted[counted]})

    def _layout(self, case: ScoredBuilding, building: Building, poses: np.ndarray) -> None:
        self._start(CONFIG.max_range)
        for first in range(0, len(poses), _FRAMES_BETWEEN_PREDICTIONS):
            snapshot = self._look(case, _CAMERA, poses[first : first + _FRAMES_BETWEEN_PREDICTIONS], first)
            prediction = self._extrapolator.predict()
        floor = center_of(case.floor, np.argwhere(case.floor.cells)[:, ::-1])
        seen = float((values_at(snapshot.grid, floor) != UNKNOWN).mean())
        self._rows["Layout"][case.name].append(
            layout_scores(prediction.layout, building, floor) | {"floor seen": seen}
        )

    def _start(self, max_range: float) -> None:
        self._extrapolator.reset()
        self._extrapolator.configure(max_range=max_range)

    def _look(self, case: ScoredBuilding, camera: DepthCamera, poses: np.ndarray, first: int = 0) -> Snapshot:
        for number, (x, y, yaw) in enumerate(poses[:, :3], first):
            pose = optical_pose((x, y, _CAMERA_HEIGHT_M), yaw)
            self._extrapolator.add(camera.capture(case.scene, pose, number / 2, color=False))
        snapshot = self._extrapolator.snapshot()
        assert snapshot is not None
        return snapshot

    def _occupied_chances(self, snapshot: Snapshot, points: np.ndarray) -> dict[str, np.ndarray]:
        """As `predict` gives them, and then from the network with more and more of its inputs. NaN is no guess."""
        prediction = self._extrapolator.predict(snapshot)
        occupancy, sightings = prediction.occupancy, SightingMemory().update(snapshot, prediction)
        plans = {
            "grid alone": self._predictor(snapshot),
            "+ classes seen": self._predictor(snapshot, None, None, sightings),
            "+ panorama": self._predictor(snapshot, prediction, None, sightings),
            "+ volume": self._predictor(
                snapshot, prediction, self._extrapolator.complete(snapshot), sightings
            ),
        }
        grids = {"occupancy": Grid(occupancy.probability, occupancy.origin, occupancy.resolution)}
        grids |= {name: plan.grid(1 - plan.floor) for name, plan in plans.items()}
        values = {name: values_at(grid, points) for name, grid in grids.items()}
        return {name: np.where(each == UNKNOWN, np.nan, each) for name, each in values.items()}

    def _count(
        self, title: str, case: ScoredBuilding, truth: np.ndarray, guesses: dict[str, np.ndarray]
    ) -> None:
        for name, guess in guesses.items():
            self._overlaps[title][case.name][name] += (guess & truth).sum(), (guess | truth).sum()


def _disc(center: np.ndarray, radius_m: float) -> np.ndarray:
    steps = np.arange(0.05 - radius_m, radius_m, 0.1)
    offsets = np.dstack(np.meshgrid(steps, steps))
    return center + 0.01 + offsets[np.linalg.norm(offsets, axis=2) < radius_m]


def _is_floor(case: ScoredBuilding, points: np.ndarray) -> np.ndarray:
    return values_at(replace(case.floor, cells=case.floor.cells.view(np.int8)), points) == 1


def _mean(rows: dict) -> dict[str, float]:
    columns = {
        key: [row[key] for row in rows.values() if not math.isnan(row[key])]
        for key in next(iter(rows.values()))
    }
    return {key: float(np.mean(values)) if values else math.nan for key, values in columns.items()}
