"""From a canvas to a whole panorama: turn it, run the network, and turn the result back."""

from dataclasses import replace

import numpy as np
from torch import Tensor

from im2pano3d_ros.mapping.local.canvas import Canvas
from im2pano3d_ros.networks.base import PanoramaNetwork, pn_layer
from im2pano3d_ros.networks.panorama.compose import compose
from im2pano3d_ros.networks.panorama.plane_fitting import fit_planes
from im2pano3d_ros.networks.panorama.result import Panorama
from im2pano3d_ros.networks.panorama.turning import facing_yaw, turned
from im2pano3d_ros.networks.runtime.checkpoint import load_for
from im2pano3d_ros.networks.runtime.runner import Estimator, Runner
from im2pano3d_ros.settings.network import NetworkSettings

_SMALL_NETWORK = 5e6
"""Parameters. Each step is then so short that threads mostly wait for each other, above all on a busy computer."""


class PanoramaPredictor:
    def __init__(self, settings: NetworkSettings, network: PanoramaNetwork | None = None) -> None:
        """Use `network` as it is now if given, else the weights that the settings name."""
        self._plane_fitting = settings.plane_fitting
        self.network = network or load_for(PanoramaNetwork, settings.weights)
        calibration = getattr(self.network, "box_calibration", None)
        self.box_calibration: np.ndarray | None = (
            None if calibration is None else calibration.cpu().numpy().copy()
        )
        if sum(each.numel() for each in self.network.parameters()) < _SMALL_NETWORK:
            settings = replace(settings, threads=1)
        self.run = Runner("panorama network", PanoramaEstimator(self.network), settings)

    def __call__(self, canvas: Canvas) -> Panorama:
        yaw = facing_yaw(canvas)
        small = turned(canvas, yaw, self.network.height)
        range_m, normals, plane_distance, *rest = self.run(**self.network.encode(small))
        if self._plane_fitting:
            normals, plane_distance = fit_planes(normals, plane_distance, range_m[..., None] * small.rays)
        return compose(canvas, yaw, normals, plane_distance, *rest)


class PanoramaEstimator(Estimator):
    """The range along each ray and then an `Estimate`'s fields, for one panorama, with channels last."""

    network: PanoramaNetwork

    def forward(self, **inputs: Tensor) -> list[Tensor]:
        estimate = self.network.estimate(**{name: each[None] for name, each in inputs.items()})
        range_m = pn_layer(estimate.normals, estimate.plane_distance, self.network.rays)
        return [each[0].movedim(0, -1) if each.ndim == 4 else each[0] for each in (range_m, *estimate)]
