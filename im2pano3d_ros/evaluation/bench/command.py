"""`im2pano3d bench`"""

import argparse
import os
import platform
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from im2pano3d_ros.config import Config
from im2pano3d_ros.settings.formats.options import add_options, given_options

_USUAL = "fusion", "prediction", "start", "replay", "training"
_PARTS = *_USUAL, "compilation"
_MOST_FRAMES = 1000


def main(parser: argparse.ArgumentParser, argv: Sequence[str]) -> int:
    options = _parse(parser, argv)
    config = Config(**given_options(options, Config))
    path = options.recording and options.recording.expanduser()
    # torch takes seconds to import, so a mistake in the arguments is reported first.
    from im2pano3d_ros.evaluation.bench import cases, fusion, prediction, programs

    recorded = [cases.recorded(path)] if path else []
    rooms = [cases.first_frames(), cases.driving(), cases.parked(), cases.office_floor()]
    parts: dict[str, Callable[[], Iterator[str]]] = {
        "fusion": lambda: fusion.report(cases.simulated() + recorded, options.frames, config),
        "prediction": lambda: prediction.report(rooms + recorded, options.frames, config),
        "start": lambda: programs.start(config, cold=False),
        "replay": lambda: programs.replay(path, config),
        "training": programs.training,
        "compilation": lambda: programs.start(config, cold=True),
    }
    print(_machine(config), flush=True)
    for part in options.only:
        print()
        for line in parts[part]():
            print(line, flush=True)
    return 0


def _machine(config: Config) -> str:
    import numba
    import torch

    from im2pano3d_ros.networks.runtime.device import choose_device, fastest_precision

    device, reason = choose_device(config.device)
    precision = str(fastest_precision(device) if config.half_precision else torch.float32).removeprefix(
        "torch."
    )
    return (
        f"{os.cpu_count()} cores ({platform.machine()}), Python {platform.python_version()}, "
        f"numba {numba.__version__}, torch {torch.__version__} with {torch.get_num_threads()} threads.\n"
        f"The networks run on {device} in {precision}: {reason}."
    )


def _parse(parser: argparse.ArgumentParser, argv: Sequence[str]) -> argparse.Namespace:
    parser.usage = "%(prog)s [RECORDING] [--only PART ...] [options]"
    parser.epilog = "It takes about two minutes, and should have the machine to itself."
    add = parser.add_argument
    add("recording", nargs="?", type=Path, metavar="RECORDING", help="timed as well as the simulated frames")
    add(
        "--only",
        nargs="+",
        choices=_PARTS,
        default=_USUAL,
        metavar="PART",
        help=f"of {', '.join(_PARTS)} (default: all but the last)",
    )
    add("--frames", type=int, default=60, metavar="N", help="timed in each row (default: 60)")
    add_options(parser, Config)
    options = parser.parse_args(argv)
    if not 1 <= options.frames <= _MOST_FRAMES:
        parser.error(f"--frames must be from 1 to {_MOST_FRAMES}")
    return options
