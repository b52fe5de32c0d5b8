"""A known room, and a robot that shows it to the node over DDS."""

import dataclasses
import time
from functools import cache, partial
from threading import Event
from unittest import mock

import numpy as np
from rclpy.node import Node
from scipy.spatial.transform import Rotation
from std_srvs.srv import Trigger

from im2pano3d_ros.classes import Label
from im2pano3d_ros.extrapolator import Extrapolator
from im2pano3d_ros.ros.convert import clouds
from im2pano3d_ros.ros.convert.messages import grid_from_message, position_and_yaw
from im2pano3d_ros.ros.demo import harness
from im2pano3d_ros.ros.demo.driver import CameraDriver
from im2pano3d_ros.ros.demo.harness import TOPICS
from im2pano3d_ros.ros.node.lifecycle import Im2Pano3DNode
from im2pano3d_ros.sensing.backend import stamp_ns
from im2pano3d_ros.sim.camera import DepthCamera, optical_pose
from im2pano3d_ros.sim.scene import SceneBuilder
from im2pano3d_ros.warm_up import warm_up

PATIENCE_S = 20.0
"""Only a failing test waits this long. Compiling is not included: see `fill_cache`."""
EPOCH_NS = 1_800_000_000_123_456_789
STEP_NS = 100_000_001

LOW, HIGH = np.array([-1.0, 0.0, 0.0]), np.array([4.0, 4.5, 2.6])
ROBOT = np.array([1.2, 2.1])
WALL_COLOR = (200, 90, 40)


@cache
def room():
    builder = SceneBuilder()
    for axis, labels in enumerate([(Label.WALL, Label.WALL)] * 2 + [(Label.FLOOR, Label.CEILING)]):
        for face, outwards, label in (LOW[axis], -0.1, labels[0]), (HIGH[axis], 0.1, labels[1]):
            low, high = LOW - 0.1, HIGH + 0.1
            low[axis], high[axis] = sorted((face, face + outwards))
            builder.box(low, high, label, WALL_COLOR)
    return builder.build()


@cache
def view(yaw=0.0, mount_yaw=0.0, size=(320, 240)):
    """From a level camera 0.6 m above the base."""
    base = np.eye(4)
    base[:3, :3], base[:2, 3] = Rotation.from_euler("z", yaw).as_matrix(), ROBOT
    frame = DepthCamera(*size).capture(room(), optical_pose((*ROBOT, 0.6), yaw + mount_yaw))
    return dataclasses.replace(frame, base_pose=base)


def parameter_arguments(**parameters):
    return [word for name, value in parameters.items() for word in ("-p", f"{name}:={value}")]


@cache
def fill_cache():
    """Compile now, so that no wait for a node has to allow for that."""
    warm_up(Extrapolator())


def start_node(stack, *ros_args, **parameters):
    """The node inside this process, which saves loading torch and the compiled code again."""
    fill_cache()
    stack.enter_context(mock.patch("im2pano3d_ros.ros.node.pipeline.warm_up"))
    arguments = [*ros_args, *parameter_arguments(**parameters)]
    return stack.enter_context(harness.background_node(Im2Pano3DNode, arguments))


