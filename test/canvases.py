"""Canvases for the tests of the networks and their training."""

import numpy as np

from im2pano3d_ros.classes import UNLABELLED, Label
from im2pano3d_ros.mapping.local.canvas import Canvas
from im2pano3d_ros.sim.render import render_panorama
from im2pano3d_ros.sim.scene import SceneBuilder


def box_scene():
    """A room from (-2, -3) to (4, 1.5) and 2.5 m high, with a sofa."""
    builder = SceneBuilder()
    builder.box((-2, -3, -1), (4, 1.5, 3), Label.WALL, (200, 180, 160))
    builder.box((-3, -4, -0.1), (5, 2, 0), Label.FLOOR, (90, 60, 30))
    builder.box((-3, -4, 2.5), (5, 2, 2.6), Label.CEILING, (240, 240, 240))
    builder.box((1, -3, 0), (3, -2, 0.8), Label.SOFA, (30, 40, 200))
    return builder.build()


def box_canvas(height=64, yaw=0.0):
    return render_panorama(box_scene(), np.array([0, 0, 1.2]), height, yaw)


def masked(canvas, seen):
    """What a camera with no labeller would have of `canvas`."""
    labels = np.full_like(canvas.labels, UNLABELLED)
    images = canvas.range_m * seen, canvas.normals * seen[..., None], canvas.colors * seen[..., None], labels
    return Canvas(canvas.center, canvas.floor_z, *images)


def left_half(canvas):
    seen = np.zeros(canvas.range_m.shape, bool)
    seen[:, : seen.shape[1] // 2] = True
    return masked(canvas, seen)
