"""The one reader of settings files: a ROS 2 parameter file, or plain `name: value` lines."""

import re
from collections.abc import Iterator
from os import PathLike
from pathlib import Path
from typing import Any

import yaml

from im2pano3d_ros.errors import InputError

MAX_BYTES = 1 << 20
_MAX_VALUES = 100_000
_PARAMETERS = "ros__parameters"


class Loader(yaml.SafeLoader):
    """Refuses a repeated key, of which PyYAML would silently keep the last, and runaway aliases."""

    def construct_document(self, node: yaml.Node) -> Any:
        pending = [node]
        for _ in range(_MAX_VALUES):
            if not pending:
                return super().construct_document(node)
            last = pending.pop()
            if isinstance(last, yaml.CollectionNode):
                pending += [item[1] if isinstance(item, tuple) else item for item in last.value]
            if len(pending) > _MAX_VALUES:
                break
        raise yaml.MarkedYAMLError(problem=f"it has over {_MAX_VALUES} values once its aliases are expanded")

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict:
        seen = set()
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode):
                if key.value in seen:
                    raise yaml.MarkedYAMLError(
                        problem=f"'{key.value}' is given twice", problem_mark=key.start_mark
                    )
                seen.add(key.value)
        return super().construct_mapping(node, deep)


# ROS reads 1e-4 as a number, but PyYAML wants a dot and a sign.
Loader.add_implicit_resolver(
    "tag:yaml.org,2002:float", re.compile(r"[-+]?(\d+\.?\d*|\.\d+)[eE][-+]?\d+$"), list("-+.0123456789")
)


def read_parameters(path: str | PathLike, node: str = "im2pano3d") -> dict[str, Any]:
    """The values that a file gives a node. Later sections override earlier ones, as in ROS.

    A `node` with a leading slash is a full name. One without matches in any namespace, if only in one.
    """
    document = load_mapping(Path(path))
    sections = list(_sections(document, "", path))
    if not sections:
        _refuse_nesting(document, path)
        return document
    if "/" not in node:
        names = {name for name, _ in sections if name.endswith(f"/{node}") and "*" not in name}
        if len(names) > 1:
            raise InputError(f"{path} has settings for several nodes, {', '.join(sorted(names))}; keep one")
        node = names.pop() if names else f"/{node}"
    values: dict[str, Any] = {}
    for name, section in sections:
        if _matches(name, node):
            values |= section
    return values


def section_names(path: str | PathLike) -> list[str]:
    """The node names and patterns that a parameter file has sections for."""
    return [name for name, _ in _sections(load_mapping(Path(path)), "", path)]


def load_mapping(path: Path) -> dict:
    """A YAML file that holds a mapping. Any fault is an InputError that names the file and line."""
    with path.open("rb") as file:
        data = file.read(MAX_BYTES + 1)
    if len(data) > MAX_BYTES:
        raise InputError(f"{path} is over {MAX_BYTES >> 20} MiB, so it is not a settings file")
    try:
        document = yaml.load(data, Loader)
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise InputError(f"{path}{line}: {error.problem}") from None
    except yaml.YAMLError:
        raise InputError(f"{path} is not text in UTF-8; save it as that") from None
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} cannot be read as YAML: {error}") from None
    if not isinstance(document, dict | None):
        raise InputError(f"{path} must hold 'name: value' lines, with a space after each colon")
    return document or {}


def _sections(tree: dict, name: str, path: str | PathLike) -> Iterator[tuple[str, dict]]:
    """Each `ros__parameters`, under its node's full name."""
    if name.count("/") > 8:
        raise InputError(f"{path} is nested too deeply")
    found = []
    strays = []
    for key, value in tree.items():
        if key == _PARAMETERS and isinstance(value, dict | None):
            found.append((name or "/**", value or {}))
        elif isinstance(value, dict) and (
            below := list(_sections(value, f"{name}/{str(key).strip('/')}", path))
        ):
            found += below
        else:
            strays.append(key)
    if found and strays:
        raise InputError(
            f"{path}: '{strays[0]}' is not under '{_PARAMETERS}'; check its indentation and spelling"
        )
    yield from found


def _refuse_nesting(document: dict, path: str | PathLike) -> None:
    for key, value in document.items():
        if isinstance(value, dict):
            raise InputError(f"{path}: the settings under '{key}' need a '{_PARAMETERS}:' line above them")


def _matches(pattern: str, node: str) -> bool:
    wildcards = {"**": "(/[^/]+)*", "*": "/[^/]+"}
    parts = (wildcards.get(part, f"/{re.escape(part)}") for part in pattern.strip("/").split("/"))
    return re.fullmatch("".join(parts), node) is not None
