"""Who may import whom."""

import ast
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
SOURCES = sorted([*(ROOT / "im2pano3d_ros").rglob("*.py"), *(ROOT / "train").rglob("*.py")])

SHARED = {"classes", "compiled", "errors", "files", "frame", "frozen", "geometry", "settings"}
CORE = {
    "config",
    "extrapolator",
    "memory",
    "warm_up",
    "prediction",
    "labelling",
    "mapping",
    "networks",
    "planning",
}
MAY_IMPORT = {
    "geometry": set(),
    "settings": {"config"},
    "sensing": set(),
    "mapping": set(),
    "networks": {"mapping"},
    "labelling": {"mapping", "networks"},
    "planning": {"mapping", "networks"},
    "display": CORE,
    "sim": CORE,
    "offline": CORE | {"sensing", "display"},
    "ros": CORE | {"sensing", "display", "msg"},
    "ros/demo": CORE | {"sensing", "display", "msg", "ros", "sim", "offline"},
    "evaluation": CORE | {"sim", "offline"},
    "evaluation/soak": CORE | {"sensing", "sim", "ros", "msg", "evaluation"},
    "train": CORE | {"sim", "offline", "display", "evaluation", "cli", "Config", "Extrapolator"},
    "top": CORE,
}
USES_ROS = {"ros", "ros/demo", "evaluation/soak"}
ROS = ("rclpy", "rcl_", "launch", "tf2_", "tf_transformations", "cv_bridge", "message_filters", "ament_")


def part_of(path):
    folders = path.relative_to(ROOT).parts[:-1]
    if (nested := "/".join(folders[1:3])) in MAY_IMPORT and folders[0] != "train":
        return nested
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
            assert not is_ros or part in USES_ROS, f"{path} imports {package}"


def test_every_folder_has_a_rule():
    assert {part_of(path) for path in SOURCES} == set(MAY_IMPORT)


def module_of(path):
    first, *rest = path.relative_to(ROOT).with_suffix("").parts
    return ("im2pano3d_train" if first == "train" else first, *rest)


def declared_surface(path):
    tree = ast.parse(path.read_text())
    assert ast.get_docstring(tree), f"{path} does not say what goes in and out"
    (value,) = (node.value for node in tree.body if ast.unparse(node).startswith("__all__"))
    return ast.literal_eval(value)


def test_a_package_is_used_only_through_what_it_declares():
    packages = [path for path in SOURCES if path.name == "__init__.py" and len(module_of(path)) > 2]
    surfaces = {module_of(path)[:-1]: declared_surface(path) for path in packages}
    for path in SOURCES:
        for name in imported_by(path):
            for depth in range(2, len(name)):
                package = tuple(name[:depth])
                if package in surfaces and module_of(path)[:depth] != package:
                    assert name[depth] in surfaces[package], f"{path} imports {'.'.join(name)}"


def test_no_folder_has_more_than_twelve_modules():
    sizes = Counter(path.parent for path in SOURCES if path.name != "__init__.py")
    assert {folder: size for folder, size in sizes.items() if size > 12} == {}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("modules", "absent"),
    [
        ("im2pano3d_ros, im2pano3d_ros.cli", "torch numba"),
        ("im2pano3d_ros.extrapolator", "rclpy rosbags mcap trimesh open3d pytorch_lightning"),
        (
            "im2pano3d_train.fit, im2pano3d_train.evaluation.command, im2pano3d_train.preview, im2pano3d_train.export",
            "rclpy rosbags mcap trimesh open3d zstandard",
        ),
    ],
)
def test_a_part_loads_no_package_that_it_does_not_need(modules, absent):
    script = f"import sys, {modules}; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], check=True, capture_output=True, text=True).stdout
    assert not set(absent.split()) & set(loaded.split())


def test_no_two_public_classes_share_a_name():
    classes = (node for path in SOURCES for node in ast.parse(path.read_text()).body)
    counts = Counter(node.name for node in classes if isinstance(node, ast.ClassDef))
    assert [name for name, count in counts.items() if count > 1 and not name.startswith("_")] == []
