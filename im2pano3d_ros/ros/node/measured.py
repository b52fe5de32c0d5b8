"""Publishes what was measured. It shares no thread or lock with the networks, since safety cannot wait for them."""

import numpy as np
from nav_msgs.msg import OccupancyGrid
from rclpy.node import Node
from sensor_msgs.msg import PointCloud2
from std_msgs.msg import Header

from im2pano3d_ros.geometry.grid import Grid
from im2pano3d_ros.geometry.poses import inverse
from im2pano3d_ros.mapping.snapshot import Snapshot
from im2pano3d_ros.ros.common.subscription import lean_publisher, qos
from im2pano3d_ros.ros.convert import obstacles
from im2pano3d_ros.ros.convert.messages import blank_grid, grid_to_message
from im2pano3d_ros.sensing.backend import Backend

TOPICS = {"obstacles": PointCloud2, "obstacles/clearing": PointCloud2, "occupancy/observed": OccupancyGrid}
"""Under the node's name. The grid is latched."""

_MARKED_M = 10.0


class MeasuredOutputs:
    def __init__(self, node: Node, backend: Backend) -> None:
        self._node, self._backend = node, backend
        self._publishers = {
            name: lean_publisher(node, kind, f"~/{name}", qos(1, latched=kind is OccupancyGrid))
            for name, kind in TOPICS.items()
        }
        self._latched: tuple[Grid, Header] | None = None

    def publish_obstacles(self, snapshot: Snapshot, header: Header) -> None:
        """In the world frame, where no jump of a localiser can shift them against the robot.

        Call this only for new frames: Nav2 takes each message as a sign that the camera is alive.
        """
        marks, clears = self._publishers["obstacles"], self._publishers["obstacles/clearing"]
        if not (marks.get_subscription_count() or clears.get_subscription_count()):
            return
        grid = snapshot.measured_near(_MARKED_M)
        world_from_map = np.eye(4) if snapshot.map_from_world is None else inverse(snapshot.map_from_world)
        for publisher, points in (
            (marks, obstacles.occupied_points(grid)),
            (clears, obstacles.clearing_points(grid, snapshot.base_position)),
        ):
            cloud = obstacles.floor_cloud(points, snapshot.floor_z, world_from_map)
            publisher.publish(self._backend.array_to_cloud(cloud, header))

    def publish_grid(self, grid: Grid, header: Header) -> None:
        self._latched = grid, header
        self._publishers["occupancy/observed"].publish(grid_to_message(grid, header))

    def publish_reset(self) -> None:
        if self._latched:
            self.publish_grid(blank_grid(self._latched[0]), self._latched[1])
        self._latched = None

    def close(self) -> None:
        for publisher in self._publishers.values():
            self._node.destroy_publisher(publisher)
