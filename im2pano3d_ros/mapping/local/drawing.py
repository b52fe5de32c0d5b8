"""Draw surfels as a canvas.

Each column of a skybox is a vertical fan of rays. So a surfel's box is cut once for each column, in
plan, and the rows that it covers follow with no search. Buffers are indexed [column, row], and depth
is along the face's axis.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from im2pano3d_ros.classes import UNLABELLED
from im2pano3d_ros.compiled import f32, i32, i64, index, inline, kernel
from im2pano3d_ros.geometry import skybox
from im2pano3d_ros.geometry.skybox import HEIGHT, WIDTH
from im2pano3d_ros.mapping.depth.view import rotate, transform
from im2pano3d_ros.mapping.local.canvas import Canvas
from im2pano3d_ros.mapping.local.surfels import is_current

_FOCAL = f32(WIDTH / 8)
_MIDDLE_ROW = f32(HEIGHT / 2 - 0.5)
_NEAREST_M = f32(0.03)
_BACK_FACE_DELAY_M = f32(0.12)
"""The back of a surface hides only what is this far behind it, and so never its own front."""
_NOTHING, _BACK_FACE = -1, -2
_WIDEST_CRACK = 2
_BATCH = 8
"""Rows are drawn in multiples of this, so that the compiler's vectorised loop does them all."""
_PITCH = HEIGHT + _BATCH
_SIZE = WIDTH * _PITCH


class _Raster(NamedTuple):
    level_from_world: np.ndarray
    turn: np.ndarray
    columns: np.ndarray
    """(WIDTH, 4) each column's x and y for a metre of depth, and their inverses."""
    pixels: np.ndarray
    """Three images of WIDTH x _PITCH, flattened: each pixel's depth for ranking, true depth and surfel."""


def draw(
    surfels: np.ndarray,
    since: tuple[float, float],
    center: np.ndarray,
    floor_z: float,
    output_from_world: np.ndarray,
) -> Canvas:
    """The canvas from `center`, of surfels seen `since` (seconds, metres). The arguments are in the world frame."""
    # Boxes keep the world's axes: the columns are turned by the yaw, and any tilt moves only the boxes' places.
    turn = skybox.rotation(math.atan2(output_from_world[1, 0], output_from_world[0, 0]))
    level_from_world = np.eye(4, dtype=np.float32)
    level_from_world[:3, :3] = turn.T @ output_from_world[:3, :3]
    level_from_world[:3, 3] = -level_from_world[:3, :3] @ center
    ahead = (skybox.rays()[0] / skybox.forwardness()[0, :, None] @ turn)[:, :2]
    ahead = np.where(np.abs(ahead) < 1e-6, 1e-6, ahead)
    columns = np.hstack([ahead, 1 / ahead]).astype(np.float32)

    pixels = np.empty(3 * _SIZE, np.float32)
    order, depth, owner = pixels.reshape(3, WIDTH, _PITCH)
    order[:], owner[:] = np.inf, _NOTHING
    _rasterise(surfels, *map(np.float32, since), _Raster(level_from_world, turn, columns, pixels))
    _close_cracks(depth, owner)

    viewpoint = output_from_world[:3, :3] @ center + output_from_world[:3, 3]
    canvas = Canvas(
        center=viewpoint,
        floor_z=float(floor_z + viewpoint[2] - center[2]),
        range_m=np.zeros((HEIGHT, WIDTH), np.float32),
        normals=np.zeros((HEIGHT, WIDTH, 3), np.float32),
        colors=np.zeros((HEIGHT, WIDTH, 3), np.uint8),
        labels=np.full((HEIGHT, WIDTH), UNLABELLED, np.uint8),
    )
    images = canvas.range_m, canvas.normals, canvas.colors, canvas.labels
    _shade(surfels, depth, owner, output_from_world.astype(np.float32), skybox.rays(), *images)
    for array in canvas.center, *images:
        array.flags.writeable = False
    return canvas


@inline
def _column_of(x: float, y: float) -> float:
    """`skybox.project`'s column, in single precision."""
    if abs(x) >= abs(y):
        return (f32(1 if x > 0 else 5) - y / x) * _FOCAL
    return (f32(7 if y > 0 else 3) + x / y) * _FOCAL


@inline
def _column_span(x: float, y: float, half_x: float, half_y: float, turn: np.ndarray) -> tuple[int, int]:
    """The columns that may look at a rectangle centred on (x, y). The end passes WIDTH where they wrap round."""
    nearest = x * x + y * y - abs(x) * half_x - abs(y) * half_y
    if not nearest > f32(1e-6):
        return 0, WIDTH
    spread = (abs(y) * half_x + abs(x) * half_y) / nearest
    x, y, _ = rotate(turn, x, y, f32(0))
    left, right = _column_of(x - y * spread, y + x * spread), _column_of(x + y * spread, y - x * spread)
    return int(left + f32(0.5)), int(right + f32(0.5)) + (WIDTH if right < left - 1 else 0)


@inline
def _lower(a: float, b: float) -> float:
    """Quicker than `min`, which takes care over NaN."""
    return a if a < b else b


@inline
def _higher(a: float, b: float) -> float:
    return a if a > b else b


