"""A function of tensors on a GPU, with arrays in and out: pinned transfers round a CUDA graph."""

import gc
from collections.abc import Callable
from threading import RLock

import numpy as np
import torch
from torch import Tensor, nn

LOCK = RLock()
"""Held for all our work on a GPU. A capture starts by waiting for the whole device, which would break another."""
_WARM_UPS = 3
_MOST_SHAPES = 16


class GpuModule:
    """Moves `module` to a GPU, and calls `function`, which uses it, on a stream of its own."""

    def __init__(
        self, module: nn.Module, function: Callable[..., list[Tensor]], device: torch.device
    ) -> None:
        self._function, self._stream = function, torch.cuda.Stream(device)
        self._calls: dict[tuple, GpuCall] = {}
        with LOCK, torch.cuda.stream(self._stream):
            module.to(device)

    def __call__(self, inputs: dict[str, Tensor], capture: bool) -> list[np.ndarray]:
        """Call while holding `LOCK`. With `capture`, each size of input gets a CUDA graph."""
        key = capture, *((name, each.shape, each.dtype) for name, each in inputs.items())
        if key not in self._calls:
            if len(self._calls) == _MOST_SHAPES:
                del self._calls[next(iter(self._calls))]
            self._calls[key] = GpuCall(self._function, inputs, self._stream, capture)
        return self._calls[key](inputs)


class GpuCall:
    """For inputs with the shapes and types of `examples`. Make it and call it while holding `LOCK`."""

    def __init__(
        self,
        function: Callable[..., list[Tensor]],
        examples: dict[str, Tensor],
        stream: torch.cuda.Stream,
        capture: bool,
    ) -> None:
        self._function, self._stream = function, stream
        self._graph = torch.cuda.CUDAGraph() if capture else None
        with torch.cuda.device(stream.device), torch.cuda.stream(stream):
            self._staged = {name: _pinned_like(each) for name, each in examples.items()}
            self._inputs = {name: each.to(stream.device, copy=True) for name, each in examples.items()}
            # cuDNN and cuBLAS choose their kernels and make their workspaces on first use, which no graph can hold.
            for _ in range(_WARM_UPS if capture else 1):
                self._outputs = function(**self._inputs)
            stream.synchronize()
            if self._graph is not None:
                # To collect an old graph in mid-capture would spoil the new one.
                gc.collect()
                # In the default mode, the program's own CUDA calls in other threads would fail meanwhile.
                with torch.cuda.graph(self._graph, stream=stream, capture_error_mode="thread_local"):
                    self._outputs = function(**self._inputs)
            self._results = [_pinned_like(each) for each in self._outputs]

    def __call__(self, inputs: dict[str, Tensor]) -> list[np.ndarray]:
        with torch.cuda.device(self._stream.device), torch.cuda.stream(self._stream):
            for name, value in inputs.items():
                self._inputs[name].copy_(self._staged[name].copy_(value), non_blocking=True)
            if self._graph is None:
                self._outputs = self._function(**self._inputs)
            else:
                self._graph.replay()
            for result, output in zip(self._results, self._outputs, strict=True):
                result.copy_(output, non_blocking=True)
            # A blocking event sleeps, where waiting for the stream would spin on one of the robot's cores.
            done = torch.cuda.Event(blocking=True)
            done.record(self._stream)
            done.synchronize()
        return [result.numpy().copy() for result in self._results]


def _pinned_like(tensor: Tensor) -> Tensor:
    return torch.empty(tensor.shape, dtype=tensor.dtype, device="cpu", pin_memory=True)
