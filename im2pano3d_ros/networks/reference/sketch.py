"""The network of Chen et al., "3D Sketch-aware Semantic Scene Completion", with the switches of its ablations."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from im2pano3d_ros.errors import InputError
from im2pano3d_ros.networks.completion.base import (
    EMPTY,
    CompletionNetwork,
    Evidence,
    VolumeEstimate,
    take_columns,
)
from im2pano3d_ros.networks.completion.lattice import VOXEL_M
from im2pano3d_ros.networks.completion.measured import SEEN_FREE, SURFACE
from im2pano3d_ros.networks.reference import sketch_layers as layers
from im2pano3d_ros.settings.base import Settings, setting

_TRUNCATION_M = 0.24
_IMAGENET_MEAN, _IMAGENET_STD = np.array([[123.7, 116.3, 103.5], [58.4, 57.1, 57.4]], np.float32)
_INPUTS = ("tsdf", "color")


@dataclass(frozen=True, kw_only=True)
class SketchSettings(Settings):
    """The `sketch` network"""

    width: int = setting(128, "Channels at full size.", limits=(8, 512))
    stages: int = setting(2, "With 1, one encoder-decoder reads the sum of both inputs.", choices=(1, 2))
    prior: str = setting(
        "sketch", "What the first stage learns.", choices=("none", "shape", "semantic", "sketch")
    )
    embedding: str = setting(
        "explicit",
        "The second stage reads the prior, or the features behind it.",
        choices=("explicit", "implicit"),
    )
    cvae: bool = setting(True, "Refine the prior by hallucination.")
    first_input: str = setting("tsdf", "Of the first stage.", choices=_INPUTS)
    second_input: str = setting(
        "color", "Of the second stage; `tsdf` works from depth alone.", choices=_INPUTS
    )
    oracle: str = setting(
        "none",
        "The part of the true sketch that replaces the first stage.",
        choices=("none", "visible", "whole"),
    )
    resnet: bool = setting(
        True, "Colour features from a frozen ResNet-50, which is downloaded, or a small network."
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.stages == 1 and self.prior != "none":
            raise InputError("one stage has no prior: set prior=none")
        if self.prior == "none" and (self.cvae or (self.stages == 2 and self.embedding == "explicit")):
            raise InputError("prior=none needs cvae=false, and with two stages embedding=implicit")
        if self.oracle != "none" and (self.prior != "sketch" or self.cvae or self.embedding == "implicit"):
            raise InputError("an oracle needs prior=sketch, embedding=explicit and cvae=false")


class SketchOutput(NamedTuple):
    """Logits are (B, classes, X, Y, Z). What a variant lacks is None."""

    classes: Tensor
    raw: Tensor | None = None
    refined: Tensor | None = None
    posterior: Tensor | None = None
    divergence: Tensor | None = None


def tsdf(state: np.ndarray) -> np.ndarray:
    """Flipped: 1 on a surface, and falling to 0 away from it. It is negative where no camera saw."""
    from scipy.ndimage import distance_transform_edt

    if not (state == SURFACE).any():
        return np.zeros(state.shape, np.float32)
    nearness = 1 - np.minimum(distance_transform_edt(state != SURFACE) * VOXEL_M / _TRUNCATION_M, 1)
    return np.where(state >= SEEN_FREE, nearness, -nearness).astype(np.float32)


class SketchNetwork(CompletionNetwork):
    name, settings_type = "sketch", SketchSettings

    def __init__(self, settings: SketchSettings) -> None:
        super().__init__(settings)
        width, self.oracle = settings.width, settings.oracle
        self.prior_classes = {"none": 0, "semantic": EMPTY + 1}.get(settings.prior, 2)
        self.reads_color = "color" in (settings.first_input, settings.second_input)

        def reader(kind: str) -> nn.Module:
            return (
                layers.stem(1, width // 2, width)
                if kind == "tsdf"
                else layers.Projection(width, settings.resnet)
            )

        def embedder() -> nn.Module:
            return layers.stem(self.prior_classes, width // 2, width)

        if settings.oracle == "none":
            self.read_first = reader(settings.first_input)
            self.first = layers.EncoderDecoder(width) if settings.stages == 2 else nn.Identity()
            self.draw = nn.Conv3d(width, self.prior_classes, 1) if self.prior_classes else None
        self.embed_raw = embedder() if self.prior_classes and settings.embedding == "explicit" else None
        if settings.cvae:
            self.hallucinate, self.embed_refined = layers.Hallucination(self.prior_classes), embedder()
        self.read_second = reader(settings.second_input)
        self.second = nn.Sequential(layers.EncoderDecoder(width), nn.Conv3d(width, EMPTY + 1, 1))
        for layer in self.modules():
            if isinstance(layer, nn.Conv3d) and layer.bias is None:
                nn.init.kaiming_normal_(layer.weight, nonlinearity="relu")
        for layer in self.modules():
            if isinstance(layer, nn.Conv3d | nn.ConvTranspose3d):
                layer.to(memory_format=torch.channels_last_3d)  # type: ignore[call-overload]

    def encode(self, evidence: Evidence) -> dict[str, np.ndarray]:
        inputs = {"tsdf": tsdf(evidence.state) if evidence.tsdf is None else evidence.tsdf}
        if self.settings.cvae:
            size = layers.SAMPLES, layers.LATENT, *(each // 4 for each in evidence.state.shape)
            inputs["noise"] = np.random.default_rng(0).standard_normal(size, np.float32)
        if self.reads_color:
            if evidence.image is None or evidence.pixel is None:
                raise InputError("this network reads colour, and there is none: use second_input=tsdf")
            size = evidence.image.shape[:2]
            places = (np.stack(np.unravel_index(evidence.pixel, size), 3) + 0.5) / size * 2 - 1
            inputs["places"] = np.where((evidence.state == SURFACE)[..., None], places[..., ::-1], -9).astype(
                np.float32
            )
            inputs["image"] = self._image(evidence.image)
        return inputs

    def _image(self, rgb: np.ndarray) -> np.ndarray:
        image = ((rgb - _IMAGENET_MEAN) / _IMAGENET_STD).transpose(2, 0, 1).copy()
        return (
            layers.frozen_resnet()(torch.from_numpy(image)[None])[0][0].numpy()
            if self.settings.resnet
            else image
        )

    def forward(self, truth: Tensor | None = None, **inputs: Tensor) -> SketchOutput:
        """`truth` is the true prior, as class numbers, for training the hallucination."""
        settings = self.settings

        def read(reader: nn.Module, kind: str) -> Tensor:
            return (
                reader(inputs["tsdf"][:, None])
                if kind == "tsdf"
                else reader(inputs["image"], inputs["places"])
            )

        features = read(self.read_second, settings.second_input)
        if self.embed_raw and settings.oracle != "none":
            return SketchOutput(self.second(features + self.embed_raw(self._one_hot(inputs["oracle"]))))
        first = self.first(read(self.read_first, settings.first_input))
        raw = self.draw(first) if self.draw else None
        features = features + (self.embed_raw(raw) if self.embed_raw else first)
        if raw is None or not settings.cvae:
            return SketchOutput(self.second(features), raw)
        noise = torch.randn_like(inputs["noise"]) if self.training else inputs["noise"]
        known = None if truth is None else self._one_hot(truth)
        refined, *training = self.hallucinate(self._one_hot(raw.argmax(1)), noise, known)
        return SketchOutput(self.second(features + self.embed_refined(refined)), raw, refined, *training)

    def _one_hot(self, classes: Tensor) -> Tensor:
        return functional.one_hot(classes.long(), self.prior_classes).movedim(4, 1).float()

    def estimate(self, wanted: Tensor | None = None, **inputs: Tensor) -> VolumeEstimate:
        output = self(**inputs)
        solid = 1 - output.classes.float().softmax(1)[:, EMPTY]
        confidence, labels = output.classes[:, :EMPTY].float().softmax(1).max(1)
        prior = output.raw if output.refined is None else output.refined
        drawn = prior is not None and self.settings.prior == "sketch"
        sketch = prior.float().softmax(1)[:, 1] if drawn else torch.zeros_like(solid)
        volumes = solid, labels.to(torch.uint8), confidence, solid, sketch
        return VolumeEstimate(*(each if wanted is None else take_columns(each, wanted) for each in volumes))
