"""What only the explorer's node reads."""

from dataclasses import dataclass

from im2pano3d_ros.errors import InputError
from im2pano3d_ros.settings.base import Settings, setting
from im2pano3d_ros.settings.node import BACKENDS


@dataclass(frozen=True, kw_only=True)
class ExplorerSettings(Settings):
    """Explorer"""

    autostart: bool = setting(True, "Start exploring at once. If false, wait for the ~/start service.")
    base_frame: str = setting("base_link", "The robot's base, as Nav2's robot_base_frame.")
    backend: str = setting("portable", "What looks up TF, as for the main node.", choices=BACKENDS)
    boundary: tuple[float, ...] = setting(
        (),
        "A polygon that goals must lie in, as [x0, y0, x1, y1, ...] in the next view's frame. Empty means none.",
        limits=(-1e7, 1e7),
        item=float,
        live=True,
    )
    return_to_start: bool = setting(False, "When exploration ends, drive back to where it began.", live=True)
    progress_timeout: float = setting(
        25.0,
        "A goal is blacklisted when the robot moves less than 0.5 m in this long, in seconds.",
        limits=(0.1, 3600),
        live=True,
    )
    input_timeout: float = setting(
        3.0,
        "The goal is cancelled after this long without a new next view or pose, in seconds. Views that come "
        "slowly, as with low_power, get three times their usual gap.",
        limits=(0.1, 3600),
        live=True,
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if len(self.boundary) % 2 or 0 < len(self.boundary) < 6:
            raise InputError(
                f"'boundary' needs an x and a y for each of three or more corners, not {len(self.boundary)} numbers"
            )
