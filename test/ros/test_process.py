"""The real node as a process, over DDS."""

import signal
import subprocess
import sys

import numpy as np
import pytest
import ros_rig
from ros_rig import PATIENCE_S, Rig, view

from im2pano3d_ros.ros.convert import clouds
from im2pano3d_ros.ros.demo import harness
from im2pano3d_ros.ros.demo.harness import TOPICS
from im2pano3d_ros.sensing.backend import stamp_ns

pytestmark = pytest.mark.slow

VGA = (640, 480)


def test_a_camera_gives_the_room_and_a_signal_ends_the_node(stack, tmp_path):
    ros_rig.fill_cache()
    log = stack.enter_context((tmp_path / "output").open("w+"))
    process = stack.enter_context(harness.node_process({"mask_timeout": 600}, log=log))
    rig = Rig(stack, process=process, reliable=False)
    rig.wait_for_start()
    rig.show(view(0.0, size=VGA))
    rig.show(view(1.0, size=VGA))
    messages = rig.settle(*set(TOPICS) - {"costmap_mask", "markers", "layout/markers"})

    ros_rig.check_geometry(messages)
    assert (stamp_ns(messages["next_view"]) - ros_rig.EPOCH_NS) % ros_rig.STEP_NS == 0
    assert messages["next_view/pose"].pose == messages["next_view"].pose
    rig.wait(lambda: "markers" in rig.latest)
    assert {marker.ns for marker in rig.latest["markers"].markers} >= {"robot", "next view"}
    for name in TOPICS:
        if name.startswith("panorama") and name != "panorama/probabilities":
            assert (messages[name].height, messages[name].width) == (256, 640)
    red, green, blue = np.median(clouds.unpack(ros_rig.cloud_of(messages["cloud/observed"]))[1], axis=0)
    assert red > green > blue

    rig.wait(lambda: "costmap_mask" in rig.latest and not ros_rig.is_blank(rig.latest["costmap_mask"]))
    process.send_signal(signal.SIGTERM)
    assert process.wait(PATIENCE_S) == 0
    harness.Listener(rig.node, ()).wait_until(
        lambda: ros_rig.is_blank(rig.latest["costmap_mask"]), "the end", PATIENCE_S
    )
    log.seek(0)
    assert "Traceback" not in log.read()


def test_missing_torch_is_explained_with_the_interpreter_and_the_remedy():
    code = "import sys; sys.modules['torch'] = None; from im2pano3d_ros import cli; exit(cli.main(['node']))"
    ended = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, timeout=PATIENCE_S)
    assert ended.returncode == 1
    assert f"{sys.executable} cannot import torch" in ended.stderr
    assert "virtual environment" in ended.stderr
    assert "Traceback" not in ended.stderr


def test_a_misspelt_parameter_ends_the_process_with_its_name(stack, tmp_path):
    with (tmp_path / "output").open("w") as log, harness.node_process({"max_rnage": 4}, log=log) as process:
        assert process.wait(PATIENCE_S) == 1
    said = (tmp_path / "output").read_text()
    assert "no setting 'max_rnage'; did you mean 'max_range'" in said
    assert "Traceback" not in said
