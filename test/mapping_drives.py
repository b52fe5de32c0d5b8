"""A robot that drives through halls of boxes while its odometry and its localiser go wrong."""

import math
from dataclasses import replace

import numpy as np
from mapping_rooms import boxes

from im2pano3d_ros.geometry.grid import FREE, OCCUPIED, UNKNOWN, center_of, values_at
from im2pano3d_ros.geometry.poses import level_pose, wrap
from im2pano3d_ros.mapping.mapper import Mapper
from im2pano3d_ros.settings.mapping import MappingSettings
from im2pano3d_ros.sim.camera import DepthCamera, optical_pose

CAMERA, MOUNT = DepthCamera(80, 56, max_range=5.0), optical_pose((0.1, 0, 0.5), 0, -0.1)
SPEED, TURN_RATE = 2.0, 2.5


def shift(x=0.0, y=0.0, yaw=0.0, z=0.0):
    return level_pose([x, y, z], yaw)


class Hall:
    """From x = -2 to `length` + 2, and y = -2.5 to 2.5, with cupboards either side of a lane along y = 0."""

    def __init__(self, seed, length=12.0, z=0.0):
        rng, end = np.random.default_rng(seed), length + 2
        self.z, self.outline = z, np.array([(-2, -2.5), (end, 2.5)])
        self.solids = [((-2.3, -2.8), (-2, 2.8)), ((end, -2.8), (end + 0.3, 2.8))]
        self.solids += [((-2, -2.8), (end, -2.5)), ((-2, 2.5), (end, 2.8))]
        for x in np.arange(-1, length, 2.0):
            low = np.array([x + rng.uniform(0, 1), rng.choice([-2.2, 0.9]) + rng.uniform(0, 0.5)])
            self.solids.append((low, low + rng.uniform(0.4, 0.8, 2)))
        slabs = [((-2, -2.5, z + h), (end, 2.5, z + h + 0.1)) for h in (-0.1, 2.5)]
        self.scene = boxes(*(((*a, z), (*b, z + 2.5)) for a, b in self.solids), *slabs)

    def clearance(self, points):
        """How far each (x, y) is from the nearest solid; negative inside one, or outside the hall."""
        clearance = np.minimum(points - self.outline[0], self.outline[1] - points).min(axis=1)
        for low, high in self.solids[4:]:
            clearance = np.minimum(clearance, np.maximum(low - points, points - high).max(axis=1))
        return clearance


