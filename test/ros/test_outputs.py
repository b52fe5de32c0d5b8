"""Completion, the room, rviz's layout and the example client, against the running node."""

import subprocess
import sys
import threading
from pathlib import Path

import numpy as np
import pytest
import ros_rig
import yaml
from nav2_msgs.action import NavigateToPose
from rcl_interfaces.srv import GetParameters
from rclpy.action import ActionServer
from ros_rig import Rig, start_node, view

from im2pano3d_ros.classes import CLASS_COLORS, CLASS_NAMES, ROOM_TYPES, Label
from im2pano3d_ros.extrapolator import Extrapolator
from im2pano3d_ros.networks.completion.completer import Completer
from im2pano3d_ros.planning.objects.results import RoomObject
from im2pano3d_ros.planning.objects.tracker import ObjectTracker
from im2pano3d_ros.ros.convert import clouds
from im2pano3d_ros.ros.convert.messages import position_and_yaw
from im2pano3d_ros.ros.convert.room_message import object_from_message
from im2pano3d_ros.ros.demo.harness import Listener
from im2pano3d_ros.sensing.backend import stamp_ns

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parents[2]
BED = RoomObject(3, int(Label.BED), np.array([3.0, 1.0, 0.25]), np.array([2.0, 1.4, 0.5]), 0.4, 0.875, 0.75)
GUESS = RoomObject(4, int(Label.SOFA), np.array([0.0, 3.0, 0.4]), np.array([2.0, 1.0, 0.8]), 0.0, 0.5, 0.0)
KINDS = {
    "PointCloud2": "sensor_msgs/msg/PointCloud2",
    "Map": "nav_msgs/msg/OccupancyGrid",
    "MarkerArray": "visualization_msgs/msg/MarkerArray",
    "Image": "sensor_msgs/msg/Image",
}


@pytest.fixture
def furnished(monkeypatch):
    """Objects that do not depend on the weights."""
    monkeypatch.setattr(ObjectTracker, "update", lambda *_: (BED, GUESS))


def test_rviz_asks_for_what_the_node_publishes_on_its_terms(stack):
    layout = yaml.safe_load((ROOT / "config" / "im2pano3d.rviz").read_text())["Visualization Manager"]
    displays = {
        each["Topic"]["Value"].removeprefix("im2pano3d/"): each
        for each in layout["Displays"]
        if "Topic" in each
    }
    start_node(stack)
    rig = Rig(stack, topics=displays)
    rig.repeat(lambda: rig.send(view()), lambda: rig.latest.keys() == displays.keys())
    for topic, display in displays.items():
        rig.wait(lambda name=topic: rig.node.count_publishers(f"/im2pano3d/{name}"))
        [offer], asked = rig.node.get_publishers_info_by_topic(f"/im2pano3d/{topic}"), display["Topic"]
        assert offer.topic_type == KINDS[display["Class"].removeprefix("rviz_default_plugins/")]
        assert offer.qos_profile.reliability.name == asked["Reliability Policy"].upper()
        assert offer.qos_profile.durability.name == asked["Durability Policy"].upper().replace(" ", "_")
        assert getattr(rig.latest[topic], "markers", [rig.latest[topic]])[0].header.frame_id == "odom"
    assert layout["Global Options"]["Fixed Frame"] == "odom"
    for topic in "cutaway/observed", "cutaway/predicted":
        assert 1 < ros_rig.points_of(rig.latest[topic])[:, 2].max() < ros_rig.HIGH[2] - 0.5
    _, colors, labels = clouds.unpack(ros_rig.cloud_of(rig.latest["cloud/completed"]))
    assert (colors == CLASS_COLORS[labels]).all()


def test_the_room_and_its_markers_tell_guesses_apart_and_are_blanked_by_a_reset(stack, furnished):
    start_node(stack, completion_rate=0)
    rig = Rig(stack, topics=("room", "markers"))
    rig.show(view(), "room")
    rig.wait(lambda: "markers" in rig.latest)
    room, markers = rig.latest["room"], rig.latest["markers"].markers
    assert room.type == ROOM_TYPES[np.argmax(room.type_probabilities)]
    assert (room.viewpoint.x, room.viewpoint.y) == pytest.approx(ros_rig.ROBOT, abs=0.05)
    assert [(each.id, each.name) for each in room.objects] == [(3, "bed"), (4, "sofa")]
    assert object_from_message(room.objects[0]).corners == pytest.approx(BED.corners)
    assert [each.name for each in room.places] == list(CLASS_NAMES[3:])
    assert len({(each.ns, each.id) for each in markers}) == len(markers)
    assert {each.text for each in markers if each.ns == "names"} <= {"bed", "sofa?"}
    assert len({each.text for each in markers} & {"bed", "sofa?", "next view"}) >= 2  # One may make way.
    [solid], [faint] = (
        [each for each in markers if each.ns == f"{kind} objects"] for kind in ("measured", "guessed")
    )
    assert solid.scale.x > faint.scale.x
    assert [255 * solid.color.r, 255 * solid.color.g] == pytest.approx(CLASS_COLORS[Label.BED, :2], abs=0.01)
    rig.wait(lambda: stamp_ns(rig.latest["room"]) == rig.stamp_ns)
    assert rig.call("reset").success
    rig.wait(lambda: not rig.latest["room"].objects and len(rig.latest["markers"].markers) == 1)
    rig.wait(lambda: rig.listener.values.get("completions") == "0")


