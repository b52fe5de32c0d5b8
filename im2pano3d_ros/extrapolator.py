"""The pipeline: frames in, a whole room out."""

from collections import deque
from collections.abc import Callable, Sequence
from pathlib import Path
from threading import Lock
from typing import NamedTuple

import numpy as np

from im2pano3d_ros.config import Config
from im2pano3d_ros.errors import InputError
from im2pano3d_ros.frame import Frame, PanoramaFrame
from im2pano3d_ros.geometry.grid import Grid
from im2pano3d_ros.labelling.intake import Intake
from im2pano3d_ros.labelling.surround import Surroundings
from im2pano3d_ros.mapping.local.canvas import Canvas
from im2pano3d_ros.mapping.mapper import Mapper
from im2pano3d_ros.mapping.snapshot import Snapshot
from im2pano3d_ros.networks.completion.completer import Completer
from im2pano3d_ros.networks.completion.volume import Volume
from im2pano3d_ros.networks.panorama.predictor import PanoramaPredictor
from im2pano3d_ros.networks.panorama.result import Panorama
from im2pano3d_ros.planning.objects.tracker import ObjectTracker
from im2pano3d_ros.planning.planner import Planner
from im2pano3d_ros.prediction import Prediction


class _Predicted(NamedTuple):
    """A prediction, and what it was made from."""

    snapshot: Snapshot
    panorama: Panorama
    volume: Volume | None
    prediction: Prediction


class Extrapolator:
    """Fuses RGB-D frames, and predicts the part of the room that they do not show.

    Any method may be called from any thread, and `add`, `predict` and `complete` do not hold each other up.
    """

    def __init__(self, config: Config | None = None) -> None:
        self.config = config or Config()
        self._mapper = Mapper(self.config)
        self._intake = Intake(self.config, self._mapper)
        self._surroundings = Surroundings(self.config, self._intake.labeller, self._intake.table)
        self._predictor = PanoramaPredictor(self.config)
        self._completer = Completer(self.config)
        self._planner = Planner(self.config)
        self._planner_epoch = 0
        self._objects = ObjectTracker()
        self._rejected: deque[Sequence[float]] = deque(maxlen=64)
        self._predicting, self._completing = Lock(), Lock()
        self._completed: tuple[Snapshot, Volume] | None = None
        self._predicted: _Predicted | None = None

    def add(self, frame: Frame | PanoramaFrame, label_later: Callable[[Frame], object] | None = None) -> None:
        """Fuse one frame. One that cannot be used raises `FrameError`, and leaves the maps as they were.

        A keyframe is labelled first. With `label_later`, it is fused at once and passed there, for `label`.
        """
        if isinstance(frame, PanoramaFrame):
            self._surroundings.add(frame)
        else:
            self._intake.add(frame, label_later)

    def label(self, keyframe: Frame) -> None:
        """Label the surfaces that a keyframe from `label_later` shows, and remove its people. It adds none."""
        self._intake.label(keyframe)

    def snapshot(self) -> Snapshot | None:
        """What has been measured, or None before the first frame. It is the same object until that changes."""
        return self._surroundings.over(self._intake.snapshot())

    def predict(self, snapshot: Snapshot | None = None) -> Prediction:
        """The whole room, as of `snapshot` or else as of now."""
        snapshot = snapshot or self._newest()
        with self._predicting:
            is_current = self._update_planner(snapshot.epoch)
            latest, volume = self._predicted_from(snapshot), self._newest_volume(snapshot.epoch)
            if latest and latest.volume is volume and is_current:
                return latest.prediction

            panorama = self._panorama(snapshot)
            plan = self._planner.plan(snapshot, panorama, volume)
            objects = latest.prediction.objects if latest else self._objects.update(snapshot, panorama)
            prediction = Prediction(**vars(panorama), **vars(plan), objects=objects, stamp=snapshot.stamp)

            self._predicted = _Predicted(snapshot, panorama, volume, prediction)
            return prediction

    def complete(self, snapshot: Snapshot | None = None) -> Volume:
        """The space round the robot, hidden parts included. Later predictions' occupancy and views use it."""
        snapshot = snapshot or self._newest()
        with self._completing:
            if not self._completed or self._completed[0].canvas is not snapshot.canvas:
                self._completed = snapshot, self._completer(snapshot, self._panorama(snapshot))
            return self._completed[1]

    def canvas_from(self, center: np.ndarray) -> Canvas:
        """What has lately been measured, as seen from any point. Both are in the world frame, never the map's."""
        return self._mapper.canvas_from(center)

    def set_slam_map(self, grid: Grid | None) -> None:
        """Give another mapper's grid, in the output frame. Its obstacles override what the camera saw."""
        self._mapper.set_slam_map(grid)

    def reject_view(self, position: Sequence[float]) -> None:
        """Stop proposing views near (x, y), because the robot could not get there."""
        self._rejected.append(position)

    def configure(self, **changes: object) -> None:
        """Change settings that are declared `live`, and keep the maps."""
        for name, declared in self.config.declared().items():
            if name in changes and not declared.live:
                raise InputError(f"'{name}' cannot change while running")
        self.config = self._mapper.settings = self.config.from_mapping(vars(self.config) | changes)

    def reset(self) -> None:
        """Forget everything that the cameras have seen."""
        self._mapper.reset()
        self._intake.reset()
        self._surroundings.reset()

    def save(self, path: str | Path) -> None:
        """Write the building's observed grid. The file is replaced whole, or not at all."""
        self._mapper.save(Path(path).expanduser())

    def load(self, path: str | Path) -> None:
        """Read a saved grid. It counts as measured once frames are localised and their depth agrees with it."""
        self._mapper.load(Path(path).expanduser())

    def _newest(self) -> Snapshot:
        if (snapshot := self.snapshot()) is None:
            raise InputError("there is nothing to predict from: add a frame first")
        return snapshot

    def _predicted_from(self, snapshot: Snapshot) -> _Predicted | None:
        latest = self._predicted
        return latest if latest and latest.snapshot is snapshot else None

    def _panorama(self, snapshot: Snapshot) -> Panorama:
        latest = self._predicted_from(snapshot)
        return latest.panorama if latest else self._predictor(snapshot.canvas)

    def _newest_volume(self, epoch: int) -> Volume | None:
        completed = self._completed
        return completed[1] if completed and completed[0].epoch == epoch else None

    def _update_planner(self, epoch: int) -> bool:
        """Tell the planner what has happened since it last ran. Returns whether its last plan still holds."""
        unchanged = self._planner.config is self.config and not self._rejected
        if epoch != self._planner_epoch:
            self._planner, self._planner_epoch = Planner(self.config), epoch
        self._planner.config = self.config
        while self._rejected:
            self._planner.reject(self._rejected.popleft())
        return unchanged
