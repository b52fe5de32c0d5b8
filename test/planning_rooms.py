"""Drawn plans, and snapshots and panoramas of them, for testing planning without the mapper or the network."""

import math
from types import SimpleNamespace

import numpy as np

from im2pano3d_ros.classes import CLASS_NAMES, Label
from im2pano3d_ros.geometry import skybox
from im2pano3d_ros.geometry.grid import FREE, OCCUPIED, UNKNOWN, Grid
from im2pano3d_ros.mapping.snapshot import Mount, Snapshot
from im2pano3d_ros.networks.floor_plan.result import FloorPlan
from im2pano3d_ros.networks.panorama.result import QUANTILE_HEIGHT, Panorama
from im2pano3d_ros.sim.render import render_panorama
from im2pano3d_ros.sim.scene import SceneBuilder

SIDE = 0.05


def mount(yaw=0.0, height=0.6, pitch=0.0, max_range=4.0):
    return Mount(np.array([0, 0, height]), yaw, pitch, math.radians(87), math.radians(58), max_range)


def plan(*rectangles, extent=(-8, -8, 8, 8)):
    """A grid that is unknown but for `(state, x0, y0, x1, y1)` rectangles, painted in order."""
    origin = np.array(extent[:2], float)
    cells = np.full(np.round((extent[2:] - origin) / SIDE).astype(int)[::-1], UNKNOWN, np.int8)
    for state, *corners in rectangles:
        x0, y0, x1, y1 = np.round((np.array(corners) - np.tile(origin, 2)) / SIDE).astype(int)
        cells[y0:y1, x0:x1] = state
    return Grid(cells, origin, SIDE)


def room(x0, y0, x1, y1):
    return (OCCUPIED, x0 - 0.1, y0 - 0.1, x1 + 0.1, y1 + 0.1), (FREE, x0, y0, x1, y1)


def snapshot(grid, position=(0, 0), yaw=0.0, stamp=0.0, mounts=None, canvas=None, **more):
    layers = SimpleNamespace(grid=grid, floor_seen=grid.cells == FREE, voids=np.zeros(grid.cells.shape, bool))
    layers.near = lambda *_: layers
    return Snapshot(
        stamp=stamp,
        base_position=np.array(position, float),
        base_yaw=yaw,
        mounts=mounts or (mount(),),
        version=math.ceil(stamp),
        local=SimpleNamespace(canvas=canvas),
        building=layers,
        **more,
    )


def floor_plan(*rectangles, error=(), **classes):
    """A prediction of floor in `(chance, x0, y0, x1, y1)` rectangles. The other rasters are given likewise."""

    def painted(parts):
        cells = np.zeros((120, 120), np.float32)
        for chance, *corners in parts:
            x0, y0, x1, y1 = np.round((np.array(corners) + 12) / 0.2).astype(int)
            cells[y0:y1, x0:x1] = chance
        return cells

    floor, nothing = painted(rectangles), painted(())
    return FloorPlan(
        origin=np.array([-12.0, -12]),
        resolution=0.2,
        covered=np.ones(floor.shape, bool),
        floor=floor,
        wall=painted(classes.get("wall", ())),
        furniture=nothing,
        door=nothing,
        room_type=np.zeros((120, 120, 8), np.float32),
        classes=np.dstack([painted(classes.get(name, ())) for name in CLASS_NAMES]),
        error=painted(error),
    )


def box_room(x0, y0, x1, y1, *furniture):
    """A closed room; `furniture` are (low, high) boxes."""
    builder = SceneBuilder()
    builder.box((x0, y0, -0.1), (x1, y1, 2.5), Label.WALL)
    builder.box((x0, y0, -0.05), (x1, y1, 0), Label.FLOOR)
    for low, high in furniture:
        builder.box(low, high, Label.FURN)
    return builder.build()


def true_panorama(scene, center=(0, 0, 0.6), spread=0.0, error=0.1):
    """The canvas and the panorama of a network that is right, give or take `spread` of each range."""
    canvas, small = (render_panorama(scene, np.array(center, float), rows) for rows in (256, QUANTILE_HEIGHT))
    shape = canvas.range_m.shape
    return canvas, Panorama(
        center=canvas.center,
        points=canvas.center + skybox.rays() * canvas.range_m[..., None],
        normals=canvas.normals,
        probabilities=np.eye(13, dtype=np.float32)[canvas.labels.clip(max=12)],
        labels=canvas.labels,
        observed=np.zeros(shape, bool),
        colors=canvas.colors,
        error=np.broadcast_to(np.float32(error), shape),
        label_error=np.zeros(shape, np.float32),
        range_quantiles=(small.range_m[..., None] * np.linspace(1 - spread, 1 + spread, 9)).astype(
            np.float32
        ),
        room_type=np.full(8, 1 / 8),
    )
