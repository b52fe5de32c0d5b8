"""The launch file as a system, with the standard backend. Needs a ROS install."""

from pathlib import Path
from types import SimpleNamespace

import pytest
import ros_rig
from ament_index_python.packages import get_package_share_directory
from ros_rig import GEOMETRY, Rig, view

from im2pano3d_ros.ros.demo.harness import namespace_arguments

pytestmark = pytest.mark.slow

REASON = "the launch file needs a ROS install"
launch = pytest.importorskip("launch.actions", reason=REASON) and pytest.importorskip("launch")
launch_pytest = pytest.importorskip("launch_pytest", reason=REASON)


def as_process(context):
    """Lets a wait end as soon as the node does."""
    return SimpleNamespace(poll=lambda: 1 if context.is_shutdown else None, returncode=1)


def include(**arguments):
    ros_rig.fill_cache()
    file = Path(get_package_share_directory("im2pano3d_ros"), "launch", "extrapolate.launch.py")
    source = launch.launch_description_sources.PythonLaunchDescriptionSource(str(file))
    return launch.LaunchDescription(
        [
            launch.actions.IncludeLaunchDescription(source, launch_arguments=arguments.items()),
            launch_pytest.actions.ReadyToTest(),
        ]
    )


@launch_pytest.fixture
def with_own_camera(own_domain, tmp_path):
    file = tmp_path / "mine.yaml"
    file.write_text("/**/im2pano3d:\r\n  ros__parameters:\r\n    max_range: 8\r\n", "utf-8-sig")
    return include(camera="orbbec", namespace="robot", params_file=str(file))


@launch_pytest.fixture
def with_simulator(own_domain):
    return include(sim="true")


@pytest.mark.launch(fixture=with_own_camera)
def test_a_camera_preset_in_a_namespace_gives_the_room(stack, launch_context):
    driver = [
        word
        for stream in ("depth", "color")
        for old, new in (("image", "image_raw"), ("camera_info", "camera_info"))
        for word in ("-r", f"{stream}/{old}:=camera/{stream}/{new}")
    ]
    rig = Rig(stack, *namespace_arguments("/robot"), *driver, process=as_process(launch_context))
    rig.wait_for_start()
    rig.show(view())
    rig.show(view(1.0))
    ros_rig.check_geometry(rig.settle(*GEOMETRY))
    rig.wait(lambda: rig.listener.values)
    assert rig.listener.values["backend"] == "standard"


@pytest.mark.launch(fixture=with_simulator)
def test_the_simulated_robot_feeds_the_node(stack, launch_context):
    rig = Rig(stack, *namespace_arguments("/sim"), camera=False, process=as_process(launch_context))
    rig.wait_for_start()
    rig.wait(lambda: rig.listener.counts["cloud/observed"] >= 5)
    assert abs(ros_rig.points_of(rig.latest["cloud/observed"])[:, 2].min()) < 0.1
