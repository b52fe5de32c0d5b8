"""Remove what a new view shows to be gone, or shows better. The local map and the building's share this.

Many cameras give no reading where nothing is in range, but also for what is too near, black or in sunlight. The
local map drops what goes unread for a while. The building's obstacles stay, unless rays pass beneath them.
"""

from typing import Any, NamedTuple

import numpy as np

from im2pano3d_ros.compiled import f32, index, inline, kernel, u8
from im2pano3d_ros.geometry.poses import inverse
from im2pano3d_ros.mapping.depth import view as v
from im2pano3d_ros.mapping.depth.view import ProjectedPoint, View
from im2pano3d_ros.mapping.local.voxels import BLOCKS, Voxels

FIELDS = [
    *((name, "f4") for name in ("x", "y", "z", "nx", "ny", "nz")),
    ("seen_m", "f4"),  # the odometer when it was last measured
    ("weight", "u1"),  # 0 once it is gone
    ("depth_dm", "u1"),  # from how far away it was measured
    ("doubt", "u1"),  # 0 when measured; then the ticks for which views have suggested that it is gone
]
"""What every record has."""

DRIFT = 0.02
"""Of odometry, for each metre travelled."""
_MOST_DRIFT_M = f32(0.3)
_TICK_S = 0.02
UNREAD_TICKS = 100
MUCH_CLOSER = f32(0.6)
_SHARPEST_M = f32(1.2)
"""Coming closer than this shows no more at the maps' resolution."""
_OFF_PLANE_M = f32(0.03)
_THIN_M = f32(0.03)
_IDENTITY = np.eye(4, dtype=np.float32)


class SweepContext(NamedTuple):
    """How one view bears on one map. The local map's frame is the world's."""

    optical_from_map: np.ndarray
    world_from_map: np.ndarray
    floor_z: float
    reach_m: float
    odometer_m: float
    ticks: int
    """Since this camera's last pass; 0 if its missing readings mean nothing."""

    @classmethod
    def in_world(
        cls, pose: np.ndarray, floor_z: float, reach_m: float, odometer_m: float, ticks: int
    ) -> "SweepContext":
        numbers = f32(floor_z), f32(reach_m), f32(odometer_m)
        return cls(inverse(pose).astype(np.float32), _IDENTITY, *numbers, ticks)

    def in_map(self, map_from_world: np.ndarray, floor_z: float) -> "SweepContext":
        world_from_map = inverse(map_from_world).astype(np.float32)
        return SweepContext(
            self.optical_from_map.dot(world_from_map), world_from_map, f32(floor_z), *self[3:]
        )


def ticks_in(elapsed_s: float) -> int:
    """A gap in the frames is no long look, and frames that share a stamp still count."""
    return round(min(max(elapsed_s, _TICK_S), 0.5) / _TICK_S)


@inline
def coded_depth(depth_m: float) -> int:
    return u8(min(max(depth_m, _SHARPEST_M) * f32(10), f32(255)))


@inline
def is_much_closer(depth_dm: int, other_dm: int) -> bool:
    return f32(depth_dm) < MUCH_CLOSER * f32(other_dm)


@inline
def _is_floor(record: Any, context: SweepContext) -> bool:
    return record.nz > 0.7 and record.z < context.floor_z + 0.15


