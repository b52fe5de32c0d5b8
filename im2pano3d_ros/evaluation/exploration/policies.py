"""The policies that are compared. All but the nearest frontier are the shipped planner, told more or less."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from im2pano3d_ros.classes import CLASS_NAMES, ROOM_TYPES, UNLABELLED, Label
from im2pano3d_ros.evaluation.exploration.frontier import NearestFrontier
from im2pano3d_ros.evaluation.exploration.perception import CameraPerception, Perception
from im2pano3d_ros.geometry.grid import FREE, UNKNOWN, cut, laid_over
from im2pano3d_ros.mapping.snapshot import Snapshot
from im2pano3d_ros.networks.floor_plan.result import FloorPlan
from im2pano3d_ros.planning.planner import Planner
from im2pano3d_ros.planning.results import NextView
from im2pano3d_ros.sim.world import CONFIG, World

POLICIES = {
    "explore": ("frontier", "no-prediction", "constant-error", "ours", "ours-completed", "true-map"),
    "find": ("no-prediction", "no-seeking", "ours", "true-map"),
    "drive": ("no-prediction", "ours", "true-map"),
}
"""By errand."""
BASELINES = "frontier", "no-prediction", "no-seeking"

_CELLS = 4
"""Of the truth, along one of a floor plan."""


def view_policy(name: str, perception: Perception) -> Callable[[Snapshot], NextView | None]:
    sought = "" if perception.sought is None else CLASS_NAMES[perception.sought]
    config = replace(CONFIG, seek_class="" if name in BASELINES else sought)
    if name == "frontier":
        return NearestFrontier(config).choose
    if not (isinstance(perception, CameraPerception) and name in ("ours", "ours-completed", "no-seeking")):
        planner, floor_plan = Planner(config), floor_plan_source(name, perception)
        return lambda snapshot: planner.plan(snapshot, floor_plan(snapshot)).next_view
    extrapolator = perception.extrapolator
    extrapolator.configure(seek_class=config.seek_class)

    def choose(snapshot: Snapshot) -> NextView | None:
        view = extrapolator.predict(snapshot).next_view
        if name == "ours-completed":
            # As in the node, the plan gets a volume that is a little older than its panorama.
            extrapolator.complete(snapshot)
        return view

    return choose


def floor_plan_source(name: str, perception: Perception) -> Callable[[Snapshot], FloorPlan | None]:
    if name == "no-prediction":
        return lambda _: None
    if name == "constant-error":
        return lambda snapshot: _with_constant_error(perception.floor_plan(snapshot), snapshot)
    if name == "true-map":
        truth = true_floor_plan(perception.world)
        return lambda _: truth
    return perception.floor_plan


def true_floor_plan(world: World) -> FloorPlan:
    truth = world.truth.grid
    size, labels = -(-np.array(truth.cells.shape[::-1]) // _CELLS), np.zeros(truth.cells.shape, np.uint8)
    part, found = laid_over(world.building.grid(world.building.labels), truth)
    labels[part] = np.where(truth.cells[part] == FREE, np.uint8(Label.FLOOR), found)

    def share(cells: np.ndarray) -> np.ndarray:
        blocks = cut(cells, np.zeros(2, int), size * _CELLS, False).reshape(size[1], _CELLS, size[0], _CELLS)
        return blocks.mean(axis=(1, 3), dtype=np.float32)

    floor, wall = share(truth.cells == FREE), share(labels == Label.WALL)
    return FloorPlan(
        origin=truth.origin,
        resolution=_CELLS * truth.resolution,
        covered=np.ones(floor.shape, bool),
        floor=floor,
        wall=wall,
        furniture=share((labels > Label.WALL) & (labels != UNLABELLED)),
        door=np.zeros_like(floor),
        room_type=np.zeros((*floor.shape, len(ROOM_TYPES)), np.float32),
        classes=np.dstack([share(labels == label) for label in range(len(CLASS_NAMES))]),
        error=np.zeros_like(floor),
    )


def _with_constant_error(plan: FloorPlan, snapshot: Snapshot) -> FloorPlan:
    """Its mean over the unknown cells."""
    unknown = plan.covered.copy()
    part, states = laid_over(snapshot.grid, plan.grid(plan.floor))
    unknown[part] &= states == UNKNOWN
    return replace(plan, error=plan.covered * plan.error[unknown].mean())
