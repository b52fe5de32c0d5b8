"""What fusion hands to the rest of the pipeline. Nothing in a snapshot changes after it is taken."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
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
    """How far loop closures have since moved each submap, so that what was noted there can follow it."""

    versions: np.ndarray = field(default_factory=lambda: np.zeros(1, np.int64))
    """(N,) the first `Snapshot.version` of each submap, in rising order."""
    now_from_then: np.ndarray = field(default_factory=lambda: np.eye(4)[None])
    """(N, 4, 4)"""
    in_grid: np.ndarray | None = None
    """(N,) bool: False for a submap of another storey, or one that is set aside. None means that all are in."""

    def motion_since(self, versions: np.ndarray | int) -> np.ndarray:
        """(..., 4, 4) how the place where the robot was at each version has since been moved."""
        return self.now_from_then[self._submaps(versions)]

    def is_mapped(self, versions: np.ndarray | int) -> np.ndarray:
        """Whether what was seen at each version is part of the present grid."""
        return (
            np.ones(np.shape(versions), bool)
            if self.in_grid is None
            else self.in_grid[self._submaps(versions)]
        )

    def relocate(self, points: np.ndarray, versions: np.ndarray) -> np.ndarray:
        """Where (M, 2) points, each noted in the snapshot of its version, lie in the output frame now."""
        moves = self.motion_since(versions)
        return np.einsum("mij,mj->mi", moves[:, :2, :2], points) + moves[:, :2, 3]

    def _submaps(self, versions: np.ndarray | int) -> np.ndarray:
        return np.maximum(np.searchsorted(self.versions, versions, side="right") - 1, 0)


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

    @property
    def measured(self) -> Grid: ...

    @property
    def tall(self) -> np.ndarray: ...

    @property
    def drops(self) -> np.ndarray: ...

    def near(self, center: np.ndarray, radius_m: float) -> "BuildingLayers": ...


@dataclass(frozen=True, eq=False, kw_only=True)
class Snapshot:
    """The state of the maps, all in the output frame: `map` if there is one, else the world's."""

    stamp: float
    """Of the newest frame."""
    version: int
    """Rises with every change to the maps, even where the clock steps back. Use it with `anchors`."""
    epoch: int = 0
    """Rises when the grid is exchanged for another: at a reset, on another storey, or where the robot is lost."""
    storey: int = 0
    """Which of the building's grids this is. The number is the same when the robot comes back to it."""
    floor_z: float = 0.0
    """The floor's height under the robot."""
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
    trail: np.ndarray = field(default_factory=lambda: np.zeros((0, 2)))
    """(N, 2) where the base has been on this storey, about 0.1 m apart, for the last few hundred metres."""
    saved_arrays: Mapping[str, np.ndarray] = field(default_factory=dict)
    """The arrays that were saved with a map, from when that map has been loaded and recognised."""

    def near(self, radius_m: float) -> "Snapshot":
        """The same, with its grids cut to a square round the base. Their cost then follows the square's size."""
        return replace(self, building=self.building.near(self.base_position, radius_m))

    def measured_near(self, radius_m: float) -> Grid:
        """What the cameras alone have measured in a square round the base, without the SLAM map's obstacles."""
        return self.building.near(self.base_position, radius_m).measured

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
        """bool, laid out as `grid.cells`: there was no reading where the floor should be."""
        return self.building.voids

    @property
    def tall(self) -> np.ndarray:
        """bool, laid out as `grid.cells`: an obstacle was measured in the top third of the robot's height."""
        return self.building.tall

    @property
    def drops(self) -> np.ndarray:
        """bool, laid out as `grid.cells`: the floor was seen to drop away. Such a cell is OCCUPIED."""
        return self.building.drops
