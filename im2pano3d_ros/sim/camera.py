"""A simulated RGB-D camera."""

import math
from dataclasses import dataclass
from functools import cache

import numpy as np

from im2pano3d_ros.frame import Frame
from im2pano3d_ros.geometry.poses import optical_pose
from im2pano3d_ros.sim.render import render, surfaces
from im2pano3d_ros.sim.scene import Scene

__all__ = ["DepthCamera", "optical_pose"]

_NOISE_AT_1_M = 0.002
_PATTERN_SLACK = 4096


@dataclass(frozen=True)
class DepthCamera:
    width: int = 640
    height: int = 480
    horizontal_fov: float = math.radians(87)
    max_range: float = math.inf
    """Depth beyond it reads +Inf."""
    noise: float = 0.0
    """0 is exact. 1 is like a stereo camera: 2 mm at 1 m, growing with the square of depth, and some holes."""

    @property
    def intrinsics(self) -> np.ndarray:
        focal = self.width / 2 / math.tan(self.horizontal_fov / 2)
        return np.array([[focal, 0, (self.width - 1) / 2], [0, focal, (self.height - 1) / 2], [0, 0, 1]])

    def capture(
        self, scene: Scene, pose: np.ndarray, stamp: float = 0.0, *, color: bool = True, labels: bool = False
    ) -> Frame:
        """One frame. Its noise is a function of the stamp."""
        depth, face = render(scene, pose, self.intrinsics, (self.height, self.width))
        depth[depth > self.max_range] = np.inf
        if self.noise:
            depth = self._corrupt(depth, stamp)
        _, rgb, classes = surfaces(scene, face, pose[:3, 3]) if color or labels else (None, None, None)
        return Frame(depth, self.intrinsics, pose, stamp, rgb if color else None, classes if labels else None)

    def _corrupt(self, depth: np.ndarray, stamp: float) -> np.ndarray:
        start = hash((stamp,)) % _PATTERN_SLACK
        gaussian = _noise_pattern(depth.size)[start : start + depth.size].reshape(depth.shape)
        relative = np.float32(_NOISE_AT_1_M * self.noise) * gaussian * np.minimum(depth, 20)
        return np.where(gaussian > 2.4, np.float32(0), depth * (1 + relative))


@cache
def _noise_pattern(size: int) -> np.ndarray:
    # Frames take shifted windows of one pattern, since drawing a new one costs more than rendering.
    return np.random.default_rng(0).standard_normal(size + _PATTERN_SLACK, dtype=np.float32)
