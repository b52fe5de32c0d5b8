"""What of a completed volume is shown: in the node's cloud, the PLY file and the report."""

from typing import NamedTuple

import numpy as np

from im2pano3d_ros.networks.completion.volume import Volume


class Hidden(NamedTuple):
    """The surfaces that completion adds: occupied voxels that no camera saw."""

    points: np.ndarray
    """(N, 3) their middles."""
    labels: np.ndarray
    """(N,) uint8."""
    confidence: np.ndarray
    """(N,) the chance that something of that class is there."""
    side_m: float

    @classmethod
    def of(cls, volume: Volume) -> "Hidden":
        chosen = (volume.occupied > 0.5) & ~volume.observed
        confidence = volume.occupied[chosen] * volume.confidence[chosen]
        return cls(volume.centers(chosen), volume.labels[chosen], confidence, volume.resolution)

    @property
    def error(self) -> np.ndarray:
        """Completion gives no error in metres, so clouds carry that of the voxels' size."""
        return np.full(len(self.points), self.side_m / 2)
