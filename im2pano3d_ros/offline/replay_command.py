"""`im2pano3d replay`."""

import argparse
import gc
import logging
import re
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import Any

from tqdm import tqdm

from im2pano3d_ros.config import Config
from im2pano3d_ros.errors import InputError
from im2pano3d_ros.offline.output_folder import OutputFolder
from im2pano3d_ros.offline.output_settings import FILES, OutputSettings
from im2pano3d_ros.offline.recording import Recording
from im2pano3d_ros.settings.formats.options import add_options, given_options, option_name
from im2pano3d_ros.settings.formats.yaml_file import read_parameters, section_names
from im2pano3d_ros.settings.node import OWNED_BY_ROS, NodeSettings
from im2pano3d_ros.settings.sensing import RecordingSettings


@dataclass(frozen=True, kw_only=True)
class ReplaySettings(OutputSettings, Config, RecordingSettings):
    """Every option of replay."""


@dataclass(frozen=True, kw_only=True)
class _FileSettings(ReplaySettings, NodeSettings):
    """A node's parameter file also holds settings that replay has no use for."""


class _SayOnce(logging.Handler):
    """Writes above the progress bar. Replay has two Extrapolators, and each says where its networks run."""

    def __init__(self) -> None:
        super().__init__()
        self._say = cache(partial(tqdm.write, file=sys.stderr))

    def emit(self, record: logging.LogRecord) -> None:
        self._say(self.format(record))


def main(parser: argparse.ArgumentParser, argv: Sequence[str]) -> int:
    parser.usage = "%(prog)s RECORDING --out DIR [options]"
    parser.add_argument(
        "recording",
        type=Path,
        metavar="RECORDING",
        help="a ROS 2 or ROS 1 bag, or a folder of depth images and poses",
    )
    parser.add_argument(
        "--out", type=Path, required=True, metavar="DIR", help=f"where to write {', '.join(FILES)}"
    )
    parser.add_argument(
        "--params-file", type=Path, metavar="YAML", help="the node's parameter file; options override it"
    )
    add_options(parser, ReplaySettings)
    arguments = parser.parse_args(argv)

    values = settings_in(arguments.params_file) if arguments.params_file else {}
    settings = ReplaySettings(**values | given_options(arguments, ReplaySettings))
    logging.basicConfig(format="%(message)s", handlers=[_SayOnce()])
    logging.getLogger("im2pano3d_ros").setLevel(logging.INFO)
    try:
        folder = OutputFolder(arguments.out.expanduser(), settings.files())
        _replay(arguments.recording.expanduser(), folder, settings)
    except InputError as error:
        raise InputError(_with_option_names(str(error))) from error
    return 0


def settings_in(path: Path) -> dict[str, Any]:
    """What a parameter file sets for replay, checked."""
    values = read_parameters(path)
    if not values and (sections := section_names(path)) and "/**" not in sections:
        raise InputError(f"{path} has no settings for im2pano3d, only for {', '.join(sections)}")
    values = {name: value for name, value in values.items() if not str(name).startswith(OWNED_BY_ROS)}
    try:
        checked = _FileSettings.from_mapping(values)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    return {name: getattr(checked, name) for name in values if name in ReplaySettings.declared()}


def _replay(path: Path, folder: OutputFolder, settings: ReplaySettings) -> None:
    def warn(text: str) -> None:
        tqdm.write(_with_option_names(text), sys.stderr)

    with (
        Recording(path, settings, max_range=settings.max_range, warn=warn) as recording,
        folder.staging() as staged,
    ):
        # torch takes seconds to import, so a mistake in the arguments is reported first.
        from im2pano3d_ros.offline.replay import Replay

        config = Config(**{name: getattr(settings, name) for name in Config.declared()})
        replay = Replay(recording, config.for_camera(settings.camera), settings)
        gc.freeze()  # Otherwise every full collection, and the exit, walks all that the imports made.
        layout = "{percentage:3.0f}%|{bar}| {n:.0f} of {total:.0f} s [{elapsed}<{remaining}]"
        total_s = max(recording.duration_s, 1e-3)
        with tqdm(total=total_s, bar_format=layout, mininterval=0.1 if sys.stderr.isatty() else 2) as bar:
            facts = replay.run(staged, lambda: bar.update(min(recording.position_s, total_s) - bar.n))
            bar.n = total_s
    for name, value in facts.items():
        print(f"{name}: {value}")
    print(f"Report: {folder.path / 'report.html'}")


def _with_option_names(text: str) -> str:
    """Messages name settings as the node spells them."""
    names = "|".join(ReplaySettings.declared())
    pattern = rf"(?:(?<=[Ss]et )|(?<=raise ))({names})\b|(?<=; )({names})(?= overrides)"
    text = text.replace("set level to false", "give --no-level")
    return re.sub(pattern, lambda match: option_name(match[0]), text)
