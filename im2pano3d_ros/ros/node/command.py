"""`im2pano3d node`"""

import argparse
from collections.abc import Sequence

from im2pano3d_ros.ros.common.environment import start


def main(parser: argparse.ArgumentParser, argv: Sequence[str]) -> int:
    parser.add_argument(
        "--ros-args",
        nargs=argparse.REMAINDER,
        help="ROS arguments, such as: -r depth/image:=/camera/depth/image_raw -p max_range:=4.0",
    )
    # argparse would take the `--` that may end ROS arguments for its own.
    parser.parse_args(argv[:1])
    return start("ros.node.lifecycle", argv)
