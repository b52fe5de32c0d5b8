"""`im2pano3d soak`"""

import argparse
from collections.abc import Sequence

from im2pano3d_ros.ros.common.environment import load
from im2pano3d_ros.settings.node import BACKENDS
from im2pano3d_ros.settings.simulator import SimulatorSettings


def main(parser: argparse.ArgumentParser, argv: Sequence[str]) -> int:
    parser.add_argument("--minutes", type=float, default=30.0, help="default: 30")
    parser.add_argument(
        "--rows", type=int, default=10, help="how many rows of figures to print (default: 10)"
    )
    parser.add_argument("--size", type=int, nargs=2, default=(640, 480), metavar=("WIDTH", "HEIGHT"))
    parser.add_argument("--rate", type=float, default=30.0, help="frames a second (default: 30)")
    parser.add_argument(
        "--render-rate",
        type=float,
        help="repeat the start of a tour, with so many new views a second, so that a fast camera is cheap to "
        "simulate; under about 10 the robot moves in jumps, which hold frames up. By default it is a working day "
        "with people, parking, drift and camera restarts",
    )
    parser.add_argument("--prediction-rate", type=float, default=5.0, help="the node's (default: 5)")
    parser.add_argument("--backend", choices=BACKENDS, default="portable")
    parser.add_argument("--best-effort", action="store_true", help="make the camera's topics best effort")
    options = parser.parse_args(argv)
    if not (options.minutes > 0 and options.rows > 0):
        parser.error("--minutes and --rows must be above 0")
    camera = SimulatorSettings(
        width=options.size[0],
        height=options.size[1],
        rate=options.rate,
        render_rate=options.rate if options.render_rate is None else options.render_rate,
        reliable=not options.best_effort,
    )
    soak = load("evaluation.soak.run")
    rows = soak.soak(
        soak.working_day_frames(camera) if options.render_rate is None else soak.tour_frames(camera),
        camera.reliable,
        {"prediction_rate": options.prediction_rate, "backend": options.backend},
        options.minutes * 60 / options.rows,
    )
    for number, row in zip(range(options.rows), rows, strict=False):
        if number == 0:
            print(f"| {' | '.join(row)} |\n|{' --- |' * len(row)}")
        print(f"| {' | '.join(row.values())} |", flush=True)
    rows.close()
    return 0
