"""What fusion hands to the rest of the pipeline. Nothing in a snapshot changes after it is taken."""

from dataclasses import dataclass, field
from typing import Protocol

import numpy as np

from im2pano3d_ros.geometry.grid import Grid
from im2pano3d_ros.mapping.local.canvas import Canvas
from im2pano3d_ros.mapping.local.depth_history import MeasuredSpace


@dataclass(frozen=True, eq=False)
class Mount:
    """What one camera sees, relative to the robot's base."""

    position: np.ndarray
    """(3,) ahead of the base, to its left, and above the floor."""
    yaw: float
    pitch: float
    """Positive looks up."""
    horizontal_fov: float
    vertical_fov: float
    max_range: float


@dataclass(frozen=True, eq=False)
class Anchors:
    """How far loop closures have since moved each stretch of the robot's path."""

    versions: np.ndarray = field(default_factory=lambda: np.zeros(1, np.int64))
    """(N,) the first `Snapshot.version` of each stretch, in rising order."""
    now_from_then: np.ndarray = field(default_factory=lambda: np.eye(4)[None])
    """(N, 4, 4)"""

    def motion_since(self, versions: np.ndarray | int) -> np.ndarray:
        """(..., 4, 4) how the place where the robot was at each version has since been moved."""
        return self.now_from_then[np.maximum(np.searchsorted(self.versions, versions, side="right") - 1, 0)]

    def relocate(self, points: np.ndarray, versions: np.ndarray) -> np.ndarray:
        """Where (M, 2) points, each noted in the snapshot of its version, lie in the output frame now."""
        moves = self.motion_since(versions)
        return np.einsum("mij,mj->mi", moves[:, :2, :2], points) + moves[:, :2, 3]


class LocalScene(Protocol):
    """A read-only copy of the surfaces round the robot. Its views are drawn by the thread that first reads them."""

    @property
    def canvas(self) -> Canvas: ...

    @property
    def space(self) -> MeasuredSpace: ...

    def canvas_from(self, center: np.ndarray) -> Canvas:
        """As `canvas`, from another viewpoint, which is given in the world frame."""


class BuildingLayers(Protocol):
    """A read-only copy of the building's grid. `Snapshot` describes the layers."""

    @property
    def grid(self) -> Grid: ...

    @property
    def floor_seen(self) -> np.ndarray: ...

    @property
    def voids(self) -> np.ndarray: ...


@dataclass(frozen=True, eq=False, kw_only=True)
class Snapshot:
    """The state of the maps, all in the output frame: `map` if there is one, else the world's."""

    stamp: float
    """Of the newest frame."""
    version: int
    """Rises with every change to the maps, even where the clock steps back. Use it with `anchors`."""
    epoch: int = 0
    """Changes when the map is reset, and what was remembered about it no longer holds."""
    base_position: np.ndarray
    """(x, y)"""
    base_yaw: float
    mounts: tuple[Mount, ...]
    local: LocalScene
    """Snapshots share it while the robot is parked and sees nothing new."""
    building: BuildingLayers
    map_from_world: np.ndarray | None = None
    """The correction that was applied, or None where results are in the world frame."""
    anchors: Anchors = field(default_factory=Anchors)

    @property
    def frame(self) -> str:
        """The output frame: "map" or "world"."""
        return "world" if self.map_from_world is None else "map"

    @property
    def canvas(self) -> Canvas:
        """The measured part of the panorama."""
        return self.local.canvas

    @property
    def space(self) -> MeasuredSpace:
        """The local map in three dimensions."""
        return self.local.space

    @property
    def grid(self) -> Grid:
        """The whole building: UNKNOWN, FREE or OCCUPIED."""
        return self.building.grid

    @property
    def floor_seen(self) -> np.ndarray:
        """bool, laid out as `grid.cells`: the floor itself has been in a camera's sight, or under the robot."""
        return self.building.floor_seen

    @property
    def voids(self) -> np.ndarray:
        """bool, laid out as `grid.cells`: a ray found nothing in range where the floor should be."""
        return self.building.voids
