"""The node's lifecycle, services, mask and failures."""

import dataclasses
import logging
import sys
import threading
import time
from contextlib import ExitStack

import numpy as np
import pytest
import ros_rig
import torch
from geometry_msgs.msg import PoseStamped
from lifecycle_msgs.msg import Transition
from lifecycle_msgs.srv import ChangeState, GetState
from nav_msgs.msg import OccupancyGrid
from rcl_interfaces.srv import SetParameters
from rclpy.parameter import Parameter
from ros_rig import GEOMETRY, ROBOT, Rig, far_wall_is_occupied, is_blank, start_node, view

from im2pano3d_ros.extrapolator import Extrapolator
from im2pano3d_ros.geometry.grid import Grid
from im2pano3d_ros.networks.panorama.predictor import PanoramaPredictor
from im2pano3d_ros.ros.common.subscription import qos
from im2pano3d_ros.ros.convert import clouds
from im2pano3d_ros.ros.convert.messages import grid_to_message, make_header, planar_pose, position_and_yaw
from im2pano3d_ros.ros.demo import harness
from im2pano3d_ros.sensing.backend import stamp_ns

pytestmark = pytest.mark.slow

LOCALISED = dataclasses.replace(view(), map_from_world=np.eye(4))


def change_state(rig, transition):
    return rig.call("change_state", ChangeState, transition=Transition(label=transition)).success


def set_parameter(rig, name, value):
    request = [Parameter(name, value=value).to_parameter_msg()]
    return rig.call("set_parameters", SetParameters, parameters=request).results[0]


def show_until_masked(rig, frame):
    rig.repeat(
        lambda: rig.send(frame),
        lambda: "costmap_mask" in rig.latest and not is_blank(rig.latest["costmap_mask"]),
    )


def test_the_lifecycle_can_be_walked_by_hand_and_keeps_the_map_while_inactive(stack):
    start_node(stack, autostart=False)
    rig = Rig(stack, topics=(*GEOMETRY, "costmap_mask"))
    assert rig.call("get_state", GetState).current_state.label == "unconfigured"
    assert set_parameter(rig, "weights", "/no/such/weights").successful
    assert not change_state(rig, "configure")
    assert set_parameter(rig, "weights", "").successful
    assert change_state(rig, "configure")
    assert change_state(rig, "activate")
    show_until_masked(rig, view())

    assert change_state(rig, "deactivate")
    rig.wait(lambda: is_blank(rig.latest["costmap_mask"]))
    rig.wait(lambda: not rig.node.count_subscribers("/depth/image"))
    assert change_state(rig, "activate")
    rig.show(view(1.0))
    ros_rig.check_geometry(rig.settle(*GEOMETRY))
    for transition in "deactivate", "cleanup", "configure", "shutdown":
        assert change_state(rig, transition)


def test_outputs_are_built_only_for_subscribers_and_a_late_one_gets_them(stack, monkeypatch):
    built, build = [], clouds.panorama_cloud
    monkeypatch.setattr(clouds, "panorama_cloud", lambda *arguments: built.append(1) or build(*arguments))
    start_node(stack)
    rig = Rig(stack, topics=["next_view"])
    with ExitStack() as briefly:
        early = Rig(briefly, topics=["occupancy/predicted"], camera=False)
        rig.repeat(lambda: rig.send(view()), lambda: early.latest)
    rig.wait(lambda: not rig.node.count_subscribers("/im2pano3d/occupancy/predicted"))
    rig.show(view(1.0), "next_view")
    rig.show(view(2.0), "next_view")
    rig.wait(lambda: stamp_ns(rig.latest["next_view"]) == rig.stamp_ns)
    assert not built
    late = harness.Listener(rig.node, ["cloud/predicted", "occupancy/observed", "occupancy/predicted"])
    rig.wait(lambda: "occupancy/predicted" in late.latest)
    assert stamp_ns(late.latest["occupancy/predicted"]) == rig.stamp_ns
    rig.wait(lambda: len(late.latest) == 3)
    assert far_wall_is_occupied(late.latest["occupancy/observed"])


def test_live_parameters_take_effect_and_others_are_refused_by_name(stack):
    start_node(stack)
    rig = Rig(stack, topics=GEOMETRY)
    rig.show(view())
    assert set_parameter(rig, "cloud_stride", 8).successful
    rig.wait(lambda: sum(getattr(rig.latest.get(name), "width", 0) for name in GEOMETRY[:2]) == 32 * 80)
    refusal = set_parameter(rig, "backend", "standard")
    assert not refusal.successful
    assert "'backend' cannot change" in refusal.reason


