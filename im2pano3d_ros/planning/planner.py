"""Planning, as the pipeline calls it."""

from collections.abc import Sequence

import numpy as np

from im2pano3d_ros.classes import CLASS_NAMES
from im2pano3d_ros.errors import InputError
from im2pano3d_ros.mapping.snapshot import Snapshot
from im2pano3d_ros.networks.completion.volume import Volume
from im2pano3d_ros.networks.panorama.result import Panorama
from im2pano3d_ros.planning.hidden import floor_odds, is_current
from im2pano3d_ros.planning.occupancy import predict_occupancy
from im2pano3d_ros.planning.results import Plan
from im2pano3d_ros.planning.views.chooser import ViewChooser
from im2pano3d_ros.planning.views.expectation import Expectation
from im2pano3d_ros.planning.views.sightlines import Sightlines
from im2pano3d_ros.settings.planning import PlanningSettings


class Planner:
    """Remembers one run. Use it from one thread at a time; `config` may be replaced between calls."""

    def __init__(self, config: PlanningSettings) -> None:
        self.config = config
        self._expectation = Expectation()
        self._chooser = ViewChooser()
        self._sought = config.seek_class

    def plan(self, snapshot: Snapshot, panorama: Panorama, volume: Volume | None = None) -> Plan:
        config = self.config
        if config.seek_class != self._sought:
            self._expectation.forget_sought()
            self._chooser.reconsider()
            self._sought = config.seek_class
        label = CLASS_NAMES.index(config.seek_class) if config.seek_class else None
        sightlines = Sightlines.of(panorama, snapshot.canvas.floor_z, config.robot_height, label)
        odds = floor_odds(volume, config.robot_height) if volume and is_current(volume, snapshot) else None
        self._expectation.add(sightlines, snapshot.version, snapshot.anchors, odds)
        view, reason = self._chooser.choose(snapshot, config, self._expectation.prior)
        return Plan(predict_occupancy(snapshot.grid, snapshot.voids, sightlines, odds), view, reason)

    def retry(self) -> None:
        """Forget which places were rejected or could not be reached."""
        self._chooser.retry()

    def reject(self, position: Sequence[float]) -> None:
        """Propose no view near (x, y) for some minutes, because the robot could not get there."""
        point = np.asarray(position, float)
        if point.shape != (2,) or not np.isfinite(point).all():
            raise InputError(f"a rejected view's position must be a finite (x, y), not {position!r}")
        self._chooser.reject(point)
