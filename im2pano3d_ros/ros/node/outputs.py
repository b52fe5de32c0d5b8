"""Everything that the node publishes, except diagnostics."""

import time
from collections.abc import Callable
from typing import Any

import numpy as np
from geometry_msgs.msg import PoseStamped
from nav_msgs.msg import OccupancyGrid
from rclpy.duration import Duration
from rclpy.node import Node
from sensor_msgs.msg import Image, PointCloud2
from std_msgs.msg import Header
from visualization_msgs.msg import MarkerArray

from im2pano3d_ros.classes import CLASS_NAMES
from im2pano3d_ros.display.colorings import PICTURES, probabilities_picture, probability_picture
from im2pano3d_ros.display.hidden import Hidden
from im2pano3d_ros.geometry.grid import UNKNOWN, Grid
from im2pano3d_ros.mapping.snapshot import Snapshot
from im2pano3d_ros.msg import NextBestView, Room
from im2pano3d_ros.networks.completion.volume import Volume
from im2pano3d_ros.planning.costmap_mask import MaskFeed
from im2pano3d_ros.prediction import Prediction
from im2pano3d_ros.ros.common.subscription import lean_publisher, qos
from im2pano3d_ros.ros.convert import clouds
from im2pano3d_ros.ros.convert.markers import make_markers, no_markers
from im2pano3d_ros.ros.convert.messages import grid_to_message, occupancy_to_grid, view_to_message
from im2pano3d_ros.ros.convert.room_message import room_to_message
from im2pano3d_ros.sensing.backend import Backend
from im2pano3d_ros.settings.node import NodeConfig

TOPICS = {
    "cloud/observed": PointCloud2,
    "cloud/predicted": PointCloud2,
    "cloud/completed": PointCloud2,
    "occupancy/observed": OccupancyGrid,
    "occupancy/predicted": OccupancyGrid,
    "costmap_mask": OccupancyGrid,
    "next_view": NextBestView,
    "next_view/pose": PoseStamped,
    "room": Room,
    "markers": MarkerArray,
    **{f"panorama/{name}": Image for name in (*PICTURES, "probability", "probabilities", "observed")},
}
"""Under the node's name. The grids are latched."""