@inline
def _splat(surfel: Any, number: int, raster: _Raster) -> None:
    level_from_world, turn, columns, pixels = raster
    half, zero = f32(0.5), f32(0)
    x, y, z = transform(level_from_world, surfel.x, surfel.y, surfel.z)
    nx, ny, nz = rotate(level_from_world, surfel.nx, surfel.ny, surfel.nz)
    x0, y0, z0 = surfel.x0 - surfel.x + x, surfel.y0 - surfel.y + y, surfel.z0 - surfel.z + z
    x1, y1, z1 = surfel.x1 - surfel.x + x, surfel.y1 - surfel.y + y, surfel.z1 - surfel.z + z
    # A level plane has a box of no height, which rounding would make every ray miss.
    z0, z1 = z0 - f32(0.001), z1 + f32(0.001)
    offset, size = nx * x + ny * y + nz * z, max(abs(x), abs(y))
    from_behind = offset > f32(0.1) * size
    delay, mark = (_BACK_FACE_DELAY_M, _BACK_FACE) if from_behind else (zero, number)
    is_flat = nx * nx + ny * ny + nz * nz > f32(0.98)
    slack = f32(0.008) + f32(0.006) * size if is_flat else f32(np.inf)

    first, end = _column_span((x0 + x1) * half, (y0 + y1) * half, (x1 - x0) * half, (y1 - y0) * half, turn)
    for unwrapped in range(first, end):
        column = index(unwrapped if unwrapped < WIDTH else unwrapped - WIDTH)
        # The depths at which the column's fan enters and leaves the box, and the rows that the box covers there.
        per_x, per_y = columns[column, 2], columns[column, 3]
        ax, bx, ay, by = x0 * per_x, x1 * per_x, y0 * per_y, y1 * per_y
        enter = _higher(_higher(_lower(ax, bx), _lower(ay, by)) - f32(0.001), _NEAREST_M)
        leave = _lower(_higher(ax, bx), _higher(ay, by)) + f32(0.001)
        if enter > leave:
            continue
        near, far = _FOCAL / enter, _FOCAL / leave
        top = _lower(_higher(_MIDDLE_ROW - _higher(z1 * near, z1 * far), zero), f32(HEIGHT))
        bottom = _lower(_MIDDLE_ROW - _lower(z0 * near, z0 * far), f32(HEIGHT - 1))
        level_facing = nx * columns[column, 0] + ny * columns[column, 1]
        top = np.ceil(top)
        start = i64(column) * _PITCH + i64(top)
        for step in range(i32(bottom - top + f32(_BATCH)) & -_BATCH):
            at, row = index(start + step), top + f32(i32(step))
            facing = level_facing + nz / _FOCAL * (_MIDDLE_ROW - row)
            per_facing = f32(1) / facing
            in_box = _lower(_higher(offset * per_facing, enter), leave)
            missed_by = abs(offset - in_box * facing)
            # Of overlapping surfels on one plane, that which holds the point comes first.
            place = in_box + delay + _lower(f32(1.5) * missed_by * abs(per_facing), f32(0.2))
            order, depth, owner = pixels[at], pixels[at + index(_SIZE)], pixels[at + index(2 * _SIZE)]
            wins = (missed_by < slack) & (place < order) & (row <= bottom)
            pixels[at] = place if wins else order
            pixels[at + index(_SIZE)] = in_box if wins else depth
            pixels[at + index(2 * _SIZE)] = f32(mark) if wins else owner


@kernel
def _rasterise(surfels: np.ndarray, since_s: float, since_m: float, raster: _Raster) -> None:
    # Newest first, so that they win ties.
    for number in range(len(surfels) - 1, -1, -1):
        if is_current(surfels[number], since_s, since_m):
            _splat(surfels[number], number, raster)


@inline
def _close_line(depth: np.ndarray, owner: np.ndarray) -> None:
    last = -_WIDEST_CRACK - 2
    for at in range(len(owner)):
        if owner[at] != _NOTHING:
            if 1 < at - last <= _WIDEST_CRACK + 1:
                source = last if depth[last] > depth[at] else at
                for gap in range(last + 1, at):
                    depth[gap], owner[gap] = depth[source], owner[source]
            last = at


@kernel
def _close_cracks(depth: np.ndarray, owner: np.ndarray) -> None:
    """Fill the thin gaps that dropped pixels leave, from the further side, so that specks do not grow."""
    for row in range(HEIGHT):
        _close_line(depth[:, row], owner[:, row])
    for column in range(WIDTH):
        _close_line(depth[column], owner[column])


@kernel
def _shade(
    surfels: np.ndarray,
    depth: np.ndarray,
    owner: np.ndarray,
    output_from_world: np.ndarray,
    rays: np.ndarray,
    range_m: np.ndarray,
    normals: np.ndarray,
    colors: np.ndarray,
    labels: np.ndarray,
) -> None:
    for row in range(HEIGHT):
        for column in range(WIDTH):
            if owner[column, row] < 0:
                continue
            surfel, ray = surfels[index(owner[column, row])], rays[row, column]
            range_m[row, column] = depth[column, row] / max(abs(ray[0]), abs(ray[1]))
            nx, ny, nz = rotate(output_from_world, surfel.nx, surfel.ny, surfel.nz)
            # A plane seen edge-on is leant just enough to face the viewpoint.
            lean = max(nx * ray[0] + ny * ray[1] + nz * ray[2] + f32(0.02), f32(0))
            nx, ny, nz = nx - lean * ray[0], ny - lean * ray[1], nz - lean * ray[2]
            scale = f32(1) / np.sqrt(nx * nx + ny * ny + nz * nz)
            normal, color = normals[row, column], colors[row, column]
            normal[0], normal[1], normal[2] = nx * scale, ny * scale, nz * scale
            color[0], color[1], color[2] = surfel.red, surfel.green, surfel.blue
            labels[row, column] = surfel.label
