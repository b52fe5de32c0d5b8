"""`im2pano3d demo`"""

import argparse
from collections.abc import Sequence
from pathlib import Path

from im2pano3d_ros.ros.common.environment import load


def main(parser: argparse.ArgumentParser, argv: Sequence[str]) -> int:
    parser.add_argument("--bag", type=Path, metavar="PATH", help="play this recording, not a simulated robot")
    parser.add_argument("--params-file", type=Path, metavar="FILE", help="parameters for the node")
    parser.add_argument("--out", type=Path, default=Path("out/demo"), metavar="DIR", help="default: out/demo")
    parser.add_argument("--seed", type=int, default=0, help="which generated house (default: 0)")
    parser.add_argument(
        "--camera-height", type=float, default=0.6, metavar="M", help="of the simulated robot (default: 0.6)"
    )
    parser.add_argument("--seconds", type=float, help="stop after so much (default: 12 s, or the whole bag)")
    parser.add_argument(
        "--speed", type=float, default=1.0, help="of the bag, relative to real time (default: 1)"
    )
    parser.add_argument("--device", help="where the networks run: auto, cpu, cuda or cuda:N (default: auto)")
    options = parser.parse_args(argv)
    if not options.speed > 0 or not (options.seconds is None or options.seconds > 0):
        parser.error("--speed and --seconds must be above 0")
    print(f"Report: {load('ros.demo.run').run_demo(options).resolve()}")
    return 0
