"""From a canvas to a whole panorama: turn it, run the network, and turn the result back."""

import numpy as np
import torch

from im2pano3d_ros.errors import InputError
from im2pano3d_ros.mapping.canvas import Canvas
from im2pano3d_ros.networks.base import PanoramaNetwork, pn_layer
from im2pano3d_ros.networks.checkpoint import BUNDLED, load_network
from im2pano3d_ros.networks.compose import compose
from im2pano3d_ros.networks.panorama import Panorama
from im2pano3d_ros.networks.plane_fitting import fit_planes
from im2pano3d_ros.networks.turning import facing_yaw, turned
from im2pano3d_ros.settings.network import NetworkSettings


class PanoramaPredictor:
    def __init__(self, settings: NetworkSettings, network: PanoramaNetwork | None = None) -> None:
        """Use `network` if given, else the weights that the settings name."""
        self._plane_fitting = settings.plane_fitting
        self.device = choose_device(settings.device)
        self.network = (network or load_network(settings.weights or BUNDLED)).to(self.device)

    @torch.inference_mode()
    def __call__(self, canvas: Canvas) -> Panorama:
        yaw = facing_yaw(canvas)
        inputs = self.network.encode(turned(canvas, yaw, self.network.height))
        estimate = self.network.estimate(
            **{k: torch.from_numpy(v)[None].to(self.device) for k, v in inputs.items()}
        )
        normals, plane_distance, *rest = map(_channels_last, estimate)
        if self._plane_fitting:
            points = (
                pn_layer(estimate.normals, estimate.plane_distance, self.network.rays) * self.network.rays
            )
            normals, plane_distance = fit_planes(normals, plane_distance, _channels_last(points[None]))
        return compose(canvas, yaw, normals, plane_distance, *rest)


def _channels_last(batch: torch.Tensor) -> np.ndarray:
    array = (batch[0].movedim(0, -1) if batch.ndim == 4 else batch[0]).contiguous().cpu().numpy()
    if not np.isfinite(array).all():
        raise RuntimeError("the panorama network's output is not finite")
    return array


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
