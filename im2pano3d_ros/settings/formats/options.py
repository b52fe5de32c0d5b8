"""Settings as command-line options."""

import argparse
from typing import Any

from im2pano3d_ros.settings.base import Settings


def option_name(setting: str) -> str:
    return f"--{setting.replace('_', '-')}"


def add_options(parser: argparse.ArgumentParser, settings: type[Settings]) -> None:
    """An option for each setting, grouped by section. One that is not given is absent from the result."""
    declared = settings.declared()
    for section in reversed(settings.__mro__):
        names = [name for name in declared if name in vars(section)]
        group = parser.add_argument_group(section.__doc__ if names else None)
        for name in names:
            setting = declared.pop(name)
            kind = type(setting.default)
            how: dict[str, Any] = {"type": kind, "metavar": "TEXT" if kind is str else "N"}
            if kind is bool:
                how = {"action": argparse.BooleanOptionalAction}
            elif kind is tuple:
                how = {"type": setting.item, "nargs": "*", "metavar": "VALUE"}
            choices = (
                f" One of {', '.join(str(c) for c in setting.choices if c != '')}." if setting.choices else ""
            )
            default = "" if setting.default in ("", ()) else f" Default: {setting.default}."
            text = f"{setting.description}{choices}{default}".replace("%", "%%")
            group.add_argument(option_name(name), help=text, default=argparse.SUPPRESS, **how)


def given_options(arguments: argparse.Namespace, settings: type[Settings]) -> dict[str, Any]:
    return {name: value for name, value in vars(arguments).items() if name in settings.declared()}
