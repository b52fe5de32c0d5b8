"""Which device a network runs on, in what precision, and on how many of the CPU's threads."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch
from llvmlite.binding import get_host_cpu_features
from threadpoolctl import ThreadpoolController

from im2pano3d_ros.errors import InputError

# `torch.set_num_threads` would change the whole program. OpenMP's own setting is the calling thread's alone.
_OPENMP = ThreadpoolController().select(user_api="openmp")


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
        return torch.device(
            "cuda", int(index or 0)
        ), f"'device' is {name}, and torch {torch.__version__} {lack}"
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
    )
    return torch.bfloat16 if is_native else torch.float32


@contextmanager
def thread_limit(most: int) -> Iterator[None]:
    """Hold the torch work of this thread to `most` threads, or to the program's own limit if that is lower."""
    with _OPENMP.limit(limits=min(most, torch.get_num_threads())):
        yield
