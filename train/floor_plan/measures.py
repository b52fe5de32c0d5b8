"""Measures of a layout, and of a floor plan's classes, room types and error, against a building's truth."""

import math

import numpy as np
from matplotlib.path import Path
from scipy.ndimage import binary_dilation, label
from scipy.spatial import cKDTree
from scipy.stats import rankdata

from im2pano3d_ros.classes import ROOM_TYPES, UNLABELLED, Label
from im2pano3d_ros.geometry.grid import cell_of, center_of, values_at
from im2pano3d_ros.networks.floor_plan.result import FloorPlan
from im2pano3d_ros.planning.layout.lines import points_along
from im2pano3d_ros.planning.layout.result import Layout
from im2pano3d_ros.sim.quick.building import Building
from im2pano3d_ros.sim.world import CONFIG

_WALL_TOLERANCE_M = 0.2


def unseen_scores(
    plan: FloorPlan, points: np.ndarray, is_floor: np.ndarray, building: Building | None
) -> dict[str, float]:
    """Over (N, 2) unseen points in the plan. A class's baseline ranks them by their chance of being indoors."""
    cells = tuple(cell_of(plan.grid(plan.floor), points).T[::-1])
    labels = (
        values_at(building.grid(building.labels.view(np.int8)), points) if building else np.zeros(len(points))
    )
    scores = {
        "expected error": plan.error[cells].mean(),
        "true error": np.abs(plan.floor[cells] - is_floor).mean(),
    }
    for name in Label.BED, Label.SOFA:
        scores[f"{name.name.lower()} AUC"] = _area_under_curve(plan.classes[cells][:, name], labels == name)
        scores[f"{name.name.lower()} baseline"] = _area_under_curve(
            (plan.floor + plan.furniture)[cells], labels == name
        )
    types = _room_types(building, points) if building else np.full(len(points), UNLABELLED)
    is_right = (plan.room_type[cells].argmax(axis=1) == types)[is_floor & (types != UNLABELLED)]
    return scores | {"right room type": is_right.mean() if len(is_right) else math.nan}


def layout_scores(layout: Layout, building: Building, floor: np.ndarray) -> dict[str, float]:
    """By length. Recall is of the faces of walls and windows towards the rooms that hold the (N, 2) `floor`."""
    solid = building.structure & building.obstacles(CONFIG.robot_height)
    spaces = label(~solid)[0]
    inside = spaces == np.bincount(values_at(building.grid(spaces), floor).clip(0))[1:].argmax() + 1
    masks = (
        solid,
        solid & ~building.doorways & binary_dilation(inside),
        building.doorways & binary_dilation(inside),
    )
    walls, faces, doorways = (center_of(building.grid(solid), np.argwhere(each)[:, ::-1]) for each in masks)
    drawn, doors = (
        np.vstack(
            [np.zeros((0, 2)), *(points_along(np.array([each.start, each.end]), 0.05) for each in segments)]
        )
        for segments in (layout.walls, layout.doors)
    )
    return {
        "precision": _share_near(drawn, walls),
        "recall": _share_near(faces, drawn),
        "walls": len(layout.walls),
        "doors' precision": _share_near(doors, doorways),
        "doors' recall": _share_near(doorways, doors),
        "floor of the right room type": _share_typed(layout, building, floor),
    }


def _share_near(points: np.ndarray, others: np.ndarray) -> float:
    return float((cKDTree(others).query(points)[0] <= _WALL_TOLERANCE_M).mean()) if len(points) else math.nan


def _share_typed(layout: Layout, building: Building, floor: np.ndarray) -> float:
    types = _room_types(building, floor)
    found = np.full(len(floor), UNLABELLED)
    for room in layout.rooms:
        found[Path(room.polygon).contains_points(floor)] = ROOM_TYPES.index(room.type)
    return float((found == types)[types != UNLABELLED].mean()) if (types != UNLABELLED).any() else math.nan


def _room_types(building: Building, points: np.ndarray) -> np.ndarray:
    return building.room_types[values_at(building.grid(building.rooms), points).clip(0)]


def _area_under_curve(chances: np.ndarray, truth: np.ndarray) -> float:
    """The chance that a true point is ranked above a false one."""
    if truth.all() or not truth.any():
        return math.nan
    return float((rankdata(chances)[truth].mean() - (truth.sum() + 1) / 2) / (~truth).sum())
