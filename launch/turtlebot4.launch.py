"""SLAM, Nav2 and the node, for a TurtleBot 4 that is undocked and sends depth. See docs/navigation.md.

It starts no camera driver, since the robot's own service has. It takes the arguments of extrapolate.launch.py,
such as namespace, explore:=true and rviz:=true.
"""

from launch import LaunchDescription
from launch.actions import DeclareLaunchArgument, GroupAction, IncludeLaunchDescription
from launch.conditions import IfCondition
from launch.launch_description_sources import PythonLaunchDescriptionSource
from launch.substitutions import LaunchConfiguration, PathJoinSubstitution
from launch_ros.substitutions import FindPackageShare


def generate_launch_description() -> LaunchDescription:
    def shared(package: str, *parts: str) -> PathJoinSubstitution:
        return PathJoinSubstitution([FindPackageShare(package), *parts])

    def include(package: str, name: str) -> IncludeLaunchDescription:
        return IncludeLaunchDescription(PythonLaunchDescriptionSource(shared(package, "launch", name)))

    defaults = {
        "camera": ("turtlebot4", "turtlebot4_sim in Gazebo."),
        "robot_height": ("0.35", "In metres, with whatever the robot carries."),
        "nav2": ("lidar", "Empty if Nav2 is already running with our layers."),
        "nav2_params": (
            shared("turtlebot4_navigation", "config", "nav2.yaml"),
            "Our layers are added to these.",
        ),
        "slam": ("true", "False if SLAM or localisation is already running."),
    }
    return LaunchDescription(
        [
            *(
                DeclareLaunchArgument(name, default_value=value, description=text)
                for name, (value, text) in defaults.items()
            ),
            GroupAction(
                [include("turtlebot4_navigation", "slam.launch.py")],
                condition=IfCondition(LaunchConfiguration("slam")),
            ),
            include("im2pano3d_ros", "extrapolate.launch.py"),
        ]
    )
