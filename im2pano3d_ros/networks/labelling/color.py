"""Labels from colour: a frozen backbone under the bundled head."""

import numpy as np
from torch import Tensor, nn

from im2pano3d_ros.classes import UNLABELLED
from im2pano3d_ros.frame import Frame
from im2pano3d_ros.networks.checkpoint import load_for
from im2pano3d_ros.networks.labelling.backbone import PATCH, Backbone, patch_grid, resized
from im2pano3d_ros.networks.labelling.head import CELLS, LABELS, ColorHead
from im2pano3d_ros.networks.labelling.shapes import describe, nearest
from im2pano3d_ros.networks.runner import Runner
from im2pano3d_ros.settings.labelling import LabellingSettings

_SURE = 0.5
"""Below this probability a pixel is left to the panorama network."""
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
        probability, channel = self._run(
            image=resized(frame.color, grid, PATCH)[None],
            color=color[None],
            shape=describe(frame, floor_z, color.shape[:2])[None],
        )
        sure = (probability[0] > _SURE) & color.any(axis=2)
        return nearest(np.where(sure, _LABELS[channel[0]], np.uint8(UNLABELLED)), frame.depth.shape)


class _Whole(nn.Module):
    def __init__(self, backbone: Backbone, head: ColorHead) -> None:
        super().__init__()
        self.backbone, self.head = backbone, head

    def forward(self, image: Tensor, color: Tensor, shape: Tensor) -> tuple[Tensor, Tensor]:
        (features,) = self.backbone(image)
        labels = self.head.estimate(features=features, color=color.movedim(3, 1) / 255, shape=shape)
        return labels.probabilities.max(1)
