"""How a setting is declared and checked."""

import dataclasses
import difflib
import numbers
import os
from collections.abc import Mapping
from typing import Any, TypeVar

from im2pano3d_ros.errors import InputError

T = TypeVar("T")
S = TypeVar("S", bound="Settings")


@dataclasses.dataclass(frozen=True)
class Setting:
    """One setting's declaration. Its type is that of its default; a tuple holds one type."""

    default: Any
    description: str
    limits: tuple[float, float] | None = None
    choices: tuple[Any, ...] | None = None
    live: bool = False
    """Whether it may change while the node runs."""
    item: type = str
    """The type of a tuple's elements."""

    def check(self, name: str, value: Any) -> Any:
        """Return `value` as the setting's type, or raise an error that names the setting."""
        if not isinstance(self.default, tuple):
            return self._check_one(name, value, type(self.default))
        if isinstance(value, str | Mapping) or not hasattr(value, "__iter__"):
            raise InputError(f"'{name}' must be a list, not {value!r}")
        return tuple(self._check_one(name, each, self.item) for each in value)

    def _check_one(self, name: str, value: Any, kind: type) -> Any:
        number = isinstance(value, numbers.Real) and not isinstance(value, bool)
        fits, wanted = {
            bool: (isinstance(value, bool), "true or false"),
            int: (number and value % 1 == 0, "a whole number"),
            float: (number, "a number"),
            str: (isinstance(value, str | os.PathLike), "text"),
        }[kind]
        if not fits:
            raise InputError(f"'{name}' must be {wanted}, not {value!r}")
        value = kind(value)
        if self.limits and not self.limits[0] <= value <= self.limits[1]:
            raise InputError(f"'{name}' must be from {self.limits[0]:g} to {self.limits[1]:g}, not {value:g}")
        if self.choices and value not in self.choices:
            raise InputError(f"'{name}' must be one of {', '.join(map(repr, self.choices))}, not {value!r}")
        return value


def setting(default: T, description: str, **constraints: Any) -> T:
    """Declare a field of a `Settings` dataclass; `constraints` are the other fields of `Setting`."""
    declared = Setting(default, description, **constraints)
    return dataclasses.field(default=default, metadata={"setting": declared})


@dataclasses.dataclass(frozen=True, kw_only=True)
class Settings:
    """Base of every section. Values are checked when it is made."""

    def __post_init__(self) -> None:
        for name, declared in self.declared().items():
            object.__setattr__(self, name, declared.check(name, getattr(self, name)))

    @classmethod
    def declared(cls) -> dict[str, Setting]:
        return {field.name: field.metadata["setting"] for field in dataclasses.fields(cls)}

    @classmethod
    def from_mapping(cls: type[S], values: Mapping[str, Any]) -> S:
        """Build from user-supplied keys, refusing a misspelt one by name."""
        known = cls.declared()
        for name in values:
            if name not in known:
                close = difflib.get_close_matches(str(name), known, n=1)
                hint = f"; did you mean '{close[0]}'?" if close else ""
                raise InputError(f"there is no setting '{name}'{hint}")
        return cls(**values)
