"""Labels from any Hugging Face semantic segmentation model."""

from typing import Any

import numpy as np
import torch
from PIL import Image
from torch import Tensor, nn

from im2pano3d_ros.errors import InputError
from im2pano3d_ros.frame import Frame
from im2pano3d_ros.labelling.class_maps import class_table, labels_named
from im2pano3d_ros.networks.runtime.runner import Runner
from im2pano3d_ros.networks.segmentation import hub
from im2pano3d_ros.networks.segmentation.shapes import nearest
from im2pano3d_ros.settings.labelling import LabellingSettings

_SIDE = 512
"""A square is neither padded nor cut up by any model's own preprocessing."""
_LABELS_SIDE = 128


class Segmenter:
    def __init__(self, settings: LabellingSettings) -> None:
        name = settings.labeller
        config = hub.pretrained("AutoConfig", name)
        per_pixel = type(config) in hub.transformers().MODEL_FOR_SEMANTIC_SEGMENTATION_MAPPING
        kind = "AutoModelForSemanticSegmentation" if per_pixel else "AutoModelForUniversalSegmentation"
        if not per_pixel and type(config) not in hub.transformers().MODEL_FOR_UNIVERSAL_SEGMENTATION_MAPPING:
            raise InputError(f"{name} is a {config.model_type} model, which does no semantic segmentation")
        self._labels, groups = np.unique(_labels_of(config, settings), return_inverse=True)
        self._processor = hub.pretrained("AutoImageProcessor", name)
        module = _Pooled(hub.whole_model(kind, name), groups)
        self._run = Runner("segmentation model", module, settings, capture=False)
        try:
            self._segment(np.zeros((8, 8, 3), np.uint8))
        except (AttributeError, RuntimeError, TypeError, ValueError) as error:
            raise InputError(f"{name} cannot label an image by itself: {hub.one_line(error)}") from error

    def __call__(self, frame: Frame, floor_z: float) -> np.ndarray:
        assert frame.color is not None
        return nearest(self._segment(frame.color), frame.depth.shape)

    def _segment(self, color: np.ndarray) -> np.ndarray:
        image = Image.fromarray(color).resize((_SIDE, _SIDE), Image.Resampling.BILINEAR)
        pixels = self._processor(images=image, do_center_crop=False, return_tensors="pt")["pixel_values"]
        return self._labels[self._run(pixels=pixels.numpy())[0][0]]


def _labels_of(config: Any, settings: LabellingSettings) -> np.ndarray:
    if settings.class_map:
        return class_table(settings.class_map).take(range(config.num_labels), mode="clip")
    if (labels := labels_named(config.id2label)) is None:
        example = next(iter(config.id2label.values()))
        raise InputError(f"{settings.labeller} calls its classes {example!r} and so on; set class_map")
    return labels


class _Pooled(nn.Module):
    """Adds up the scores of classes that share a label, so that chair and armchair do not split a vote."""

    members: Tensor

    def __init__(self, model: nn.Module, groups: np.ndarray) -> None:
        super().__init__()
        self.model = model
        self.register_buffer("members", nn.functional.one_hot(torch.from_numpy(groups)).float())

    def forward(self, pixels: Tensor) -> tuple[Tensor]:
        outputs = self.model(pixel_values=pixels)
        if "masks_queries_logits" in outputs:
            # The last class of each query is "no object".
            classes = outputs.class_queries_logits.float().softmax(2)[..., :-1] @ self.members
            scores = torch.einsum("bql,bqhw->blhw", classes, outputs.masks_queries_logits.float().sigmoid())
        else:
            scores = torch.einsum("cl,bchw->blhw", self.members, outputs.logits.float().softmax(1))
        return (nn.functional.interpolate(scores.float(), _LABELS_SIDE, mode="bilinear").argmax(1),)
