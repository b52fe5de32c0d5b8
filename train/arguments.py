"""Command-line arguments that several commands share."""

import argparse
import json
import re
import textwrap
from pathlib import Path
from typing import Any

import yaml

from im2pano3d_ros.errors import InputError
from im2pano3d_ros.networks.runtime.checkpoint import NETWORKS, bundled, network_type, weights_path
from im2pano3d_ros.settings.formats.yaml_file import Loader, load_mapping
from im2pano3d_train.config import DataSettings, Experiment, LossSettings, RunSettings

CONFIGS = Path(__file__).parent / "configs"


def add_experiment_arguments(parser: argparse.ArgumentParser) -> None:
    names = ", ".join(sorted(path.stem for path in CONFIGS.glob("*.yaml")))
    parser.add_argument("--config", metavar="FILE", help=f"a YAML file, or one of: {names}")
    parser.add_argument(
        "changes", nargs="*", metavar="SECTION.NAME=VALUE", help="override a setting, as in run.steps=200"
    )


def settings_help() -> str:
    """Every setting of a run, with its default."""
    sections = {f"network.name={name}": network_type(name).settings_type for name in NETWORKS}
    sections |= {"data": DataSettings, "loss": LossSettings, "run": RunSettings}
    lines = []
    for title, section in sections.items():
        lines.append(f"\n{title}:")
        for name, declared in section.declared().items():
            choices = f" One of: {', '.join(map(str, declared.choices))}." if declared.choices else ""
            text = f"{name} = {json.dumps(declared.default)}: {declared.description}{choices}"
            lines.append(textwrap.fill(text, 100, initial_indent="  ", subsequent_indent="      "))
    return "\n".join(lines)


def weights_file(name: str, job: str = "panorama") -> Path:
    """The file for a run's folder, a file, `bundled` (those for `job`) or `bundled:JOB`."""
    word, _, named = name.partition(":")
    return bundled(named or job) if word == "bundled" else weights_path(name)


def read_experiment(config: str | Path | None, changes: list[str]) -> Experiment:
    sections: dict[str, Any] = {}
    if config:
        path = Path(config) if Path(config).is_file() else CONFIGS / f"{config}.yaml"
        if not path.is_file():
            raise InputError(f"there is no config file '{config}'")
        sections = {name: {} if values is None else values for name, values in load_mapping(path).items()}
    for change in changes:
        if not (match := re.fullmatch(r"(\w+)\.(\w+)=(.*)", change)):
            raise InputError(f"'{change}' should look like run.steps=200")
        if isinstance(section := sections.setdefault(match[1], {}), dict):
            section[match[2]] = _parse(match[3]) if match[3] else ""
    return Experiment.from_sections(sections)


def _parse(text: str) -> Any:
    try:
        return yaml.load(text, Loader)
    except yaml.YAMLError as error:
        raise InputError(f"'{text}' is not valid YAML: {' '.join(str(error).split())}") from error
