"""The `im2pano3d` command, and what it shares with `im2pano3d-train`."""

import argparse
import gc
import sys
from collections.abc import Mapping, Sequence
from importlib import import_module

from im2pano3d_ros.errors import InputError

COMMANDS = {
    "node": ("im2pano3d_ros.ros.node.command", "run the ROS 2 node"),
    "demo": (
        "im2pano3d_ros.ros.demo.command",
        "run the node on a simulated robot or a bag, and write a report",
    ),
    "replay": ("im2pano3d_ros.offline.replay_command", "predict from a recording, with no ROS"),
    "panorama": (
        "im2pano3d_ros.offline.panorama_command",
        "predict from a 360-degree photograph, with or without depth",
    ),
    "explore": (
        "im2pano3d_ros.evaluation.exploration.command",
        "explore a simulated building in closed loop",
    ),
    "study": (
        "im2pano3d_ros.evaluation.studies.command",
        "measure the predicted occupancy or the costmap mask",
    ),
    "bench": (
        "im2pano3d_ros.evaluation.bench.command",
        "time fusion, prediction and the rest beside their peers",
    ),
    "soak": (
        "im2pano3d_ros.evaluation.soak.command",
        "measure the node's rates, latency and memory over time",
    ),
    "endurance": (
        "im2pano3d_ros.evaluation.endurance_command",
        "measure time and memory over a simulated working day",
    ),
}


def dispatch(program: str, commands: Mapping[str, tuple[str, str]], argv: Sequence[str] | None) -> int:
    """Run one of `commands`, each a module with `main(parser, argv) -> int` and a summary.

    Only the chosen module is imported, so `--help` is quick and one command's needs do not bind another.
    """
    argv = sys.argv[1:] if argv is None else argv
    parser = argparse.ArgumentParser(prog=program)
    subparsers = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, (_, summary) in commands.items():
        subparsers.add_parser(name, help=summary)
    command = parser.parse_args(argv[:1]).command
    module, summary = commands[command]
    parser = argparse.ArgumentParser(
        prog=f"{program} {command}", description=f"{summary[0].upper()}{summary[1:]}."
    )
    gc.set_threshold(50_000)  # At the usual 700, a fifth of the time to import torch goes on collections.
    try:
        return import_module(module).main(parser, argv[1:])
    except (InputError, OSError) as error:
        print(f"{parser.prog}: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130


def main(argv: Sequence[str] | None = None) -> int:
    return dispatch("im2pano3d", COMMANDS, argv)