def test_reset_blanks_what_is_latched_and_forgets_the_room(stack):
    start_node(stack, mask_timeout=600)
    rig = Rig(stack, topics=(*GEOMETRY, "costmap_mask", "panorama/labels", "layout"))
    show_until_masked(rig, view())
    rig.wait(lambda: stamp_ns(rig.latest["occupancy/observed"]) == rig.stamp_ns)
    rig.wait(
        lambda: "panorama/labels" in rig.latest and "layout" in rig.latest and rig.latest["layout"].walls
    )
    assert rig.call("reset").success
    rig.wait(lambda: all(is_blank(rig.latest[name]) for name in ("costmap_mask", *GEOMETRY[2:4])))
    rig.wait(lambda: not (rig.latest["next_view"].found or rig.latest["layout"].walls))
    rig.wait(lambda: not any(rig.latest["panorama/labels"].data))
    rig.show(view(3.1), "occupancy/observed")
    assert not far_wall_is_occupied(rig.latest["occupancy/observed"])


def test_the_mask_copies_the_slam_map_and_is_withdrawn_when_input_stops(stack):
    start_node(stack, mask_timeout=2)
    rig = Rig(stack, topics=(*GEOMETRY, "costmap_mask"))
    cells = np.full((70, 90), -1, np.int8)
    cells[38:44, 50] = 100  # Glass at x = 3, through which the camera sees the wall.
    slam_map = grid_to_message(Grid(cells, np.array([-2.0, -2.0]), 0.1), make_header("map", 0))
    publisher = rig.node.create_publisher(OccupancyGrid, "map", qos(1, latched=True))
    publisher.publish(slam_map)
    masks = []
    rig.node.create_subscription(OccupancyGrid, "im2pano3d/costmap_mask", masks.append, qos(50))
    rig.repeat(
        lambda: rig.send(LOCALISED), lambda: masks and masks[-1].info.width == 90 and not is_blank(masks[-1])
    )

    mask = next(each for each in reversed(masks) if not is_blank(each))
    assert (mask.header.frame_id, mask.info.origin, mask.info.height) == ("map", slam_map.info.origin, 70)
    assert set(mask.data) <= {-1, *range(20, 99)}
    rig.wait(lambda: rig.cell("occupancy/observed", 3.05, ROBOT[1]) == 100)
    rig.wait(lambda: is_blank(masks[-1]))

    slam_map.info.resolution = 500.0
    publisher.publish(slam_map)
    rig.wait_for_problem("map topic is ignored", "500")
    rig.show(LOCALISED, "occupancy/observed")
    assert rig.cell("occupancy/observed", 3.05, ROBOT[1]) == 100
    slam_map.data = slam_map.data[:5]
    publisher.publish(slam_map)
    rig.wait_for_problem("5 cells for a size of 90 x 70")


def test_a_saved_map_comes_back_after_a_restart_and_a_damaged_one_is_refused(stack, tmp_path):
    file = tmp_path / "im2pano3d" / "yesterday" / "im2pano3d.map"
    with ExitStack() as yesterday:
        start_node(yesterday, *harness.namespace_arguments("/yesterday"))
        rig = Rig(yesterday, *harness.namespace_arguments("/yesterday"), topics=GEOMETRY)
        assert not rig.call("load").success
        for yaw in 0.0, 3.1:
            rig.show(dataclasses.replace(view(yaw), map_from_world=np.eye(4)))
        assert rig.call("save").success

    start_node(stack, map_file=file)
    rig = Rig(stack, topics=GEOMETRY)
    assert rig.call("load").success
    behind = dataclasses.replace(view(3.1), map_from_world=np.eye(4))
    rig.show(behind, "occupancy/observed")
    rig.repeat(lambda: rig.send(behind), lambda: far_wall_is_occupied(rig.latest["occupancy/observed"]))

    file.write_bytes(b"not a map")
    refusal = rig.call("load")
    assert not refusal.success
    assert "im2pano3d.map" in refusal.message
    rig.show(behind, "occupancy/observed")
    assert far_wall_is_occupied(rig.latest["occupancy/observed"])


def test_a_view_that_is_rejected_in_another_frame_is_not_proposed_again(stack):
    start_node(stack)
    rig = Rig(stack, topics=GEOMETRY)
    publisher = rig.node.create_publisher(PoseStamped, "im2pano3d/next_view/reject", qos(1))
    rig.show(view(), "next_view")
    first = rig.latest["next_view"]
    position, yaw = position_and_yaw(first.pose)
    from_base = PoseStamped(header=make_header("base_link", 0), pose=planar_pose(position - ROBOT, yaw))
    assert first.found

    def has_moved():
        now = rig.latest["next_view"]
        return (
            not now.found
            or np.hypot(*(position_and_yaw(now.pose)[0] - position_and_yaw(first.pose)[0])) > 0.2
        )

    rig.repeat(lambda: publisher.publish(from_base), has_moved)


