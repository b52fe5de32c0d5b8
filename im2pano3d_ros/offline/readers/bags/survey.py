"""A look at the start of a bag, for what its messages do not say: whose the poses are, and which way is up."""

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from itertools import pairwise

import numpy as np

from im2pano3d_ros.frame import Frame
from im2pano3d_ros.geometry.poses import inverse, levelling
from im2pano3d_ros.offline.readers.alignment import reprojection
from im2pano3d_ros.offline.readers.alignment.levelling import find_levelling
from im2pano3d_ros.sensing.frame_builder import PlacedCapture
from im2pano3d_ros.sensing.restarts import Restart

_MAX_KEYFRAMES, _MAX_SECONDS = 16, 40.0
_KEYFRAME_STEP = 0.3
"""In metres, or about as many radians."""
_RAMP_DEG = 6.0
"""A base that tilts by less than this is a robot's on a ramp or on legs, in a level world."""


@dataclass
class BagSample:
    """The first frames after a start or restart that show something new."""

    frames: list[Frame] = field(default_factory=list)
    """Thinned."""
    bases: list[np.ndarray] = field(default_factory=list)
    map_from_world: np.ndarray | None = None
    _last_pose: np.ndarray | None = None
    _count: int = 0

    def wants(self, placed: PlacedCapture) -> bool:
        """The steps grow from small ones, so that a short recording has some motion to show too."""
        pose, step = placed.placement.world_from_camera, min(0.005 * 2**self._count, _KEYFRAME_STEP)
        if self.is_complete or (self._last_pose is not None and np.abs(pose - self._last_pose).max() < step):
            return False
        self._last_pose, self._count = pose, self._count + 1
        return True

    def add(self, frame: Frame) -> None:
        self.frames.append(reprojection.thinned(frame))
        self.bases += [] if frame.base_pose is None else [frame.base_pose]
        self.map_from_world = frame.map_from_world

    @property
    def is_complete(self) -> bool:
        """Wheel odometry keeps the base exactly level and at one height, which settles every question early."""
        is_on_wheels = (
            len(self.bases) > 5
            and self.is_on_a_robot
            and all(np.abs(base[2] - self.bases[0][2]).max() < 1e-4 for base in self.bases)
        )
        return is_on_wheels or self._count >= _MAX_KEYFRAMES

    @property
    def is_on_a_robot(self) -> bool:
        """Whether a base stays level and drives level. Then any tilt is the mount's, which the mapper corrects."""
        if not self.bases:
            return False
        bases, ramp = np.array(self.bases), math.radians(_RAMP_DEG)
        travel = bases[:, :3, 3] - bases[0, :3, 3]
        climbs = np.abs(travel[:, 2]) > 0.05 + ramp * np.linalg.norm(travel, axis=1)
        return bool(bases[:, 2, 2].min() > math.cos(ramp) and not climbs.any())

    def reprojection_error(self) -> float:
        """Infinite if there are no two frames that overlap."""
        pairs = [*pairwise(self.frames), *zip(self.frames, self.frames[3:], strict=False)]
        return reprojection.typical_error(reprojection.reprojection_errors(pairs)[0])


Assemble = Callable[[Callable[[PlacedCapture], bool]], Iterable[tuple[float, Frame | Restart | None]]]
"""Reads a bag's depth from its start, and decodes the images that a test wants. It yields the seconds read so far
with each frame or restart, and with None after each message."""


def survey(assemble: Assemble) -> Iterator[BagSample]:
    """A sample of the frames after the start, and then after each restart. It reads no further than it is asked to."""
    sample, began_s, is_given = BagSample(), 0.0, False

    def is_wanted(placed: PlacedCapture) -> bool:
        return not is_given and sample.wants(placed)

    for position_s, item in assemble(is_wanted):
        if isinstance(item, Restart):
            if not is_given:
                yield sample
            sample, began_s, is_given = BagSample(), position_s, False
        elif item:
            sample.add(item)
        elif not is_given and (sample.is_complete or position_s - began_s > _MAX_SECONDS):
            is_given = True
            yield sample
    if not is_given:
        yield sample


class Levelling:
    """Turns frames into a level world."""

    def __init__(self, levelled_from_world: np.ndarray, map_from_world: np.ndarray | None) -> None:
        self.levelled_from_world = self._levelled_from_map = levelled_from_world
        if map_from_world is not None and map_from_world[2, 2] < math.cos(math.radians(_RAMP_DEG)):
            # The map has a vertical of its own.
            self._levelled_from_map = levelling(map_from_world[:3, :3] @ levelled_from_world[2, :3])

    @classmethod
    def of(cls, sample: BagSample) -> "Levelling | None":
        turn = None if sample.is_on_a_robot else find_levelling(sample.frames, claims_z_up=True)
        return None if turn is None else cls(turn, sample.map_from_world)

    def apply(self, frame: Frame) -> Frame:
        """The base is left out: one that does not stay level is not on the floor."""
        correction = frame.map_from_world
        if correction is not None:
            correction = self._levelled_from_map @ correction @ inverse(self.levelled_from_world)
        return replace(
            frame, pose=self.levelled_from_world @ frame.pose, base_pose=None, map_from_world=correction
        )
