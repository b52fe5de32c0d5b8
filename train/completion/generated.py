"""Completion examples from generated buildings, seen as the node would see them."""

import math

import numpy as np

from im2pano3d_ros.classes import UNLABELLED
from im2pano3d_ros.mapping.local.canvas import Canvas
from im2pano3d_ros.mapping.local.depth_history import DepthImage, MeasuredSpace
from im2pano3d_ros.networks.completion.base import Evidence
from im2pano3d_ros.networks.completion.expected import look_up
from im2pano3d_ros.networks.completion.lattice import SIDE, VOXEL_M, Lattice
from im2pano3d_ros.networks.completion.measured import HIDDEN, SURFACE
from im2pano3d_ros.networks.panorama.predictor import PanoramaPredictor
from im2pano3d_ros.networks.segmentation.shapes import world_points
from im2pano3d_ros.sim.camera import DepthCamera
from im2pano3d_ros.sim.voxelise import voxelise
from im2pano3d_train.completion.truth import VolumeExample, is_matter
from im2pano3d_train.data.blobs import blob_mask
from im2pano3d_train.data.corruption import noisy_labels
from im2pano3d_train.data.observing import observe
from im2pano3d_train.data.room import TrueRoom
from im2pano3d_train.data.visibility import PinholeView, seen_range

BEYOND_M = 0.6
_IMAGE_WIDTH = 128
_FURTHEST_M = 20.0


def generated_example(
    room: TrueRoom,
    cameras: list[PinholeView],
    lattice: Lattice,
    rng: np.random.Generator,
    predictor: PanoramaPredictor | None,
    *,
    noisy: bool,
    labels: str,
    color: bool,
) -> VolumeExample:
    assert room.house is not None
    canvas = observe(room, lambda *_: seen_range(room, cameras), rng, noisy=noisy, labels=labels).observed
    points, given, images = zip(*(_sighting(room, each, rng, noisy, labels) for each in cameras), strict=True)
    space = MeasuredSpace(np.concatenate(points), np.concatenate(given), images)
    evidence = Evidence.gather(lattice, space, canvas, predictor(canvas) if predictor else None, color)
    surface, classes = voxelise(room.house.scene, lattice)
    here, xy = room.house.room_at(*room.truth.center[:2]), lattice.columns_xy()
    assert here is not None
    in_room = ((xy > here.bounds[:2]) & (xy < here.bounds[2:])).all(2, keepdims=True)
    heights = lattice.origin[2] + np.arange(lattice.shape[2]) * VOXEL_M
    in_room = in_room & (heights < room.house.ceilings[here] + VOXEL_M / 2)
    scored = in_room & ((evidence.state == HIDDEN) | (evidence.state == SURFACE))
    return VolumeExample(
        evidence, classes, is_matter(surface), in_room | within_reach(lattice, room.truth), scored
    )


def within_reach(lattice: Lattice, truth: Canvas) -> np.ndarray:
    """The voxels that a full turn at the canvas's centre would reveal, or that lie close behind those."""
    pixel, range_m = look_up(lattice, truth.center, len(truth.range_m))
    return range_m < truth.range_m.take(pixel) + BEYOND_M


def benchmark_lattice(center: np.ndarray, camera: PinholeView, side: int = SIDE) -> Lattice:
    """As in the benchmarks: along the walls, with its middle half its side ahead of the camera."""
    ahead = side * VOXEL_M / 2 * np.array([math.cos(camera.yaw), math.sin(camera.yaw)])
    return Lattice.around(center[:2] + ahead, 0.0, 0.0, side)


def training_lattice(
    center: np.ndarray, cameras: list[PinholeView], side: int, rng: np.random.Generator
) -> Lattice:
    """Anywhere from round the robot to ahead of it, and as badly turned and levelled as the node's may be."""
    camera = cameras[rng.integers(len(cameras))]
    ahead = side * VOXEL_M / 2 * (rng.uniform(0.4, 1) if len(cameras) == 1 and rng.random() < 0.6 else 0.15)
    xy = (
        center[:2]
        + ahead * np.array([math.cos(camera.yaw), math.sin(camera.yaw)])
        + rng.normal(0, side / 200, 2)
    )
    yaw = rng.normal(0, rng.choice([0, 0.004, 0.03, 1], p=[0.4, 0.35, 0.2, 0.05]))
    lattice = Lattice.around(xy, rng.normal(0, 0.008), yaw, side)
    return Lattice(lattice.origin + rng.uniform(0, (VOXEL_M, VOXEL_M, 0)), yaw, side)


def _sighting(
    room: TrueRoom, camera: PinholeView, rng: np.random.Generator, noisy: bool, labels: str
) -> tuple[np.ndarray, np.ndarray, DepthImage]:
    """The points and labels that one camera measures, and its image."""
    assert room.house is not None
    (across, up), (near, far) = camera.slopes, camera.range_m
    size = _IMAGE_WIDTH, round(_IMAGE_WIDTH * up / across)
    sensor = DepthCamera(*size, math.radians(camera.fov_degrees[0]), far, noisy * rng.uniform(0, 1.5))
    pose = camera.pose(room.truth.center)
    frame = sensor.capture(room.house.scene, pose, rng.random(), color=False, labels=labels != "absent")
    frame.depth[frame.depth < near] = 0
    if noisy:
        frame.depth[blob_mask(rng, frame.depth.shape, 0.4 * rng.random() ** 3, blobs=6)] = 0
    given = np.full(frame.depth.shape, UNLABELLED, np.uint8) if frame.labels is None else frame.labels
    given = noisy_labels(given, rng) if labels == "noisy" else given
    measured = np.flatnonzero((frame.depth > 0) & np.isfinite(frame.depth))
    points = world_points(frame, frame.depth.shape).reshape(-1, 3)[measured]
    return points, given.take(measured), DepthImage.of(frame, min(far, _FURTHEST_M))
