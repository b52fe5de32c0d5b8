"""`im2pano3d explore`"""

import argparse
import math
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from im2pano3d_ros.classes import CLASS_NAMES
from im2pano3d_ros.errors import InputError
from im2pano3d_ros.evaluation.exploration.comparison import table
from im2pano3d_ros.evaluation.exploration.errands import Trial, drive, explore, find
from im2pano3d_ros.evaluation.exploration.perception import CameraPerception, Perception, QuickPerception
from im2pano3d_ros.evaluation.exploration.picture import draw
from im2pano3d_ros.evaluation.exploration.policies import POLICIES
from im2pano3d_ros.evaluation.exploration.rover import Rover
from im2pano3d_ros.extrapolator import Extrapolator
from im2pano3d_ros.networks.floor_plan.predictor import FloorPlanPredictor
from im2pano3d_ros.sim.world import CONFIG, World, load_world, with_hazards

_LEAST_DRIVE_M = 6.0
_CONDITIONS = "errand", "fast", "coverage", "classes", "drift", "camera_yaw"
"""The options that a saved run's name tells, where they are not the default."""


def main(parser: argparse.ArgumentParser, argv: Sequence[str]) -> int:
    options = _parse(parser, argv)
    worlds = [load_world(name) for name in dict.fromkeys(options.worlds)]
    worlds = [with_hazards(world) if options.hazards else world for world in worlds]
    if len({world.name for world in worlds}) < len(worlds):
        raise InputError("two of the worlds have the same file name, which their results are kept under")
    aims = [_aims(world, options) for world in worlds]
    config = replace(CONFIG, weights=options.weights, floor_plan_weights=options.floor_plan_weights)
    networks = FloorPlanPredictor(config, config.robot_height) if options.fast else Extrapolator(config)
    options.out.mkdir(parents=True, exist_ok=True)
    unusual = [name for name in _CONDITIONS if getattr(options, name) != parser.get_default(name)]
    conditions = "".join(
        f"-{name}_{'_'.join(map(str, np.ravel(getattr(options, name))))}" for name in unusual
    ).replace("_True", "")
    results: dict[str, dict[str, list[Trial]]] = {}
    for world, its_aims in zip(worlds, aims, strict=True):
        stem, trials = (
            options.out / (world.name.replace(":", "_") + conditions),
            results.setdefault(world.name, {}),
        )
        for policy in options.policy:
            for number, (start, aim) in enumerate(its_aims):
                path = Path(f"{stem}-{policy}-{number}.npz")
                if not (options.resume and path.exists()):
                    _save(_run(networks, world, start, aim, policy, options), path)
                with np.load(path) as file:
                    trial = Trial(**{name: value[()] for name, value in file.items()})
                trials.setdefault(policy, []).append(trial)
                outcome = (
                    f"{trial.ending} at {trial.seconds:.0f} s, {np.isfinite(trial.seen_s).mean():.0%} seen"
                )
                print(
                    f"{world.name}, start {number}, {policy}: {outcome}, {trial.collisions} collisions",
                    flush=True,
                )
        draw(world, {policy: each[0] for policy, each in trials.items()}, picture := Path(f"{stem}.png"))
        print(f"Drew {picture}")
    print(f"\n{table(results, options.policy)}")
    return 0


