"""`im2pano3d nav2`"""

import argparse
from collections.abc import Sequence
from pathlib import Path

from im2pano3d_ros.errors import InputError
from im2pano3d_ros.files import write_atomically
from im2pano3d_ros.ros.nav2.parameters import SETUPS, Nav2Parameters


def main(parser: argparse.ArgumentParser, argv: Sequence[str]) -> int:
    parser.add_argument("params", type=Path, help="your Nav2 parameter file, which is left as it is")
    parser.add_argument("--out", type=Path, metavar="FILE", help="a file to write; by default it is printed")
    setups = "; ".join(f"{name}: {text}" for name, text in SETUPS.items())
    parser.add_argument("--setup", choices=SETUPS, default="lidar", help=f"{setups} (default: lidar)")
    parser.add_argument("--namespace", default="", help="the robot's")
    parser.add_argument(
        "--costmap-mask", action="store_true", help="also let the prediction steer the planner"
    )
    options = parser.parse_args(argv)
    parameters = Nav2Parameters(options.params, options.namespace)
    parameters.add_layers(options.setup, options.costmap_mask)
    text = _HEAD + parameters.text()
    if options.out is None:
        print(text, end="")
    elif options.out.exists() and not options.out.read_bytes().startswith(_HEAD.encode()):
        raise InputError(f"{options.out} exists, and this command did not write it; choose another name")
    elif options.out.exists() and options.out.samefile(options.params):
        raise InputError(f"{options.out} is the input; choose another name")
    else:
        write_atomically(options.out, text.encode())
    return 0


_HEAD = "# Written by `im2pano3d nav2`. Make changes in the file that it came from, and run that again.\n"