def test_obstacles_reach_nav2_while_the_network_hangs_and_stop_with_the_camera(stack, monkeypatch):
    start_node(stack)
    rig, gate = Rig(stack, topics=["obstacles", "obstacles/clearing", "next_view"]), threading.Event()
    rig.show(view(), "next_view")
    stack.callback(gate.set)
    monkeypatch.setattr(Extrapolator, "predict", lambda *_: gate.wait())
    rig.show(view(3.1), "obstacles")
    rig.repeat(lambda: rig.send(view(3.1)), lambda: rig.listener.counts["obstacles"] > 8)
    rig.wait(lambda: stamp_ns(rig.latest["obstacles/clearing"]) == rig.stamp_ns)
    marks, clears = (
        np.frombuffer(rig.latest[name].data, "<f4").reshape(-1, 3)[:, :2]
        for name in ("obstacles", "obstacles/clearing")
    )
    assert (marks[:, 0].min(), marks[:, 0].max()) == pytest.approx((ros_rig.LOW[0], ros_rig.HIGH[0]), abs=0.1)
    assert ros_rig.distance_to_walls(np.column_stack([marks, np.ones(len(marks))])).max() < 0.1
    assert clears[:, 0].max() > ros_rig.HIGH[0] - 0.2
    assert (
        abs(clears - ROBOT)[abs(clears[:, 0] - ROBOT[0]) < 0.1, 1].max() < 0.5
    )  # It has not looked to the side.

    count = rig.listener.counts["obstacles"]
    assert set_parameter(rig, "cloud_stride", 4).successful  # Which has the node publish what it has again.
    time.sleep(0.5)
    assert rig.listener.counts["obstacles"] <= count + 1


def test_a_warning_of_the_mapper_shows_in_diagnostics(stack):
    start_node(stack)
    rig = Rig(stack, topics=["occupancy/observed"])
    rig.show(view(), "occupancy/observed")
    logging.getLogger("im2pano3d_ros.mapping.floor").warning("The camera is tilted.")
    rig.wait_for_problem("The camera is tilted.")


def test_a_failing_network_is_reported_and_the_observed_outputs_go_on(stack, monkeypatch, caplog):
    def fail(*_):
        raise torch.cuda.OutOfMemoryError("CUDA out of memory")

    start_node(stack, mask_timeout=600)
    rig = Rig(stack, topics=(*GEOMETRY, "costmap_mask"))
    show_until_masked(rig, view())
    with monkeypatch.context() as patch:
        patch.setattr(PanoramaPredictor, "__call__", fail)
        rig.repeat(lambda: rig.send(view()), lambda: "CUDA out of memory" in " ".join(rig.listener.problems))
        rig.show(view(1.0), "cloud/observed")
        messages = rig.settle(*GEOMETRY)
        rig.wait(lambda: is_blank(rig.latest["costmap_mask"]))
    observed = ros_rig.points_of(messages["cloud/observed"])
    assert np.median(ros_rig.distance_to_walls(observed)) < 0.02
    assert observed[:, 1].max() > ros_rig.HIGH[1] - 0.1
    assert messages["occupancy/predicted"].data == messages["occupancy/observed"].data
    assert not messages["next_view"].found
    assert not messages["next_view"].complete
    assert caplog.text.count("Prediction failed with OutOfMemoryError") == 1
    rig.repeat(lambda: rig.send(view()), lambda: rig.latest["next_view"].found)


def test_frames_that_fusion_cannot_keep_up_with_are_dropped_oldest_first_and_counted(stack, monkeypatch):
    start_node(stack)
    rig = Rig(stack, topics=["occupancy/observed"])
    frame = view(size=(1280, 720))
    rig.show(frame, "occupancy/observed")
    gate, fused, add = threading.Event(), [], Extrapolator.add
    stack.callback(gate.set)
    monkeypatch.setattr(
        Extrapolator, "add", lambda self, new, **_: gate.wait() and (fused.append(1), add(self, new))
    )
    dropped = lambda: int(rig.listener.values.get("frames dropped", 0))  # noqa: E731
    before = dropped()
    rig.repeat(lambda: [rig.send(frame) for _ in range(3)], lambda: dropped() > before + 60)
    gate.set()
    rig.wait(lambda: stamp_ns(rig.latest["occupancy/observed"]) == rig.stamp_ns)
    assert len(fused) < 45


def test_a_missing_standard_backend_is_refused_with_no_fallback(stack, monkeypatch, caplog):
    monkeypatch.setitem(sys.modules, "im2pano3d_ros.ros.convert.standard", None)
    with pytest.raises(SystemExit):
        start_node(stack, backend="standard")
    assert "the standard backend does not load" in caplog.text
