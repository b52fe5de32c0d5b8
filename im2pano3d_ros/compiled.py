"""How loops are compiled with numba, and cached so that the cache is never stale."""

import hashlib
import re
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, cast

import numpy as np
from numba import config, njit
from numba.extending import register_jitable

_ROOT = Path(__file__).parents[1]
_CHECKS_BOUNDS = bool(config.BOUNDSCHECK)  # type: ignore[attr-defined]
_IMPORT = re.compile(r"^from (im2pano3d_ros[\w.]*) import (\([^)]*\)|.*)", re.MULTILINE)


def jit(**options: Any) -> Any:
    """`numba.njit`, cached on disk and without the GIL.

    numba renews its cache only when a function's own file changes, although helpers and constants from other
    files are compiled in. So the name under which it is cached includes a hash of all that its file imports.
    """

    def decorate(function: Callable[..., Any]) -> Any:
        function.__qualname__ += f"_{_fingerprint(Path(function.__code__.co_filename))}"
        return njit(cache=True, nogil=True, **options)(function)

    return decorate


@cache
def _fingerprint(source: Path) -> str:
    found, waiting = set(), {source}
    while waiting:
        found |= waiting
        waiting = {imported for path in waiting for imported in _read(path)[1]} - found
    texts = [str(_CHECKS_BOUNDS), *sorted(_read(path)[0] for path in found)]
    return hashlib.sha256("".join(texts).encode()).hexdigest()[:8]


@cache
def _read(source: Path) -> tuple[str, list[Path]]:
    """A file's text, and the files of this package that it imports."""
    text = source.read_text(encoding="utf-8")
    modules = [
        name
        for module, names in _IMPORT.findall(text)
        for name in (module, *(f"{module}.{name}" for name in re.findall(r"\w+", names)))
    ]
    paths = (_ROOT / f"{module.replace('.', '/')}.py" for module in modules)
    return text, [path for path in paths if path.is_file()]


# The fastmath flags leave out those that assume there is no NaN or infinity.
_OPTIONS: dict[str, Any] = {"error_model": "numpy", "fastmath": {"contract", "arcp", "nsz", "reassoc"}}
if not _CHECKS_BOUNDS:
    # The one private option that we use, and the reason for the ceiling on numba's version. Counting references
    # to the arrays that a helper is given for each pixel makes fusion three times slower. Without it, a kernel
    # can allocate nothing, so its caller provides the output. NUMBA_BOUNDSCHECK=1 compiles the plain twin.
    _OPTIONS["_nrt"] = False

kernel: Any = jit(**_OPTIONS, no_cfunc_wrapper=True)
"""For the per-pixel loops that Python calls."""
inline: Any = register_jitable(**_OPTIONS, no_cfunc_wrapper=True, forceinline=True)
"""For helpers. They get no entry point for Python, which would take longer to compile than they do."""

# Casts, which a type checker sees as Python's own. A bare literal would widen the arithmetic to 64 bits,
# and a signed index costs a test for wrapping round.
f32 = cast(type[float], np.float32)
u8, i32, i64, index = (cast(type[int], kind) for kind in (np.uint8, np.int32, np.int64, np.uintp))
