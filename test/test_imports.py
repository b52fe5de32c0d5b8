"""Who may import whom."""

import ast
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
SOURCES = sorted([*(ROOT / "im2pano3d_ros").rglob("*.py"), *(ROOT / "train").rglob("*.py")])

SHARED = {"classes", "errors", "files", "frame", "settings"}
CORE = {"config", "extrapolator", "prediction", "mapping", "networks", "planning"}
MAY_IMPORT = {
    "settings": {"config", "sensing"},
    "sensing": set(),
    "mapping": set(),
    "networks": {"mapping"},
    "planning": {"mapping", "networks"},
    "sim": CORE,
    "offline": CORE | {"sensing"},
    "bench": CORE | {"sim", "offline"},
    "ros": CORE | {"sensing", "sim", "offline", "msg"},
    "train": CORE | {"sim", "offline", "cli", "Config", "Extrapolator"},
    "top": CORE,
}
ROS = ("rclpy", "rcl_", "launch", "tf2_", "tf_transformations", "cv_bridge", "message_filters", "ament_")


def part_of(path):
    folders = path.relative_to(ROOT).parts[:-1]
    return "train" if folders[0] == "train" else folders[1] if len(folders) > 1 else "top"


def imported_by(path):
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name.split(".") for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from ([*node.module.split("."), alias.name] for alias in node.names)


@pytest.mark.parametrize("part", MAY_IMPORT)
def test_a_frame_flows_one_way_through_the_folders(part):
    paths = [path for path in SOURCES if part_of(path) == part]
    assert paths
    for path in paths:
        for package, *inner in imported_by(path):
            if package == "im2pano3d_ros" and inner:
                assert inner[0] in MAY_IMPORT[part] | SHARED | {part}, f"{path} imports {inner[0]}"
            assert package != "im2pano3d_train" or part == "train", f"{path} imports the training package"
            is_ros = package.startswith(ROS) or package.endswith(
                ("_msgs", "_msgs_py", "_srvs", "_interfaces")
            )
            assert not is_ros or part == "ros", f"{path} imports {package}"


def test_every_folder_has_a_rule():
    assert {part_of(path) for path in SOURCES} == set(MAY_IMPORT)


@pytest.mark.parametrize(
    ("modules", "absent"),
    [
        ("im2pano3d_ros, im2pano3d_ros.cli", "torch numba"),
        ("im2pano3d_ros.extrapolator", "rclpy rosbags mcap plotly open3d pytorch_lightning"),
        (
            "im2pano3d_train.fit, im2pano3d_train.evaluation.command, im2pano3d_train.preview, im2pano3d_train.export",
            "rclpy rosbags mcap plotly open3d zstandard",
        ),
    ],
)
def test_a_part_loads_no_package_that_it_does_not_need(modules, absent):
    script = f"import sys, {modules}; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], check=True, capture_output=True, text=True).stdout
    assert not set(absent.split()) & set(loaded.split())