@inline
def _is_unread_too_long(record: Any, context: SweepContext) -> bool:
    record.doubt += context.ticks
    # What was glimpsed only once is more likely a speck of noise.
    return record.doubt >= min(UNREAD_TICKS, record.weight * (UNREAD_TICKS // 4))


@inline
def _should_be_read(record: Any, view: View, seen: ProjectedPoint, context: SweepContext) -> bool:
    """Whether it is beyond the minimum depth, and not much further away than it was measured from."""
    return view.near_m < seen.depth < max(0.125 * record.depth_dm, 3.0) and not _is_floor(record, context)


@inline
def _is_open_beneath(record: Any, view: View, seen: ProjectedPoint, context: SweepContext) -> bool:
    """Whether the first ray below a record that gives a reading passes under it."""
    z, step = record.z, seen.depth / max(view.fx, view.fy)
    while z > context.floor_z:
        z = max(z - step, context.floor_z)
        below = v.project(view, *v.transform(context.optical_from_map, record.x, record.y, z))
        if view.kind[below.sample] != v.MISSING:
            return view.kind[below.sample] >= v.EMPTY and v.in_front_m(view, below) > _OFF_PLANE_M
    return False


@inline
def _borders_on_hole(view: View, seen: ProjectedPoint) -> bool:
    """A ray at the edge of something that gives no reading may seem to pass through it."""
    kind, at = view.kind, seen.sample
    return v.MISSING in (kind[at - 1], kind[at + 1], kind[at - view.width], kind[at + view.width])


@inline
def _was_floor(record: Any, view: View, seen: ProjectedPoint, context: SweepContext) -> bool:
    """Whether an obstacle lies in the floor that a sample shows, so that the floor's height was misjudged then.

    From further off, more counts as floor, so the sample must be no further unless it is level with the robot.
    """
    is_as_close = coded_depth(seen.depth) <= record.depth_dm or record.z < context.floor_z + _OFF_PLANE_M
    return is_as_close and abs(v.in_front_m(view, seen)) < _OFF_PLANE_M and record.nz > 0.7


@inline
def _is_seen_through(record: Any, view: View, seen: ProjectedPoint, context: SweepContext) -> bool:
    if v.clearance_m(view, seen) <= _OFF_PLANE_M:
        return False
    # From afar, something thin may slip between the pixels of a coarse camera.
    is_coarse = seen.depth > _THIN_M * view.fx * view.stride
    if is_coarse and is_much_closer(record.depth_dm, coded_depth(seen.depth)):
        return _is_unread_too_long(record, context)
    return True


@inline
def _refine(view: View, sample: int, shift_m: float, refined: np.ndarray) -> None:
    if not refined[sample]:
        refined[sample] = True
        for axis in range(3):
            view.patches[v.POINT + axis, sample] += shift_m * view.patches[v.NORMAL + axis, sample]


@inline
def _is_gone(
    record: Any, view: View, seen: ProjectedPoint, context: SweepContext, refined: np.ndarray
) -> bool:
    kind = view.kind[index(seen.sample)]
    is_obstacle = not len(refined)
    if kind < v.MISSING:
        return False
    if kind == v.MISSING or (is_obstacle and _borders_on_hole(view, seen)):
        if is_obstacle:
            may_be_gone = (
                record.doubt and seen.depth > view.near_m and _is_open_beneath(record, view, seen, context)
            )
        else:
            may_be_gone = _should_be_read(record, view, seen, context)
        return may_be_gone and _is_unread_too_long(record, context)
    if kind == v.EMPTY:
        return not _is_floor(record, context) and _is_seen_through(record, view, seen, context)

    in_front, noise = v.in_front_m(view, seen), v.noise_m(view, seen.depth)
    drift = min(f32(DRIFT) * (context.odometer_m - record.seen_m), _MOST_DRIFT_M)
    along_ray = abs(f32(1) - seen.per_depth * seen.depth)
    if along_ray > (f32(2) * noise + drift) * seen.per_depth:
        return in_front > 0 and _is_seen_through(record, view, seen, context)

    record.doubt = 0
    if is_obstacle and kind == v.FLOOR and _was_floor(record, view, seen, context):
        return True
    nx, ny, nz = v.rotate(context.world_from_map, record.nx, record.ny, record.nz)
    mx, my, mz = v.vector(view, v.NORMAL, seen.sample)
    if nx * mx + ny * my + nz * mz < f32(0.7):
        return v.clearance_m(view, seen) > noise

    # The same surface, measured twice. The newer measurement wins, unless the older was much closer.
    depth_dm = coded_depth(seen.depth)
    if is_much_closer(record.depth_dm, depth_dm) and abs(in_front) < noise and drift < f32(0.2):
        # Noise hardly changes the height of distant floor, and a shift at a wall's foot would make it an obstacle.
        if not is_obstacle and mz < f32(0.7):
            _refine(view, seen.sample, in_front, refined)
        return False
    return seen.inner & ((abs(in_front) > _OFF_PLANE_M) | is_much_closer(depth_dm, record.depth_dm))


@inline
def _list_in_view(
    voxels: Voxels, block_size_m: float, view: View, context: SweepContext, numbers: np.ndarray
) -> int:
    """List the live records of the blocks that may be in view, and return how many there are."""
    count = 0
    for block in range(voxels.used[BLOCKS]):
        landmark, members = voxels.landmarks[block], voxels.members[block]
        x, y, z = v.transform(context.optical_from_map, landmark[0], landmark[1], landmark[2])
        if z > context.reach_m + block_size_m or not v.may_contain(view, x, y, z, block_size_m):
            continue
        if v.may_reach(view, x, z, block_size_m, f32(2) * v.noise_m(view, z) + _MOST_DRIFT_M):
            # With no branch, so that the records' cache misses overlap.
            for member in range(members[0]):
                numbers[index(count)] = number = members[index(member + 1)]
                count += voxels.records[index(number)].weight > 0
    return count


@inline
def _drop_unaffected(voxels: Voxels, view: View, context: SweepContext, numbers: np.ndarray) -> int:
    """Take out of a list the records that are out of view, hidden, or on their sample. Returns how many are left.

    That is nearly all of them, and this loop is several times quicker than `_is_gone`, since it does not branch.
    """
    count = 0
    for number in numbers:
        record = voxels.records[index(number)]
        seen = v.project(view, *v.transform(context.optical_from_map, record.x, record.y, record.z))
        kind, depth_dm = view.kind[index(seen.sample)], coded_depth(seen.depth)
        margin_m = f32(2) * v.noise_m(view, seen.depth) + _MOST_DRIFT_M
        is_hidden = seen.per_depth * (seen.depth - margin_m) > 1
        is_as_sharp = (not is_much_closer(depth_dm, record.depth_dm)) & (
            not is_much_closer(record.depth_dm, depth_dm)
        )
        agrees = is_as_sharp & (abs(v.in_front_m(view, seen)) <= _OFF_PLANE_M) & (kind != v.FLOOR)
        numbers[index(count)] = number
        count += (kind == v.MISSING) | (
            (kind > v.MISSING) & ((record.doubt > 0) | (not (is_hidden | agrees)))
        )
    return count


@kernel
def sweep(
    voxels: Voxels,
    block_size_m: float,
    view: View,
    context: SweepContext,
    refined: np.ndarray,
    removed: np.ndarray,
) -> int:
    """Set the weight of what is gone to 0. Lists those records in `removed`, and returns how many there are.

    `refined` is empty for the building's obstacles. For the local map it has a False for each sample, and noisy
    samples are moved onto records that were measured from much closer.
    """
    listed, count = _list_in_view(voxels, block_size_m, view, context, removed), 0
    for at in range(_drop_unaffected(voxels, view, context, removed[:listed])):
        record = voxels.records[index(removed[at])]
        x, y, z = v.transform(context.optical_from_map, record.x, record.y, record.z)
        if _is_gone(record, view, v.project(view, x, y, z), context, refined):
            record.weight, removed[index(count)] = 0, removed[at]
            count += 1
    return count
