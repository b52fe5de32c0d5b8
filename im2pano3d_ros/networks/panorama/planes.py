"""The bundled network: a small U-Net, with attention between columns, that weighs eight planes for each pixel.

Four of the planes continue what was seen. The others are its own: a wall along each axis, a level surface,
and one with any normal. It reads depth and labels, and no colour, which carries over badly from renders.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from im2pano3d_ros.classes import CLASS_NAMES, ROOM_TYPES
from im2pano3d_ros.geometry import skybox
from im2pano3d_ros.geometry.normals import normals_from_range
from im2pano3d_ros.mapping.local.canvas import Canvas
from im2pano3d_ros.networks.base import Estimate, PanoramaNetwork, pn_layer, ray_tensor
from im2pano3d_ros.networks.layers import Attention, Pointwise, Residual, WrapConv, doubled
from im2pano3d_ros.networks.panorama.continuation import GUESSES, continue_planes
from im2pano3d_ros.networks.panorama.extents import EXTENT_CHANNELS
from im2pano3d_ros.networks.panorama.features import CHANNELS, describe
from im2pano3d_ros.networks.panorama.mixture import PlaneMixture
from im2pano3d_ros.networks.panorama.result import BOX_CALIBRATION_SHAPE, QUANTILE_LEVELS
from im2pano3d_ros.settings.base import Settings, setting

PLANES = len(GUESSES) + 4
_GEOMETRY = (PLANES, PLANES, PLANES, 3, 1)
"""Channels of the head: distances, scales, weights, the free normal, and the error."""
_OFFSETS = (0, 0, 0, 0, 0.5, 0.5, -0.3, 0.6)
"""Of each plane's log distance."""
_FINEST_SCALE = 0.008
_NEAR_AXIS = 0.75
CORNERS = [(slice(row, None, 2), slice(column, None, 2)) for row in (0, 1) for column in (0, 1)]


@dataclass(frozen=True, kw_only=True)
class PlanesSettings(Settings):
    """The `planes` network"""

    height: int = setting(64, "Rows of its panorama.", choices=(32, 64, 128, 256))
    channels: int = setting(32, "Channels at the finest level; the others scale with it.", limits=(8, 256))
    depth: int = setting(3, "Attention layers.", limits=(0, 24))


class PlanesOutput(NamedTuple):
    geometry: Tensor
    """(B, 28, H / 2, W / 2), for `PlanesNetwork.mixture`."""
    class_logits: Tensor
    """(B, 4 * 13, H / 2, W / 2), for `pixel_shuffle`."""
    room_logits: Tensor

    @property
    def log_error(self) -> Tensor:
        return self.geometry[:, -1] - 1