def test_completion_holds_nothing_up_needs_no_subscriber_and_rests_with_the_map(stack, monkeypatch):
    gate, stamps, complete = threading.Event(), [], Completer.__call__
    monkeypatch.setattr(
        Completer, "__call__", lambda *each: (stamps.append(each[1].stamp), gate.wait(), complete(*each))[2]
    )
    start_node(stack, completion_rate=30)
    stack.callback(gate.set)
    rig = Rig(stack, topics=["occupancy/predicted"])
    rig.repeat(lambda: rig.send(view()), lambda: stamps)
    rig.show(view(1.0))
    assert len(stamps) == 1
    gate.set()

    late = Listener(rig.node, ["cloud/completed"])
    rig.wait(lambda: late.latest and stamp_ns(late.latest["cloud/completed"]) == rig.stamp_ns)
    count, later = len(stamps), Listener(rig.node, ["cloud/completed"])
    rig.wait(lambda: later.latest)
    assert len(stamps) == count
    assert np.median(ros_rig.distance_to_walls(ros_rig.points_of(late.latest["cloud/completed"]))) < 0.5

    monkeypatch.setattr(Completer, "__call__", lambda *_: 1 / 0)
    rig.show(view(2.0))
    rig.wait_for_problem("Completion failed with ZeroDivisionError")
    rig.wait(lambda: late.latest["cloud/completed"].width == 0)
    rig.show(view(3.0))


def test_a_slow_labeller_holds_nothing_up_and_gets_the_newest_keyframe(stack, monkeypatch):
    gate, labelled, add = threading.Event(), [], Extrapolator.add
    monkeypatch.setattr(
        Extrapolator, "add", lambda self, frame, label_later: (label_later(frame), add(self, frame))
    )
    monkeypatch.setattr(Extrapolator, "label", lambda _, frame: (labelled.append(frame.stamp), gate.wait()))
    start_node(stack, completion_rate=0)
    stack.callback(gate.set)
    rig = Rig(stack, topics=["occupancy/predicted"])
    for yaw in 0.0, 1.0, 2.0:
        rig.show(view(yaw))
    rig.wait(lambda: labelled and stamp_ns(rig.latest["occupancy/predicted"]) == rig.stamp_ns)
    gate.set()
    rig.wait(lambda: rig.listener.values.get("keyframes labelled") == "2")
    assert labelled[1:] == [rig.stamp_ns / 1e9]


def test_frame_rate_thins_the_frames_by_their_stamps(stack, monkeypatch):
    stamps, add = [], Extrapolator.add
    monkeypatch.setattr(
        Extrapolator, "add", lambda self, frame, **_: (stamps.append(frame.stamp), add(self, frame))
    )
    start_node(stack, "--params-file", str(ROOT / "config" / "low_power.yaml"))
    rig = Rig(stack, topics=[])
    rig.repeat(lambda: rig.send(view()), lambda: len(stamps) > 5)
    assert np.diff(stamps).min() == pytest.approx(0.2, abs=0.01)


def test_the_example_client_finds_a_bed_drives_there_and_takes_its_bias_back(stack, furnished, monkeypatch):
    sought, configure = [], Extrapolator.configure
    monkeypatch.setattr(
        Extrapolator,
        "configure",
        lambda self, **new: (sought.append(new["seek_class"]), configure(self, **new)),
    )
    start_node(stack, completion_rate=0)
    rig = Rig(stack, topics=["room"])
    for yaw in range(6):
        rig.show(view(float(yaw)), "room")
    goals = []

    def arrive(goal):
        goals.append(position_and_yaw(goal.request.pose.pose))
        goal.succeed()
        return NavigateToPose.Result()

    stack.callback(ActionServer(rig.node, NavigateToPose, "navigate_to_pose", arrive).destroy)
    command = [sys.executable, ROOT / "examples" / "find_object.py", "bed", "--drive"]
    said = subprocess.run(
        command, capture_output=True, text=True, timeout=ros_rig.PATIENCE_S, check=True
    ).stdout
    assert said == "Found: bed at (3.0, 1.0) in odom, 2.1 m away, with a chance of 0.9.\n"
    assert sought == ["bed", ""]
    [(position, yaw)] = goals
    assert yaw == pytest.approx(np.arctan2(*(BED.center[:2] - position)[::-1]), abs=0.8)
    assert rig.call("get_parameters", GetParameters, names=["seek_class"]).values[0].string_value == ""
