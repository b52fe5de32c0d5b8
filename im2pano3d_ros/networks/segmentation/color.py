"""Labels from colour: a frozen backbone under the bundled head."""

import numpy as np
from torch import Tensor, nn

from im2pano3d_ros.classes import PERSON, UNLABELLED
from im2pano3d_ros.frame import Frame
from im2pano3d_ros.networks.runtime.checkpoint import load_for
from im2pano3d_ros.networks.runtime.runner import Runner
from im2pano3d_ros.networks.segmentation.backbone import PATCH, Backbone, patch_grid, resized
from im2pano3d_ros.networks.segmentation.head import CELLS, LABELS, ColorHead
from im2pano3d_ros.networks.segmentation.shapes import describe, nearest
from im2pano3d_ros.settings.labelling import LabellingSettings

_SURE = 0.5
"""Below this probability a pixel is left to the panorama network."""
_FLAT_SHARE = 0.6
"""Photographs reached 0.44, and flat-shaded renders were seldom under 0.63."""
_LABELS = np.array(LABELS, np.uint8)


class ColorLabeller:
    def __init__(self, settings: LabellingSettings) -> None:
        head = load_for(ColorHead, settings.labeller_weights)
        self._patches = head.settings.patches
        module = _Whole(Backbone(head.settings, settings.labeller_backbone), head)
        self._run = Runner("colour labeller", module, settings, capture=False)

    def __call__(self, frame: Frame, floor_z: float) -> np.ndarray:
        assert frame.color is not None
        grid = patch_grid(frame.color.shape, self._patches)
        color = resized(frame.color, grid, CELLS)
        shape = describe(frame, floor_z, color.shape[:2])
        image = resized(frame.color, grid, PATCH)
        (probability,), (channel,) = self._run(image=image[None], color=color[None], shape=shape[None])
        labels, sure = _LABELS[channel], (probability > _SURE) & color.any(axis=2)
        if _is_flat_shaded(frame.color):
            # With no texture to go by, the panorama network does better from depth, but it knows no people.
            sure &= (shape[0] == 0) | (labels == PERSON)
        return nearest(np.where(sure, labels, np.uint8(UNLABELLED)), frame.depth.shape)


def _is_flat_shaded(color: np.ndarray) -> bool:
    """A simulator with no textures: nearby pixels are equal more often than nearly so. A camera's seldom are."""
    left, right = color[::4, :-4:4].astype(np.int16), color[::4, 4::4]
    steps = abs(left - right).max(axis=2)[left.any(axis=2) & (left < 255).all(axis=2)]
    return bool(np.sum(steps == 0) > _FLAT_SHARE * np.sum(steps <= 3))


class _Whole(nn.Module):
    def __init__(self, backbone: Backbone, head: ColorHead) -> None:
        super().__init__()
        self.backbone, self.head = backbone, head

    def forward(self, image: Tensor, color: Tensor, shape: Tensor) -> tuple[Tensor, Tensor]:
        (features,) = self.backbone(image)
        labels = self.head.estimate(features=features, color=color.movedim(3, 1) / 255, shape=shape)
        return labels.probabilities.max(1)
