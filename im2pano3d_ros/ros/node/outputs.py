"""Publishes the prediction, and all that is drawn from its panorama."""

import time
from collections.abc import Callable, Sequence
from functools import cache, partial
from typing import Any

import numpy as np
from geometry_msgs.msg import PoseStamped
from nav_msgs.msg import OccupancyGrid
from rclpy.duration import Duration
from rclpy.node import Node
from rclpy.publisher import Publisher
from sensor_msgs.msg import Image, PointCloud2
from std_msgs.msg import Header
from visualization_msgs.msg import MarkerArray

from im2pano3d_ros import msg
from im2pano3d_ros.classes import CLASS_NAMES
from im2pano3d_ros.display.colorings import PICTURES, probabilities_picture, probability_picture
from im2pano3d_ros.display.hidden import Hidden
from im2pano3d_ros.geometry.grid import Grid
from im2pano3d_ros.mapping.snapshot import Snapshot
from im2pano3d_ros.networks.completion.volume import Volume
from im2pano3d_ros.planning.costmap_mask import MaskFeed
from im2pano3d_ros.planning.layout.result import Layout, Room
from im2pano3d_ros.planning.objects.results import RoomObject
from im2pano3d_ros.prediction import Prediction
from im2pano3d_ros.ros.common.subscription import lean_publisher, qos
from im2pano3d_ros.ros.convert import clouds
from im2pano3d_ros.ros.convert.layout_message import layout_to_message
from im2pano3d_ros.ros.convert.markers import layout_markers, make_markers, marker_array
from im2pano3d_ros.ros.convert.messages import blank_grid, grid_to_message, view_to_message
from im2pano3d_ros.ros.convert.room_message import room_to_message
from im2pano3d_ros.sensing.backend import Backend
from im2pano3d_ros.settings.node import NodeConfig

TOPICS = {
    "cloud/observed": PointCloud2,
    "cloud/predicted": PointCloud2,
    "cloud/completed": PointCloud2,
    "cutaway/observed": PointCloud2,
    "cutaway/predicted": PointCloud2,
    "occupancy/predicted": OccupancyGrid,
    "costmap_mask": OccupancyGrid,
    "next_view": msg.NextBestView,
    "next_view/pose": PoseStamped,
    "room": msg.Room,
    "layout": msg.Layout,
    "layout/markers": MarkerArray,
    "markers": MarkerArray,
    **{f"panorama/{name}": Image for name in (*PICTURES, "probability", "probabilities", "observed")},
}
"""Under the node's name. The grids are latched."""
_OCCUPANCY = "occupancy/predicted"


