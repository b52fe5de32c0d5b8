"""From a canvas to a whole panorama: turn it, run the network, and turn the result back."""

import numpy as np
import torch

from im2pano3d_ros.errors import InputError
from im2pano3d_ros.mapping.canvas import Canvas
from im2pano3d_ros.networks.base import PanoramaNetwork
from im2pano3d_ros.networks.checkpoint import BUNDLED, load_network
from im2pano3d_ros.networks.compose import compose
from im2pano3d_ros.networks.panorama import Panorama
from im2pano3d_ros.networks.turning import facing_yaw, turned
from im2pano3d_ros.settings.network import NetworkSettings


class PanoramaPredictor:
    def __init__(self, settings: NetworkSettings, network: PanoramaNetwork | None = None) -> None:
        """Use `network` if given, else the weights that the settings name."""
        self.device = choose_device(settings.device)
        self.network = (network or load_network(settings.weights or BUNDLED)).to(self.device)

    @torch.inference_mode()
    def __call__(self, canvas: Canvas) -> Panorama:
        yaw = facing_yaw(canvas)
        inputs = self.network.encode(turned(canvas, yaw, self.network.height))
        estimate = self.network.estimate(
            **{k: torch.from_numpy(v)[None].to(self.device) for k, v in inputs.items()}
        )
        arrays = [value[0].movedim(0, -1) if value.ndim == 4 else value[0] for value in estimate]
        arrays = [value.contiguous().cpu().numpy() for value in arrays]
        if not all(np.isfinite(value).all() for value in arrays):
            raise RuntimeError("the panorama network's output is not finite")
        return compose(canvas, yaw, *arrays)


def choose_device(name: str) -> torch.device:
    if name == "auto":
        return torch.device("cuda" if torch.cuda.is_available() else "cpu")
    kind, _, index = name.partition(":")
    if kind not in ("cpu", "cuda") or not (name == kind or index.isdecimal()):
        raise InputError(f"'device' must be auto, cpu, cuda or cuda:N, not {name!r}")
    if kind == "cuda" and int(index or 0) >= torch.cuda.device_count():
        raise InputError(
            f"'device' is {name}, but torch {torch.__version__} sees {torch.cuda.device_count()} GPUs"
        )
    return torch.device(name)