class Outputs:
    """Builds a message only while someone subscribes to it, or if it is latched. Not thread-safe."""

    def __init__(self, node: Node, backend: Backend, config: NodeConfig) -> None:
        self._node, self._backend, self._config = node, backend, config
        self._publishers = {
            name: lean_publisher(node, kind, f"~/{name}", qos(1, latched=kind is OccupancyGrid))
            for name, kind in TOPICS.items()
        }
        self._subscribers = dict.fromkeys(TOPICS, 0)
        self._mask = MaskFeed(config)
        self._mask_header = Header()
        self._latched: dict[str, tuple[Grid, Header]] = {}

    def configure(self, config: NodeConfig) -> None:
        self._config = self._mask.config = config

    def publish_observed_grid(self, grid: Grid, header: Header) -> None:
        self._send_grid("occupancy/observed", grid, header)

    def publish_prediction(self, snapshot: Snapshot, prediction: Prediction, header: Header) -> None:
        stride, floor_z = self._config.cloud_stride, snapshot.canvas.floor_z
        view = view_to_message(prediction.next_view, prediction.no_view_reason, header, floor_z)
        self._send_view(view)
        self._send_cloud("predicted", header, clouds.panorama_cloud, prediction, False, stride)
        self._send_cloud("observed", header, clouds.panorama_cloud, prediction, True, stride)
        self._send_grid("occupancy/predicted", occupancy_to_grid(prediction.occupancy), header)
        self._send("room", lambda: room_to_message(prediction, floor_z, header))
        self._send("markers", lambda: make_markers(view, snapshot, prediction, self._config.robot_radius))
        for name, draw in PICTURES.items():
            self._send_picture(name, header, draw, prediction)
        label = CLASS_NAMES.index(self._config.probability_class)
        self._send_picture("probability", header, probability_picture, prediction, label)
        self._send_picture("probabilities", header, probabilities_picture, prediction)
        self._send_picture("observed", header, _white_where, prediction.observed)

    def publish_volume(self, volume: Volume, header: Header) -> None:
        self._send_cloud("completed", header, lambda: clouds.hidden_cloud(Hidden.of(volume)))

    def withdraw_volume(self, header: Header) -> None:
        self._send_cloud("completed", header, np.zeros, 0, clouds.POINT)

    def publish_measurements(self, snapshot: Snapshot, header: Header) -> None:
        """What is left when the network fails. Nothing that it predicted before stays up."""
        canvas, view = snapshot.canvas, view_to_message(None, "prediction failed; see /diagnostics", header)
        self._send_view(view)
        self._send("room", lambda: Room(header=header))
        self._send("markers", lambda: make_markers(view, snapshot, None, self._config.robot_radius))
        self._send_grid("occupancy/predicted", snapshot.grid, header)
        self._send_cloud("observed", header, clouds.canvas_cloud, canvas, self._config.cloud_stride)
        self._send_cloud("predicted", header, np.zeros, 0, clouds.POINT)
        self.withdraw_volume(header)
        self._send_picture("color", header, np.asarray, canvas.colors)
        self._send_picture("observed", header, _white_where, canvas.observed)
        self.withdraw_mask()

    def publish_reset(self) -> None:
        """Blank whatever would otherwise outlive the map: in latched topics, in Nav2 and in rviz."""
        self.withdraw_mask()
        if not self._latched:
            return
        for name, (grid, header) in list(self._latched.items()):
            self._send_grid(
                name, Grid(np.full_like(grid.cells, UNKNOWN), grid.origin, grid.resolution), header
            )
        self._latched.clear()
        self._send("next_view", lambda: view_to_message(None, "the map was reset", header))
        self._send("markers", lambda: no_markers(header))
        self._send("room", lambda: Room(header=header))
        for name in "observed", "predicted", "completed":
            self._send_cloud(name, header, np.zeros, 0, clouds.POINT)

    def update_mask(self, prediction: Prediction, slam_map: Grid | None, header: Header) -> None:
        self._mask_header = header
        self._send_mask(self._mask.update(prediction.occupancy, slam_map, time.monotonic()))

    def poll_mask(self) -> None:
        """Send a change that was held back, or withdraw the mask if the input has gone stale."""
        self._send_mask(self._mask.poll(time.monotonic()))

    def withdraw_mask(self) -> None:
        self._send_mask(self._mask.withdraw())

    def has_new_subscriber(self) -> bool:
        before = self._subscribers
        self._subscribers = {name: each.get_subscription_count() for name, each in self._publishers.items()}
        return any(count > before[name] for name, count in self._subscribers.items())

    def close(self) -> None:
        # Nav2 keeps the last mask that it got, so the withdrawal must arrive before its publisher goes.
        self._publishers["costmap_mask"].wait_for_all_acked(Duration(seconds=1))
        for publisher in self._publishers.values():
            self._node.destroy_publisher(publisher)

    def _send_view(self, view: NextBestView) -> None:
        self._send("next_view", lambda: view)
        if view.found:
            self._send("next_view/pose", lambda: PoseStamped(header=view.header, pose=view.pose))

    def _send_cloud(
        self, name: str, header: Header, make: Callable[..., np.ndarray], *arguments: Any
    ) -> None:
        self._send(f"cloud/{name}", lambda: self._backend.array_to_cloud(make(*arguments), header))

    def _send_picture(
        self, name: str, header: Header, draw: Callable[..., np.ndarray], *arguments: Any
    ) -> None:
        def build() -> Image:
            picture = draw(*arguments)
            return self._backend.array_to_image(picture, "rgb8" if picture.ndim == 3 else "mono8", header)

        self._send(f"panorama/{name}", build)

    def _send_grid(self, name: str, grid: Grid, header: Header) -> None:
        self._latched[name] = grid, header
        self._publishers[name].publish(grid_to_message(grid, header))

    def _send_mask(self, mask: Grid | None) -> None:
        if mask is not None:
            self._publishers["costmap_mask"].publish(grid_to_message(mask, self._mask_header))

    def _send(self, name: str, build: Callable[[], Any]) -> None:
        if self._publishers[name].get_subscription_count():
            self._publishers[name].publish(build())


def _white_where(mask: np.ndarray) -> np.ndarray:
    return mask * np.uint8(255)