class Outputs:
    """Builds a message only while someone subscribes to it. Not thread-safe."""

    def __init__(self, node: Node, backend: Backend, config: NodeConfig) -> None:
        self._node, self._backend, self._config = node, backend, config
        self._publishers = {name: self._advertise(name) for name in TOPICS}
        self._subscribers = dict.fromkeys(TOPICS, 0)
        self._mask = MaskFeed(config)
        self._mask_header = Header()
        self._header: Header | None = None
        """Of the last prediction since a reset."""
        self._latched: Grid | None = None
        self._rooms: tuple[Room, ...] = ()
        self._picture_shapes: dict[str, tuple[int, ...]] = {}

    def configure(self, config: NodeConfig) -> None:
        self._config = self._mask.config = config

    def publish_prediction(self, snapshot: Snapshot, prediction: Prediction, header: Header) -> None:
        stride, floor_z = self._config.cloud_stride, snapshot.floor_z
        view = view_to_message(prediction.next_view, prediction.no_view_reason, header, floor_z)
        self._header = header
        self._send_view(view)
        for name, observed in ("predicted", False), ("observed", True):
            self._send_surfaces(
                name, header, floor_z, partial(clouds.panorama_cloud, prediction, observed, stride)
            )
        self._send_occupancy(lambda: prediction.occupancy.to_grid(), header)
        self._send("room", lambda: room_to_message(prediction, floor_z, header))
        self._send_markers(view, snapshot, prediction.objects)
        for name, draw in PICTURES.items():
            self._send_picture(name, header, draw, prediction)
        label = CLASS_NAMES.index(self._config.probability_class)
        self._send_picture("probability", header, probability_picture, prediction, label)
        self._send_picture("probabilities", header, probabilities_picture, prediction)
        self._send_picture("observed", header, _white_where, prediction.observed)

    def publish_volume(self, volume: Volume, header: Header) -> None:
        self._send_cloud("cloud/completed", header, lambda: clouds.hidden_cloud(Hidden.of(volume)))

    def withdraw_volume(self, header: Header) -> None:
        self._send_cloud("cloud/completed", header, _no_points)

    def is_layout_wanted(self) -> bool:
        return any(self._publishers[name].get_subscription_count() for name in ("layout", "layout/markers"))

    def publish_layout(self, layout: Layout, floor_z: float, header: Header) -> None:
        self._rooms = layout.rooms
        self._send("layout", lambda: layout_to_message(layout, floor_z, header))
        self._send("layout/markers", lambda: layout_markers(layout, floor_z, header))

    def publish_measurements(self, snapshot: Snapshot, header: Header) -> None:
        """What is left when the network fails. Nothing that it predicted before stays up."""
        canvas, view = snapshot.canvas, view_to_message(None, "prediction failed; see /diagnostics", header)
        self._header = header
        self._withdraw_predictions(view, keep={"color", "observed"})
        self._send_markers(view, snapshot, ())
        self._send_occupancy(lambda: snapshot.grid, header)
        cloud = partial(clouds.canvas_cloud, canvas, self._config.cloud_stride)
        self._send_surfaces("observed", header, canvas.floor_z, cloud)
        self._send_picture("color", header, np.asarray, canvas.colors)
        self._send_picture("observed", header, _white_where, canvas.observed)

    def publish_reset(self) -> None:
        """Blank whatever would otherwise outlive the map: in latched topics, in Nav2 and in rviz."""
        header, self._header = self._header, None
        if header is None:
            return
        self._withdraw_predictions(view_to_message(None, "the map was reset", header), keep=set())
        self._send("markers", lambda: marker_array(header))
        self._send_surfaces("observed", header, 0.0, _no_points)
        if self._latched:
            self._send_occupancy(partial(blank_grid, self._latched), header)

    def update_mask(self, prediction: Prediction, slam_map: Grid | None, header: Header) -> None:
        if self._publishers["costmap_mask"].get_subscription_count():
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

    def _advertise(self, name: str) -> Publisher:
        kind = TOPICS[name]
        return lean_publisher(self._node, kind, f"~/{name}", qos(1, latched=kind is OccupancyGrid))

    def _send_view(self, view: msg.NextBestView) -> None:
        self._send("next_view", lambda: view)
        if view.found:
            self._send("next_view/pose", lambda: PoseStamped(header=view.header, pose=view.pose))

    def _send_markers(
        self, view: msg.NextBestView, snapshot: Snapshot, objects: Sequence[RoomObject]
    ) -> None:
        rooms = self._rooms if self.is_layout_wanted() else ()
        self._send("markers", lambda: make_markers(view, snapshot, objects, rooms, self._config.robot_radius))

    def _withdraw_predictions(self, view: msg.NextBestView, keep: set[str]) -> None:
        """`keep` names the panoramas that are not blanked."""
        header = view.header
        self.withdraw_mask()
        self._send_view(view)
        self._send("room", lambda: msg.Room(header=header))
        self._send_surfaces("predicted", header, 0.0, _no_points)
        self.withdraw_volume(header)
        self.publish_layout(Layout(), 0.0, header)
        for name in self._picture_shapes.keys() - keep:
            self._send_picture(name, header, np.zeros, self._picture_shapes[name], np.uint8)

    def _send_surfaces(
        self, name: str, header: Header, floor_z: float, make: Callable[[], np.ndarray]
    ) -> None:
        cloud = cache(make)
        self._send_cloud(f"cloud/{name}", header, cloud)
        self._send_cloud(f"cutaway/{name}", header, lambda: clouds.cutaway(cloud(), floor_z))

    def _send_cloud(self, topic: str, header: Header, make: Callable[[], np.ndarray]) -> None:
        self._send(topic, lambda: self._backend.array_to_cloud(make(), header))

    def _send_picture(
        self, name: str, header: Header, draw: Callable[..., np.ndarray], *arguments: Any
    ) -> None:
        def build() -> Image:
            picture = draw(*arguments)
            self._picture_shapes[name] = picture.shape
            return self._backend.array_to_image(picture, "rgb8" if picture.ndim == 3 else "mono8", header)

        self._send(f"panorama/{name}", build)

    def _send_occupancy(self, make: Callable[[], Grid], header: Header) -> None:
        publisher = self._publishers[_OCCUPANCY]
        if publisher.get_subscription_count():
            self._latched = make()
            publisher.publish(grid_to_message(self._latched, header))
        elif self._latched:
            # The next subscriber must not be handed an old grid, and only a new publisher has none.
            self._node.destroy_publisher(publisher)
            self._publishers[_OCCUPANCY], self._latched = self._advertise(_OCCUPANCY), None
            self._subscribers[_OCCUPANCY] = 0

    def _send_mask(self, mask: Grid | None) -> None:
        if mask is not None:
            self._publishers["costmap_mask"].publish(grid_to_message(mask, self._mask_header))

    def _send(self, name: str, build: Callable[[], Any]) -> None:
        if self._publishers[name].get_subscription_count():
            self._publishers[name].publish(build())


def _no_points() -> np.ndarray:
    return np.zeros(0, clouds.POINT)


def _white_where(mask: np.ndarray) -> np.ndarray:
    return mask * np.uint8(255)
