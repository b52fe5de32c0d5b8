"""Runs a trained network on arrays, as fast as the device safely allows. Every network goes through it."""

import logging
from copy import deepcopy
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.utils.fusion import fuse_conv_bn_eval

from im2pano3d_ros.networks.base import Network
from im2pano3d_ros.networks.layers import WrapConv
from im2pano3d_ros.networks.runtime import gpu
from im2pano3d_ros.networks.runtime.device import choose_device, fastest_precision, thread_limit
from im2pano3d_ros.settings.network import NetworkSettings

_log = logging.getLogger(__name__)
_CONVOLUTIONS = nn.Conv2d, nn.Conv3d, nn.ConvTranspose2d, nn.ConvTranspose3d
_MOST_SHAPES = 16


class Runner:
    """Calls `module(**tensors)` under autocast, on a copy in evaluation mode. Any thread may call it.

    The module returns a sequence of finite tensors, whose shapes follow from those of its inputs. All that it
    does runs on the device, so post-processing belongs in it, after `.float()`. With `capture`, a GPU replays
    it as a CUDA graph: it must then read no value on the host (`.item()`, `if tensor`, a boolean index), make
    no tensor from host data (`torch.tensor`, a list as an index; use a buffer), and draw no random number.
    """

    def __init__(self, name: str, module: nn.Module, settings: NetworkSettings, capture: bool = True) -> None:
        self.device, reason = choose_device(settings.device)
        self._name, self._original, self._capture, self._threads = name, module, capture, settings.threads
        self._stream = torch.cuda.Stream(self.device) if self.device.type == "cuda" else None
        self._prepare(fastest_precision(self.device) if settings.half_precision else torch.float32)
        precision = str(self.precision).removeprefix("torch.")
        _log.info("The %s runs on %s in %s: %s.", name, self.device, precision, reason)

    def __call__(self, **inputs: np.ndarray) -> list[np.ndarray]:
        """Inputs and outputs have the module's own shapes. Outputs are contiguous, and floats are float32."""
        tensors = {
            name: torch.from_numpy(np.require(each, None, ["C", "W"])) for name, each in inputs.items()
        }
        may_overflow = self.precision == torch.float16
        # Not `inference_mode`: a capture inside it leaves torch's generator unable to join later captures.
        with torch.no_grad(), thread_limit(self._threads):
            if self._stream is None:
                outputs = [each.numpy() for each in self._forward(**tensors)]
            else:
                outputs = self._on_gpu(tensors, self._stream)
        if all(np.isfinite(each).all() for each in outputs):
            return outputs
        if not may_overflow:
            raise RuntimeError(f"the {self._name}'s output is not finite")
        _log.warning("The %s overflowed in float16, so it runs in float32 from now on.", self._name)
        with gpu.LOCK:
            self._prepare(torch.float32)
        return self(**inputs)

    def _prepare(self, precision: torch.dtype) -> None:
        with torch.no_grad(), thread_limit(1):
            module = _for_inference(self._original, precision)
        if self._stream is not None:
            with gpu.LOCK, torch.cuda.stream(self._stream):
                module.to(self.device)
        self._forward, self.precision = partial(_forward, module, self.device, precision), precision
        self._calls: dict[tuple, gpu.GpuCall] = {}

    def _on_gpu(self, inputs: dict[str, Tensor], stream: torch.cuda.Stream) -> list[np.ndarray]:
        shapes = tuple((name, each.shape, each.dtype) for name, each in inputs.items())
        with gpu.LOCK:
            if shapes not in self._calls:
                if len(self._calls) == _MOST_SHAPES:
                    del self._calls[next(iter(self._calls))]
                self._calls[shapes] = gpu.GpuCall(self._forward, inputs, stream, self._capture)
            return self._calls[shapes](inputs)


class Estimator(nn.Module):
    """A network whose `forward` is its `estimate`."""

    def __init__(self, network: Network) -> None:
        super().__init__()
        self.network = network

    def forward(self, **inputs: Tensor) -> Any:
        return self.network.estimate(**inputs)


def _forward(
    module: nn.Module, device: torch.device, precision: torch.dtype, /, **inputs: Tensor
) -> list[Tensor]:
    half = None if precision == torch.float32 else precision
    # A graph would go on reading autocast's cached copies after they were freed.
    with torch.autocast(device.type, half, enabled=half is not None, cache_enabled=False):
        outputs = module(**inputs)
    return [(each.float() if each.is_floating_point() else each).contiguous() for each in outputs]


def _for_inference(original: nn.Module, precision: torch.dtype) -> nn.Module:
    """A copy with batch norm folded into its convolutions, and its matrices already in `precision`."""
    module = deepcopy(original).eval().requires_grad_(False)
    for chain in [each for each in module.modules() if isinstance(each, nn.Sequential | WrapConv)]:
        for (name, layer), (norm_name, norm) in pairwise(list(chain._modules.items())):
            if isinstance(layer, _CONVOLUTIONS) and isinstance(norm, nn.BatchNorm2d | nn.BatchNorm3d):
                setattr(chain, name, fuse_conv_bn_eval(layer, norm, layer.transposed))
                setattr(chain, norm_name, nn.Identity())
    for each in module.modules():
        if isinstance(each, (nn.Linear, *_CONVOLUTIONS)):
            each.to(precision)
    return module
