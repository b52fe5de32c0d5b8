"""`im2pano3d explore`"""

import argparse
import dataclasses
import math
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from im2pano3d_ros.errors import InputError
from im2pano3d_ros.evaluation.exploration.comparison import table
from im2pano3d_ros.evaluation.exploration.picture import draw
from im2pano3d_ros.evaluation.exploration.policies import POLICIES
from im2pano3d_ros.evaluation.exploration.trial import Conditions, Trial, explore
from im2pano3d_ros.extrapolator import Extrapolator
from im2pano3d_ros.sim.world import CONFIG, World, load_world, with_hazards


def main(parser: argparse.ArgumentParser, argv: Sequence[str]) -> int:
    options = _parse(parser, argv)
    worlds = [load_world(name) for name in dict.fromkeys(options.worlds)]
    worlds = [with_hazards(world) if options.hazards else world for world in worlds]
    if len({world.name for world in worlds}) < len(worlds):
        raise InputError("two of the worlds have the same file name, which their results are kept under")
    policies = list(POLICIES if "all" in options.policy else dict.fromkeys(options.policy))
    extrapolator = Extrapolator(dataclasses.replace(CONFIG, weights=options.weights))
    options.out.mkdir(parents=True, exist_ok=True)
    results = {}
    for world in worlds:
        trials = {
            policy: [_run(extrapolator, world, start, policy, options) for start in range(options.starts)]
            for policy in policies
        }
        picture = options.out / f"{_stem(world, options)}.png"
        draw(world, {policy: each[0] for policy, each in trials.items()}, picture)
        print(f"Drew {picture}")
        results[world.name] = trials
    print(f"\n{table(results, policies)}")
    return 0


def add_world_options(parser: argparse.ArgumentParser, starts: int) -> None:
    """Those that `im2pano3d study` shares."""
    parser.add_argument(
        "worlds",
        nargs="*",
        default=["home:0"],
        metavar="WORLD",
        help="home:SEED, office:SEED or hall:SEED; a mesh's .npz; or a floor plan's image, white where free, "
        "at 0.05 m a pixel, with @X0:X1 for the part between those whole metres (default: home:0)",
    )
    about = f"runs in each world, from fixed random poses (default: {starts})"
    parser.add_argument("--starts", type=_count, default=starts, metavar="N", help=about)
    parser.add_argument("--weights", default="", help="panorama weights (default: the bundled ones)")


def _count(text: str) -> int:
    if not (text.isdecimal() and 1 <= int(text) <= 1000):
        raise argparse.ArgumentTypeError(f"must be a whole number from 1 to 1000, not {text!r}")
    return int(text)


def _parse(parser: argparse.ArgumentParser, argv: Sequence[str]) -> argparse.Namespace:
    add = parser.add_argument
    add_world_options(parser, starts=1)
    add("--policy", nargs="+", default=["ours"], choices=[*POLICIES, "all"], help="default: ours")
    add("--coverage", type=float, default=0.9, help="share of the floor that ends a run (default: 0.9)")
    add("--drift", type=float, default=0.0, help="odometry's error as a share of distance, such as 0.02")
    add("--camera-yaw", type=float, default=0.0, help="degrees to the left of straight ahead")
    add("--hazards", action="store_true", help="add a stairwell and a glass wall")
    add("--out", type=Path, default=Path("exploration"), help="for pictures and runs (default: exploration)")
    add("--resume", action="store_true", help="reuse the runs in --out, whichever code and weights made them")
    options = parser.parse_args(argv)
    for name, low, high in (
        ("coverage", 0.01, 1),
        ("drift", 0, 0.2),
        ("camera_yaw", -360, 360),
    ):
        if not low <= getattr(options, name) <= high:
            parser.error(f"--{name.replace('_', '-')} must be from {low} to {high}")
    return options


def _run(
    extrapolator: Extrapolator, world: World, start: int, policy: str, options: argparse.Namespace
) -> Trial:
    path = options.out / f"{_stem(world, options)}-{policy}-{start}.npz"
    if options.resume and path.exists():
        with np.load(path) as file:
            trial = Trial(**{name: value[()] for name, value in file.items()})
    else:
        conditions = Conditions(options.coverage, options.drift, math.radians(options.camera_yaw))
        trial = explore(extrapolator, world, world.starts(start + 1)[start], policy, conditions)
        # An interrupted write must not leave a file that --resume would trip over.
        np.savez_compressed(partial := path.with_suffix(".part.npz"), **vars(trial))
        partial.replace(path)
    outcome = f"{trial.ending} at {trial.seconds:.0f} s, {np.isfinite(trial.seen_s).mean():.0%} seen"
    print(f"{world.name}, start {start}, {policy}: {outcome}, {trial.collisions} collisions", flush=True)
    return trial


def _stem(world: World, options: argparse.Namespace) -> str:
    unusual = [name for name, usual in vars(Conditions()).items() if getattr(options, name) != usual]
    return "-".join(
        [world.name.replace(":", "_"), *(f"{name}{getattr(options, name):g}" for name in unusual)]
    )