class Rig:
    def __init__(self, stack, *ros_args, topics=tuple(TOPICS), process=None, camera=True, reliable=True):
        self.node = stack.enter_context(harness.background_node(partial(Node, "rig"), ros_args))
        self.listener = harness.Listener(self.node, topics, process)
        self.latest = self.listener.latest
        self.driver = CameraDriver(self.node, reliable=reliable) if camera else None
        self.stamp_ns = EPOCH_NS
        self._clients, self._base_pose = {}, None

    def wait(self, condition, what="the condition held"):
        self.listener.wait_until(condition, what, PATIENCE_S)

    def wait_for_start(self):
        """Of a node in another process, which has to load torch and the compiled code first."""
        self.listener.wait_until(lambda: "latency (ms)" in self.listener.values, "it started", 5 * PATIENCE_S)

    def send(self, frame, **options):
        # The robot teleports between views, so time leaps too far for TF to be interpolated across.
        self.stamp_ns += STEP_NS if frame.base_pose is self._base_pose else 30 * STEP_NS
        self._base_pose = frame.base_pose
        self.driver.publish(frame, self.stamp_ns, **options)

    def repeat(self, action, until):
        def attempt():
            action()
            time.sleep(0.05)
            return until()

        self.wait(attempt)

    def show(self, frame, topic="occupancy/predicted", send=None):
        """Send a frame until an output reflects it."""
        before_ns = self.stamp_ns
        self.repeat(
            lambda: (send or self.send)(frame),
            lambda: topic in self.latest and before_ns < stamp_ns(self.latest[topic]) <= self.stamp_ns,
        )

    def settle(self, *topics):
        """Wait until the outputs all show the same moment, and return their messages."""
        found = {}

        def agree():
            found.update(self.latest)
            return (
                all(topic in found for topic in topics)
                and len({stamp_ns(found[each]) for each in topics}) == 1
            )

        self.wait(agree)
        return found

    def wait_for_problem(self, *words):
        self.wait(lambda: all(word in " ".join(self.listener.problems) for word in words), f"it said {words}")

    def call(self, service, kind=Trigger, **request):
        if service not in self._clients:
            self._clients[service] = self.node.create_client(kind, f"im2pano3d/{service}")
        client = self._clients[service]
        if not client.wait_for_service(PATIENCE_S):
            raise TimeoutError(f"DDS never found {service}")
        # On a busy machine, DDS drops the answer to a client that the server has not yet discovered.
        for _ in range(5):
            answered, future = Event(), client.call_async(kind.Request(**request))
            future.add_done_callback(lambda _, event=answered: event.set())
            if answered.wait(PATIENCE_S / 5):
                return future.result()
        raise TimeoutError(service)

    def cell(self, topic, x, y):
        return cells_at(self.latest[topic], [(x, y)])[0]


def cloud_of(message):
    return np.frombuffer(message.data, clouds.POINT)


def points_of(message):
    return clouds.unpack(cloud_of(message))[0]


def cells_at(message, points):
    grid = grid_from_message(message)
    columns, rows = np.floor((np.asarray(points) - grid.origin) / grid.resolution).astype(int).T
    inside = (columns >= 0) & (rows >= 0) & (columns < grid.cells.shape[1]) & (rows < grid.cells.shape[0])
    return np.where(inside, grid.cells[rows * inside, columns * inside], -1)


def distance_to_walls(points):
    return np.minimum(abs(points - LOW), abs(points - HIGH)).min(axis=1)


def far_wall_is_occupied(message):
    return (cells_at(message, [(HIGH[0] + dx, ROBOT[1]) for dx in (-0.05, 0, 0.05)]) == 100).any()


def is_blank(message):
    return set(message.data) == {-1}


GEOMETRY = ("cloud/observed", "cloud/predicted", "occupancy/observed", "occupancy/predicted", "next_view")


def check_geometry(messages):
    """Of what the node made of `view(0)` and `view(1)`."""
    assert {messages[topic].header.frame_id for topic in GEOMETRY} == {"odom"}
    observed, predicted = points_of(messages["cloud/observed"]), points_of(messages["cloud/predicted"])
    errors = distance_to_walls(observed)
    assert len(observed) > 2000
    assert np.median(errors) < 0.02
    assert np.quantile(errors, 0.95) < 0.08
    bearings = np.arctan2(*(observed[:, :2] - ROBOT).T[::-1])
    assert -0.85 < bearings.min() < -0.6
    assert 1.6 < bearings.max() < 1.85

    assert len(observed) + len(predicted) == 128 * 320
    assert np.isfinite(predicted).all()
    behind = predicted[predicted[:, 0] < ROBOT[0] - 0.5]
    assert len(behind) > 2000
    assert np.median(distance_to_walls(behind)) < 0.5

    seen, guessed = messages["occupancy/observed"], messages["occupancy/predicted"]
    ahead, back = ROBOT + np.array([1.8, 0]), ROBOT - np.array([0.6, 0.3])
    assert far_wall_is_occupied(seen)
    assert far_wall_is_occupied(guessed)
    assert cells_at(seen, [ahead, back]).tolist() == [0, -1]
    assert cells_at(guessed, [ahead])[0] == 0
    assert 0 < cells_at(guessed, [back])[0] < 100

    assert messages["next_view"].found
    assert cells_at(seen, [position_and_yaw(messages["next_view"].pose)[0]])[0] == 0
