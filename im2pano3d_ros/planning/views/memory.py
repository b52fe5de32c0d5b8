"""All that the planner keeps from one call to the next."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from im2pano3d_ros.geometry.grid import Grid
from im2pano3d_ros.mapping.snapshot import Anchors
from im2pano3d_ros.planning.anchored import AnchoredPoints, relocate_poses
from im2pano3d_ros.planning.results import NextView
from im2pano3d_ros.planning.views.attempts import Attempts
from im2pano3d_ros.planning.views.maps import PlannerMaps
from im2pano3d_ros.settings.planning import PlanningSettings


@dataclass
class Goal:
    """The view that the robot is on its way to, as it was noted in the snapshot of `version`."""

    view: NextView
    version: int
    progress_stamp: float
    """When the robot last got closer."""
    squeeze: bool = False
    """That of the `Routes` which lead to it."""
    blocker: AnchoredPoints = field(default_factory=AnchoredPoints)
    """The unknown cell that it faces, if it is for clearing a way and not for its own gain."""
    object_id: int = 0
    """Of the sought object that it faces, if it does."""
    distance_m: float = 0.0
    least_s: float = math.inf
    """The least time to go so far."""
    is_useful: bool = True
    """False once it has nothing left to show, and is kept only because it lies on the way."""
    known_m2: float = 0.0
    """The area that had been mapped when it was last chosen."""

    def located(self, anchors: Anchors) -> NextView:
        """The view, moved by the loop closures since."""
        views = self.view, *self.view.alternatives
        poses = np.array([view.position for view in views]), np.array([view.yaw for view in views])
        positions, yaws = relocate_poses(anchors, *poses, np.full(len(views), self.version))
        first, *others = map(NextView, positions, yaws.tolist(), (view.gain for view in views))
        return NextView(first.position, first.yaw, first.gain, tuple(others))


@dataclass
class PlannerMemory:
    maps: PlannerMaps = field(default_factory=PlannerMaps)
    attempts: Attempts = field(default_factory=Attempts)
    new_rejections: list[Sequence[float]] = field(default_factory=list)
    """They are noted with the next snapshot."""
    goal: Goal | None = None
    reason: str = ""
    """Why the last choice found no goal."""
    tour: AnchoredPoints = field(default_factory=AnchoredPoints)
    """The views that were last planned, with their yaws."""
    expected_floor: Grid | None = None
    """What the floor plans have said of the building round the robot. It only ranks views, so it is never moved."""
    tours_planned: int = 0
    reviewed_stamp: float = -math.inf
    """When the goal was last open to change."""
    config: PlanningSettings | None = None
    """That of the last call."""
