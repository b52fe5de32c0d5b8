"""`im2pano3d study`"""

import argparse
from collections.abc import Sequence
from functools import partial

from im2pano3d_ros.evaluation.exploration.command import add_world_options
from im2pano3d_ros.evaluation.studies import mask_study, occupancy_study
from im2pano3d_ros.sim.world import load_world


def main(parser: argparse.ArgumentParser, argv: Sequence[str]) -> int:
    studies = parser.add_subparsers(dest="study", required=True, metavar="STUDY")
    occupancy = studies.add_parser("occupancy", help="score the predicted occupancy against the true plan")
    add_world_options(occupancy, starts=20)
    occupancy.add_argument(
        "--fit", action="store_true", help="also print its weights, fitted to these worlds"
    )
    add_world_options(
        studies.add_parser("mask", help="drive to goals with the costmap mask and without"), starts=4
    )
    options = parser.parse_args(argv)

    worlds = [load_world(name) for name in dict.fromkeys(options.worlds)]
    study = mask_study.study if options.study == "mask" else partial(occupancy_study.study, refit=options.fit)
    print(f"\n{study(worlds, options.starts, options.weights, partial(print, flush=True))}")
    return 0
