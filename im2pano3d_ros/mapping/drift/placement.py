"""Decide which submap each frame goes into, and keep every submap where the robot really was."""

import logging
from functools import partial

import numpy as np

from im2pano3d_ros.geometry.poses import separation
from im2pano3d_ros.mapping.drift import storeys
from im2pano3d_ros.mapping.drift.breaks import Breaks
from im2pano3d_ros.mapping.drift.continuity import Change
from im2pano3d_ros.mapping.drift.corrections import Corrections
from im2pano3d_ros.mapping.drift.jumps import SMALL_M, Jump
from im2pano3d_ros.mapping.grid.building import BuildingGrid
from im2pano3d_ros.mapping.grid.nodes import SET_ASIDE, regrouped
from im2pano3d_ros.mapping.grid.revision import on_new_floor
from im2pano3d_ros.mapping.track import Track, Trail
from im2pano3d_ros.settings.mapping import MappingSettings

_log = logging.getLogger(__name__)
_IDENTITY = np.eye(4)
_LIFTED_M, _RIDE_M = 0.05, 0.2
"""A submap ends once a lift has set off by the first height, and then each time that it has gone the second."""
SUBMAP_M = 1.0
"""Of travel, or of turning in radians."""


class Placement:
    def __init__(self, building: BuildingGrid, track: Track) -> None:
        self._building, self._track, self.trail = building, track, Trail(building)
        self._breaks = Breaks(building, track)
        self.corrections = Corrections(building, self._breaks, track)
        self._was_lifted = False
        """Whether the open submap began in a moving lift."""

    @property
    def output_from_world(self) -> np.ndarray:
        known = self.corrections.map_from_world
        return _IDENTITY if known is None else known

    def notice(self, change: Change) -> float | None:
        """Take how much the newest frame differs from the last.

        If it shows that the poses since some time were wrong, returns that time on the track's clock.
        """
        track, output_from_world = self._track, self.output_from_world
        if track.base is None or track.last_base is None or not len(self._building.nodes):
            return None
        if not (change or self._breaks.change) and separation(track.base, track.last_base)[0] < SMALL_M:
            return None
        before = output_from_world.dot(track.last_base)
        step = Jump(output_from_world.dot(track.base).dot(np.linalg.inv(before)), before[:3, 3])
        return self._breaks.update(change, step, track.step_s)

    def visit(self, position: np.ndarray, version: int) -> bool:
        """Make sure that a submap is open, for a base whose floor is at (x, y, z) in the output frame.

        Returns whether the robot has left the surroundings that it had: for another storey, or by being moved.
        """
        building, nodes, odometer_m = self._building, self._building.nodes, self._track.odometer_m
        rise_m = storeys.lift_m(nodes["position"][-1], position) if len(nodes) else 0.0
        travelled_m = odometer_m - nodes["start_m"][-1] if len(nodes) else 0.0
        has_left = False
        if (
            not building.is_open
            or travelled_m > SUBMAP_M
            or rise_m > (_RIDE_M if self._was_lifted else _LIFTED_M)
        ):
            building.close()
            is_lifted = rise_m > max(_LIFTED_M, travelled_m / 4)
            if is_lifted and self._was_lifted:
                # Rays on a storey could never clear what was seen between two.
                building.place(regrouped(nodes, nodes["number"] == building.newest, SET_ASIDE))
                self._breaks.dismiss()
            has_left = self._breaks.review(position, self.corrections.map_from_world is not None)
            has_left |= self._change_storey(position)
            building.open(
                position,
                odometer_m,
                version=version,
                jumps=self.corrections.jumps,
                change=self._breaks.change,
                on_storey=storeys.is_on_storey(building.nodes, building.grid, position),
            )
            self._was_lifted = is_lifted
        self.trail.extend(position[:2], version)
        return has_left

    def review(self) -> bool:
        """Call once a frame is recorded. Returns whether it shows that the robot was carried to where it is."""
        building = self._building
        is_break = building.frames_in_submap == 1 and self._breaks.change > Change.NONE
        return is_break and self.corrections.review(building.nodes["position"][-1].copy())

    def revise_floor(self, floor_z: float, settings: MappingSettings) -> None:
        """The floor was misjudged, and is at this height in the output frame."""
        building, nodes = self._building, self._building.nodes.copy()
        rows = (nodes["grid"] == building.grid) & (nodes["number"] >= 0)
        rows &= np.abs(nodes["position"][:, 2] - floor_z) > settings.step_height
        if rows.any():
            _log.info("The floor was found at z = %.2f m, so the grid so far has been judged again.", floor_z)
            trail = self.trail.points
            building.revise(
                rows, partial(on_new_floor, nodes=nodes, floor_z=floor_z, trail=trail, settings=settings)
            )
            nodes["position"][rows, 2] = floor_z
            building.place(nodes)

    def _change_storey(self, position: np.ndarray) -> bool:
        building = self._building
        if (grid := storeys.choose_grid(building.nodes, building.grid, position)) == building.grid:
            return False
        self._breaks.dismiss()
        _log.info("At z = %.1f m the robot is on another storey, which has a grid of its own.", position[2])
        building.place(building.nodes, next(building.unused_grids) if grid is None else grid)
        return True
