"""Results as ROS messages, and back."""

import array
import math
from collections.abc import Iterable

import numpy as np
from builtin_interfaces.msg import Time
from geometry_msgs.msg import Point, Pose, Quaternion, Vector3
from nav_msgs.msg import MapMetaData, OccupancyGrid
from std_msgs.msg import Header

from im2pano3d_ros.errors import InputError
from im2pano3d_ros.geometry.grid import FREE, OCCUPIED, UNKNOWN, Grid
from im2pano3d_ros.msg import NextBestView, View
from im2pano3d_ros.planning.results import COMPLETE, NextView, Occupancy


def make_header(frame: str, stamp_ns: int) -> Header:
    seconds, nanoseconds = divmod(stamp_ns, 1_000_000_000)
    return Header(frame_id=frame, stamp=Time(sec=seconds, nanosec=nanoseconds))


def point(position: Iterable[float]) -> Point:
    x, y, z = map(float, position)
    return Point(x=x, y=y, z=z)


def xyz(message: Point | Vector3) -> np.ndarray:
    return np.array([message.x, message.y, message.z])


def planar_pose(position: np.ndarray, yaw: float, z: float = 0.0) -> Pose:
    return Pose(
        position=point((*position[:2], z)),
        orientation=Quaternion(z=math.sin(yaw / 2), w=math.cos(yaw / 2)),
    )


def position_and_yaw(pose: Pose) -> tuple[np.ndarray, float]:
    turn = pose.orientation
    yaw = math.atan2(2 * (turn.w * turn.z + turn.x * turn.y), turn.w**2 + turn.x**2 - turn.y**2 - turn.z**2)
    return np.array([pose.position.x, pose.position.y]), yaw


def grid_to_message(grid: Grid, header: Header) -> OccupancyGrid:
    height, width = grid.cells.shape
    info = MapMetaData(
        map_load_time=header.stamp,
        resolution=float(grid.resolution),
        width=width,
        height=height,
        origin=planar_pose(grid.origin, 0.0),
    )
    return OccupancyGrid(
        header=header, info=info, data=array.array("b", grid.cells.astype(np.int8).tobytes())
    )


def grid_from_message(message: OccupancyGrid) -> Grid:
    info = message.info
    origin, yaw = position_and_yaw(info.origin)
    if not message.data or len(message.data) != info.width * info.height:
        raise InputError(f"it has {len(message.data)} cells for a size of {info.width} x {info.height}")
    if not (0 < info.resolution < math.inf and np.isfinite(origin).all()):
        raise InputError(f"its resolution ({info.resolution:g}) or origin is not a usable number")
    if not abs(yaw) < 1e-3:
        raise InputError("its origin is rotated, which Nav2 does not honour either")
    return Grid(
        np.frombuffer(message.data, np.int8).reshape(info.height, info.width), origin, info.resolution
    )


def blank_grid(grid: Grid) -> Grid:
    return Grid(np.full_like(grid.cells, UNKNOWN), grid.origin, grid.resolution)


def occupancy_from_grid(grid: Grid) -> Occupancy:
    probability = np.where(grid.cells == UNKNOWN, np.nan, grid.cells / OCCUPIED).astype(np.float32)
    return Occupancy(probability, np.isin(grid.cells, (FREE, OCCUPIED)), grid.origin, grid.resolution)


def view_to_message(view: NextView | None, reason: str, header: Header, floor_z: float = 0.0) -> NextBestView:
    if view is None:
        return NextBestView(header=header, reason=reason, complete=reason == COMPLETE)
    best, *others = (
        View(pose=planar_pose(each.position, each.yaw, floor_z), gain=float(each.gain))
        for each in (view, *view.alternatives)
    )
    return NextBestView(header=header, found=True, pose=best.pose, gain=best.gain, alternatives=others)


def view_from_message(message: NextBestView) -> NextView | None:
    if not message.found:
        return None
    others = tuple(NextView(*position_and_yaw(each.pose), each.gain) for each in message.alternatives)
    return NextView(*position_and_yaw(message.pose), message.gain, others)
