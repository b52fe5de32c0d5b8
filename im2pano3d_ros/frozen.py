"""Keeping results from being changed, since callers share them with each other and with our caches."""

from copy import copy
from dataclasses import fields, is_dataclass
from typing import Any

import numpy as np


def read_only(result: Any) -> Any:
    """A result whose arrays, however deeply they are held, cannot be written to. No data is copied."""
    if isinstance(result, np.ndarray):
        view = result.view()
        view.flags.writeable = False
        return view
    if type(result) is tuple:
        return tuple(map(read_only, result))
    if is_dataclass(result):
        result = copy(result)
        for field in fields(result):
            object.__setattr__(result, field.name, read_only(getattr(result, field.name)))
    return result
