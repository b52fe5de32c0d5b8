"""How mapping's loops are compiled."""

from typing import Any

from numba import njit

# Reference counting is off: it costs more than the arithmetic when arrays are passed to a helper for
# each pixel. So compiled code allocates nothing, and its caller provides the output.
# The fastmath flags leave out those that assume there is no NaN or infinity.
_OPTIONS = {
    "cache": True,
    "nogil": True,
    "error_model": "numpy",
    "fastmath": {"contract", "arcp", "nsz", "reassoc"},
    "_nrt": False,
}

kernel: Any = njit(**_OPTIONS)
inline: Any = njit(**_OPTIONS, forceinline=True)
