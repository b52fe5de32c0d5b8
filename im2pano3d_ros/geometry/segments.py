"""Line segments in the floor's plane."""

import math

from im2pano3d_ros.compiled import jit


@jit()
def segment_distance(x: float, y: float, dx: float, dy: float) -> float:
    """From (x, y) to the segment that runs from the origin to (dx, dy)."""
    along = min(max((x * dx + y * dy) / (dx * dx + dy * dy + 1e-12), 0.0), 1.0)
    return math.sqrt((x - along * dx) ** 2 + (y - along * dy) ** 2)
