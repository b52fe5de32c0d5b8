"""Occupancy, the next best view and the costmap mask."""

from dataclasses import dataclass

from im2pano3d_ros.classes import CLASS_NAMES
from im2pano3d_ros.settings.base import setting
from im2pano3d_ros.settings.robot import RobotSettings


@dataclass(frozen=True, kw_only=True)
class PlanningSettings(RobotSettings):
    """Planning"""

    clearance_margin: float = setting(
        0.05,
        "Room kept between the robot's radius and obstacles or unknown space on the way to a view, in metres.",
        limits=(0, 1),
        live=True,
    )
    drive_speed: float = setting(
        0.3, "How fast the robot drives, in m/s. Used only to rank views.", limits=(0.01, 10), live=True
    )
    turn_speed: float = setting(
        1.0, "How fast the robot turns, in rad/s. Used only to rank views.", limits=(0.01, 10), live=True
    )
    min_view_gain: float = setting(
        0.25,
        "Exploration is complete when no view would show this much unknown space, in square metres.",
        limits=(0.01, 100),
        live=True,
    )
    seek_class: str = setting(
        "",
        "The next view leans towards where this class is most likely. Empty explores evenly.",
        choices=("", *CLASS_NAMES),
        live=True,
    )
    view_patience: float = setting(
        30.0,
        "A view that the robot gets no closer to for this long makes way for another, in seconds.",
        limits=(1, float("inf")),
        live=True,
    )
    mask_inflation_radius: float = setting(
        0.7,
        "The costmap mask stays this far from measured obstacles, in metres. Match Nav2's inflation_radius.",
        limits=(0, 5),
        live=True,
    )
    mask_timeout: float = setting(
        3.0,
        "The costmap mask is withdrawn after this long without a new prediction, in seconds.",
        limits=(0.1, 3600),
        live=True,
    )
