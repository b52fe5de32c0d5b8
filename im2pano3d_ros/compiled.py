"""How mapping's loops are compiled.

numba's cache does not notice a change to an `inline` function in another file: delete __pycache__ then.
"""

from typing import Any, cast

import numpy as np
from numba import njit
from numba.extending import register_jitable

# Reference counting is off: it costs more than the arithmetic when arrays are passed to a helper for
# each pixel. So compiled code allocates nothing, and its caller provides the output.
# The fastmath flags leave out those that assume there is no NaN or infinity.
_OPTIONS: dict[str, Any] = {
    "no_cfunc_wrapper": True,
    "error_model": "numpy",
    "fastmath": {"contract", "arcp", "nsz", "reassoc"},
    "_nrt": False,
}

kernel: Any = njit(**_OPTIONS, cache=True, nogil=True)
inline: Any = register_jitable(**_OPTIONS, forceinline=True)
"""For helpers. They get no entry point for Python, which would take longer to compile than they do."""

# Casts, which a type checker sees as Python's own. A bare literal would widen the arithmetic to 64 bits,
# and a signed index costs a test for wrapping round.
f32 = cast(type[float], np.float32)
u8, i32, i64, index = (cast(type[int], kind) for kind in (np.uint8, np.int32, np.int64, np.uintp))