class PlanesNetwork(PanoramaNetwork):
    name, settings_type = "planes", PlanesSettings
    coarse_rays: Tensor
    levels: Tensor
    offsets: Tensor
    box_calibration: Tensor | None
    """None until `im2pano3d-train objects --calibrate` fits it."""

    def __init__(self, settings: PlanesSettings) -> None:
        super().__init__(settings)
        c, (rows, columns) = settings.channels, skybox.shape(settings.height // 8)
        width = 32 * round(6 * c / 32)
        self.register_buffer("coarse_rays", ray_tensor(self.height // 2), persistent=False)
        self.register_buffer("levels", torch.tensor(QUANTILE_LEVELS).float(), persistent=False)
        self.register_buffer("offsets", torch.tensor(_OFFSETS)[:, None, None], persistent=False)
        self.register_buffer("box_calibration", None)
        self.stem = nn.Sequential(Pointwise(CHANNELS, c, bias=False), Residual(c))
        self.down = nn.ModuleList(
            nn.Sequential(WrapConv(a * c, b * c, 2), nn.ReLU(True), Residual(b * c))
            for a, b in [(1, 2), (2, 3)]
        )
        self.to_tokens, self.from_tokens = nn.Linear(3 * c * rows, width), nn.Linear(width, 3 * c * rows)
        self.position = nn.Parameter(0.3 * torch.randn(1, columns, width))
        self.attention = nn.Sequential(
            *(Attention(width) for _ in range(settings.depth)), nn.LayerNorm(width)
        )
        self.coarse = nn.Sequential(
            Residual(3 * c), Pointwise(3 * c, 4 * 2 * c, bias=False), nn.PixelShuffle(2)
        )
        self.middle = Residual(2 * c)
        # The four corners of a block share their weights, but for a difference that starts at zero.
        self.widen = nn.Linear(2 * c, 3 * c)
        self.corners = nn.Parameter(torch.zeros(len(CORNERS), 3 * c, 2 * c))
        self.skip = nn.Linear(c + CHANNELS, 3 * c, bias=False)
        self.pixel = nn.Sequential(
            nn.ReLU(),
            nn.Linear(3 * c, 3 * c),
            nn.ReLU(),
            nn.Linear(3 * c, sum(_GEOMETRY) + 5 * len(CLASS_NAMES)),
        )
        self.room_head = nn.Linear(width, len(ROOM_TYPES))
        self.to(memory_format=torch.channels_last)  # type: ignore[call-overload]

    def load_state_dict(self, state_dict: Mapping[str, Any], *args: Any, **kwargs: Any) -> Any:
        self.box_calibration = torch.zeros(BOX_CALIBRATION_SHAPE) if "box_calibration" in state_dict else None
        state = dict(state_dict)
        # Release 0.2.0's networks read no extents, so their weights for those are zero.
        if state["stem.0.weight"].shape[-1] == CHANNELS - EXTENT_CHANNELS:
            for name in "stem.0.weight", "skip.weight":
                state[name] = functional.pad(state[name], (0, EXTENT_CHANNELS))
        return super().load_state_dict(state, *args, **kwargs)

    def encode(self, canvas: Canvas) -> dict[str, np.ndarray]:
        # Normals are taken from the range here, so that they look the same whatever made the canvas.
        normals = normals_from_range(canvas.range_m, canvas.rays)
        above_floor_m = max(float(canvas.center[2] - canvas.floor_z), 0.05)
        guesses = continue_planes(canvas.range_m, normals, canvas.rays, above_floor_m)
        coarse_rays = skybox.rays(self.height // 2)
        features = describe(
            canvas.range_m, normals, canvas.labels, canvas.rays, guesses, coarse_rays, above_floor_m
        )
        return {"features": features, "guesses": guesses}

    def forward(self, features: Tensor, guesses: Tensor, corner: int | None = None) -> PlanesOutput:
        """With `corner`, only that one of each 2 x 2 outputs, for training: its neighbours teach little more."""
        fine = self.stem(features.permute(0, 3, 1, 2))
        middle = self.down[0](fine)
        coarse = self.down[1](middle)
        strips = coarse.permute(0, 3, 2, 1)
        tokens = self.attention(self.to_tokens(strips.flatten(2)) + self.position)
        coarse = coarse + self.from_tokens(tokens).view_as(strips).permute(0, 3, 2, 1)
        middle = self.middle(middle + self.coarse(coarse)).permute(0, 2, 3, 1)

        fine, classes = fine.permute(0, 2, 3, 1), len(CLASS_NAMES)
        if corner is None:
            # One product for all four corners, each of which is then added where it lies.
            weight = (self.widen.weight + 0.2 * self.corners).flatten(0, 1)
            wide = functional.linear(middle, weight, self.widen.bias.repeat(4)).unflatten(3, (2, 2, -1))
            local = self.skip(torch.cat([fine, features.to(fine.dtype)], 3))
            mixed = local + wide.transpose(2, 3).reshape_as(local)
        else:
            rows, columns = CORNERS[corner]
            wide = functional.linear(middle, self.widen.weight + 0.2 * self.corners[corner], self.widen.bias)
            mixed = wide + self.skip(torch.cat([fine[:, rows, columns], features[:, rows, columns]], 3))
        pixels = self.pixel(mixed).permute(0, 3, 1, 2)
        geometry, shared, own = pixels.float().contiguous().split([sum(_GEOMETRY), classes, 4 * classes], 1)
        class_logits = (2 * shared[:, :, None] + 0.5 * own.unflatten(1, (classes, 4))).flatten(1, 2)
        return PlanesOutput(geometry, class_logits, self.room_head(tokens.mean(1)).float())

    def mixture(self, geometry: Tensor, guesses: Tensor, rays: Tensor) -> PlaneMixture:
        """The distribution along `rays`, which have the size of `geometry` and `guesses`."""
        distance, scale, weight, bend, _ = geometry.split(_GEOMETRY, 1)
        along_axes = -torch.eye(3, device=rays.device)[:, :, None, None] * rays.sign()
        free = 0.57 * bend.tanh() - rays
        free = free * (free * free).sum(1, keepdim=True).rsqrt()
        normals = torch.cat(
            [guesses[:, :, :3], along_axes.expand(len(free), -1, -1, -1, -1), free[:, None]], 1
        )
        # The free plane turns about its point on the ray, so that its normal does not move its range.
        priors = [guesses[:, :, 3], torch.ones_like(distance[:, :3]), -(free * rays).sum(1, keepdim=True)]
        # A guess may move further the less evidence there is for it.
        gain = torch.cat([0.03 + 0.25 * guesses[:, :, 4], torch.ones_like(distance[:, len(GUESSES) :])], 1)
        plane_distance = torch.cat(priors, 1) * (gain * distance + self.offsets).clamp(-4, 4).exp()
        sharpness = 1 / (_FINEST_SCALE + torch.sigmoid(scale - 1.5) * gain.sqrt())
        return PlaneMixture.of_planes(normals, plane_distance, sharpness, weight.softmax(1), rays)

    def estimate(self, **inputs: Tensor) -> Estimate:
        output, guesses = self(**inputs), inputs["guesses"]
        log_quantiles = self.mixture(output.geometry, guesses, self.coarse_rays).quantiles(self.levels)
        half = slice(len(self.levels) // 2, len(self.levels) // 2 + 1)
        spread = (log_quantiles - log_quantiles[:, half]).exp()
        output = output._replace(geometry=doubled(output.geometry))
        fine_guesses = functional.interpolate(guesses, scale_factor=(1, 2, 2))
        mixture = self.mixture(output.geometry, fine_guesses, self.rays)
        median = mixture.quantiles(self.levels[half])[:, 0]
        likeliest = mixture.densities(median).max(1).indices[:, None, None].expand(-1, 1, 3, -1, -1)
        normals = mixture.normals.gather(1, likeliest)[:, 0]
        # The free normal is a mean over possible rooms, and the likeliest of them runs along an axis.
        axis = normals.sign() * (normals.abs() > _NEAR_AXIS)
        normals = torch.where((likeliest[:, 0] == PLANES - 1) & (axis.abs().sum(1, True) > 0), axis, normals)
        normals = torch.where((normals * self.rays).sum(1, keepdim=True) < -0.05, normals, -self.rays)
        plane_distance = median.exp() / pn_layer(normals, torch.ones_like(median), self.rays)
        probabilities = functional.pixel_shuffle(output.class_logits, 2).softmax(1)
        error = output.log_error.exp()
        return Estimate(normals, plane_distance, probabilities, error, spread, output.room_logits.softmax(1))
