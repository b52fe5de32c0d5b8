"""The `im2pano3d` command, and what it shares with `im2pano3d-train`."""

import argparse
import gc
import sys
from collections.abc import Mapping, Sequence
from importlib import import_module

from im2pano3d_ros.errors import InputError, missing_package

Commands = Mapping[str, tuple[str, str]]
"""For each name, a module with `main(parser, argv) -> int`, and a summary."""

COMMANDS = {
    "node": ("im2pano3d_ros.ros.node.command", "run the ROS 2 node"),
    "demo": (
        "im2pano3d_ros.ros.demo.command",
        "run the node on a simulated robot or a bag, and write a report",
    ),
    "replay": ("im2pano3d_ros.offline.replay_command", "predict from a recording, with no ROS"),
    "panorama": ("im2pano3d_ros.offline.panorama_command", "predict from a 360-degree photograph"),
    "nav2": ("im2pano3d_ros.ros.nav2.command", "add the camera's obstacles to your Nav2 parameters"),
    "compile": ("im2pano3d_ros.warm_up", "compile now, so that the first start is quick"),
}
DEVELOPERS_COMMANDS = {
    "explore": ("im2pano3d_ros.evaluation.exploration.command", "time a simulated robot's errands"),
    "bench": ("im2pano3d_ros.evaluation.bench.command", "time fusion and prediction beside their peers"),
    "soak": (
        "im2pano3d_ros.evaluation.soak.command",
        "measure the node's rates, latency and memory over time",
    ),
    "endurance": ("im2pano3d_ros.evaluation.endurance_command", "measure a simulated working day"),
}


def dispatch(
    program: str, commands: Commands, argv: Sequence[str] | None, for_developers: Commands | None = None
) -> int:
    """Run a command. Only its own module is imported, so `--help` is quick and its needs bind no other."""
    argv = sys.argv[1:] if argv is None else argv
    groups, every = (
        {"commands": commands, "for developers": for_developers},
        {**commands, **(for_developers or {})},
    )
    listing = "\n\n".join(
        "\n".join([f"{title}:", *(f"  {name:<11}{summary}" for name, (_, summary) in group.items())])
        for title, group in groups.items()
        if group
    )
    parser = argparse.ArgumentParser(
        program, description=listing, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("command", choices=every, metavar="COMMAND", help="see COMMAND --help")
    command = parser.parse_args(argv[:1]).command
    module, summary = every[command]
    parser = argparse.ArgumentParser(
        prog=f"{program} {command}", description=f"{summary[0].upper()}{summary[1:]}."
    )
    gc.set_threshold(50_000)  # At the usual 700, a fifth of the time to import torch goes on collections.
    try:
        return import_module(module).main(parser, argv[1:])
    except (InputError, OSError) as error:
        print(f"{parser.prog}: {error}", file=sys.stderr)
        return 1
    except ModuleNotFoundError as error:
        print(f"{parser.prog}: {missing_package(error)}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130


def main(argv: Sequence[str] | None = None) -> int:
    return dispatch("im2pano3d", COMMANDS, argv, DEVELOPERS_COMMANDS)
