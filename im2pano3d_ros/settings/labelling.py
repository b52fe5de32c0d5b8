"""Where labels come from."""

from dataclasses import dataclass

from im2pano3d_ros.settings.base import setting
from im2pano3d_ros.settings.network import NetworkSettings


@dataclass(frozen=True, kw_only=True)
class LabellingSettings(NetworkSettings):
    """Labels"""

    labeller: str = setting(
        "geometry",
        "What labels frames that come with none: geometry (depth alone), color (downloads 88 MB once), "
        "or a Hugging Face semantic segmentation model's name or folder.",
    )
    labeller_rate: float = setting(
        1.0, "Keyframes labelled a second for each camera. Quick motion adds more.", limits=(0.25, 100)
    )
    labeller_weights: str = setting(
        "", "The color labeller's head, from `im2pano3d-train`. Empty means the bundled one."
    )
    labeller_backbone: str = setting(
        "", "A folder that holds the color labeller's backbone. Empty means Hugging Face's copy."
    )
    class_map: str = setting(
        "",
        "What the numbers in given labels, or from a Hugging Face model, mean: ade20k, ade20k_from_1, coco, "
        "coco133, mpcat40, nyu40 or a YAML file. Empty means the 13 classes, and a model's own names.",
    )
