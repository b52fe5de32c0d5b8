"""The networks and where they run."""

from dataclasses import dataclass

from im2pano3d_ros.settings.base import Settings, setting


@dataclass(frozen=True, kw_only=True)
class NetworkSettings(Settings):
    """Network"""

    weights: str = setting("", "Panorama weights from `im2pano3d-train`. Empty means the bundled ones.")
    completion_weights: str = setting(
        "", "Completion weights from `im2pano3d-train`. Empty means the bundled ones."
    )
    floor_plan_weights: str = setting(
        "", "Floor-plan weights from `im2pano3d-train`. Empty means the bundled ones."
    )
    device: str = setting("auto", "Where the networks run: auto (CUDA if there is one), cpu, cuda or cuda:N.")
    half_precision: bool = setting(
        True, "Use 16-bit arithmetic where the device has it. Without, results vary less between machines."
    )
    threads: int = setting(
        1,
        "The most CPU threads that one network uses. More are far slower unless that many cores are idle.",
        limits=(1, 64),
    )
    plane_fitting: bool = setting(
        False, "Fit whole planes to the prediction, as the paper does for its pictures."
    )
