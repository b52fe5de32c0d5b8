"""Writes the parameter file and its reference page from the settings. In a checkout:

./run python -m im2pano3d_ros.ros.common.reference
"""

import math
import textwrap
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import yaml

from im2pano3d_ros.ros.common.launching import NODES
from im2pano3d_ros.settings.base import Setting, Settings

COMMAND = "./run python -m im2pano3d_ros.ros.common.reference"

_FILE_HEAD = f"""\
# Every parameter, at its default. Copy this file, keep what you change, and pass it as params_file:=FILE.
# Those marked (live) can also be changed with `ros2 param set`.
# Generated from im2pano3d_ros/settings by: {COMMAND}
"""
_PAGE_HEAD = f"""\
<!-- Generated from im2pano3d_ros/settings by: {COMMAND} -->
# Parameters

Set them in a copy of [config/im2pano3d.yaml](../config/im2pano3d.yaml), passed as `params_file:=FILE`, or one
at a time with `--ros-args -p NAME:=VALUE`. A misspelt name or a wrong value stops the node with a message
that names it. `5` may stand for `5.0`.

*Live* parameters can also be changed while the node runs, with `ros2 param set`. The others can be changed
only while it is unconfigured.
"""


def generated_files() -> dict[str, str]:
    """Their text, under their paths in the checkout."""
    return {
        "config/im2pano3d.yaml": "\n".join(_file()) + "\n",
        "docs/parameters.md": "\n".join(_page()) + "\n",
    }


def _sections(kind: type[Settings]) -> Iterator[tuple[str, dict[str, Setting]]]:
    """Each class that declares settings, under the first line of its docstring."""
    declared = kind.declared()
    for section in reversed(kind.__mro__):
        own = {name: declared.pop(name) for name in list(declared) if name in vars(section)}
        if own:
            yield (section.__doc__ or "").partition("\n")[0].rstrip("."), own


def _file() -> Iterator[str]:
    yield _FILE_HEAD.rstrip()
    for node, kind in NODES.items():
        yield f"\n/**/{node}:\n  ros__parameters:"
        for title, settings in _sections(kind):
            yield f"\n    # ==== {title} ===="
            for name, declared in settings.items():
                allowed = _allowed(declared)
                words = [declared.description, allowed and f"Allowed: {allowed}.", declared.live and "(live)"]
                text = " ".join(word for word in words if word)
                yield ""
                yield textwrap.fill(text, 108, initial_indent="    # ", subsequent_indent="    # ")
                # ROS's own parser refuses an empty list.
                yield f"    {'# ' * (declared.default == ())}{name}: {_literal(declared.default)}"


def _page() -> Iterator[str]:
    yield _PAGE_HEAD.rstrip()
    for node, kind in NODES.items():
        yield f"\n## Node `{node}`"
        sections = list(_sections(kind))
        for title, settings in sections:
            yield f"\n### {title}\n" if len(sections) > 1 else ""
            yield "| name | default | allowed | live | meaning |\n| --- | --- | --- | --- | --- |"
            for name, declared in settings.items():
                cells = (
                    f"`{name}`",
                    f"`{_literal(declared.default)}`",
                    _allowed(declared),
                    "yes" * declared.live,
                )
                yield f"| {' | '.join(cells)} | {declared.description} |"


def _literal(value: Any) -> str:
    value = list(value) if isinstance(value, tuple) else value
    return yaml.safe_dump([value], default_flow_style=True, width=math.inf).strip()[1:-1]


def _allowed(declared: Setting) -> str:
    if declared.choices:
        return ", ".join(map(_literal, declared.choices))
    if not declared.limits:
        return ""
    low, high = declared.limits
    return f"{low:.10g} or more" if math.isinf(high) else f"{low:.10g} to {high:.10g}"


if __name__ == "__main__":
    for path, content in generated_files().items():
        (Path(__file__).parents[3] / path).write_text(content)
