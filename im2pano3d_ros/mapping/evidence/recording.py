"""Write one view into the building's grid."""

import numpy as np

from im2pano3d_ros.compiled import f32
from im2pano3d_ros.mapping.clearing import SweepContext
from im2pano3d_ros.mapping.depth.view import View
from im2pano3d_ros.mapping.evidence.free_space import mark_free_space
from im2pano3d_ros.mapping.evidence.near_field import forget_too_near
from im2pano3d_ros.mapping.evidence.rays import FreeSpaceScan
from im2pano3d_ros.mapping.floor.height import Floor
from im2pano3d_ros.mapping.floor.segmentation import GroundGrid
from im2pano3d_ros.mapping.grid.cells import Layers
from im2pano3d_ros.mapping.grid.obstacles import Marking, Obstacles


def record_view(
    view: View,
    ground: GroundGrid,
    context: SweepContext,
    marking: Marking,
    floor: Floor,
    has_drops: bool,
    layers: Layers,
    obstacles: Obstacles,
    window: np.ndarray,
) -> None:
    """`window` holds the first column and row of `layers` that the view may reach, and those past the last."""
    size = layers.resolution
    x, y = size / 2, size / 2
    map_from_cell = np.array((size, 0, x, 0, size, y, 0, 0, context.floor_z, 0, 0, 1), np.float32).reshape(
        4, 3
    )
    scan = FreeSpaceScan(
        context.world_from_map[:2].dot(map_from_cell),
        context.optical_from_map.dot(marking.map_from_world),
        f32(marking.robot_height),
        has_drops,
        floor.is_doubtful,
        marking.footprint,
    )
    obstacles.clear(view, context, marking.robot_height, layers)
    obstacles.mark(view, ground, marking, layers)
    mark_free_space(view, ground, scan, layers, window)
    forget_too_near(view, ground, scan, layers, window, marking.map_from_world.dot(marking.eye))
