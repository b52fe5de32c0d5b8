"""What fusion hands to the rest of the pipeline. Nothing in a snapshot changes after it is taken."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property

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

    stamps: np.ndarray = field(default_factory=lambda: np.full(1, -np.inf))
    """(N,) when each stretch began, in rising order."""
    now_from_then: np.ndarray = field(default_factory=lambda: np.eye(4)[None])
    """(N, 4, 4)"""

    def relocate(self, points: np.ndarray, stamps: np.ndarray) -> np.ndarray:
        """Where (M, 2) points, each noted in the output frame at its stamp, lie in it now."""
        moves = self.now_from_then[np.maximum(np.searchsorted(self.stamps, stamps, side="right") - 1, 0)]
        return np.einsum("mij,mj->mi", moves[:, :2, :2], points) + moves[:, :2, 3]


def _no_local_map(center: np.ndarray) -> Canvas:
    raise ValueError("this snapshot was made without a local map")


@dataclass(frozen=True, eq=False, kw_only=True)
class Snapshot:
    """The state of the maps, all in the output frame: `map` if there is one, else the world's.

    The properties are built from frozen copies by the thread that first reads them. While the robot is parked
    and sees nothing new, snapshots share their `draw_space`, and so their `space` and `canvas`.
    """

    stamp: float
    """Of the newest frame."""
    base_position: np.ndarray
    """(x, y)"""
    base_yaw: float
    mounts: tuple[Mount, ...]
    draw_canvas: Callable[[], Canvas]
    draw_grid: Callable[[], Grid]
    draw_floor_seen: Callable[[], np.ndarray]
    draw_voids: Callable[[], np.ndarray]
    draw_canvas_from: Callable[[np.ndarray], Canvas] = _no_local_map
    """As `canvas`, from another viewpoint, which is given in the world frame."""
    draw_space: Callable[[], MeasuredSpace] = lambda: MeasuredSpace(
        np.zeros((0, 3), np.float32), np.zeros(0, np.uint8), ()
    )
    map_from_world: np.ndarray | None = None
    """The correction that was applied, or None where results are in the world frame."""
    anchors: Anchors = field(default_factory=Anchors)
    epoch: int = 0
    """Changes when the map is reset, and what was remembered about it no longer holds."""

    @cached_property
    def canvas(self) -> Canvas:
        return self.draw_canvas()

    @cached_property
    def space(self) -> MeasuredSpace:
        """The local map in three dimensions."""
        return self.draw_space()

    @cached_property
    def grid(self) -> Grid:
        """The whole building: UNKNOWN, FREE or OCCUPIED."""
        return self.draw_grid()

    @cached_property
    def floor_seen(self) -> np.ndarray:
        """bool, laid out as `grid.cells`: the floor itself has been in a camera's sight, or under the robot."""
        return self.draw_floor_seen()

    @cached_property
    def voids(self) -> np.ndarray:
        """bool, laid out as `grid.cells`: a ray found nothing in range where the floor should be."""
        return self.draw_voids()
