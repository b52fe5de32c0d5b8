"""A `Settings` class as a node's parameters."""

import dataclasses
from collections.abc import Callable, Mapping
from typing import Any, Generic, TypeVar

from rcl_interfaces.msg import FloatingPointRange, IntegerRange, ParameterDescriptor, SetParametersResult
from rclpy.node import Node
from rclpy.parameter import Parameter

from im2pano3d_ros.errors import InputError
from im2pano3d_ros.settings.base import Setting, Settings
from im2pano3d_ros.settings.node import OWNED_BY_ROS

S = TypeVar("S", bound=Settings)

_INT64_MAX = 2**63 - 1


class Parameters(Generic[S]):
    """Declares every setting, and keeps `settings` up to date.

    A wrong value or an unknown key raises an `InputError` at start-up, and is refused later.
    """

    def __init__(self, node: Node, kind: type[S], on_change: Callable[[S], None] = lambda _: None) -> None:
        self.in_use = True
        """While true, only the settings that are declared `live` may change."""
        self._on_change = on_change
        self._declared = kind.declared()
        self.settings = kind.from_mapping(_given(node, self._declared))
        for name, declared in self._declared.items():
            value = getattr(self.settings, name)
            value = list(value) if isinstance(value, tuple) else value
            node.declare_parameter(name, value, _describe(declared), ignore_override=True)
        node.add_on_set_parameters_callback(self._set)

    def _set(self, parameters: list[Parameter]) -> SetParametersResult:
        changes = {each.name: _value(each) for each in parameters if each.name in self._declared}
        try:
            settings = dataclasses.replace(self.settings, **changes)
            changed = [name for name in changes if getattr(settings, name) != getattr(self.settings, name)]
            for name in changed:
                if self.in_use and not self._declared[name].live:
                    raise InputError(f"'{name}' cannot change while the node is running; set it at start-up")
            if changed:
                self._on_change(settings)
        except InputError as error:
            return SetParametersResult(successful=False, reason=str(error))
        self.settings = settings
        return SetParametersResult(successful=True)


def _given(node: Node, declared: Mapping[str, Setting]) -> dict[str, Any]:
    """What the command line and the parameter files give the node, under known names or not."""
    lists = [name for name, each in declared.items() if isinstance(each.default, tuple)]
    # Only a node that declares whatever it is given can tell which names those were. It fails on `[]`, which has
    # no type, so the settings that may be lists are hidden from it.
    try:
        probe = Node(
            node.get_name(),
            namespace=node.get_namespace(),
            context=node.context,
            enable_rosout=False,
            start_parameter_services=False,
            parameter_overrides=[Parameter(name, value="") for name in lists],
            automatically_declare_parameters_from_overrides=True,
        )
    except ValueError:
        raise InputError(
            f"a parameter of {node.get_name()} that takes no list is given an empty one"
        ) from None
    given = {name: probe.get_parameter(name).value for name in probe.get_parameters_by_prefix("")}
    probe.destroy_node()
    for name in lists:
        default = list(declared[name].default) or None
        given[name] = _value(node.declare_parameter(name, default, ParameterDescriptor(dynamic_typing=True)))
        node.undeclare_parameter(name)
    return {name: value for name, value in given.items() if not name.startswith(OWNED_BY_ROS)}


def _value(parameter: Parameter) -> Any:
    # ROS cannot give a type to `[]`, and hands it over with no value.
    return () if parameter.value is None else parameter.value


def _describe(declared: Setting) -> ParameterDescriptor:
    # Typing is dynamic so that `5` may stand for `5.0`. `Setting.check` is the judge.
    descriptor = ParameterDescriptor(description=declared.description, dynamic_typing=True)
    if declared.choices:
        descriptor.additional_constraints = f"One of: {', '.join(map(str, declared.choices))}"
    if declared.limits and isinstance(declared.default, float):
        low, high = map(float, declared.limits)
        descriptor.floating_point_range = [FloatingPointRange(from_value=low, to_value=high)]
    elif declared.limits and isinstance(declared.default, int):
        first, last = (int(min(limit, _INT64_MAX)) for limit in declared.limits)
        descriptor.integer_range = [IntegerRange(from_value=first, to_value=last, step=1)]
    return descriptor
