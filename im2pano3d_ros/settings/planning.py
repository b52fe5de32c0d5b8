"""Occupancy and the next best view."""

from dataclasses import dataclass

from im2pano3d_ros.settings.robot import RobotSettings


@dataclass(frozen=True, kw_only=True)
class PlanningSettings(RobotSettings):
    """Planning"""
