"""Serves `pip install`, which needs no ROS. colcon builds from CMakeLists.txt."""

from setuptools import find_packages, setup

setup(
    packages=[
        *find_packages(include=["im2pano3d_ros*"]),
        "im2pano3d_train",
        *(f"im2pano3d_train.{name}" for name in find_packages("train")),
    ],
    package_dir={"im2pano3d_train": "train"},
)
