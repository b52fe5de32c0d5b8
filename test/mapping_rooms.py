"""Simple rooms, and a robot that looks round them, for the tests of mapping."""

import math
from dataclasses import replace

import numpy as np

from im2pano3d_ros.classes import Label
from im2pano3d_ros.geometry.grid import OCCUPIED, UNKNOWN, center_of, values_at
from im2pano3d_ros.mapping.mapper import Mapper
from im2pano3d_ros.settings.mapping import MappingSettings
from im2pano3d_ros.sim.camera import DepthCamera, optical_pose
from im2pano3d_ros.sim.scene import SceneBuilder

CAMERA = DepthCamera(128, 96)
PERSON = ((1.5, -0.25, 0), (1.8, 0.25, 1.7))
TURN = np.arange(12) * math.tau / 12
RED = (200, 30, 30)


def boxes(*corners, label=Label.OBJS, color=RED):
    builder = SceneBuilder()
    for low, high in corners:
        builder.box(low, high, label, color)
    return builder.build()


def room(*things, low=(-2.5, -2.0), high=(3.0, 2.2), floor=True):
    """Walls, a ceiling at 2.5 m and a floor at 0, round some boxes."""
    (x0, y0), (x1, y1) = low, high
    sides = [((x0 - 0.1, y0), (x0, y1)), ((x1, y0), (x1 + 0.1, y1))]
    sides += [((x0, y0 - 0.1), (x1, y0)), ((x0, y1), (x1, y1 + 0.1))]
    scene = boxes(*(((*a, -3), (*b, 2.5)) for a, b in sides), label=Label.WALL, color=(180, 180, 160))
    scene += boxes(((x0, y0, 2.5), (x1, y1, 2.6)), label=Label.CEILING, color=(240, 240, 240))
    if floor:
        scene += boxes(((x0, y0, -0.1), (x1, y1, 0)), label=Label.FLOOR, color=(90, 60, 30))
    return scene + boxes(*things) if things else scene


class Robot:
    """Takes frames 0.1 s apart, and fuses them. It reports `world_from_true @ pose`."""

    def __init__(self, scene, camera=CAMERA, height=0.6, **settings):
        self.scene, self.camera, self.height = scene, camera, height
        self.mapper = Mapper(MappingSettings(**settings))
        self.stamp, self.world_from_true, self.map_from_world = 0.0, np.eye(4), None

    def frame(self, x=0.0, y=0.0, yaw=0.0, pitch=0.0, **changes):
        self.stamp += 0.1
        pose = optical_pose((x, y, self.height), yaw, pitch)
        frame = self.camera.capture(self.scene, pose, self.stamp, labels=True)
        return replace(
            frame, **{"pose": self.world_from_true @ pose, "map_from_world": self.map_from_world} | changes
        )

    def look(self, *where, times=1, **changes):
        for _ in range(times):
            self.mapper.add(self.frame(*where, **changes))
        return self

    def turn(self, x=0.0, y=0.0):
        for yaw in TURN:
            self.look(x, y, yaw)
        return self

    @property
    def canvas(self):
        return self.mapper.snapshot().canvas

    @property
    def grid(self):
        return self.mapper.snapshot().grid

    def cell(self, x, y):
        return values_at(self.grid, np.array([[x, y]]))[0]

    def cells(self, low, high):
        return values_at(
            self.grid, np.moveaxis(np.mgrid[low[0] : high[0] : 0.04, low[1] : high[1] : 0.04], 0, -1)
        )

    def obstacles(self):
        return center_of(self.grid, np.argwhere(self.grid.cells == OCCUPIED)[:, ::-1])

    def observed(self):
        return center_of(self.grid, np.argwhere(self.grid.cells != UNKNOWN)[:, ::-1])

    def points(self):
        canvas = self.canvas
        return (canvas.center + canvas.rays * canvas.range_m[..., None])[canvas.observed]


def within(points, low, high, margin=0.0):
    size = points.shape[-1]
    return ((points > np.array(low[:size]) - margin) & (points < np.array(high[:size]) + margin)).all(axis=-1)


def off_the_walls(points, low=(-2.5, -2.0), high=(3.0, 2.2)):
    """How far each (x, y) is from the nearest wall's line."""
    return np.abs(np.hstack([points[:, :2] - low, points[:, :2] - high])).min(axis=1)
