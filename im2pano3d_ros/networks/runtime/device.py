"""Which device a network runs on, in what precision, and on how many of the CPU's threads."""

import ctypes
from collections.abc import Iterator
from contextlib import contextmanager

import torch
from llvmlite.binding import get_host_cpu_features

from im2pano3d_ros.errors import InputError

# `torch.set_num_threads` would change the whole program. OpenMP's own setting is the calling thread's alone.
_set_own_threads = getattr(ctypes.CDLL(torch._C.__file__), "omp_set_num_threads", lambda count: None)


def choose_device(name: str) -> tuple[torch.device, str]:
    """The device that the setting `device` names, and why."""
    kind, _, index = name.partition(":")
    if name != "auto" and (kind not in ("cpu", "cuda") or not (name == kind or index.isdecimal())):
        raise InputError(f"'device' must be auto, cpu, cuda or cuda:N, not {name!r}")
    if kind == "cpu":
        return torch.device("cpu"), "'device' is cpu"
    count = torch.cuda.device_count() if torch.cuda.is_available() else 0
    lack = f"sees {count} GPUs" if torch.backends.cuda.is_built() else "was built without CUDA"
    if int(index or 0) < count:
        device = torch.device("cuda", int(index) if index else torch.cuda.current_device())
        return device, f"'device' is {name}, and that is {torch.cuda.get_device_name(device)}"
    if name == "auto":
        return torch.device("cpu"), f"'device' is auto, and torch {torch.__version__} {lack}"
    raise InputError(f"'device' is {name}, but torch {torch.__version__} {lack}")


def fastest_precision(device: torch.device) -> torch.dtype:
    """Half precision only where the hardware has it, since emulating it is slower than float32.

    bfloat16 is preferred to float16, because it cannot overflow.
    """
    if device.type == "cuda":
        generation = torch.cuda.get_device_capability(device)[0]
        return torch.bfloat16 if generation >= 8 else torch.float16 if generation == 7 else torch.float32
    is_native = (
        torch.backends.cpu.get_cpu_capability() == "AVX512"
        and get_host_cpu_features().get("avx512bf16")
        and torch.backends.mkldnn.is_available()
        and torch.ops.mkldnn._is_mkldnn_bf16_supported()
    )
    return torch.bfloat16 if is_native else torch.float32


@contextmanager
def thread_limit(most: int) -> Iterator[None]:
    """Hold the torch work of this thread to `most` threads, or to the program's own limit if that is lower."""
    before = torch.get_num_threads()
    _set_own_threads(min(most, before))
    try:
        yield
    finally:
        _set_own_threads(before)
