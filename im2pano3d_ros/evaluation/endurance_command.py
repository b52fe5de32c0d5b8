"""`im2pano3d endurance`"""

import argparse
import resource
import time
from collections.abc import Iterable, Sequence
from itertools import groupby, takewhile

import numpy as np

from im2pano3d_ros.extrapolator import Extrapolator
from im2pano3d_ros.frame import MAX_IMAGE_SIDE, Frame
from im2pano3d_ros.geometry.grid import Grid
from im2pano3d_ros.sim.camera import DepthCamera
from im2pano3d_ros.sim.house import generate_house
from im2pano3d_ros.sim.truth import Truth
from im2pano3d_ros.sim.working_day import false_share, working_day

_ROWS = 8
_HEADER = (
    "| until hour | frames | mean fuse, ms | 99th percentile "
    "| predict, ms | peak memory, MB | grid | false cells |"
)


def main(parser: argparse.ArgumentParser, argv: Sequence[str]) -> int:
    from tqdm import tqdm

    options = _parse(parser, argv)
    house, extrapolator, end_s = generate_house(options.seed, "home"), Extrapolator(), options.hours * 3600
    truth = Truth(house.scene, extrapolator.config.robot_radius, extrapolator.config.robot_height).grid
    camera = DepthCamera(options.width, options.width * 3 // 4, max_range=6.0, noise=1.0)
    frames = takewhile(lambda frame: frame.stamp < end_s, working_day(house, camera, options.rate))
    print(f"{_HEADER}\n{'| --- ' * (_HEADER.count('|') - 1)}|", flush=True)
    with tqdm(frames, total=round(end_s * options.rate), unit="frame", leave=False, disable=None) as progress:
        for part, its_frames in groupby(progress, lambda frame: int(frame.stamp / end_s * _ROWS)):
            row = _measure(extrapolator, its_frames, options.predict_every, truth)
            with progress.external_write_mode():
                print(f"| {options.hours * (part + 1) / _ROWS:.3g} | {' | '.join(row)} |", flush=True)
    return 0


def _measure(
    extrapolator: Extrapolator, frames: Iterable[Frame], predict_every_s: float, truth: Grid
) -> list[str]:
    """Times are of the CPU, so that other work on the machine disturbs them less."""
    fuse_ms, predict_ms, false, due_s = [], [], [], 0.0
    for frame in frames:
        began = time.process_time()
        extrapolator.add(frame)
        fused = time.process_time()
        fuse_ms.append(1000 * (fused - began))
        if frame.stamp >= due_s:
            snapshot, due_s = extrapolator.snapshot(), frame.stamp + predict_every_s
            assert snapshot is not None
            extrapolator.predict(snapshot)
            predict_ms.append(1000 * (time.process_time() - fused))
            grid = snapshot.grid
            false.append(false_share(grid, truth))
    return [
        str(len(fuse_ms)),
        f"{np.mean(fuse_ms):.1f}",
        f"{np.percentile(fuse_ms, 99):.1f}",
        f"{np.median(predict_ms):.0f}",
        f"{resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024:.0f}",
        f"{grid.cells.shape[1]} x {grid.cells.shape[0]}",
        f"{np.median(false):.1%}",
    ]


def _parse(parser: argparse.ArgumentParser, argv: Sequence[str]) -> argparse.Namespace:
    add = parser.add_argument
    add("--hours", type=float, default=8.0, help="of simulated time (default: 8)")
    add("--rate", type=float, default=1.5, help="frames a simulated second (default: 1.5)")
    add("--width", type=int, default=96, help="of the 4:3 camera, in pixels (default: 96)")
    add(
        "--predict-every",
        type=float,
        default=60.0,
        help="simulated seconds between predictions (default: 60)",
    )
    add("--seed", type=int, default=0, help="of the generated home (default: 0)")
    options = parser.parse_args(argv)
    for name in "hours", "rate", "predict_every":
        if not 0 < getattr(options, name) < 1e4:
            parser.error(f"--{name.replace('_', '-')} must be above 0 and below 10000")
    if not 16 <= options.width <= MAX_IMAGE_SIDE:
        parser.error(f"--width must be from 16 to {MAX_IMAGE_SIDE}")
    return options