class Drive:
    """Odometry reports `world_from_true @ pose`. The localiser is wrong by `error`, or is absent if that is None."""

    def __init__(self, hall, rate_hz=10, jitter_m=0.0, **settings):
        self.hall, self.scene, self.rate_hz, self.jitter_m = hall, hall.scene, rate_hz, jitter_m
        self.mapper, self.rng = Mapper(MappingSettings(**settings)), np.random.default_rng(0)
        self.x = self.y = self.yaw = self.stamp = 0.0
        self.z, self.world_from_true, self.error = hall.z, np.eye(4), np.eye(4)
        self.map_from_true, self._noise = np.eye(4), np.eye(4)

    @property
    def base(self):
        return shift(self.x, self.y, self.yaw, self.z)

    def frame(self):
        self.stamp += 1 / self.rate_hz
        base = self.world_from_true @ self.base
        frame = CAMERA.capture(self.scene, self.base @ MOUNT, self.stamp, color=False)
        if self.jitter_m and self.rng.random() < 3 / self.rate_hz:
            self._noise = shift(*self.rng.normal(0, self.jitter_m, 2))
        correction = None
        if self.error is not None:
            correction = self.map_from_true @ self._noise @ self.error @ np.linalg.inv(self.world_from_true)
        return replace(frame, pose=base @ MOUNT, base_pose=base, map_from_world=correction)

    def wait(self, seconds, **changes):
        for _ in range(max(round(seconds * self.rate_hz), 1)):
            self.mapper.add(replace(self.frame(), **changes))
        return self

    def move(self, seconds, **ends):
        """Change any of x, y, z and yaw steadily."""
        starts, steps = {name: getattr(self, name) for name in ends}, math.ceil(seconds * self.rate_hz)
        for share in np.linspace(0, 1, steps + 1)[1:]:
            vars(self).update({name: start + share * (ends[name] - start) for name, start in starts.items()})
            self.mapper.add(self.frame())
        return self

    def turn(self, by=math.tau):
        return self.move(abs(by) / TURN_RATE, yaw=self.yaw + by)

    def to(self, x):
        """Along the lane."""
        return self.turn(wrap(math.pi * (x < self.x) - self.yaw)).move(abs(x - self.x) / SPEED, x=x)

    def carry(self, x, yaw=0.0):
        """To another place in the lane. Neither odometry nor the localiser notices."""
        before, self.x, self.yaw = self.base, x, yaw
        unnoticed = before @ np.linalg.inv(self.base)
        self.world_from_true = self.world_from_true @ unnoticed
        self.error = None if self.error is None else self.error @ unnoticed
        return self

    def localise(self, error=None):
        self.error = np.eye(4) if error is None else error
        return self.wait(0.2)

    @property
    def snapshot(self):
        return self.mapper.snapshot()

    def points(self, value):
        """The true (x, y) of the cells with a value."""
        grid = self.snapshot.grid
        true_from_output = np.linalg.inv(self._output_from_true)
        points = center_of(grid, np.argwhere(grid.cells == value)[:, ::-1])
        return points @ true_from_output[:2, :2].T + true_from_output[:2, 3]

    def false_share(self, tolerance_m=0.1):
        """The larger of the shares of free cells that are in a solid, and of occupied cells that are off one."""
        free, occupied = (self.hall.clearance(self.points(value)) for value in (FREE, OCCUPIED))
        return max(np.mean(free < -tolerance_m), np.mean(np.abs(occupied) > tolerance_m))

    def known(self):
        return self.points(FREE), self.points(OCCUPIED)

    def kept_share(self, known):
        """The lesser of the shares of some earlier free and occupied cells that still are, to within a cell."""
        place, grid = self._output_from_true, self.snapshot.grid
        around = np.mgrid[-1:2, -1:2].reshape(2, -1).T * grid.resolution
        found = (values_at(grid, (each @ place[:2, :2].T + place[:2, 3])[:, None] + around) for each in known)
        return min(
            (cells == value).any(axis=1).mean() for cells, value in zip(found, (FREE, OCCUPIED), strict=True)
        )

    def is_unknown(self, x, y):
        return values_at(self.snapshot.grid, (self._output_from_true @ (x, y, 0, 1))[:2]) == UNKNOWN

    @property
    def _output_from_true(self):
        return self.world_from_true if self.error is None else self.map_from_true


def ride(drive, hall, told_by):
    """In a lift whose walls hide both storeys. Odometry, the localiser or neither knows its height."""
    start = drive.z
    for z in np.linspace(start, hall.z, 2 * drive.rate_hz):
        x, y, drive.z = drive.x, drive.y, z
        walls = [((x + a, y + b, z), (x + c, y + d, z + 2)) for a, b, c, d in CABIN]
        drive.scene = boxes(*walls, ((x - 1.2, y - 0.8, z - 0.1), (x + 1.2, y + 0.8, z)))
        drive.world_from_true = shift(z=0 if told_by == "odometry" else -z)
        drive.error = shift(z=-z if told_by == "neither" else 0)
        drive.wait(0)
    drive.hall, drive.scene = hall, hall.scene
    return drive.wait(1)


CABIN = [(1.2, -0.8, 1.3, 0.8), (-1.2, -0.9, 1.2, -0.8), (-1.2, 0.8, 1.2, 0.9)]

UTM = shift(684_321.7, 5_334_567.3, 0.7, 512.0)
