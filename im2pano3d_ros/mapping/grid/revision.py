"""What is left of a submap once the floor has turned out to be at another height."""

from dataclasses import replace

import numpy as np
from scipy.ndimage import distance_transform_edt

from im2pano3d_ros.mapping.grid.cells import CROSSED, DROP_SEEN, FLOOR_SEEN, SLICES, VOID
from im2pano3d_ros.mapping.grid.submaps import Submap
from im2pano3d_ros.settings.mapping import MappingSettings


def on_new_floor(
    submap: Submap, nodes: np.ndarray, floor_z: float, trail: np.ndarray, settings: MappingSettings
) -> Submap:
    """`floor_z` and the (N, 2) `trail` of the base are in the map frame.

    Obstacles stay if they are still in the robot's way, and free space if it was crossed at about the right
    height. What was taken for the floor or for a drop becomes unknown, except where the robot has stood.
    """
    node = nodes[np.searchsorted(nodes["number"], submap.node)]
    pose = node["motion"] @ submap.unmoved_pose
    heights = submap.points["z"] + pose[2, 3] - floor_z
    kept = (heights > settings.step_height) & (
        heights < settings.robot_height + abs(node["position"][2] - floor_z)
    )
    points = submap.points[kept]
    points["slice"] = np.minimum(heights[kept] * SLICES / settings.robot_height, SLICES - 1)

    # Under a floor that turns out higher, what was crossed may lie over a drop.
    is_same_band = 0 <= node["position"][2] - floor_z < settings.robot_height / 2
    bits = submap.bits * (is_same_band & (submap.bits & (FLOOR_SEEN | DROP_SEEN | VOID) == 0))
    cells = ((trail - pose[:2, 3]) @ pose[:2, :2] // settings.grid_resolution).astype(int)
    columns, rows = cells[((cells >= 0) & (cells < bits.shape[::-1])).all(axis=1)].T
    if len(rows):
        elsewhere = np.ones(bits.shape, bool)
        elsewhere[rows, columns] = False
        bits[distance_transform_edt(elsewhere) * settings.grid_resolution < settings.robot_radius] = (
            CROSSED | FLOOR_SEEN
        )
    return replace(submap, bits=bits, points=points, removals=submap.removals[kept])
