"""A software rasteriser, and the panorama that it gives from one point."""

import math

import numpy as np

from im2pano3d_ros.classes import UNLABELLED
from im2pano3d_ros.compiled import jit
from im2pano3d_ros.geometry import skybox
from im2pano3d_ros.geometry.poses import optical_pose
from im2pano3d_ros.mapping.local.canvas import Canvas
from im2pano3d_ros.sim.scene import CHUNK, Scene

Vector = tuple[float, float, float]
_LIGHT = (0.35, 0.2, 0.91)
_MOST_TESTED_PIXELS = 1000
"""Testing whether a larger chunk is hidden would cost more than drawing it."""


def render(
    scene: Scene, pose: np.ndarray, intrinsics: np.ndarray, shape: tuple[int, int]
) -> tuple[np.ndarray, np.ndarray]:
    """Depth along z (+Inf where there is nothing), and each pixel's triangle (-1 there)."""
    nearness, face = np.zeros(shape, np.float32), np.full(shape, -1, np.int32)
    image_from_world = intrinsics @ np.linalg.inv(pose)[:3]
    _rasterise(scene.triangles, scene.chunk_spheres, image_from_world, nearness, face)
    with np.errstate(divide="ignore"):
        return 1 / nearness, face


def surfaces(
    scene: Scene, face: np.ndarray, viewpoint: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Normals (facing `viewpoint`), shaded colours and labels for an image of triangle indices."""
    return _surfaces(scene.triangles, scene.face_color, scene.face_class, face, np.asarray(viewpoint, float))


def panorama_faces(
    scene: Scene, center: np.ndarray, height: int = skybox.HEIGHT, yaw: float = 0.0
) -> tuple[np.ndarray, np.ndarray]:
    """What `render` gives for the four faces of a skybox, side by side."""
    intrinsics, width = skybox.face_intrinsics(height), skybox.shape(height)[1] // 4
    views = [
        render(scene, optical_pose(center, yaw - k * np.pi / 2), intrinsics, (height, width))
        for k in range(4)
    ]
    depth, face = (np.hstack(images) for images in zip(*views, strict=True))
    return depth, face


def render_panorama(
    scene: Scene, center: np.ndarray, height: int = skybox.HEIGHT, yaw: float = 0.0
) -> Canvas:
    """All that is visible from `center`, along axes turned by `yaw`."""
    depth, face = panorama_faces(scene, center, height, yaw)
    normals, colors, labels = surfaces(scene, face, center)
    range_m = np.where(face < 0, 0, depth / skybox.forwardness(height))
    return Canvas(np.asarray(center, float), 0.0, range_m, normals @ skybox.rotation(yaw), colors, labels)


@jit(fastmath=True, inline="always")
def _cross(a: Vector, b: Vector) -> Vector:
    return a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]


@jit(fastmath=True, inline="always")
def _apply(m: np.ndarray, x: float, y: float, z: float) -> Vector:
    return (
        m[0, 0] * x + m[0, 1] * y + m[0, 2] * z + m[0, 3],
        m[1, 0] * x + m[1, 1] * y + m[1, 2] * z + m[1, 3],
        m[2, 0] * x + m[2, 1] * y + m[2, 2] * z + m[2, 3],
    )


@jit(fastmath=True, error_model="numpy")
def _rasterise(
    triangles: np.ndarray, spheres: np.ndarray, m: np.ndarray, nearness: np.ndarray, face: np.ndarray
) -> None:
    rows, columns = face.shape
    sides = np.stack((m[0], m[1], (columns - 1) * m[2] - m[0], (rows - 1) * m[2] - m[1]))
    sides /= np.sqrt((sides[:, :3] ** 2).sum(axis=1)).reshape(4, 1) + 1e-12
    for chunk in range(len(spheres)):
        x, y, z, radius = spheres[chunk]
        outside = False
        for s in range(4):
            outside |= sides[s, 0] * x + sides[s, 1] * y + sides[s, 2] * z + sides[s, 3] < -radius
        if outside or _is_hidden(m, x, y, z, radius, nearness):
            continue
        for i in range(chunk * CHUNK, min((chunk + 1) * CHUNK, len(triangles))):
            a = _apply(m, triangles[i, 0, 0], triangles[i, 0, 1], triangles[i, 0, 2])
            b = _apply(m, triangles[i, 1, 0], triangles[i, 1, 1], triangles[i, 1, 2])
            c = _apply(m, triangles[i, 2, 0], triangles[i, 2, 1], triangles[i, 2, 2])
            top, bottom = _row_span(a, b, c, rows, columns)
            if top <= bottom:
                _fill(a, b, c, i, top, bottom, nearness, face)


@jit(fastmath=True, error_model="numpy")
def _is_hidden(m: np.ndarray, x: float, y: float, z: float, radius: float, nearness: np.ndarray) -> bool:
    """Whether something nearer has been drawn on every pixel that a sphere may cover, as in the next room."""
    u, v, ahead = _apply(m, x, y, z)
    if ahead < 1.5 * radius + 0.01:
        return False
    u, v, nearest = u / ahead, v / ahead, 1 / (ahead - radius)
    across = up = 0.0
    for k in range(3):
        across += (m[0, k] - u * m[2, k]) ** 2
        up += (m[1, k] - v * m[2, k]) ** 2
    across, up = math.sqrt(across) * radius * nearest + 0.01, math.sqrt(up) * radius * nearest + 0.01
    if across * up > _MOST_TESTED_PIXELS / 4:
        return False
    rows, columns = nearness.shape
    for row in range(max(math.ceil(v - up), 0), min(math.floor(v + up) + 1, rows)):
        for column in range(max(math.ceil(u - across), 0), min(math.floor(u + across) + 1, columns)):
            if nearness[row, column] <= nearest:
                return False
    return True


@jit(fastmath=True, error_model="numpy", inline="always")
def _row_span(a: Vector, b: Vector, c: Vector, rows: int, columns: int) -> tuple[int, int]:
    """The first and last row that a triangle may touch; none if the first is the greater."""
    if max(a[2], b[2], c[2]) <= 0 or max(a[0], b[0], c[0]) < 0:
        return 1, 0
    if min(a[0] - columns * a[2], b[0] - columns * b[2], c[0] - columns * c[2]) > 0:
        return 1, 0
    if min(a[2], b[2], c[2]) < 1e-4:
        return 0, rows - 1
    za, zb, zc = 1 / a[2], 1 / b[2], 1 / c[2]
    if math.ceil(min(a[0] * za, b[0] * zb, c[0] * zc) - 1e-3) > max(a[0] * za, b[0] * zb, c[0] * zc) + 1e-3:
        return 1, 0
    top, bottom = min(a[1] * za, b[1] * zb, c[1] * zc), max(a[1] * za, b[1] * zb, c[1] * zc)
    return max(math.ceil(top - 1e-3), 0), min(math.floor(bottom + 1e-3), rows - 1)


@jit(fastmath=True, error_model="numpy", inline="always")
def _fill(
    a: Vector, b: Vector, c: Vector, index: int, top: int, bottom: int, nearness: np.ndarray, face: np.ndarray
) -> None:
    # In homogeneous pixel coordinates each edge is a half-plane even behind the camera, so nothing is clipped.
    edges = _cross(b, c), _cross(c, a), _cross(a, b)
    volume = a[0] * edges[0][0] + a[1] * edges[0][1] + a[2] * edges[0][2]
    if abs(volume) < 1e-9:
        return
    scale = 1 / volume
    per_column = (edges[0][0] + edges[1][0] + edges[2][0]) * scale
    for row in range(top, bottom + 1):
        left, right, start = 0.0, face.shape[1] - 1.0, 0.0
        for edge in edges:
            slope, offset = edge[0] * scale, (edge[1] * row + edge[2]) * scale
            start += offset
            if slope > 1e-12:
                left = max(left, -offset / slope - 1e-3)
            elif slope < -1e-12:
                right = min(right, -offset / slope + 1e-3)
            elif offset < -1e-9:
                right = -1.0
        if left > right:
            continue
        for column in range(np.uint64(math.ceil(left)), np.uint64(right) + np.uint64(1)):
            value = np.float32(start + per_column * column)
            if value > nearness[row, column]:
                nearness[row, column] = value
                face[row, column] = index


@jit(fastmath=True, error_model="numpy")
def _surfaces(
    triangles: np.ndarray, face_color: np.ndarray, face_class: np.ndarray, face: np.ndarray, eye: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    rows, columns = face.shape
    normals, colors = np.zeros((rows, columns, 3), np.float32), np.zeros((rows, columns, 3), np.uint8)
    labels = np.full((rows, columns), UNLABELLED, np.uint8)
    last, normal, light = -1, (0.0, 0.0, 0.0), 0.0
    for row in range(rows):
        for column in range(columns):
            i = face[row, column]
            if i < 0:
                continue
            if i != last:
                last, normal = i, _facing_normal(triangles[i], eye)
                light = 0.8 + 0.2 * (
                    normal[0] * _LIGHT[0] + normal[1] * _LIGHT[1] + abs(normal[2]) * _LIGHT[2]
                )
            labels[row, column] = face_class[i]
            for k in range(3):
                normals[row, column, k] = normal[k]
                colors[row, column, k] = max(face_color[i, k] * light, 1.0)
    return normals, colors, labels


@jit(fastmath=True, error_model="numpy", inline="always")
def _facing_normal(t: np.ndarray, eye: np.ndarray) -> Vector:
    x, y, z = _cross(
        (t[1, 0] - t[0, 0], t[1, 1] - t[0, 1], t[1, 2] - t[0, 2]),
        (t[2, 0] - t[0, 0], t[2, 1] - t[0, 1], t[2, 2] - t[0, 2]),
    )
    side = x * (eye[0] - t[0, 0]) + y * (eye[1] - t[0, 1]) + z * (eye[2] - t[0, 2])
    scale = math.copysign(1.0, side) / (math.sqrt(x * x + y * y + z * z) + 1e-20)
    return x * scale, y * scale, z * scale
