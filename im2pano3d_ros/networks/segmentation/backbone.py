"""The frozen DINOv2 under the colour head. Training and the labeller both read it through this."""

import math

import numpy as np
import torch
from PIL import Image
from torch import Tensor, nn

from im2pano3d_ros.errors import InputError
from im2pano3d_ros.networks.segmentation.head import HeadSettings
from im2pano3d_ros.networks.segmentation.hub import whole_model

PATCH = 14
_MEAN, _DEVIATION = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)


class Backbone(nn.Module):
    mean: Tensor
    deviation: Tensor

    def __init__(self, settings: HeadSettings, folder: str = "") -> None:
        super().__init__()
        name, self.layers = folder or settings.backbone, settings.layers
        # For so few patches, plain attention is quicker on a CPU than torch's fused kernel.
        self.model = whole_model("AutoModel", name, attn_implementation="eager")
        config = self.model.config
        fits = config.model_type == "dinov2" and (config.hidden_size, config.patch_size) == (
            settings.features,
            PATCH,
        )
        if not fits or config.num_hidden_layers < max(self.layers):
            raise InputError(
                f"{name} is not a DINOv2 model of width {settings.features} with {max(self.layers)} layers"
            )
        for buffer, values in (("mean", _MEAN), ("deviation", _DEVIATION)):
            self.register_buffer(buffer, 255 * torch.tensor(values))

    def forward(self, image: Tensor) -> tuple[Tensor]:
        """(B, h, w, C) features from (B, H, W, 3) uint8."""
        pixels = ((image - self.mean) / self.deviation).movedim(3, 1)
        states = self.model(pixels, output_hidden_states=True).hidden_states
        # The first token stands for the whole image.
        read = [states[layer][:, 1:].float() for layer in self.layers]
        features = torch.cat([nn.functional.layer_norm(each, each.shape[2:]) for each in read], 2)
        return (features.unflatten(1, (image.shape[1] // PATCH, -1)),)


def patch_grid(shape: tuple[int, ...], patches: int) -> tuple[int, int]:
    """Rows and columns that keep an image's proportions, within reason."""
    rows = round(math.sqrt(patches * min(max(shape[0] / shape[1], 0.25), 4)))
    return rows, round(patches / rows)


def resized(color: np.ndarray, grid: tuple[int, int], pixels_a_patch: int) -> np.ndarray:
    size = grid[1] * pixels_a_patch, grid[0] * pixels_a_patch
    return np.asarray(Image.fromarray(color).resize(size, Image.Resampling.BILINEAR))
