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

from im2pano3d_ros.errors import InputError
from im2pano3d_ros.networks.base import Network
from im2pano3d_ros.networks.layers import WrapConv
from im2pano3d_ros.networks.runtime import gpu
from im2pano3d_ros.networks.runtime.device import choose_device, fastest_precision, thread_limit
from im2pano3d_ros.settings.network import NetworkSettings

_log = logging.getLogger(__name__)
_CONVOLUTIONS = nn.Conv2d, nn.Conv3d, nn.ConvTranspose2d, nn.ConvTranspose3d


class Runner:
    """Calls `module(**tensors)` under autocast, on a copy in evaluation mode. Any thread may call it.

    The module returns a sequence of finite tensors, whose shapes follow from those of its inputs. All that it
    does runs on the device, so post-processing belongs in it, after `.float()`. With `capture`, a GPU replays
    it as a CUDA graph: it must then read no value on the host (`.item()`, `if tensor`, a boolean index), make
    no tensor from host data (`torch.tensor`, a list as an index; use a buffer), and draw no random number.
    """

    def __init__(self, name: str, module: nn.Module, settings: NetworkSettings, capture: bool = True) -> None:
        self._name, self._original, self._settings, self._capture = name, module, settings, capture
        device, reason = choose_device(settings.device)
        try:
            self._prepare(device, reason)
        except RuntimeError as error:
            self._leave_gpu(device, error)

    def __call__(self, **inputs: np.ndarray) -> list[np.ndarray]:
        """Inputs and outputs have the module's own shapes. Outputs are contiguous, and floats are float32."""
        tensors = {
            name: torch.from_numpy(np.require(each, None, ["C", "W"])) for name, each in inputs.items()
        }
        may_overflow = self.precision == torch.float16
        # Not `inference_mode`: a capture inside it leaves torch's generator unable to join later captures.
        with torch.no_grad(), thread_limit(self._settings.threads):
            outputs = self._try_gpu(tensors) or [each.numpy() for each in self._forward(**tensors)]
        if all(np.isfinite(each).all() for each in outputs):
            return outputs
        if not may_overflow:
            raise RuntimeError(f"the {self._name}'s output is not finite")
        with gpu.LOCK:
            self._prepare(self.device, "it overflowed in float16", logging.WARNING, torch.float32)
        return self(**inputs)

    def _prepare(
        self,
        device: torch.device,
        reason: str,
        level: int = logging.INFO,
        precision: torch.dtype | None = None,
    ) -> None:
        precision = precision or (
            fastest_precision(device) if self._settings.half_precision else torch.float32
        )
        with torch.no_grad(), thread_limit(1):
            module = _for_inference(self._original, precision)
        self._forward = partial(_forward, module, device, precision)
        self._gpu = gpu.GpuModule(module, self._forward, device) if device.type == "cuda" else None
        self.device, self.precision = device, precision
        arithmetic = str(precision).removeprefix("torch.")
        _log.log(level, "The %s runs on %s in %s: %s.", self._name, device, arithmetic, reason)

    def _try_gpu(self, inputs: dict[str, Tensor]) -> list[np.ndarray] | None:
        """None where the CPU must do it. What has failed once, a graph or the GPU itself, is not tried again."""
        while self.device.type == "cuda":
            with gpu.LOCK:
                try:
                    return self._gpu(inputs, self._capture) if self._gpu else None
                except RuntimeError as error:
                    if self._capture:
                        self._capture = False
                        _log.warning("The %s runs with no CUDA graph: %s", self._name, _first_line(error))
                    else:
                        self._leave_gpu(self.device, error)
        return None

    def _leave_gpu(self, device: torch.device, error: RuntimeError) -> None:
        """torch sees GPUs that it has no kernels for, or whose memory is full. Only using one tells."""
        if device.type != "cuda":
            raise error
        reason = f"torch {torch.__version__} failed on {device} ({_first_line(error)})"
        if self._settings.device != "auto":
            raise InputError(
                f"'device' is {self._settings.device}, but {reason}; set it to auto or cpu"
            ) from error
        self._prepare(torch.device("cpu"), reason, logging.WARNING)


def _first_line(error: Exception) -> str:
    return str(error).strip().partition("\n")[0]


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
        # Not `named_children`, which skips a layer that is used twice.
        layers = [
            each for each in chain.named_modules(remove_duplicate=False) if each[0] and "." not in each[0]
        ]
        for (name, layer), (norm_name, norm) in pairwise(layers):
            if isinstance(layer, _CONVOLUTIONS) and isinstance(norm, nn.BatchNorm2d | nn.BatchNorm3d):
                setattr(chain, name, fuse_conv_bn_eval(layer, norm, layer.transposed))
                setattr(chain, norm_name, nn.Identity())
    for each in module.modules():
        if isinstance(each, (nn.Linear, *_CONVOLUTIONS)):
            each.to(precision)
    return module