def _parse(parser: argparse.ArgumentParser, argv: Sequence[str]) -> argparse.Namespace:
    add, policies = parser.add_argument, dict.fromkeys(name for each in POLICIES.values() for name in each)
    add(
        "worlds",
        nargs="*",
        default=["home:0"],
        metavar="WORLD",
        help="home:SEED, office:SEED or hall:SEED; a mesh's .npz; or a floor plan's image, white where free, "
        "at 0.05 m a pixel, with @X0:X1 for the part between those whole metres (default: home:0)",
    )
    add("--errand", default="explore", choices=POLICIES, help="default: explore")
    add("--policy", nargs="+", default=["ours"], choices=[*policies, "all"], help="default: ours")
    add(
        "--starts",
        type=int,
        default=1,
        metavar="N",
        help="runs in each world, from fixed random poses (default: 1)",
    )
    add(
        "--fast",
        action="store_true",
        help="cast rays in the plan, in place of rendering, fusion and the panorama",
    )
    add("--coverage", type=float, default=0.9, help="share of the floor that ends `explore` (default: 0.9)")
    about = "what to `find`, each in turn (default: bed sofa)"
    add("--classes", nargs="+", default=["bed", "sofa"], choices=CLASS_NAMES[2:], metavar="CLASS", help=about)
    add("--drift", type=float, default=0.0, help="odometry's error as a share of distance, such as 0.02")
    add("--camera-yaw", type=float, default=0.0, help="degrees to the left of straight ahead")
    add("--hazards", action="store_true", help="add a stairwell and a glass wall")
    add("--weights", default="", help="panorama weights (default: the bundled ones)")
    add("--floor-plan-weights", default="", help="default: the bundled ones")
    add("--out", type=Path, default=Path("exploration"), help="for pictures and runs (default: exploration)")
    add("--resume", action="store_true", help="reuse the runs in --out, whichever code and weights made them")
    options = parser.parse_args(argv)
    for name, low, high in (
        ("starts", 1, 1000),
        ("coverage", 0.01, 1),
        ("drift", 0, 0.2),
        ("camera_yaw", -360, 360),
    ):
        if not low <= getattr(options, name) <= high:
            parser.error(f"--{name.replace('_', '-')} must be from {low} to {high}")
    if options.fast and (options.drift or options.hazards):
        parser.error("--drift and --hazards need the real mapper, so leave out --fast")
    offered = [name for name in POLICIES[options.errand] if not (options.fast and name == "ours-completed")]
    options.policy = offered if "all" in options.policy else list(dict.fromkeys(options.policy))
    if not set(options.policy) <= set(offered):
        parser.error(f"with these options, --policy must be among {', '.join(offered)}")
    return options


def _aims(world: World, options: argparse.Namespace) -> list[tuple[np.ndarray, float | str | np.ndarray]]:
    """Each run's start, and its share of the floor, class or goal."""
    starts = world.starts(options.starts)
    if options.errand == "explore":
        return [(start, options.coverage) for start in starts]
    if options.errand == "find":
        if not (
            names := [name for name in options.classes if CLASS_NAMES.index(name) in world.scene.face_class]
        ):
            raise InputError(f"{world.name} has no {' or '.join(options.classes)} to find")
        return [(start, names[k % len(names)]) for k, start in enumerate(starts)]
    poses = world.starts(100 * options.starts + 1000)
    pairs = [
        (a, b)
        for a, b in zip(poses[::2], poses[1::2, :2], strict=True)
        if math.dist(a[:2], b) >= _LEAST_DRIVE_M
    ]
    if not pairs:
        raise InputError(f"{world.name} is too small for a drive of {_LEAST_DRIVE_M:g} m")
    return list(pairs[: options.starts])


def _run(
    networks: FloorPlanPredictor | Extrapolator,
    world: World,
    start: np.ndarray,
    aim: float | str | np.ndarray,
    policy: str,
    options: argparse.Namespace,
) -> Trial:
    camera_yaw, sought = (
        math.radians(options.camera_yaw),
        CLASS_NAMES.index(aim) if isinstance(aim, str) else None,
    )
    if isinstance(networks, Extrapolator):
        perception: Perception = CameraPerception(world, networks, camera_yaw, sought)
    else:
        perception = QuickPerception(world, networks, camera_yaw, sought)
    rover = Rover(world, start, perception.see, options.drift)
    if isinstance(aim, str):
        return find(perception, rover, policy)
    return (
        explore(perception, rover, policy, aim)
        if isinstance(aim, float)
        else drive(perception, rover, policy, aim)
    )


def _save(trial: Trial, path: Path) -> None:
    # An interrupted write must not leave a file that --resume would trip over.
    np.savez_compressed(partial := path.with_suffix(".part.npz"), **vars(trial))
    partial.replace(path)
